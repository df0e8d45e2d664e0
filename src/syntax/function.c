/* The functions that are more than a row of the op table: reductions, views, and ops with options.
 */
#include "base/memory.h"
#include "shape/names.h"
#include "syntax/parser.h"
#include "syntax/view_codes.h"

#include <math.h>

clbi_expr_node clbi_node_of(const clbi_invocation *call)
{
    return (clbi_expr_node){.syntax = call->function->syntax,
                            .code = call->function->code,
                            .on_numbers = call->on_numbers};
}

static clbi_phrase literal(const clbi_invocation *call, clb_operand number)
{
    return (clbi_phrase){.kind = CLBI_PHRASE_NUMBER, .at = call->name.text, .number = number};
}

static bool is_string(const clbi_phrase *phrase, const char *text)
{
    return phrase->kind == CLBI_PHRASE_STRING && clbi_word_is(phrase->string, text);
}

static bool is_integer(const clbi_phrase *phrase, int64_t value)
{
    return phrase->number.kind == CLB_OPERAND_INT && phrase->number.as.i == value;
}

/* Leaves *flag alone if the argument is absent. */
static clb_status read_flag(bool *flag, const clbi_invocation *call, const clbi_phrase *phrase)
{
    if (phrase->number.kind == CLB_OPERAND_BOOL)
        *flag = phrase->number.as.b;
    else if (phrase->kind != CLBI_PHRASE_ABSENT)
        return clbi_phrase_mismatch(call->parser, phrase, "True or False");
    return CLB_OK;
}

/* Casts *value to the dtype that `dtype` names, if that is given. */
static clb_status cast_if_given(clbi_phrase *value, const clbi_invocation *call,
                                const clbi_phrase *dtype)
{
    if (!clbi_phrase_is_given(dtype))
        return CLB_OK;
    if (dtype->kind != CLBI_PHRASE_DTYPE)
        return clbi_phrase_mismatch(call->parser, dtype, "a dtype such as torch.float32");
    const clbi_expr_node node = {.syntax = CLBI_SYNTAX_CAST, .code = dtype->code};
    return clbi_node_emit(value, call->parser, node, 1, 1, value);
}

typedef enum item_kind { INTEGER, DIMENSION } item_kind;

static clb_status add_one(clbi_expr_node *node, const clbi_invocation *call,
                          const clbi_phrase *phrase, item_kind kind)
{
    clbi_item item = {0};
    if (kind == DIMENSION && phrase->kind == CLBI_PHRASE_STRING)
        CLB_TRY(clbi_phrase_to_name(&item.name, call->parser, phrase));
    else
        CLB_TRY(clbi_phrase_to_integer(&item.value, call->parser, phrase));
    return clbi_node_add_item(node, call->parser, item);
}

static clb_status check_length(const clbi_invocation *call, const clbi_phrase *list, size_t length)
{
    const clb_status status = clbi_rank_check(length);
    if (status != CLB_OK)
        clbi_lexer_locate_error(&call->parser->lexer, list->at);
    return status;
}

static clb_status add_list(clbi_expr_node *node, const clbi_invocation *call,
                           const clbi_phrase *list, item_kind kind)
{
    CLB_TRY(check_length(call, list, clbi_phrase_length(list)));
    for (size_t i = 0; i < clbi_phrase_length(list); i++)
        CLB_TRY(add_one(node, call, clbi_phrase_element(call->parser, list, i), kind));
    return CLB_OK;
}

static clb_status add_dims_or_all(clbi_expr_node *node, const clbi_invocation *call,
                                  const clbi_phrase *dims)
{
    if (clbi_phrase_is_given(dims))
        return add_list(node, call, dims, DIMENSION);
    node->nitems = CLB_ALL_DIMS;
    return CLB_OK;
}

/* Adds the node with the call's first argument as its one operand. */
static clb_status emit_on_input(clbi_phrase *out, const clbi_invocation *call, clbi_expr_node node)
{
    return clbi_node_emit(out, call->parser, node, 1, 1, call->arguments);
}

