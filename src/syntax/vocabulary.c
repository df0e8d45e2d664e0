/* The words that an expression can use without declaring them. A variable hides any of them. */
#include "base/memory.h"
#include "syntax/parser.h"

#include <math.h>

typedef struct word_pair {
    const char *word;
    const char *meaning;
} word_pair;

// clang-format off
static const word_pair function_aliases[] = {
    {"absolute", "abs"}, {"negative", "neg"}, {"sgn", "sign"}, {"fix", "trunc"}, {"clip", "clamp"},
    {"subtract", "sub"}, {"multiply", "mul"}, {"divide", "div"}, {"true_divide", "div"},
    {"arcsin", "asin"}, {"arccos", "acos"}, {"arctan", "atan"}, {"arctan2", "atan2"},
    {"arcsinh", "asinh"}, {"arccosh", "acosh"}, {"arctanh", "atanh"},
    {"expit", "sigmoid"}, {"gammaln", "lgamma"},
    {"not_equal", "ne"}, {"less", "lt"}, {"less_equal", "le"}, {"greater", "gt"},
    {"greater_equal", "ge"}, {"full_like", "fill"}, {"bmm", "matmul"},
    {"swapaxes", "transpose"}, {"swapdims", "transpose"}, {"moveaxis", "movedim"},
    {"broadcast_to", "expand"}, {"view", "reshape"}, {"view_as", "reshape_as"},
    {"ravel", "flatten"}, {"positive", "clone"}, {"type", "to"},
};

static const struct {
    const char *word;
    clb_dtype dtype;
} dtype_aliases[] = {
    {"byte", CLB_UINT8}, {"char", CLB_INT8}, {"short", CLB_INT16}, {"int", CLB_INT32},
    {"long", CLB_INT64}, {"half", CLB_FLOAT16}, {"float", CLB_FLOAT32}, {"double", CLB_FLOAT64},
};

static const struct {
    const char *word;
    clb_operand value;
} constants[] = {
    {"None", {CLB_OPERAND_NONE, {.u = 0}}},
    {"True", {CLB_OPERAND_BOOL, {.b = true}}}, {"true", {CLB_OPERAND_BOOL, {.b = true}}},
    {"False", {CLB_OPERAND_BOOL, {.b = false}}}, {"false", {CLB_OPERAND_BOOL, {.b = false}}},
    {"inf", {CLB_OPERAND_FLOAT, {.f = INFINITY}}}, {"nan", {CLB_OPERAND_FLOAT, {.f = NAN}}},
    {"pi", {CLB_OPERAND_FLOAT, {.f = 3.141592653589793}}},
};

static const word_pair advice[] = {
    {"and", "; use & for tensors"}, {"or", "; use | for tensors"}, {"not", "; use ~ for tensors"},
    {"if", "; use where(condition, a, b)"},
    {"shape", "; write the sizes out, or use expand_as, view_as or flatten"},
    {"size", "; write the sizes out, or use expand_as, view_as or flatten"},
    {"cat", "; call clb_cat outside the expression"},
    {"stack", "; call clb_stack outside the expression"},
    {"repeat", "; broadcasting needs no copies, and clb_repeat makes them outside the expression"},
};
// clang-format on

static const char *meaning_of(clbi_word word, size_t count, const word_pair *pairs)
{
    for (size_t i = 0; i < count; i++)
        if (clbi_word_is(word, pairs[i].word))
            return pairs[i].meaning;
    return NULL;
}

clbi_word clbi_function_unalias(clbi_word name)
{
    const char *main_name = meaning_of(name, CLBI_COUNT(function_aliases), function_aliases);
    return main_name ? clbi_word_of(main_name) : name;
}

const char *clbi_word_advice(clbi_word name)
{
    const char *text = meaning_of(name, CLBI_COUNT(advice), advice);
    return text ? text : "";
}

bool clbi_dtype_find(clb_dtype *dtype, clbi_word name)
{
    for (size_t i = 0; i < CLBI_COUNT(dtype_aliases); i++) {
        *dtype = dtype_aliases[i].dtype;
        if (clbi_word_is(name, dtype_aliases[i].word))
            return true;
    }
    for (int i = 0; i < CLBI_DTYPE_COUNT; i++) {
        *dtype = (clb_dtype)i;
        if (clbi_word_is(name, clb_dtype_name(*dtype)))
            return true;
    }
    return false;
}

