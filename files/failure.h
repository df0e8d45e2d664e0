/* Failing with a message for clb_last_error(). */
#ifndef CLBI_FILES_FAILURE_H
#define CLBI_FILES_FAILURE_H

#include <clbroadcast/core.h>

/* Replaces the message. The arguments may include clb_last_error(), and text from a hostile file:
 * control characters, which a terminal would obey, become question marks. */
#if defined(__MINGW32__)
__attribute__((format(gnu_printf, 1, 2)))
#elif defined(__GNUC__)
__attribute__((format(printf, 1, 2)))
#endif
void clbi_files_error(const char *format, ...);

/* Sets the message and yields `status`. A macro, so that analysers see which status comes back. */
#define FAIL(status, ...) (clbi_files_error(__VA_ARGS__), (status))

#define OUT_OF_MEMORY(path) FAIL(CLB_ERROR_NO_MEMORY, "out of host memory for %s", path)

/* Returns CLB_ERROR_ARGUMENT from a public function if one of its arguments is NULL. */
#define REQUIRE(pointer)                                                                           \
    do {                                                                                           \
        if (!(pointer))                                                                            \
            return FAIL(CLB_ERROR_ARGUMENT, "%s: `%s` is NULL", __func__, #pointer);               \
    } while (0)

#endif
