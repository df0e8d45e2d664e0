/* A parsed expression: a DAG of calls, with no dtypes or shapes yet. It never changes once built.
 */
#ifndef CLBI_SYNTAX_EXPR_H
#define CLBI_SYNTAX_EXPR_H

#include "ops/op.h"
#include "shape/view.h"
#include <clbroadcast/expr.h>
#include <clbroadcast/reduce.h>
#include <stdatomic.h>

typedef enum clbi_syntax {
    CLBI_SYNTAX_PARAMETER,  /* `code` is its position */
    CLBI_SYNTAX_NUMBER,     /* a literal, or None */
    CLBI_SYNTAX_OP,         /* `code` is a clbi_op; it has all its operands, None where left out */
    CLBI_SYNTAX_CAST,       /* `code` is a clb_dtype */
    CLBI_SYNTAX_SCALED_SUM, /* a + alpha*b from a, b and alpha; `code` is the op add or sub, and for
                               sub the alpha has been negated */
    CLBI_SYNTAX_REDUCE,     /* `code` is a clb_reduction; var and std may have the correction as
                               operand 1; the list has dimensions */
    CLBI_SYNTAX_SOFTMAX,    /* the list has one dimension */
    CLBI_SYNTAX_LOG_SOFTMAX, /* likewise */
    CLBI_SYNTAX_SUM_TO_SIZE, /* the list has sizes */
    CLBI_SYNTAX_MATMUL,      /* `code` is 1 for `mm`, which wants two matrices */
    CLBI_SYNTAX_VIEW,        /* `code` is a clbi_view_code */
    CLBI_SYNTAX_RESHAPE,     /* `code` is a clbi_reshape_code */
    CLBI_SYNTAX_CONTIGUOUS,
    CLBI_SYNTAX_DETACH,  /* its operand, through which no gradient flows */
    CLBI_SYNTAX_POSITION /* internal: the int64 row-major position of each operand element */
} clbi_syntax;

/* What a node means in a call where all of its operands are plain numbers. */
typedef enum clbi_on_numbers {
    CLBI_ON_NUMBERS_OP,         /* an op gives a number, and any other node a 0-d tensor */
    CLBI_ON_NUMBERS_NO_BOOLS,   /* the op, with a bool taken for an integer: ~True is -2 */
    CLBI_ON_NUMBERS_FLOAT_OP,   /* the op, with every number taken for a float: math.pow */
    CLBI_ON_NUMBERS_TO_INTEGER, /* the op rounds, and the result is an integer: math.floor */
    CLBI_ON_NUMBERS_TO_DIGITS,  /* round(number, digits); the digits are operand 1, or else 0 */
    CLBI_ON_NUMBERS_CHOOSE,     /* one of the two operands, unchanged: max and min */
    CLBI_ON_NUMBERS_CONVERT,    /* a cast gives a number of its dtype's kind: bool, int and float */
    CLBI_ON_NUMBERS_TENSOR      /* even an op gives a 0-d tensor: torch.add */
} clbi_on_numbers;

/* An entry of a node's list: an integer, or a dimension's name. */
typedef struct clbi_item {
    int64_t value;
    clbi_name name; /* 0 for an integer */
} clbi_item;

typedef struct clbi_expr_node {
    clbi_syntax syntax;
    int code;
    int noperands;
    int operands[CLBI_MAX_ARITY]; /* earlier nodes */
    clb_operand number;
    size_t first_item; /* the list is a run of the expression's `items` */
    size_t nitems;     /* CLB_ALL_DIMS for a reduction that names no dimension */
    bool keepdim;
    clbi_on_numbers on_numbers;
    /* If only plain numbers may be its operands, the static message that refuses a tensor. */
    const char *why_no_tensors;
} clbi_expr_node;

struct clb_expr {
    atomic_size_t references;
    /* Equal only in expressions that mean the same. The parser sets {a serial number from 1, 0}. */
    uint64_t identity[2];
    size_t nparameters; /* the first nodes are the parameters, in order */
    char **parameter_names;
    size_t nnodes;
    clbi_expr_node *nodes;
    size_t nitems;
    clbi_item *items;
    size_t nresults;
    int *results;
};

/* clb_expr_parse_with for the library's own formulas, which may also call the internal ops and
 * `position`. */
clb_status clbi_expr_parse_internal(clb_expr **out, const char *source, size_t nnames,
                                    const char *const *names);

/* The same for a static string, which is parsed on first use, known by its address from then on,
 * and lent for the life of the process. */
clb_status clbi_expr_parse_once(const clb_expr **out, const char *source, size_t nnames,
                                const char *const *names);

#endif
