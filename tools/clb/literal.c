/* Parsing the values that are spelt out on the command line:
 *
 *     value    [DTYPE ":"] (shape | item)
 *     item     NUMBER | "[" items "]" | printed       parted all by commas, or all by spaces
 *     printed  ("tensor" | "array" | DTYPE) "(" item {"," KEYWORD "=" ...} ")" */
#include "literal.h"

#include "dtype_name.h"
#include "numeral.h"
#include "stray.h"

#include <clbroadcast/clbroadcast.h>

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define WORD LETTERS "0123456789_."
#define SPACE " \t\r\n"

/* PyTorch prints this line above a module's weights. */
static const char parameter_title[] = "Parameter containing:";

typedef struct parser {
    literal *value;
    const char *text;
    const char *at;
    numeral *numerals; /* has room for as many as the text can hold */
    size_t count;
    bool rank_known;
    bool has_prefix; /* which settles the dtype */
    bool in_printed;
    size_t printed_items; /* if any, they give the dtype, and must agree on it */
    size_t printed_numerals;
} parser;

/* What a printed tensor says about itself. */
typedef struct printed {
    size_t depth;
    size_t first; /* its first numeral */
    clb_dtype float_dtype;
    bool has_dtype;
    clb_dtype dtype;
} printed;

static bool reject(const parser *p, const char *where, const char *why)
{
    (void)snprintf(p->value->problem, sizeof p->value->problem, "%s, at column %td", why,
                   where - p->text + 1);
    return false;
}

/* A line break may be spelt \n, as in a Python string. */
static void skip_space(parser *p)
{
    p->at += strspn(p->at, SPACE);
    while (p->at[0] == '\\' && p->at[1] == 'n')
        p->at += 2 + strspn(p->at + 2, SPACE);
}

static bool take(parser *p, const char *token)
{
    skip_space(p);
    const bool found = strncmp(p->at, token, strlen(token)) == 0;
    p->at += found ? strlen(token) : 0;
    return found;
}

static bool is_word(const char *text, size_t length, const char *word)
{
    return strlen(word) == length && strncmp(text, word, length) == 0;
}

/* Takes a word or a quoted string, and returns its start, or NULL if there is neither. */
static const char *take_text(size_t *length, parser *p)
{
    skip_space(p);
    const bool quoted = *p->at == '\'' || *p->at == '"';
    const char *start = p->at + quoted;
    *length = quoted ? strcspn(start, (char[]){*p->at, '\0'}) : strspn(start, WORD);
    if (quoted ? !start[*length] : *length == 0)
        return NULL;
    p->at = start + *length + quoted;
    return start;
}

/* The first number, or the first empty list, settles the rank. */
static bool settle_rank(parser *p, size_t rank)
{
    if (!p->rank_known)
        p->value->ndim = rank;
    p->rank_known = true;
    return p->value->ndim == rank || reject(p, p->at, "the lists are nested to different depths");
}

/* The dtype that holds the numerals from `first` on. */
static clb_dtype default_dtype(const parser *p, size_t first, clb_dtype float_dtype)
{
    numeral_kind kind = p->count > first ? NUMERAL_BOOL : NUMERAL_FLOAT;
    for (size_t i = first; i < p->count; i++)
        if (p->numerals[i].kind > kind)
            kind = p->numerals[i].kind;
    const clb_dtype complex_dtype = float_dtype == CLB_FLOAT64 ? CLB_COMPLEX128 : CLB_COMPLEX64;
    return (const clb_dtype[]){CLB_BOOL, CLB_INT64, float_dtype, complex_dtype}[kind];
}

static bool parse_shape(size_t *ndim, int64_t shape[MAX_RANK], parser *p)
{
    *ndim = 0;
    if (!take(p, "("))
        return reject(p, p->at, "expected '('");
    for (bool parted = true; !take(p, ")"); parted = take(p, ",")) {
        numeral size;
        const char *end = numeral_scan(&size, p->at);
        if (!parted)
            return reject(p, p->at, "expected ',' or ')'");
        if (!end || size.kind != NUMERAL_INTEGER || size.value < 0 || size.magnitude > INT64_MAX)
            return reject(p, p->at, "expected a size");
        if (*ndim == MAX_RANK)
            return reject(p, p->at, "there are more than 32 dimensions");
        shape[(*ndim)++] = (int64_t)size.magnitude;
        p->at = end;
    }
    return true;
}

