/* Parsing the values that are spelt out on the command line. The command never calls setlocale, so
 * strtod takes a point in every locale. */
#include "literal.h"

#include <clbroadcast/clbroadcast.h>

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"

/* In the order in which they promote. */
typedef enum number_kind { NUMBER_BOOL, NUMBER_INTEGER, NUMBER_FLOAT } number_kind;

typedef struct number {
    const char *text;
    number_kind kind;
    double value;
    bool whole; /* `magnitude` holds it exactly */
    uint64_t magnitude;
} number;

typedef struct parser {
    literal *value;
    const char *text;
    const char *at;
    number *numbers; /* has room for as many as the text can hold */
    size_t count;
    bool rank_known;
} parser;

static bool reject(const parser *p, const char *where, const char *why)
{
    (void)snprintf(p->value->problem, sizeof p->value->problem, "%s, at column %td", why,
                   where - p->text + 1);
    return false;
}

static void skip_space(parser *p)
{
    p->at += strspn(p->at, " \t\r\n");
}

static bool take(parser *p, char token)
{
    skip_space(p);
    const bool found = *p->at == token;
    p->at += found;
    return found;
}

/* Returns where the number ends, or NULL if `text` does not start with one. */
static const char *scan_number(number *n, const char *text)
{
    static const char *const truths[] = {"False", "True", "false", "true"};
    for (size_t i = 0; i < sizeof truths / sizeof *truths; i++) {
        if (strncmp(text, truths[i], strlen(truths[i])) == 0) {
            *n = (number){text, NUMBER_BOOL, (double)(i % 2), true, i % 2};
            return text + strlen(truths[i]);
        }
    }
    char *end;
    *n = (number){text, NUMBER_FLOAT, strtod(text, &end), false, 0};
    if (end == text)
        return NULL;
    const char *digits = text + (*text == '-' || *text == '+');
    const bool hexadecimal = digits[0] == '0' && (digits[1] == 'x' || digits[1] == 'X');
    char *integer_end = NULL;
    errno = 0;
    if (strspn(digits, DIGITS) > 0)
        n->magnitude = strtoull(digits, &integer_end, hexadecimal ? 16 : 10);
    if (integer_end == end) {
        n->kind = NUMBER_INTEGER;
        n->whole = errno == 0;
    } else if (n->value == trunc(n->value) && fabs(n->value) < 0x1p53) {
        n->whole = true;
        n->magnitude = (uint64_t)fabs(n->value);
    }
    return end;
}

/* The first number, or the first empty list, settles the rank. */
static bool settle_rank(parser *p, size_t rank)
{
    if (!p->rank_known)
        p->value->ndim = rank;
    p->rank_known = true;
    return p->value->ndim == rank || reject(p, p->at, "the lists are nested to different depths");
}

static bool parse_item(parser *p, size_t depth)
{
    if (!take(p, '[')) {
        number found;
        const char *end = scan_number(&found, p->at);
        if (!end)
            return reject(p, p->at, "expected a number or '['");
        if (!settle_rank(p, depth))
            return false;
        p->numbers[p->count++] = found;
        p->at = end;
        return true;
    }
    const char *start = p->at - 1;
    if (depth == MAX_RANK)
        return reject(p, start, "there are more than 32 dimensions");
    int64_t length = 0;
    for (bool parted = true; !take(p, ']'); parted = take(p, ','), length++) {
        if (!parted)
            return reject(p, p->at, "expected ',' or ']'");
        if (!parse_item(p, depth + 1))
            return false;
    }
    if (length == 0 && !settle_rank(p, depth + 1))
        return false;
    int64_t *size = &p->value->shape[depth];
    if (*size >= 0 && *size != length)
        return reject(p, start, "the lists are ragged: this one has another length");
    *size = length;
    return true;
}

/* After the opening parenthesis. */
static bool parse_shape(parser *p)
{
    for (bool parted = true; !take(p, ')'); parted = take(p, ',')) {
        number size;
        const char *end = scan_number(&size, p->at);
        if (!parted)
            return reject(p, p->at, "expected ',' or ')'");
        if (!end || size.kind != NUMBER_INTEGER || size.value < 0 || size.magnitude > INT64_MAX)
            return reject(p, p->at, "expected a size");
        if (p->value->ndim == MAX_RANK)
            return reject(p, p->at, "there are more than 32 dimensions");
        p->value->shape[p->value->ndim++] = (int64_t)size.magnitude;
        p->at = end;
    }
    return true;
}

static bool fits(const number *n, clb_dtype dtype)
{
    const bool is_signed =
        dtype == CLB_INT8 || dtype == CLB_INT16 || dtype == CLB_INT32 || dtype == CLB_INT64;
    const uint64_t highest = UINT64_MAX >> (64 - 8 * clb_dtype_size(dtype) + is_signed);
    if (n->value < 0)
        return n->whole && is_signed && n->magnitude - 1 <= highest;
    return n->whole && n->magnitude <= highest;
}

static uint64_t twos_complement(const number *n)
{
    return n->value < 0 ? 0 - n->magnitude : n->magnitude;
}

