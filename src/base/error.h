/* The per-thread error message. */
#ifndef CLBI_BASE_ERROR_H
#define CLBI_BASE_ERROR_H

#include <clbroadcast/core.h>

#if defined(__MINGW32__)
#define CLBI_PRINTF(at, first) __attribute__((format(gnu_printf, at, first)))
#elif defined(__GNUC__)
#define CLBI_PRINTF(at, first) __attribute__((format(printf, at, first)))
#else
#define CLBI_PRINTF(at, first)
#endif

enum { CLBI_MESSAGE_BYTES = 2048 };

/* Replaces the message. The arguments may include clb_last_error(), to add context to it. */
void clbi_error_set(const char *format, ...) CLBI_PRINTF(1, 2);

/* Sets the message and yields `status`. A macro, so that analysers see which status comes back. */
#define CLBI_FAIL(status, ...) (clbi_error_set(__VA_ARGS__), (status))

/* Returns CLB_ERROR_ARGUMENT from a public function if one of its arguments is NULL. */
#define CLBI_REQUIRE(pointer)                                                                      \
    do {                                                                                           \
        if (!(pointer))                                                                            \
            return CLBI_FAIL(CLB_ERROR_ARGUMENT, "%s: `%s` is NULL", __func__, #pointer);          \
    } while (0)

/* Starts a public function that makes a handle: *out is NULL from here until it succeeds. */
#define CLBI_REQUIRE_OUT(out)                                                                      \
    do {                                                                                           \
        CLBI_REQUIRE(out);                                                                         \
        *(out) = NULL;                                                                             \
    } while (0)

/* A call that succeeds must not change the message, so code that recovers from a failure saves the
 * message first and restores it afterwards. */
typedef struct clbi_saved_error {
    char message[CLBI_MESSAGE_BYTES];
} clbi_saved_error;

void clbi_error_save(clbi_saved_error *saved);
void clbi_error_restore(const clbi_saved_error *saved);

#endif