/* A tensor without elements prints as [] and its shape. Any other must have the shape it states. */
static bool parse_size(parser *p, printed *item)
{
    literal *value = p->value;
    const char *start = p->at;
    size_t ndim;
    int64_t shape[MAX_RANK];
    if (!parse_shape(&ndim, shape, p))
        return false;
    bool is_empty = false;
    for (size_t i = 0; i < ndim; i++)
        is_empty |= shape[i] == 0;
    if (is_empty && item->depth == 0 && value->ndim == 1 && p->count == 0) {
        value->ndim = ndim;
        memcpy(value->shape, shape, ndim * sizeof *shape);
    }
    return (item->depth + ndim == value->ndim &&
            memcmp(value->shape + item->depth, shape, ndim * sizeof *shape) == 0) ||
           reject(p, start, "the elements do not have this shape");
}

static bool parse_dtype(parser *p, printed *item)
{
    const char *start = p->at;
    size_t length;
    const char *name = take_text(&length, p);
    item->has_dtype = true;
    /* Between the parentheses it is Python that speaks. */
    if (name && (is_word(name, length, "int") || is_word(name, length, "float"))) {
        item->dtype = *name == 'i' ? CLB_INT64 : CLB_FLOAT64;
        return true;
    }
    return (name && dtype_from_spelling(&item->dtype, name, length)) ||
           reject(p, start,
                  "this dtype is not supported: only bool, integers, floats of 16 to 64 bits, "
                  "complex64 and complex128 are");
}

static bool parse_names(parser *p, printed *item)
{
    const char *start = p->at;
    if (item->depth > 0 || !take(p, "("))
        return reject(p, start, "expected the names of the whole tensor's dimensions");
    size_t count = 0;
    for (bool parted = true; !take(p, ")"); parted = take(p, ","), count++) {
        const bool unnamed = take(p, "None");
        size_t length = 0;
        const char *name = unnamed ? NULL : take_text(&length, p);
        if (!parted || count == p->value->ndim || (!unnamed && !name))
            return reject(p, start, "expected a name or None for each dimension");
        free(p->value->names[count]);
        p->value->names[count] = unnamed ? NULL : strndup(name, length);
        if (!unnamed && !p->value->names[count])
            return reject(p, start, "out of memory");
    }
    return count == p->value->ndim ||
           reject(p, start, "expected a name or None for each dimension");
}

/* Skips what says nothing about the elements: 'cuda:0', True or <AddBackward0>. */
static bool skip_remark(parser *p, printed *item)
{
    (void)item;
    size_t length;
    if (*p->at != '<')
        return take_text(&length, p) || reject(p, p->at, "expected a word or a quoted string");
    size_t open = 0;
    do {
        if (!*p->at)
            return reject(p, p->at, "expected '>'");
        open += *p->at == '<';
        open -= *p->at++ == '>';
    } while (open > 0);
    return true;
}

static bool parse_keyword(parser *p, printed *item)
{
    static const struct {
        const char *name;
        bool (*parse)(parser *p, printed *item);
    } keywords[] = {
        {"dtype", parse_dtype},         {"size", parse_size},    {"shape", parse_size},
        {"names", parse_names},         {"device", skip_remark}, {"grad_fn", skip_remark},
        {"requires_grad", skip_remark},
    };
    const char *start = p->at;
    const size_t length = strspn(start, WORD);
    p->at += length;
    for (size_t i = 0; i < sizeof keywords / sizeof *keywords; i++) {
        if (is_word(start, length, keywords[i].name) && take(p, "=")) {
            skip_space(p);
            return keywords[i].parse(p, item);
        }
    }
    return reject(p, start,
                  "expected dtype=, size=, shape=, names=, device=, grad_fn= or requires_grad=");
}

static bool parse_item(parser *p, size_t depth);

/* A list may hold printed items, as in [np.float32(1), np.float32(2)]. */
static bool settle_dtype(parser *p, const char *start, const printed *item)
{
    const clb_dtype dtype =
        item->has_dtype ? item->dtype : default_dtype(p, item->first, item->float_dtype);
    p->printed_numerals += p->count - item->first;
    if (p->has_prefix)
        return true;
    if (p->printed_items++ > 0 && dtype != p->value->dtype)
        return reject(p, start, "the items differ in dtype: put one in front, as in float64:[1,2]");
    p->value->dtype = dtype;
    return true;
}

