/* Python's operators. Those on tensors become nodes, and the rest are worked out at once. */
#include "lang/interpreter/operators.h"

#include "base/arithmetic.h"
#include "graph/matmul.h"
#include "lang/interpreter/complex.h"
#include "lang/interpreter/dict.h"
#include "lang/interpreter/handle.h"
#include "lang/interpreter/iterator.h"
#include "lang/interpreter/numbers.h"
#include "lang/interpreter/selection.h"
#include "lang/interpreter/spelling.h"

clbi_lowering clbi_lowering_of(const clbi_run *run)
{
    return clbi_in_users_text(run) ? run->lowering : (clbi_lowering){.graph = run->lowering.graph};
}

/* Tensors */

/* Note [Numbers from tensors]
 * float(x), int(x) and math.sqrt(x) are Python numbers whose value is known only at run time. Each
 * is a 0-d tensor of float64, int64 or bool that `is_number`. Beside a tensor it promotes as a
 * number does, and among other numbers it gives a number again, by Python's rules. */
static clb_status lower_numbers(clbi_object *out, clbi_run *run, clbi_calculation calculation,
                                clbi_value *values)
{
    const clbi_lowering lowering = {.graph = run->lowering.graph};
    const clbi_op_info *info = clbi_op_get(calculation.code);
    const bool keeps_bools =
        info->rule == CLBI_RULE_BITS && calculation.rule != CLBI_ON_NUMBERS_NO_BOOLS;
    clbi_kind kind = keeps_bools ? CLBI_KIND_BOOL : CLBI_KIND_INTEGER;
    for (int i = 0; i < calculation.noperands; i++) {
        const clbi_value *v = &values[i];
        const clb_dtype dtype = v->node == CLBI_NO_NODE ? clbi_number_dtype(v->number)
                                                        : lowering.graph->nodes[v->node].dtype;
        if (info->roles[i] == CLBI_ROLE_VALUE && clbi_value_is_given(v) &&
            clbi_dtype_kind(dtype) > kind)
            kind = clbi_dtype_kind(dtype);
    }
    const bool is_power = calculation.code == CLB_OP_POW;
    if (info->rule == CLBI_RULE_TO_FLOAT || info->rule == CLBI_RULE_FLOAT ||
        calculation.rule == CLBI_ON_NUMBERS_FLOAT_OP ||
        (is_power && values[1].node == CLBI_NO_NODE && clbi_number_to_double(values[1].number) < 0))
        kind = kind > CLBI_KIND_FLOAT ? kind : CLBI_KIND_FLOAT;
    if (is_power && kind < CLBI_KIND_FLOAT && values[1].node != CLBI_NO_NODE)
        return CLBI_FAIL(CLB_ERROR_DTYPE, "the type of an integer to the power of int(x) depends "
                                          "on the sign of x; make either one a float");
    for (int i = 0; i < calculation.noperands; i++)
        if (info->roles[i] == CLBI_ROLE_VALUE && clbi_value_is_given(&values[i]))
            CLB_TRY(clbi_value_cast(&values[i], lowering.graph, clbi_widest_dtype(kind)));
    clbi_value result;
    CLB_TRY(clbi_lower_op(&result, &lowering, calculation.code, calculation.noperands, values));
    if (calculation.rule == CLBI_ON_NUMBERS_TO_INTEGER)
        CLB_TRY(clbi_value_cast(&result, lowering.graph, CLB_INT64));
    CLB_TRY(clbi_tensor_object(out, run, &result));
    out->is_number = true;
    return CLB_OK;
}

/* A counter would need a program for 0, 1, 2, 3, 128 and 256 if typing were taken to rely on its
 * class. Where that is `typed_as_given`, one integer is spared this if no class makes a difference.
 */