/* Adds the call's node as `op`, with the call's leading arguments as the operands. */
static clb_status emit_as_op(clbi_phrase *out, const clbi_invocation *call, clbi_op op)
{
    clbi_expr_node node = clbi_node_of(call);
    node.code = op;
    return clbi_node_emit(out, call->parser, node, clbi_op_arity(op), clbi_op_get(op)->required,
                          call->arguments);
}

clb_status clbi_build_op(clbi_phrase *out, const clbi_invocation *call)
{
    return emit_as_op(out, call, call->function->code);
}

clb_status clbi_build_plain(clbi_phrase *out, const clbi_invocation *call)
{
    const int count = call->function->required;
    return clbi_node_emit(out, call->parser, clbi_node_of(call), count, count, call->arguments);
}

/* Every result is a new tensor, so a copy inside an expression has nothing to do. */
static clb_status identity(clbi_phrase *out, const clbi_invocation *call)
{
    *out = (clbi_phrase){.kind = CLBI_PHRASE_NODE};
    return clbi_phrase_to_node(&out->code, call->parser, call->arguments);
}

static clb_status scaled_sum(clbi_phrase *out, const clbi_invocation *call)
{
    const clbi_phrase *alpha = &call->arguments[2];
    if (!clbi_phrase_is_given(alpha) || is_integer(alpha, 1))
        return clbi_build_op(out, call);
    clbi_phrase operands[] = {call->arguments[0], call->arguments[1], *alpha};
    if (call->function->code == CLB_OP_SUB)
        CLB_TRY(clbi_phrase_negate(&operands[2], call->parser, alpha));
    const clbi_expr_node node = {.syntax = CLBI_SYNTAX_SCALED_SUM, .code = call->function->code};
    return clbi_node_emit(out, call->parser, node, 3, 3, operands);
}

static clb_status divide(clbi_phrase *out, const clbi_invocation *call)
{
    const clbi_phrase *mode = &call->arguments[2];
    clbi_op op = CLB_OP_DIV;
    if (is_string(mode, "floor"))
        op = CLB_OP_FLOOR_DIVIDE;
    else if (is_string(mode, "trunc"))
        op = CLB_OP_TRUNC_DIVIDE;
    else if (clbi_phrase_is_given(mode))
        return clbi_phrase_mismatch(call->parser, mode, "None, \"floor\" or \"trunc\"");
    return emit_as_op(out, call, op);
}

static clb_status gelu(clbi_phrase *out, const clbi_invocation *call)
{
    const clbi_phrase *form = &call->arguments[1];
    if (is_string(form, "tanh"))
        return emit_as_op(out, call, CLB_OP_GELU_TANH);
    if (form->kind != CLBI_PHRASE_ABSENT && !is_string(form, "none"))
        return clbi_phrase_mismatch(call->parser, form, "\"none\" or \"tanh\"");
    return clbi_build_op(out, call);
}

/* Tensors round only to whole numbers. Rounding to decimals would have to scale by a power of ten,
 * which overflows half types and turns integers into floats. */
static clb_status round_whole(clbi_phrase *out, const clbi_invocation *call)
{
    const clbi_phrase *decimals = &call->arguments[1];
    if (decimals->kind != CLBI_PHRASE_ABSENT && !is_integer(decimals, 0))
        return CLBI_SYNTAX_ERROR(call->parser, decimals->at, CLBI_ROUND_HAS_NO_DECIMALS);
    return clbi_build_op(out, call);
}

static clb_status constant_like(clbi_phrase *out, const clbi_invocation *call)
{
    clbi_phrase operands[] = {call->arguments[0],
                              literal(call, clb_operand_int(call->function->code))};
    CLB_TRY(cast_if_given(&operands[0], call, &call->arguments[1]));
    return clbi_node_emit_op(out, call->parser, CLB_OP_FILL, operands);
}