/* At a word of `length` bytes that an opening parenthesis follows. */
static bool parse_printed(parser *p, size_t depth, size_t length)
{
    const char *start = p->at;
    const size_t module = module_length(start);
    const bool is_array = is_word(start + module, length - module, "array");
    printed item = {depth, p->count, .float_dtype = is_array ? CLB_FLOAT64 : CLB_FLOAT32};
    item.has_dtype = !is_array && !is_word(start + module, length - module, "tensor");
    if (item.has_dtype && !dtype_from_spelling(&item.dtype, start, length))
        return reject(p, start, "expected tensor(, array( or a supported dtype, as in np.float32(");
    if (p->in_printed)
        return reject(p, start, "expected a number or '['");
    p->at += length + 1;
    p->in_printed = true;
    if (!parse_item(p, depth))
        return false;
    p->in_printed = false;
    while (take(p, ",")) {
        skip_space(p);
        if (*p->at != ')' && !parse_keyword(p, &item))
            return false;
    }
    return take(p, ")") ? settle_dtype(p, start, &item) : reject(p, p->at, "expected ',' or ')'");
}

static bool parse_number(parser *p, size_t depth)
{
    const size_t module = module_length(p->at); /* of np.True_ or np.inf */
    numeral found;
    const char *end = numeral_scan(&found, p->at + module);
    if (!end || (module && !isalpha((unsigned char)p->at[module])))
        return reject(p, p->at, "expected a number or '['");
    if (!settle_rank(p, depth))
        return false;
    p->numerals[p->count++] = found;
    p->at = end + (module && found.kind == NUMERAL_BOOL && *end == '_');
    return true;
}

/* After the opening bracket. A list that mixes its separators has probably lost a comma. */
static bool parse_list(parser *p, size_t depth)
{
    const char *start = p->at - 1;
    if (depth == MAX_RANK)
        return reject(p, start, "there are more than 32 dimensions");
    int64_t length = 0;
    bool has_commas = false;
    while (!take(p, "]")) {
        if (!parse_item(p, depth + 1))
            return false;
        const char *end = p->at;
        const bool comma = take(p, ",");
        if (length++ == 0)
            has_commas = comma;
        if (*p->at == ']')
            continue;
        if (comma && !has_commas)
            return reject(p, p->at - 1, "the list is parted both by spaces and by commas");
        if (!comma && (has_commas || p->at == end))
            return reject(p, p->at, "expected ',' or ']'");
    }
    if (length == 0 && !settle_rank(p, depth + 1))
        return false;
    int64_t *size = &p->value->shape[depth];
    if (*size >= 0 && *size != length)
        return reject(p, start, "the lists are ragged: this one has another length");
    *size = length;
    return true;
}

static bool parse_item(parser *p, size_t depth)
{
    if (take(p, "["))
        return parse_list(p, depth);
    (void)take(p, parameter_title);
    skip_space(p);
    const size_t length = strspn(p->at, WORD);
    const bool is_call = length > 0 && p->at[length] == '(';
    return is_call ? parse_printed(p, depth, length) : parse_number(p, depth);
}

static bool store(parser *p)
{
    literal *value = p->value;
    for (size_t i = 0; i < p->count; i++) {
        if (numeral_fits(&p->numerals[i], value->dtype))
            continue;
        char why[48];
        (void)snprintf(why, sizeof why, "the number does not fit %s", clb_dtype_name(value->dtype));
        return reject(p, p->numerals[i].text, why);
    }
    value->nbytes = p->count * clb_dtype_size(value->dtype);
    value->data = malloc(value->nbytes + 1);
    if (!value->data)
        return reject(p, p->text, "out of memory");
    numerals_store(value->data, value->dtype, p->count, p->numerals);
    return true;
}

/* The length of a leading word that ends in a colon, with the colon; or 0. */
static size_t prefix_length(const char *text)
{
    const size_t length = strspn(text, WORD);
    return length > 0 && text[length] == ':' ? length + 1 : 0;
}

/* For a value that does not state its dtype. */
static void choose_dtype(parser *p)
{
    literal *value = p->value;
    if (value->ndim == 0 && p->count == 1) {
        const numeral *n = &p->numerals[0];
        value->number = n->kind == NUMERAL_COMPLEX ? clb_operand_complex(NULL) : numeral_operand(n);
        value->parts[0] = n->value;
        value->parts[1] = n->imag;
    }
    value->dtype =
        value->number.kind == CLB_OPERAND_UINT ? CLB_UINT64 : default_dtype(p, 0, CLB_FLOAT32);
}