static clb_status read_operands(clbi_value *values, clbi_run *run, clbi_calculation calculation,
                                const clbi_object *operands, bool typed_as_given)
{
    int spared = -1;
    for (int i = 0; i < calculation.noperands; i++) {
        const clbi_object *operand = &operands[i];
        if (typed_as_given && spared < 0 && operand->type == CLBI_NUMBER &&
            operand->entry != CLBI_CONSTANT && clbi_is_int64(operand->plain.number)) {
            spared = i;
            values[i] = clbi_value_of_constant(operand->plain.number);
            values[i].entry = operand->entry;
        } else {
            CLB_TRY(clbi_read_value(&values[i], run, operand));
        }
    }
    if (spared >= 0 && !clbi_op_takes_any_integer(run->lowering.graph, calculation.code,
                                                  calculation.noperands, values, spared))
        clbi_rely_on_class(run, &operands[spared]);
    return CLB_OK;
}

static clb_status lower(clbi_object *out, clbi_run *run, clbi_calculation calculation,
                        const clbi_object *operands)
{
    for (int i = 0; i < calculation.noperands; i++)
        if (operands[i].type == CLBI_SELECTION)
            return clbi_selection_apply(out, run, &operands[i], calculation, operands);
    clbi_value values[CLBI_MAX_ARITY];
    bool all_numbers = run->guards && calculation.rule != CLBI_ON_NUMBERS_TENSOR;
    for (int i = 0; i < calculation.noperands; i++)
        all_numbers &= !clbi_is_true_tensor(&operands[i]);
    CLB_TRY(read_operands(values, run, calculation, operands, !all_numbers));
    if (all_numbers) {
        clbi_object plain;
        CLB_TRY(clbi_calculate_complex(&plain, run, calculation, operands));
        if (plain.type == CLBI_ABSENT)
            return lower_numbers(out, run, calculation, values);
        *out = plain;
        return CLB_OK;
    }
    const clbi_lowering lowering = clbi_lowering_of(run);
    clbi_value result;
    CLB_TRY(clbi_lower_op(&result, &lowering, calculation.code, calculation.noperands, values));
    return clbi_tensor_object(out, run, &result);
}

clb_status clbi_apply(clbi_object *out, clbi_run *run, clbi_calculation calculation,
                      const clbi_object *operands)
{
    bool all_plain = run->guards && calculation.rule != CLBI_ON_NUMBERS_TENSOR;
    for (int i = 0; i < calculation.noperands; i++)
        all_plain &= operands[i].type == CLBI_NUMBER || !clbi_is_given(&operands[i]);
    if (!all_plain)
        return lower(out, run, calculation, operands);
    return clbi_calculate(out, run, calculation, operands);
}

clb_status clbi_cast(clbi_object *out, clbi_run *run, const clbi_object *object, clb_dtype dtype)
{
    if (object->type == CLBI_SELECTION)
        return clbi_selection_cast(out, run, object, dtype);
    clbi_value value;
    CLB_TRY(clbi_read_value(&value, run, object));
    const int before = value.node;
    CLB_TRY(clbi_value_cast(&value, run->lowering.graph, dtype));
    if (value.node != before || object->is_number)
        return clbi_tensor_object(out, run, &value);
    *out = *object;
    return CLB_OK;
}

clb_status clbi_multiply_matrices(clbi_object *out, clbi_run *run, const clbi_object *operands,
                                  bool matrices_only)
{
    clbi_value factors[2];
    clbi_value product;
    for (int i = 0; i < 2; i++)
        CLB_TRY(clbi_read_padded(&factors[i], NULL, run, &operands[i]));
    CLB_TRY(clbi_lower_matmul(&product, run->lowering.graph, factors, matrices_only));
    return clbi_tensor_object(out, run, &product);
}

/* Truth and comparison */

