/* The self-test's calls, made from the op table so that a new op is tested without a word here. */
#include "check/selftest.h"

#include "base/memory.h"
#include "base/text.h"
#include "lang/syntax/expr.h"
#include <stdio.h>
#include <string.h>

static const char *const names[CLBI_SELFTEST_OPERANDS] = {"a", "b", "c", "m"};

/* A running count of the mask serves as indices: they are in range, and many are equal. */
static const char *const primitives[CLBI_SELFTEST_PRIMITIVES] = {
    "cumsum(where(abs(a) < 1e9, a, 0), 0)",
    "cummax(nan_to_num(c) * 1e-30, 0).values",
    "torch.argsort(a)",
    "a[cumsum(m, 0) // 2]",
    "index_add(c, 0, cumsum(m, 0) // 2, where(abs(a) < 1e9, a, 0))",
};

/* Spells operand `index` of a call, and says what typing will see there. */
static const char *pick_operand(clbi_operand_type *type, clbi_op op, int index, clb_dtype dtype)
{
    const clbi_role role = clbi_op_get(op)->roles[index];
    if (role != CLBI_ROLE_OPTION) {
        *type = (clbi_operand_type){clb_operand_tensor(NULL), dtype, .has_dims = true};
        if (role == CLBI_ROLE_VALUE)
            return names[index];
        type->dtype = CLB_BOOL;
        return "m";
    }
    /* These suit every option: an eps is below a half, and a range's ends are in order. */
    if (clbi_dtype_kind(dtype) == CLBI_KIND_FLOAT) {
        *type = (clbi_operand_type){.value = clb_operand_float(index == 1 ? 0.125 : 3)};
        return index == 1 ? "0.125" : "3.0";
    }
    *type = (clbi_operand_type){.value = clb_operand_int(index == 1 ? 2 : 3)};
    return index == 1 ? "2" : "3";
}

static bool computes_in(const clbi_typed_call *typed, clb_dtype dtype)
{
    /* These have no meaning, and no body, in another dtype. */
    if (typed->op == CLBI_OP_RANDOM_BITS || typed->op == CLBI_OP_RANDOM_WORD)
        return dtype == CLB_UINT64;
    return typed->op != CLB_OP_COPY &&
           typed->operands[clbi_op_key_operand(typed->op)].dtype == dtype;
}

static void list_op(clbi_selftest_calls *calls, clbi_op op, int noperands, clb_dtype dtype)
{
    clbi_operand_type types[CLBI_MAX_ARITY];
    char *text = calls->items[calls->count].text;
    const size_t room = sizeof calls->items->text;
    snprintf(text, room, "%s(", clbi_op_get(op)->name);
    for (int i = 0; i < noperands; i++)
        snprintf(text + strlen(text), room - strlen(text), "%s%s",
                 pick_operand(&types[i], op, i, dtype), i + 1 < noperands ? ", " : ")");

    clbi_typed_call typed;
    if (clbi_op_type(&typed, op, (size_t)noperands, types) == CLB_OK && computes_in(&typed, dtype))
        calls->items[calls->count++].is_elementwise = true;
}

static void list_call(clbi_selftest_calls *calls, const char *name, const char *rest,
                      bool is_elementwise)
{
    clbi_selftest_call *call = &calls->items[calls->count++];
    snprintf(call->text, sizeof call->text, "%s%s", name, rest);
    call->is_elementwise = is_elementwise;
}

void clbi_selftest_list(clbi_selftest_calls *calls, clb_dtype dtype, bool has_float64)
{
    clbi_saved_error saved; /* typing refuses many of the calls tried */
    clbi_error_save(&saved);
    calls->count = 0;
    for (clbi_op op = 0; op < CLBI_OP_COUNT; op++) {
        if (op == CLBI_OP_BIT_CAST && dtype == CLB_INT64 && !has_float64)
            continue;
        list_op(calls, op, clbi_op_get(op)->required, dtype);
        if (clbi_op_arity(op) > clbi_op_get(op)->required)
            list_op(calls, op, clbi_op_arity(op), dtype);
    }
    clbi_error_restore(&saved);

    for (clb_dtype target = 0; target < (int)CLBI_REAL_DTYPE_COUNT; target++) {
        char cast[32];
        (void)snprintf(cast, sizeof cast, "(torch.%s)", clb_dtype_name(target));
        if (target != dtype && (target != CLB_FLOAT64 || has_float64))
            list_call(calls, "a.to", cast, true);
    }
    for (size_t i = 0; i < CLBI_COUNT(primitives) && dtype == CLB_FLOAT32; i++)
        list_call(calls, primitives[i], "", false);
}

clb_status clbi_selftest_parse(clb_expr **out, const clbi_selftest_call *calls, size_t count)
{
    clbi_text text = {0};
    for (size_t i = 0; i < count; i++)
        clbi_text_printf(&text, "%s%s", i ? ", " : "", calls[i].text);
    char *source = NULL;
    CLB_TRY(clbi_text_finish(&source, &text));
    const clb_status status =
        clbi_expr_read(out, source, CLBI_AUTHOR_ENGINE, CLBI_COUNT(names), names);
    clbi_free(source);
    return status;
}