static bool store_integers(parser *p)
{
    const clb_dtype dtype = p->value->dtype;
    void *data = p->value->data;
    for (size_t i = 0; i < p->count; i++) {
        const number *n = &p->numbers[i];
        if (dtype != CLB_BOOL && !fits(n, dtype)) {
            char why[48];
            (void)snprintf(why, sizeof why, "the number does not fit %s", clb_dtype_name(dtype));
            return reject(p, n->text, why);
        }
        const uint64_t bits = dtype == CLB_BOOL ? n->value != 0 : twos_complement(n);
        if (clb_dtype_size(dtype) == 1)
            ((uint8_t *)data)[i] = (uint8_t)bits;
        else if (clb_dtype_size(dtype) == 2)
            ((uint16_t *)data)[i] = (uint16_t)bits;
        else if (clb_dtype_size(dtype) == 4)
            ((uint32_t *)data)[i] = (uint32_t)bits;
        else
            ((uint64_t *)data)[i] = bits;
    }
    return true;
}

/* C has no half types, so the library's reference rounds the doubles in `data`, in place. */
static clb_status round_to_half(literal *value, size_t count)
{
    CLB_AUTO(clb_context) *ctx = NULL;
    CLB_AUTO(clb_tensor) *wide = NULL;
    CLB_AUTO(clb_tensor) *narrow = NULL;
    CLB_TRY(clb_context_create(&ctx, "ref", NULL));
    CLB_TRY(clb_tensor_from_host(&wide, ctx, CLB_FLOAT64, CLB_DIMS((int64_t)count), value->data,
                                 count * sizeof(double)));
    CLB_TRY(clb_cast(&narrow, wide, value->dtype));
    return clb_tensor_read(value->data, value->nbytes, narrow);
}

static bool store_floats(parser *p)
{
    literal *value = p->value;
    for (size_t i = 0; i < p->count; i++) {
        if (value->dtype == CLB_FLOAT32)
            ((float *)value->data)[i] = (float)p->numbers[i].value;
        else
            ((double *)value->data)[i] = p->numbers[i].value;
    }
    return clb_dtype_size(value->dtype) > 2 || round_to_half(value, p->count) == CLB_OK ||
           reject(p, p->text, clb_last_error());
}

static bool store(parser *p)
{
    const clb_dtype dtype = p->value->dtype;
    p->value->nbytes = p->count * clb_dtype_size(dtype);
    p->value->data = calloc(p->count + 1, sizeof(double));
    if (!p->value->data)
        return reject(p, p->text, "out of memory");
    const bool is_float = dtype == CLB_FLOAT16 || dtype == CLB_BFLOAT16 || dtype == CLB_FLOAT32 ||
                          dtype == CLB_FLOAT64;
    return is_float ? store_floats(p) : store_integers(p);
}

static clb_dtype default_dtype(const parser *p)
{
    number_kind kind = p->count ? NUMBER_BOOL : NUMBER_FLOAT;
    for (size_t i = 0; i < p->count; i++)
        if (p->numbers[i].kind > kind)
            kind = p->numbers[i].kind;
    return (const clb_dtype[]){CLB_BOOL, CLB_INT64, CLB_FLOAT32}[kind];
}

static void keep_plain(literal *value, const number *n)
{
    if (n->kind == NUMBER_BOOL) {
        value->number = clb_operand_bool(n->value != 0);
    } else if (n->kind == NUMBER_FLOAT) {
        value->number = clb_operand_float(n->value);
    } else if (n->value > 0 && n->magnitude > INT64_MAX) {
        value->number = clb_operand_uint(n->magnitude);
        value->dtype = CLB_UINT64;
    } else {
        value->number = clb_operand_int((int64_t)twos_complement(n));
    }
}

/* The length of a leading word that ends in a colon, with the colon; or 0. */
static size_t prefix_length(const char *text)
{
    const size_t length = strspn(text, "abcdefghijklmnopqrstuvwxyz" DIGITS);
    return length > 0 && text[length] == ':' ? length + 1 : 0;
}

static bool read_dtype(clb_dtype *dtype, const char *text, size_t prefix)
{
    char name[16];
    (void)snprintf(name, sizeof name, "%.*s", (int)prefix - 1, text);
    return clb_dtype_from_name(dtype, name) == CLB_OK;
}

static bool parse(parser *p)
{
    literal *value = p->value;
    const size_t prefix = prefix_length(p->text);
    if (prefix && !read_dtype(&value->dtype, p->text, prefix))
        return reject(p, p->text, "expected a dtype, such as uint8, int64 or float32");
    p->at += prefix;
    const bool shape_only = take(p, '(');
    if (!(shape_only ? parse_shape(p) : parse_item(p, 0)))
        return false;
    skip_space(p);
    if (*p->at)
        return reject(p, p->at, "expected the end of the value");
    if (!prefix)
        value->dtype = default_dtype(p);
    if (!prefix && !shape_only && value->ndim == 0)
        keep_plain(value, &p->numbers[0]);
    return shape_only || store(p);
}

bool literal_parse(literal *value, const char *text)
{
    *value = (literal){.number = clb_operand_none()};
    for (size_t i = 0; i < MAX_RANK; i++)
        value->shape[i] = -1;
    parser p = {value, text, text, .numbers = calloc(strlen(text) / 2 + 1, sizeof(number))};
    const bool parsed = p.numbers ? parse(&p) : reject(&p, text, "out of memory");
    free(p.numbers);
    if (!parsed)
        literal_release(value);
    return parsed;
}

void literal_release(literal *value)
{
    free(value->data);
    value->data = NULL;
}

bool is_literal(const char *text)
{
    if (strstr(text, ".np"))
        return false;
    const size_t prefix = prefix_length(text);
    clb_dtype dtype;
    const char *start = text + prefix + strspn(text + prefix, " \t\r\n");
    if (*start == '[' || *start == '(' || (prefix && read_dtype(&dtype, text, prefix)))
        return true;
    number n;
    const char *end = scan_number(&n, start);
    return end && !end[strspn(end, " \t\r\n")];
}