clb_status clbi_truth(bool *truth, const clbi_run *run, const clbi_object *object)
{
    clbi_rely_on_class(run, object);
    *truth = clbi_is_given(object);
    if (object->type == CLBI_TENSOR || object->type == CLBI_SELECTION)
        return CLBI_ILL_FORMED("nothing can branch on a tensor's values; use & for 'and', | for "
                               "'or', ~ for 'not', and where(condition, a, b) for 'if'");
    if (object->type == CLBI_NUMBER)
        *truth = clbi_number_to_double(object->plain.number) != 0;
    else if (clbi_is_text(object))
        *truth = object->string.length > 0;
    else if (clbi_is_sequence(object) || object->type == CLBI_DICT ||
             object->type == CLBI_DICT_VIEW)
        *truth = object->sequence->count > 0;
    return CLB_OK;
}

clb_status clbi_holds(bool *truth, clbi_run *run, int code, const clbi_object *left,
                      const clbi_object *right)
{
    clbi_object outcome;
    CLB_TRY(clbi_enter(run));
    CLB_TRY(clbi_binary(&outcome, run, code, left, right));
    run->depth--;
    return clbi_truth(truth, run, &outcome);
}

clb_status clbi_matches(bool *truth, clbi_run *run, const clbi_object *a, const clbi_object *b)
{
    *truth = a->type == CLBI_TENSOR && clbi_are_one_object(run, a, b);
    if (clbi_is_nan(a) && clbi_is_nan(b))
        return CLBI_FAIL(
            CLB_ERROR_UNSUPPORTED,
            "whether Python finds a NaN in a list depends on how that was made; use math.isnan");
    return *truth ? CLB_OK : clbi_holds(truth, run, CLB_OP_EQ, a, b);
}

static clb_status compare_integers(clbi_object *out, clbi_run *run, clbi_op op, int64_t a,
                                   int64_t b)
{
    return clbi_apply(out, run, (clbi_calculation){op, CLBI_ON_NUMBERS_OP, 2},
                      (const clbi_object[]){CLBI_INT(a), CLBI_INT(b)});
}

/* The first items that differ decide, and else the lengths. */
static clb_status compare_sequences(clbi_object *out, clbi_run *run, clbi_op op,
                                    const clbi_sequence *a, const clbi_sequence *b)
{
    for (size_t i = 0; i < a->count && i < b->count; i++) {
        bool truth;
        CLB_TRY(clbi_matches(&truth, run, &a->items[i], &b->items[i]));
        if (truth)
            continue;
        truth = op == CLB_OP_NE;
        if (op != CLB_OP_EQ && op != CLB_OP_NE)
            CLB_TRY(clbi_holds(&truth, run, op, &a->items[i], &b->items[i]));
        *out = CLBI_BOOL(truth);
        return CLB_OK;
    }
    return compare_integers(out, run, op, (int64_t)a->count, (int64_t)b->count);
}

/* Compares two values that are not both tensors or numbers. */
static clb_status compare(clbi_object *out, clbi_run *run, clbi_op op, const clbi_object *a,
                          const clbi_object *b)
{
    if (a->type == CLBI_MESSAGE || b->type == CLBI_MESSAGE)
        return CLBI_MISMATCH(a->type == CLBI_MESSAGE ? a : b, "a value to compare");
    if (a->type == b->type &&
        (a->type == CLBI_TUPLE || a->type == CLBI_SLICE ||
         (a->type == CLBI_LIST &&
          (a->sequence->subtype == b->sequence->subtype || !clbi_in_users_text(run)))))
        return compare_sequences(out, run, op, a->sequence, b->sequence);
    if (a->type == b->type && a->type == CLBI_STRING) {
        const int64_t shared = clbi_min(a->string.length, b->string.length);
        const int order = memcmp(a->string.text, b->string.text, (size_t)shared);
        CLB_TRY(clbi_spend(run, (size_t)shared / 64));
        return compare_integers(out, run, op, order ? order : a->string.length - b->string.length,
                                0);
    }
    if (a->type == b->type && (a->type == CLBI_DICT || a->type == CLBI_DICT_VIEW))
        return CLBI_ILL_FORMED("dicts and their views cannot be compared");
    if (op != CLB_OP_EQ && op != CLB_OP_NE)
        return CLBI_ILL_FORMED("cannot order %s and %s", clbi_describe(a), clbi_describe(b));
    *out = CLBI_BOOL(clbi_are_one_object(run, a, b) == (op == CLB_OP_EQ));
    return CLB_OK;
}