static clb_status convert(clbi_phrase *out, const clbi_invocation *call)
{
    if (call->arguments[1].kind == CLBI_PHRASE_NONE)
        return clbi_phrase_mismatch(call->parser, &call->arguments[1], "a dtype");
    *out = call->arguments[0];
    return cast_if_given(out, call, &call->arguments[1]);
}

/* `lower` must be all small letters. */
static bool is_in_any_case(clbi_word word, const char *lower)
{
    bool same = strlen(lower) == (size_t)word.length;
    for (int i = 0; same && i < word.length; i++)
        same = (word.text[i] | ('a' - 'A')) == lower[i];
    return same;
}

clb_status clbi_build_float(clbi_phrase *out, const clbi_invocation *call)
{
    const clbi_phrase *input = &call->arguments[0];
    if (input->kind != CLBI_PHRASE_STRING)
        return clbi_build_plain(out, call);
    const char sign = input->string.text[0];
    const bool has_sign = sign == '-' || sign == '+';
    const clbi_word word = {input->string.text + has_sign, input->string.length - has_sign};
    if (is_in_any_case(word, "inf") || is_in_any_case(word, "infinity"))
        *out = literal(call, clb_operand_float(sign == '-' ? -INFINITY : INFINITY));
    else if (is_in_any_case(word, "nan"))
        *out = literal(call, clb_operand_float(NAN));
    else
        return clbi_phrase_mismatch(call->parser, input, "a tensor, a number, \"inf\" or \"nan\"");
    return CLB_OK;
}

/* A `dtype` casts the input. It casts the result too, because an integer sum comes out as int64. */
static clb_status reduce(clbi_phrase *out, const clbi_invocation *call)
{
    const clbi_phrase *dtype = &call->arguments[3];
    clbi_expr_node node = clbi_node_of(call);
    clbi_phrase input = call->arguments[0];
    CLB_TRY(cast_if_given(&input, call, dtype));
    CLB_TRY(add_dims_or_all(&node, call, &call->arguments[1]));
    CLB_TRY(read_flag(&node.keepdim, call, &call->arguments[2]));
    CLB_TRY(clbi_node_emit(out, call->parser, node, 1, 1, &input));
    return cast_if_given(out, call, dtype);
}

static clb_status variance(clbi_phrase *out, const clbi_invocation *call)
{
    clbi_phrase dims = call->arguments[1];
    clbi_phrase unbiased = call->arguments[2];
    if (dims.number.kind == CLB_OPERAND_BOOL && unbiased.kind == CLBI_PHRASE_ABSENT) {
        unbiased = dims; /* var(x, False) */
        dims = (clbi_phrase){.kind = CLBI_PHRASE_ABSENT};
    }
    clbi_phrase operands[] = {call->arguments[0], call->arguments[4]};
    if (unbiased.kind != CLBI_PHRASE_ABSENT) {
        if (clbi_phrase_is_given(&operands[1]))
            return CLBI_SYNTAX_ERROR(call->parser, operands[1].at,
                                     "give either 'unbiased' or 'correction', not both");
        bool corrects = true;
        CLB_TRY(read_flag(&corrects, call, &unbiased));
        operands[1] = literal(call, clb_operand_int(corrects));
    }
    clbi_expr_node node = clbi_node_of(call);
    CLB_TRY(add_dims_or_all(&node, call, &dims));
    CLB_TRY(read_flag(&node.keepdim, call, &call->arguments[3]));
    const int count = clbi_phrase_is_given(&operands[1]) ? 2 : 1;
    return clbi_node_emit(out, call->parser, node, count, count, operands);
}

