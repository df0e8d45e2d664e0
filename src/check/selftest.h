/* What clb_context_selftest runs: calls in the expression language, and operands for them. */
#ifndef CLBI_CHECK_SELFTEST_H
#define CLBI_CHECK_SELFTEST_H

#include "ops/op.h"
#include <clbroadcast/expr.h>

enum {
    CLBI_SELFTEST_OPERANDS = 4, /* a, b and c in the dtype under test, and the bool m */
    CLBI_SELFTEST_BATCH = 32,   /* a full kernel: compiling takes the time */
    CLBI_SELFTEST_PRIMITIVES = 5,
    CLBI_SELFTEST_RANDOM_VALUES = 1029 /* odd, so that the loops' tails run too */
};

typedef struct clbi_selftest_call {
    char text[64]; /* such as "softplus(a, 2, 3)" */
    bool is_elementwise;
} clbi_selftest_call;

typedef struct clbi_selftest_calls {
    size_t count;
    clbi_selftest_call items[2 * CLBI_OP_COUNT + CLBI_REAL_DTYPE_COUNT + CLBI_SELFTEST_PRIMITIVES];
} clbi_selftest_calls;

/* Every op that computes in `dtype`, with and without its optional operands, and every cast from
 * it. An op that first converts, like exp on int8 or add on float16, is a cast and a float32 op.
 * float32 also has a call for each kind of step that is not element-wise. */
void clbi_selftest_list(clbi_selftest_calls *calls, clb_dtype dtype, bool has_float64);

/* How many calls are in the batch that starts at `first`. */
static inline size_t clbi_selftest_batch_size(const clbi_selftest_calls *calls, size_t first)
{
    return calls->count - first < CLBI_SELFTEST_BATCH ? calls->count - first : CLBI_SELFTEST_BATCH;
}

/* One expression with a result for each call. */
clb_status clbi_selftest_parse(clb_expr **out, const clbi_selftest_call *calls, size_t count);

/* Every pair of edge values, and then `nrandom` seeded ones. Release them even after a failure. */
clb_status clbi_selftest_operands(clb_operand operands[CLBI_SELFTEST_OPERANDS], clb_context *ctx,
                                  clb_dtype dtype, size_t nrandom);
void clbi_selftest_release(clb_operand operands[CLBI_SELFTEST_OPERANDS]);

#endif