static bool parse(parser *p)
{
    literal *value = p->value;
    skip_space(p);
    const size_t prefix = prefix_length(p->at);
    p->has_prefix = prefix > 0;
    if (prefix && !dtype_from_spelling(&value->dtype, p->at, prefix - 1))
        return reject(p, p->at, "expected a dtype, such as uint8, int64 or float32");
    p->at += prefix;
    skip_space(p);
    const bool shape_only = *p->at == '(';
    if (!(shape_only ? parse_shape(&value->ndim, value->shape, p) : parse_item(p, 0)))
        return false;
    skip_space(p);
    if (*p->at)
        return reject(p, p->at,
                      value->ndim == 0 ? "expected the end of the value, which is one number such "
                                         "as 1000.5, or a list in brackets"
                                       : "expected the end of the value");
    if (p->printed_items > 0 && p->printed_numerals < p->count)
        return reject(p, p->text,
                      "only some items have a dtype: put one in front, as in float64:[1,2]");
    if (!prefix && p->printed_items == 0)
        choose_dtype(p);
    return shape_only || store(p);
}

/* Some causes show better in the whole text than at the place where the parser stopped. */
static void diagnose(parser *p)
{
    for (const char *c = p->text; *c; c++) {
        if (strncmp(c, "...", 3) == 0 || strncmp(c, "\xe2\x80\xa6", 3) == 0) {
            (void)reject(p, c,
                         "the value was shortened with '...' when it was printed, so elements are "
                         "missing: save it as a .npy file");
            return;
        }
    }
    for (const char *c = p->text; *c; c++) {
        char why[sizeof(stray_name) + 32] = "";
        if (!strchr(WORD SPACE "[](),:+-=<>'\"", *c) && strncmp(c, "\\n", 2) != 0)
            (void)snprintf(why, sizeof why, "stray character %s", name_stray(c).text);
        if (*why) {
            (void)reject(p, c, why);
            return;
        }
    }
}

bool literal_parse(literal *value, const char *text)
{
    *value = (literal){.number = clb_operand_none()};
    for (size_t i = 0; i < MAX_RANK; i++)
        value->shape[i] = -1;
    parser p = {value, text, text, .numerals = calloc(strlen(text) / 2 + 1, sizeof(numeral))};
    const bool parsed = p.numerals ? parse(&p) : reject(&p, text, "out of memory");
    free(p.numerals);
    if (!parsed) {
        diagnose(&p);
        literal_release(value);
    }
    return parsed;
}

clb_status literal_to_tensor(clb_tensor **out, clb_context *ctx, const literal *value)
{
    if (!value->data)
        return clb_tensor_placeholder(out, ctx, value->dtype, value->ndim, value->shape);
    CLB_AUTO(clb_tensor) *unnamed = NULL;
    CLB_TRY(clb_tensor_from_host(&unnamed, ctx, value->dtype, value->ndim, value->shape,
                                 value->data, value->nbytes));
    return clb_rename(out, unnamed, value->ndim, (const char *const *)value->names);
}

void literal_release(literal *value)
{
    free(value->data);
    value->data = NULL;
    for (size_t i = 0; i < MAX_RANK; i++) {
        free(value->names[i]);
        value->names[i] = NULL;
    }
}

bool is_literal(const char *text)
{
    if (strstr(text, ".np"))
        return false;
    const size_t prefix = prefix_length(text);
    clb_dtype dtype;
    if (prefix)
        return dtype_from_spelling(&dtype, text, prefix - 1);
    const char *start = text + strspn(text, SPACE);
    if (*start == '[' || *start == '(')
        return true;
    /* 2024_01_31 is as likely a file. */
    numeral n;
    const char *end = numeral_scan(&n, start);
    return end && !end[strspn(end, SPACE)] && !strchr(start, '_');
}

bool resembles_literal(const char *text)
{
    literal value;
    if (literal_parse(&value, text)) {
        literal_release(&value);
        return true;
    }
    size_t length = strlen(text);
    while (length > 0 && strchr(SPACE, text[length - 1]))
        length--;
    if ((length > 0 && strchr(")]", text[length - 1])) || strstr(text, "(["))
        return true;
    if (strstr(text, ".np") || strchr(text, '/'))
        return false;
    if (strchr(text, '[') || strstr(text, "tensor(") || strstr(text, "array("))
        return true;
    /* Numbers and signs such as infinity's, with any marks around them but no other letters. */
    bool has_number = strstr(text, "\u221e") != NULL;
    const size_t prefix = prefix_length(text); /* a misspelt dtype, unless it has a file's ending */
    for (const char *c = memchr(text, '.', prefix) ? text : text + prefix; *c;) {
        numeral n;
        const char *end = numeral_scan(&n, c + module_length(c));
        if (!end && !strchr("eEj", *c) && isalpha((unsigned char)*c))
            return false;
        has_number |= end != NULL;
        c = end ? end : c + 1 + (strncmp(c, "\\n", 2) == 0);
    }
    return has_number;
}
