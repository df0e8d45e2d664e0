/* The functions that the library writes in its own expression language, as tables of text.
 *
 * Inside these formulas the only reductions are sum, prod, amax and amin. Each runs over the
 * dimensions that the user named, keeps them at size 1, and keeps its operand's dtype. */
#ifndef CLBI_LANG_LIBRARY_COMPOSITES_H
#define CLBI_LANG_LIBRARY_COMPOSITES_H

#include "ops/op.h"
#include <clbroadcast/reduce.h>

/* How the operand's dtype decides the dtype of the arithmetic and of the result. */
typedef enum clbi_composite_typing {
    CLBI_WIDENS_INTEGERS, /* bools and integers become int64, but uint64 stays as it is */
    CLBI_KEEPS_DTYPE,
    CLBI_NEEDS_FLOAT, /* bools and integers are refused */
    CLBI_MAKES_FLOAT, /* bools and integers become float32 */
    CLBI_TESTS_TRUTH, /* the formula runs on bools */
    CLBI_FINDS_INDEX  /* the result is int64 */
} clbi_composite_typing;

/* The formula can use the operand `x`, the number `n` of elements in a reduction, the `first` of
 * them, the `index` of each among them, and the `correction` of a variance. */
typedef struct clbi_composite {
    const char *name;
    clbi_composite_typing typing;
    const char *formula;
    bool needs_elements; /* it has no value over zero elements */
} clbi_composite;

/* The composites that are no clb_reduction follow those that are. */
enum { CLBI_COMPOSITE_SOFTMAX = CLB_REDUCE_NANMEAN + 1, CLBI_COMPOSITE_LOG_SOFTMAX };

/* `which` is a clb_reduction or one of the two above. */
const clbi_composite *clbi_composite_get(int which);

/* The formula of argmax in one pass, for at most 2^32 integers that int32 holds. */
const char *clbi_composite_packed_argmax(void);

/* The derivative of the primitive reduction that combines with this op. It is written like an op's
 * (see clbi_op_info), and can also use the `index` of each element among those reduced. */
const char *clbi_reduction_derivative(clbi_op combine);

#endif
