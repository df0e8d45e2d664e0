/* Short ways to say what a text of the language means. Texts run on the reference, with these
 * operands unless they have a header:
 *
 *     a   float32 [[1, -2, 3], [4, 5, -6]]
 *     b   float32 [0.5, 2, 4]
 *     c   the plain integer 2
 */
#ifndef TESTS_TEXTS_H
#define TESTS_TEXTS_H

#include "support/support.h"

/* The results, each as "int64(2,)=1 2", joined by "; ". */
#define assert_gives(source, expected) check_gives(source, expected, __FILE__, __LINE__)

/* Both texts have the same results. */
#define assert_same(source, other) check_same(source, other, __FILE__, __LINE__)

/* Parsing or running the text fails with `status`, and a message that contains `words`. */
#define assert_fails(source, status, words) check_fails(source, status, words, __FILE__, __LINE__)

void check_gives(const char *source, const char *expected, const char *file, int line);
void check_same(const char *source, const char *other, const char *file, int line);
void check_fails(const char *source, clb_status status, const char *words, const char *file,
                 int line);

#endif