static void suggest_dtypes(clbi_suggestion *suggestion)
{
    for (int i = 0; i < CLBI_DTYPE_COUNT; i++)
        clbi_suggest(suggestion, clbi_word_of(clb_dtype_name((clb_dtype)i)));
    for (size_t i = 0; i < CLBI_COUNT(dtype_aliases); i++)
        clbi_suggest(suggestion, clbi_word_of(dtype_aliases[i].word));
}

void clbi_function_suggest_aliases(clbi_suggestion *suggestion)
{
    for (size_t i = 0; i < CLBI_COUNT(function_aliases); i++)
        clbi_suggest(suggestion, clbi_word_of(function_aliases[i].word));
    suggest_dtypes(suggestion);
}

clbi_module clbi_module_find(clbi_word name, clbi_module inside)
{
    const bool is_top = clbi_word_is(name, "torch") || clbi_word_is(name, "F");
    const bool is_inner = clbi_word_is(name, "functional") || clbi_word_is(name, "special");
    if (inside == CLBI_MODULE_NONE && clbi_word_is(name, "math"))
        return CLBI_MODULE_MATH;
    if (clbi_word_is(name, "nn") || (inside == CLBI_MODULE_NONE ? is_top : is_inner))
        return CLBI_MODULE_TORCH;
    return CLBI_MODULE_NONE;
}

const clbi_phrase *clbi_variable_find(const clbi_parser *p, clbi_word name)
{
    for (size_t i = p->variables.count; i-- > 0;) {
        const clbi_named_phrase *variable = &p->variables.entries[i];
        if (variable->name.length == name.length &&
            memcmp(variable->name.text, name.text, (size_t)name.length) == 0)
            return &variable->phrase;
    }
    return NULL;
}

static clb_status refuse_unknown_name(const clbi_parser *p, clbi_module module, clbi_word name)
{
    clbi_suggestion near = {.wanted = name};
    for (size_t i = 0; module == CLBI_MODULE_NONE && i < p->variables.count; i++)
        clbi_suggest(&near, p->variables.entries[i].name);
    for (size_t i = 0; name.length > 2 && i < CLBI_COUNT(constants); i++)
        clbi_suggest(&near, clbi_word_of(constants[i].word));
    suggest_dtypes(&near);
    const char *hint = *clbi_word_advice(name) ? clbi_word_advice(name) : near.text;
    if (!*hint && module == CLBI_MODULE_NONE)
        hint = "; it is neither a parameter, as in 'x, y -> x + y', nor a local";
    return CLBI_SYNTAX_ERROR(p, name.text, "unknown name '%.*s'%s", CLBI_SHOW(name), hint);
}

clb_status clbi_name_lookup(clbi_phrase *out, const clbi_parser *p, clbi_module module,
                            clbi_word name)
{
    const clbi_phrase *variable = module == CLBI_MODULE_NONE ? clbi_variable_find(p, name) : NULL;
    if (variable) {
        *out = *variable;
        return CLB_OK;
    }
    *out = (clbi_phrase){.kind = CLBI_PHRASE_NUMBER};
    /* A bare `e` is far more often a parameter that was left out than Euler's number. */
    if (module != CLBI_MODULE_NONE && clbi_word_is(name, "e")) {
        out->number = clb_operand_float(2.718281828459045);
        return CLB_OK;
    }
    if (module == CLBI_MODULE_MATH && clbi_word_is(name, "tau")) {
        out->number = clb_operand_float(6.283185307179586);
        return CLB_OK;
    }
    for (size_t i = 0; i < CLBI_COUNT(constants); i++) {
        if (clbi_word_is(name, constants[i].word)) {
            out->number = constants[i].value;
            out->kind =
                out->number.kind == CLB_OPERAND_NONE ? CLBI_PHRASE_NONE : CLBI_PHRASE_NUMBER;
            return CLB_OK;
        }
    }
    clb_dtype dtype;
    if (!clbi_dtype_find(&dtype, name))
        return refuse_unknown_name(p, module, name);
    /* torch.int and torch.float have 32 bits, but Python's own types stand for 64. */
    if (module == CLBI_MODULE_NONE && clbi_word_is(name, "int"))
        dtype = CLB_INT64;
    if (module == CLBI_MODULE_NONE && clbi_word_is(name, "float"))
        dtype = CLB_FLOAT64;
    *out = (clbi_phrase){.kind = CLBI_PHRASE_DTYPE, .code = (int)dtype};
    return CLB_OK;
}