/* max(x, 0) is a pair of values and indices in PyTorch and a clamp in Python, so it is refused. */
static clb_status extreme(clbi_phrase *out, const clbi_invocation *call)
{
    const bool is_max = call->function->code == CLB_REDUCE_AMAX;
    const clbi_phrase *other = &call->arguments[1];
    const bool has_dim = other->number.kind == CLB_OPERAND_INT ||
                         other->kind == CLBI_PHRASE_STRING ||
                         call->arguments[2].kind != CLBI_PHRASE_ABSENT ||
                         call->arguments[3].kind != CLBI_PHRASE_ABSENT;
    if (has_dim)
        return CLBI_SYNTAX_ERROR(call->parser, call->name.text, "%s",
                                 is_max ? CLBI_MAX_IS_AMBIGUOUS : CLBI_MIN_IS_AMBIGUOUS);
    if (other->kind == CLBI_PHRASE_ABSENT)
        return reduce(out, call);
    return clbi_node_emit_op(out, call->parser, is_max ? CLB_OP_MAXIMUM : CLB_OP_MINIMUM,
                             call->arguments);
}

static clb_status softmax(clbi_phrase *out, const clbi_invocation *call)
{
    clbi_expr_node node = clbi_node_of(call);
    clbi_phrase input = call->arguments[0];
    CLB_TRY(cast_if_given(&input, call, &call->arguments[2]));
    CLB_TRY(add_one(&node, call, &call->arguments[1], DIMENSION));
    return clbi_node_emit(out, call->parser, node, 1, 1, &input);
}

static clb_status with_sizes(clbi_phrase *out, const clbi_invocation *call)
{
    clbi_expr_node node = clbi_node_of(call);
    CLB_TRY(add_list(&node, call, &call->arguments[1], INTEGER));
    return emit_on_input(out, call, node);
}

static clb_status with_dims(clbi_phrase *out, const clbi_invocation *call)
{
    clbi_expr_node node = clbi_node_of(call);
    if (call->function->code == CLBI_VIEW_PERMUTE)
        CLB_TRY(add_list(&node, call, &call->arguments[1], DIMENSION));
    else
        CLB_TRY(add_dims_or_all(&node, call, &call->arguments[1]));
    return emit_on_input(out, call, node);
}

/* One item for each argument after the input. All are dimensions, but for indices and positions. */
static clb_status with_integers(clbi_phrase *out, const clbi_invocation *call)
{
    clbi_expr_node node = clbi_node_of(call);
    for (int i = 1; i < call->function->required; i++) {
        const bool is_dim =
            node.code == CLBI_VIEW_TRANSPOSE || (i == 1 && node.code != CLBI_VIEW_UNSQUEEZE);
        CLB_TRY(add_one(&node, call, &call->arguments[i], is_dim ? DIMENSION : INTEGER));
    }
    return emit_on_input(out, call, node);
}

static clb_status movedim(clbi_phrase *out, const clbi_invocation *call)
{
    if (clbi_phrase_length(&call->arguments[1]) != clbi_phrase_length(&call->arguments[2]))
        return CLBI_SYNTAX_ERROR(call->parser, call->arguments[2].at,
                                 "there must be one destination for each source dimension");
    clbi_expr_node node = clbi_node_of(call);
    CLB_TRY(add_list(&node, call, &call->arguments[1], DIMENSION));
    CLB_TRY(add_list(&node, call, &call->arguments[2], INTEGER));
    return emit_on_input(out, call, node);
}

static clb_status flatten(clbi_phrase *out, const clbi_invocation *call)
{
    const clbi_phrase ends[] = {literal(call, clb_operand_int(0)),
                                literal(call, clb_operand_int(-1))};
    clbi_expr_node node = clbi_node_of(call);
    for (int i = 0; i < 2; i++) {
        const clbi_phrase *dim = &call->arguments[i + 1];
        CLB_TRY(add_one(&node, call, dim->kind == CLBI_PHRASE_ABSENT ? &ends[i] : dim, DIMENSION));
    }
    return emit_on_input(out, call, node);
}

