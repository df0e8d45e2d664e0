/* Lowering: from a text, or one function, and its operands to the typed graph. */
#ifndef CLBI_LANG_LOWER_H
#define CLBI_LANG_LOWER_H

#include "graph/effect.h"
#include "graph/value.h"
#include "lang/interpreter/guards.h"
#include "lang/syntax/expr.h"

typedef enum clbi_single_kind {
    CLBI_SINGLE_OP,        /* `code` is a clbi_op */
    CLBI_SINGLE_CAST,      /* `code` is a clb_dtype */
    CLBI_SINGLE_REDUCTION, /* `code` is as for clbi_reduce, and the second operand a correction */
    CLBI_SINGLE_FUNCTION,  /* `function` is a static string, a name in library/torch/eager.clb */
    CLBI_SINGLE_MATMUL
} clbi_single_kind;

/* One function of all the operands, as an eager call asks for it. It needs no text. */
typedef struct clbi_single {
    clbi_single_kind kind;
    int code;
    const char *function;
    clbi_dims dims;
    bool keepdim;
} clbi_single;

/* What a text does with one operand. */
typedef struct clbi_operand_use {
    bool may_write, is_destination; /* the caller's business */
    int new_value;                  /* the node, if the text then writes it; else CLBI_NO_NODE */
    clbi_access_times times;
} clbi_operand_use;

/* A list of tensors. Start from {0}, and free `values` afterwards. */
typedef struct clbi_results {
    size_t count, capacity;
    clbi_value *values;
    clbi_operand_use *uses; /* the caller's, with one for each operand */
    const char
        *lost_write; /* the name of one that may not be written, but is, and is in no result */
} clbi_results;

/* `arguments` has a value for each parameter. A plain number has its entry in the guards. `effects`
 * may be NULL. */
clb_status clbi_lower(clbi_results *results, clbi_effects *effects, const clbi_lowering *lowering,
                      clbi_guards *guards, const clb_expr *e, const clbi_value *arguments);

clb_status clbi_lower_single(clbi_results *results, const clbi_lowering *lowering,
                             clbi_guards *guards, const clbi_single *single, size_t count,
                             const clbi_value *arguments);

#endif