clb_status clbi_find_text(int *place, clbi_run *run, clbi_word string, clbi_word part, int from)
{
    for (*place = from; *place <= string.length - part.length; ++*place) {
        if (memcmp(string.text + *place, part.text, (size_t)part.length) == 0)
            return CLB_OK;
        CLB_TRY(clbi_spend(run, 1 + (size_t)part.length / 64));
    }
    *place = -1;
    return CLB_OK;
}

static clb_status contains(bool *truth, clbi_run *run, const clbi_object *whole,
                           const clbi_object *item)
{
    *truth = false;
    if (whole->type == CLBI_STRING && item->type == CLBI_STRING) {
        int place;
        CLB_TRY(clbi_find_text(&place, run, whole->string, item->string, 0));
        *truth = place >= 0;
        return CLB_OK;
    }
    if (whole->type == CLBI_DICT || (whole->type == CLBI_DICT_VIEW && whole->part == CLBI_KEYS)) {
        const clbi_object *value;
        CLB_TRY(clbi_dict_find(&value, run, whole, item));
        *truth = value != NULL;
        return CLB_OK;
    }
    if (whole->type == CLBI_STRING)
        return CLBI_MISMATCH(item, "a string before 'in'");
    if (whole->type == CLBI_TENSOR)
        return CLBI_MISMATCH(whole, "a tuple, a list or a dict after 'in'");
    clbi_iterator *items;
    CLB_TRY(clbi_iterate(&items, run, whole));
    for (clbi_object other; !*truth;) {
        CLB_TRY(clbi_next(&other, run, items));
        if (other.type == CLBI_ABSENT)
            break;
        CLB_TRY(clbi_matches(truth, run, item, &other));
    }
    return CLB_OK;
}

/* Sequences and strings */

static size_t length_of(const clbi_object *object)
{
    return object->type == CLBI_STRING ? (size_t)object->string.length : object->sequence->count;
}

/* Makes `times` copies of `first`, followed by the sequence `second` if that is not NULL. */
static clb_status join(clbi_object *out, clbi_run *run, const clbi_object *first, size_t times,
                       const clbi_object *second)
{
    const size_t length = length_of(first);
    const size_t repeated = length * times;
    const size_t total = repeated + (second ? length_of(second) : 0);
    if (first->type == CLBI_STRING) {
        char *bytes;
        CLB_TRY(clbi_string_make(out, &bytes, run, total));
        for (size_t i = 0; i < total; i++)
            bytes[i] = first->string.text[i % length];
        return CLB_OK;
    }
    CLB_TRY(clbi_sequence_make(out, run, first->type, total, NULL));
    if (first->sequence->subtype == CLBI_SIZE_TUPLE ||
        (second && second->sequence->subtype == CLBI_SIZE_TUPLE && first->type == CLBI_TUPLE))
        out->sequence->subtype = CLBI_SIZE_TUPLE;
    for (size_t i = 0; i < total; i++)
        out->sequence->items[i] = i < repeated ? first->sequence->items[i % length]
                                               : second->sequence->items[i - repeated];
    return CLB_OK;
}

static bool can_be_joined(const clbi_object *object)
{
    return clbi_is_sequence(object) || object->type == CLBI_STRING;
}