static clb_status with_names(clbi_phrase *out, const clbi_invocation *call)
{
    clbi_parser *p = call->parser;
    const clbi_phrase *list = &call->arguments[1];
    clbi_expr_node node = clbi_node_of(call);
    CLB_TRY(clbi_node_add_item(&node, p, (clbi_item){.value = CLBI_NO_ELLIPSIS}));
    const bool drops_all = node.code == CLBI_VIEW_RENAME && list->kind == CLBI_PHRASE_NONE;
    for (size_t i = 0; !drops_all && i < clbi_phrase_length(list); i++) {
        const clbi_phrase *phrase = clbi_phrase_element(p, list, i);
        if (phrase->kind == CLBI_PHRASE_ELLIPSIS || is_string(phrase, "...")) {
            clbi_item *ellipsis = &p->e->items[node.first_item];
            if (ellipsis->value != CLBI_NO_ELLIPSIS)
                return CLBI_SYNTAX_ERROR(p, phrase->at, "a list of names can have only one '...'");
            ellipsis->value = (int64_t)i;
            continue;
        }
        clbi_item item = {0};
        CLB_TRY(check_length(call, list, node.nitems));
        if (phrase->kind != CLBI_PHRASE_NONE)
            CLB_TRY(clbi_phrase_to_name(&item.name, p, phrase));
        CLB_TRY(clbi_node_add_item(&node, p, item));
    }
    return emit_on_input(out, call, node);
}

// clang-format off
#define OP(op) CLBI_SYNTAX_OP, CLB_OP_##op
#define REDUCE(reduction) CLBI_SYNTAX_REDUCE, CLB_REDUCE_##reduction
#define VIEW(code) CLBI_SYNTAX_VIEW, CLBI_VIEW_##code
#define RESHAPE(code) CLBI_SYNTAX_RESHAPE, CLBI_RESHAPE_##code
#define DIM "dim|axis"
#define KEEPDIM "keepdim|keepdims"

