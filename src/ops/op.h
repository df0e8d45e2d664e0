/* The op table, and the typing of one call. */
#ifndef CLBI_OPS_OP_H
#define CLBI_OPS_OP_H

#include "ops/dtype.h"
#include <clbroadcast/ops.h>

/* Ops that only the library's own formulas use follow the public ones. */
typedef enum clbi_op_id {
    CLBI_OP_PUBLIC_COUNT = CLB_OP_FILL + 1,
    /* random_bits(position, draw, seed), all uint64: the first two words of block `position` of a
     * draw. A block is Philox4x32-10 of the counter (block, draw) and the key `seed`. */
    CLBI_OP_RANDOM_BITS = CLBI_OP_PUBLIC_COUNT,
    CLBI_OP_RANDOM_WORD, /* likewise, but a uint32: word `position` of all the draw's blocks */
    /* float_order(x), float32 to int32 and float64 to int64: keeps order, joins the zeros, and puts
     * NaN on top */
    CLBI_OP_FLOAT_ORDER,
    /* bit_cast(x): the bits of a float as the signed integer of its width, or the reverse. Those of
     * an int16 serve either half type. */
    CLBI_OP_BIT_CAST,
    CLBI_OP_TRIGAMMA, /* for the derivative of digamma */
    /* term(a, b): a product in a matrix product or its gradient. The sum that follows may take it
     * unrounded, and may add CLBI_PLAIN_TERMS of them with no compensation, as a BLAS does. */
    CLBI_OP_TERM,

    /* Functions of the library that no formula over other ops gives accurately. */
    CLBI_OP_FIRST_OF_LIBRARY,
    CLBI_OP_DIGAMMA = CLBI_OP_FIRST_OF_LIBRARY,
    CLBI_OP_ERFCX,
    CLBI_OP_ERFINV,
    CLBI_OP_NDTRI,
    CLBI_OP_I0,
    CLBI_OP_I0E,
    CLBI_OP_I1,
    CLBI_OP_I1E,
    CLBI_OP_GCD,
    CLBI_OP_COUNT
} clbi_op_id;

/* A clb_op or a clbi_op_id. */
typedef int clbi_op;

enum { CLBI_MAX_ARITY = 5, CLBI_PLAIN_TERMS = 384 };

/* The kinds that an op accepts, after promotion, and the dtype that it gives. */
typedef enum clbi_rule {
    CLBI_RULE_ANY,      /* every kind; gives the promoted dtype, like the next four */
    CLBI_RULE_NUMERIC,  /* integers and floats */
    CLBI_RULE_FLOAT,    /* floats */
    CLBI_RULE_BITS,     /* bools and integers */
    CLBI_RULE_INTEGER,  /* integers */
    CLBI_RULE_TO_FLOAT, /* every kind; bools and integers become float32 */
    CLBI_RULE_TEST,     /* every kind; gives bool */
    CLBI_RULE_LOGICAL,  /* every kind becomes bool */
    CLBI_RULE_ASSIGN    /* every kind becomes the first operand's dtype */
} clbi_rule;

typedef enum clbi_role {
    CLBI_ROLE_VALUE,  /* takes part in promotion */
    CLBI_ROLE_OPTION, /* a number or a 0-d tensor, converted to the promoted dtype */
    CLBI_ROLE_MASK    /* a bool */
} clbi_role;

/* Where an op's error is bounded absolutely, because ULP would be too strict a measure. */
typedef enum clbi_slack {
    CLBI_SLACK_NONE,
    CLBI_SLACK_UNDERFLOW,   /* an intermediate value leaves the range just before the result does */
    CLBI_SLACK_CANCELLATION /* terms of about 1 cancel near the op's zeros */
} clbi_slack;

typedef struct clbi_op_info {
    const char *name;
    /* PyTorch's keywords, for all the operands that a call can have; NULL after the last. */
    const char *parameters[CLBI_MAX_ARITY];
    int required; /* how many of them a call must have */
    clbi_rule rule;
    double ulp; /* in floats; see clbi_op_bound */
    /* An expression without a header, over the operands `a` to `e`, the result `y` and the upstream
     * gradient `g`. It has one result for each leading operand that has a gradient, and 0 for one
     * between that has none. Every op in it has an operand that is no literal. NULL where the
     * result is no float, in trigamma, which only a derivative uses, and in term, whose rule is in
     * graph/gradient.c. */
    const char *derivative;

    clbi_role roles[CLBI_MAX_ARITY];
    clb_operand defaults[CLBI_MAX_ARITY]; /* None where typing decides */
    clbi_slack slack;
    bool selects;    /* it compares or picks values, so a number first rounds to a half type */
    bool same_dtype; /* its tensors do not promote against each other */
} clbi_op_info;

/* NULL for a value that is no op. */
const clbi_op_info *clbi_op_get(clbi_op op);

/* How many operands a back end gets: the op's parameters, with the defaults filled in. */
int clbi_op_arity(clbi_op op);

/* Whether lang/library/torch/complex_ops.clb has its formula, or it needs none. */
bool clbi_op_takes_complex(clbi_op op);

/* A value passes if it is within `ulp` of the exact one, or within `absolute`. {0, 0} asks for the
 * correctly rounded value. Ops that end in a sum (lerp, addcmul, addcdiv) count the ULP of its
 * largest term. */
typedef struct clbi_bound {
    double ulp;
    double absolute;
} clbi_bound;

clbi_bound clbi_op_bound(clbi_op op, clb_dtype key_dtype);

/* What typing knows of an operand. */
typedef struct clbi_operand_type {
    clb_operand value; /* of a tensor, only `kind` is set */
    clb_dtype dtype;   /* of a tensor */
    bool has_dims;     /* a tensor of rank 1 or more */
    bool is_weak;      /* a complex tensor that promotes as a number does */
} clbi_operand_type;

/* Where an operand of a typed call comes from, and how it gets to the dtype that the op takes. */
typedef struct clbi_typed_operand {
    int source;           /* an index into the call's operands, or -1 for `constant` */
    clb_operand constant; /* a default, say */
    clb_dtype rounded;    /* converted to this first, as float16 + int32 rounds the integer, */
    clb_dtype dtype;      /* and then to this */
} clbi_typed_operand;

/* A call as the back ends run it. They never see a half type but in casts and in the few ops that
 * work on its bits: float16 add is an add in float32, whose `computed` value is cast to `result`.
 *
 * `op` may differ from the op that was called: pow(x, 2) is square(x). CLB_OP_COPY reaches no back
 * end: it has one operand here, which is the result. */
typedef struct clbi_typed_call {
    clbi_op op;
    int noperands;
    clbi_typed_operand operands[CLBI_MAX_ARITY];
    clb_dtype computed;
    clb_dtype result;
} clbi_typed_call;

/* Checks the count and the types of a call's operands, and promotes them. The outcome depends on a
 * number only through clbi_number_class. The result's shape is the broadcast of all the operands
 * passed in, whether or not the typed call uses them. */
clb_status clbi_op_type(clbi_typed_call *typed, clbi_op op, size_t noperands,
                        const clbi_operand_type *operands);

/* Back ends know a typed op by its name and one dtype: that of this operand. It is the first,
 * except in `where`. Operands that are conditions or masks are bool; all the others have that
 * dtype. */
static inline int clbi_op_key_operand(clbi_op op)
{
    return op == CLB_OP_WHERE ? 1 : 0;
}

#endif