static clb_status repeat(clbi_object *out, clbi_run *run, const clbi_object *items,
                         const clbi_object *count)
{
    int64_t times = clbi_is_bool(count) && count->plain.number.as.b;
    if (!clbi_is_bool(count))
        CLB_TRY(clbi_read_integer(&times, run, count));
    times = clbi_min(clbi_max(times, 0), CLBI_MAX_ITEMS + 1);
    /* One repeat past the limit is enough to be refused, and cannot overflow. */
    if (length_of(items) > 0)
        times = clbi_min(times, CLBI_MAX_ITEMS / (int64_t)length_of(items) + 1);
    return join(out, run, items, (size_t)times, NULL);
}

/* The operators */

clb_status clbi_unary(clbi_object *out, clbi_run *run, int code, const clbi_object *operand)
{
    if (code == CLBI_OPERATOR_NOT) {
        bool truth;
        CLB_TRY(clbi_truth(&truth, run, operand));
        *out = CLBI_BOOL(!truth);
        return CLB_OK;
    }
    if (code != CLBI_OPERATOR_PLUS) {
        const clbi_on_numbers rule =
            code == CLB_OP_NEG ? CLBI_ON_NUMBERS_OP : CLBI_ON_NUMBERS_NO_BOOLS;
        return clbi_apply(out, run, (clbi_calculation){code, rule, 1}, operand);
    }
    /* A plus changes nothing but a plain bool, which Python turns into an integer. */
    if (clbi_is_bool(operand))
        return clbi_binary(out, run, CLB_OP_ADD, operand, (const clbi_object[]){CLBI_INT(0)});
    if (operand->type != CLBI_TENSOR && operand->type != CLBI_NUMBER)
        return CLBI_MISMATCH(operand, "a tensor or a number");
    *out = *operand;
    return CLB_OK;
}

static bool is_numeric(const clbi_object *object)
{
    return object->type == CLBI_TENSOR || object->type == CLBI_NUMBER ||
           object->type == CLBI_SELECTION;
}

clb_status clbi_binary(clbi_object *out, clbi_run *run, int code, const clbi_object *left,
                       const clbi_object *right)
{
    const clbi_object pair[] = {*left, *right};
    const clbi_object *a = &pair[0];
    const clbi_object *b = &pair[1];
    bool truth = false;
    switch (code) {
    case CLBI_OPERATOR_MATMUL:
        return clbi_multiply_matrices(out, run, pair, false);
    case CLBI_OPERATOR_IS:
    case CLBI_OPERATOR_IS_NOT:
        *out = CLBI_BOOL(clbi_are_one_object(run, a, b) == (code == CLBI_OPERATOR_IS));
        return CLB_OK;
    case CLBI_OPERATOR_IN:
    case CLBI_OPERATOR_NOT_IN:
        CLB_TRY(contains(&truth, run, b, a));
        *out = CLBI_BOOL(truth == (code == CLBI_OPERATOR_IN));
        return CLB_OK;
    default:
        break;
    }
    if (code >= CLB_OP_EQ && code <= CLB_OP_GE && !(is_numeric(a) && is_numeric(b)))
        return compare(out, run, code, a, b);
    if (code == CLB_OP_ADD && clbi_is_text(a) && clbi_is_text(b))
        return clbi_spell(out, run, 2, pair, clbi_word_of(""));
    if (code == CLB_OP_REMAINDER && clbi_is_text(a))
        return CLBI_FAIL(CLB_ERROR_UNSUPPORTED,
                         "%% does not format strings here; write an f-string");
    /* A shape is a tuple here, and PyTorch's own type for it can be added to a list. */
    if (code == CLB_OP_ADD && clbi_is_sequence(a) && clbi_is_sequence(b))
        return join(out, run, a, 1, b);
    if (code == CLB_OP_MUL && can_be_joined(a) && b->type == CLBI_NUMBER)
        return repeat(out, run, a, b);
    if (code == CLB_OP_MUL && can_be_joined(b) && a->type == CLBI_NUMBER)
        return repeat(out, run, b, a);
    return clbi_apply(out, run, (clbi_calculation){code, CLBI_ON_NUMBERS_OP, 2}, pair);
}