static const clbi_function functions[] = {
    {"add", scaled_sum, OP(ADD), 2, {"input", "other", "=alpha"}},
    {"sub", scaled_sum, OP(SUB), 2, {"input", "other", "=alpha"}},
    {"div", divide, OP(DIV), 2, {"input", "other", "=rounding_mode"}},
    {"gelu", gelu, OP(GELU), 1, {"input", "approximate"}},
    {"round", round_whole, OP(ROUND), 1, {"input", "decimals"}},
    {"zeros_like", constant_like, CLBI_SYNTAX_OP, 0, 1, {"input", "=dtype"}},
    {"ones_like", constant_like, CLBI_SYNTAX_OP, 1, 1, {"input", "=dtype"}},
    {"to", convert, CLBI_SYNTAX_CAST, 0, 2, {"input", "dtype"}},
    {"float", clbi_build_float, CLBI_SYNTAX_CAST, CLB_FLOAT32, 1, {"input"}},

    {"sum", reduce, REDUCE(SUM), 1, {"input", DIM, KEEPDIM, "=dtype"}},
    {"prod", reduce, REDUCE(PROD), 1, {"input", DIM, KEEPDIM, "=dtype"}},
    {"mean", reduce, REDUCE(MEAN), 1, {"input", DIM, KEEPDIM, "=dtype"}},
    {"nansum", reduce, REDUCE(NANSUM), 1, {"input", DIM, KEEPDIM, "=dtype"}},
    {"nanmean", reduce, REDUCE(NANMEAN), 1, {"input", DIM, KEEPDIM, "=dtype"}},
    {"amax", reduce, REDUCE(AMAX), 1, {"input", DIM, KEEPDIM}},
    {"amin", reduce, REDUCE(AMIN), 1, {"input", DIM, KEEPDIM}},
    {"argmax", reduce, REDUCE(ARGMAX), 1, {"input", DIM, KEEPDIM}},
    {"argmin", reduce, REDUCE(ARGMIN), 1, {"input", DIM, KEEPDIM}},
    {"any", reduce, REDUCE(ANY), 1, {"input", DIM, KEEPDIM}},
    {"all", reduce, REDUCE(ALL), 1, {"input", DIM, KEEPDIM}},
    {"logsumexp", reduce, REDUCE(LOGSUMEXP), 1, {"input", DIM, KEEPDIM}},
    {"var", variance, REDUCE(VAR), 1, {"input", DIM, "unbiased", KEEPDIM, "=correction"}},
    {"std", variance, REDUCE(STD), 1, {"input", DIM, "unbiased", KEEPDIM, "=correction"}},
    {"max", extreme, REDUCE(AMAX), 1, {"input", "other", KEEPDIM, "=" DIM}},
    {"min", extreme, REDUCE(AMIN), 1, {"input", "other", KEEPDIM, "=" DIM}},
    {"sum_to_size", with_sizes, CLBI_SYNTAX_SUM_TO_SIZE, 0, 2, {"input", "*size"}},
    {"softmax", softmax, CLBI_SYNTAX_SOFTMAX, 0, 2, {"input", DIM, "dtype"}},
    {"log_softmax", softmax, CLBI_SYNTAX_LOG_SOFTMAX, 0, 2, {"input", DIM, "dtype"}},
    {"matmul", clbi_build_plain, CLBI_SYNTAX_MATMUL, 0, 2, {"input", "other|mat2"}},
    {"mm", clbi_build_plain, CLBI_SYNTAX_MATMUL, 1, 2, {"input", "mat2"}},

    {"permute", with_dims, VIEW(PERMUTE), 2, {"input", "*dims|axes"}},
    {"transpose", with_integers, VIEW(TRANSPOSE), 3, {"input", "dim0|axis0", "dim1|axis1"}},
    {"t", clbi_build_plain, VIEW(SMALL_T), 1, {"input"}},
    {"movedim", movedim, VIEW(MOVEDIM), 3, {"input", "source", "destination"}},
    {"unsqueeze", with_integers, VIEW(UNSQUEEZE), 2, {"input", DIM}},
    {"squeeze", with_dims, VIEW(SQUEEZE), 1, {"input", "*" DIM}},
    {"flip", with_dims, VIEW(FLIP), 1, {"input", "*dims|axis"}},
    {"expand", with_sizes, VIEW(EXPAND), 2, {"input", "*size|shape"}},
    {"expand_as", clbi_build_plain, VIEW(EXPAND_AS), 2, {"input", "other"}},
    {"select", with_integers, VIEW(SELECT), 3, {"input", DIM, "index"}},
    {"narrow", with_integers, VIEW(NARROW), 4, {"input", DIM, "start", "length"}},
    {"rename", with_names, VIEW(RENAME), 2, {"input", "*names"}},
    {"refine_names", with_names, VIEW(REFINE_NAMES), 2, {"input", "*names"}},
    {"align_to", with_names, VIEW(ALIGN_TO), 2, {"input", "*names"}},
    {"align_as", clbi_build_plain, VIEW(ALIGN_AS), 2, {"input", "other"}},
    {"reshape", with_sizes, RESHAPE(SIZES), 2, {"input", "*shape|size"}},
    {"reshape_as", clbi_build_plain, RESHAPE(AS), 2, {"input", "other"}},
    {"flatten", flatten, RESHAPE(FLATTEN), 1, {"input", "start_dim", "end_dim"}},

    {"contiguous", clbi_build_plain, CLBI_SYNTAX_CONTIGUOUS, 0, 1, {"input"}},
    {"clone", identity, CLBI_SYNTAX_OP, 0, 1, {"input"}},
    {"detach", clbi_build_plain, CLBI_SYNTAX_DETACH, 0, 1, {"input"}},
    {"position", clbi_build_plain, CLBI_SYNTAX_POSITION, 0, 1, {"input"}},
};
// clang-format on

const clbi_function *clbi_function_get(size_t index)
{
    return index < CLBI_COUNT(functions) ? &functions[index] : NULL;
}
