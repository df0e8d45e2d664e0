/* Parsing and writing the dict that describes a .npy file. */
#include "io/npy_header.h"

#include "base/arithmetic.h"
#include "base/memory.h"
#include "ops/dtype.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { WORD_BYTES = 32, ALIGNMENT = 64 };

/* NumPy also reads a dtype's own name, and these names of C's types, each between spaces. Like
 * NumPy, this takes the size of a long or a pointer from the machine that reads. */
static const struct {
    char kind;
    size_t bytes;
    const char *names;
} aliases[] = {
    {'b', 1, " ? bool_ bool8 "},
    {'i', 1, " b byte "},
    {'u', 1, " B ubyte "},
    {'i', 2, " h short "},
    {'u', 2, " H ushort "},
    {'i', 4, " i intc "},
    {'u', 4, " I uintc "},
    {'i', sizeof(long), " l long "},
    {'u', sizeof(long), " L ulong "},
    {'i', 8, " q longlong "},
    {'u', 8, " Q ulonglong "},
    {'i', sizeof(void *), " n p int int_ int0 intp "},
    {'u', sizeof(void *), " N P uint uint0 uintp "},
    {'f', 2, " e half "},
    {'f', 4, " f single "},
    {'f', 8, " d double float float_ "},
    {'c', 8, " F csingle "},
    {'c', 16, " D cdouble complex complex_ "},
};

typedef struct scanner {
    const char *at;
    const char *name;
    clbi_npy_header *parsed;
} scanner;

static char native_order(void)
{
    const uint16_t one = 1;
    return *(const char *)&one ? '<' : '>';
}

/* An empty dimension counts as 1 in the strides, as in a tensor's. False on overflow. */
static bool lay_out(clbi_npy_header *parsed)
{
    clb_npy_header *header = &parsed->header;
    int64_t step = 1;
    bool empty = false;
    for (size_t i = 0; i < header->ndim; i++) {
        const size_t dim = header->fortran_order ? i : header->ndim - 1 - i;
        parsed->strides[dim] = step;
        empty |= parsed->shape[dim] == 0;
        if (!clbi_checked_mul(&step, step, clbi_max(parsed->shape[dim], 1)))
            return false;
    }
    if (!clbi_checked_mul(&step, step, (int64_t)clb_dtype_size(header->dtype)))
        return false;
    header->shape = parsed->shape;
    header->strides = parsed->strides;
    header->data_bytes = empty ? 0 : (uint64_t)step;
    return true;
}

static clb_status damaged(const scanner *s, const char *why)
{
    return CLBI_FAIL(CLB_ERROR_IO, "%s has a damaged header: %s", s->name, why);
}

static void skip_space(scanner *s)
{
    s->at += strspn(s->at, " \t\r\n");
}

static bool take(scanner *s, const char *token)
{
    skip_space(s);
    const bool found = strncmp(s->at, token, strlen(token)) == 0;
    if (found)
        s->at += strlen(token);
    return found;
}

/* The string may end up in a message, so what a terminal would act on is left out. */
static bool take_string(char word[WORD_BYTES], scanner *s)
{
    (void)take(s, "u"); /* Python 2 */
    const char quote = *s->at;
    const char *end = quote == '\'' || quote == '"' ? strchr(s->at + 1, quote) : NULL;
    if (!end)
        return false;
    size_t length = 0;
    for (const char *c = s->at + 1; c < end && length < WORD_BYTES - 1; c++)
        word[length++] = (char)(*c >= ' ' && *c <= '~' ? *c : '#');
    word[length] = '\0';
    s->at = end + 1;
    return true;
}

static const char *describe_foreign(const char *code)
{
    switch (code[0]) {
    case 'U':
    case 'S':
        return "strings";
    case 'O':
        return "pickled Python objects";
    case 'c':
        return "complex numbers of extended precision";
    case 'M':
    case 'm':
        return "dates or durations";
    default:
        return "elements";
    }
}

/* `code` is a descriptor without its byte order. */
static bool find_dtype(clb_dtype *dtype, const char *code)
{
    if (!*code)
        return false;
    char kind = code[0];
    char *end;
    unsigned long bytes = strtoul(code + 1, &end, 10);
    if (*end)
        bytes = 0;
    char word[WORD_BYTES + 2];
    (void)snprintf(word, sizeof word, " %s ", code);
    for (size_t i = 0; i < CLBI_COUNT(aliases); i++) {
        if (!strchr(code, ' ') && strstr(aliases[i].names, word)) {
            kind = aliases[i].kind;
            bytes = (unsigned long)aliases[i].bytes;
        }
    }
    for (size_t i = 0; i < CLBI_DTYPE_COUNT; i++) {
        *dtype = (clb_dtype)i;
        if (clbi_dtypes[i].numpy &&
            (strcmp(code, clb_dtype_name(*dtype)) == 0 ||
             (kind == clbi_dtypes[i].numpy[0] && bytes == clb_dtype_size(*dtype))))
            return true;
    }
    return false;
}

static clb_status parse_descr(scanner *s)
{
    if (take(s, "[") || take(s, "("))
        return CLBI_FAIL(CLB_ERROR_UNSUPPORTED,
                         "%s holds a structured array: save each field as a file of its own",
                         s->name);
    char descr[WORD_BYTES];
    if (!take_string(descr, s))
        return damaged(s, "'descr' is not a string");
    const char *code = descr + (descr[0] && strchr("<>=|", descr[0]));
    clb_npy_header *header = &s->parsed->header;
    if (find_dtype(&header->dtype, code)) {
        header->byte_swapped =
            clb_dtype_size(header->dtype) > 1 && descr[0] == (native_order() == '<' ? '>' : '<');
        return CLB_OK;
    }
    return CLBI_FAIL(CLB_ERROR_UNSUPPORTED,
                     "%s holds %s of the unsupported dtype '%s': only bool, integers, float16, "
                     "float32 and float64 can be read",
                     s->name, describe_foreign(code), descr);
}

static clb_status parse_order(scanner *s)
{
    const bool fortran = take(s, "True") || take(s, "true");
    if (!fortran && !take(s, "False") && !take(s, "false"))
        return damaged(s, "'fortran_order' is neither True nor False");
    s->parsed->header.fortran_order = fortran;
    return CLB_OK;
}

static clb_status parse_size(int64_t *size, scanner *s)
{
    skip_space(s);
    const size_t digits = strspn(s->at, "0123456789");
    if (digits == 0)
        return damaged(s, *s->at == '-' ? "a size is negative" : "a size is not a whole number");
    *size = 0;
    for (size_t i = 0; i < digits; i++)
        if (!clbi_checked_mul(size, *size, 10) || !clbi_checked_add(size, *size, *s->at++ - '0'))
            return damaged(s, "a size overflows 64 bits");
    (void)take(s, "L"); /* Python 2 */
    return CLB_OK;
}

static clb_status parse_shape(scanner *s)
{
    const bool is_list = take(s, "[");
    if (!is_list && !take(s, "("))
        return damaged(s, "'shape' is not a tuple");
    const char *closer = is_list ? "]" : ")";
    size_t *ndim = &s->parsed->header.ndim;
    for (bool parted = true; !take(s, closer); parted = take(s, ",")) {
        if (!parted)
            return damaged(s, "'shape' is not a tuple of whole numbers");
        if (*ndim == CLBI_MAX_RANK)
            return CLBI_FAIL(CLB_ERROR_LIMIT, "%s has more than %d dimensions", s->name,
                             CLBI_MAX_RANK);
        CLB_TRY(parse_size(&s->parsed->shape[(*ndim)++], s));
    }
    return CLB_OK;
}

static const struct {
    const char *key;
    clb_status (*parse)(scanner *s);
} entries[] = {{"descr", parse_descr}, {"fortran_order", parse_order}, {"shape", parse_shape}};

static clb_status parse_entry(bool seen[], scanner *s)
{
    char key[WORD_BYTES];
    if (!take_string(key, s) || !take(s, ":"))
        return damaged(s, "expected a quoted key and a colon");
    size_t i = 0;
    while (i < CLBI_COUNT(entries) && strcmp(key, entries[i].key) != 0)
        i++;
    if (i == CLBI_COUNT(entries) || seen[i])
        return CLBI_FAIL(CLB_ERROR_IO, "%s has a damaged header: the key '%s' is %s", s->name, key,
                         i == CLBI_COUNT(entries) ? "unknown" : "repeated");
    seen[i] = true;
    return entries[i].parse(s);
}

clb_status clbi_npy_header_parse(clbi_npy_header *parsed, const char *text, const char *name)
{
    memset(parsed, 0, sizeof *parsed);
    scanner s = {text, name, parsed};
    bool seen[CLBI_COUNT(entries)] = {false};
    if (!take(&s, "{"))
        return damaged(&s, "it is not a Python dict");
    for (bool parted = true; !take(&s, "}"); parted = take(&s, ",")) {
        if (!parted)
            return damaged(&s, "expected a comma or a closing brace");
        CLB_TRY(parse_entry(seen, &s));
    }
    skip_space(&s);
    if (*s.at)
        return damaged(&s, "text follows the dict");
    for (size_t i = 0; i < CLBI_COUNT(entries); i++)
        if (!seen[i])
            return CLBI_FAIL(CLB_ERROR_IO, "%s has a damaged header: '%s' is missing", name,
                             entries[i].key);
    return lay_out(parsed) ? CLB_OK : damaged(&s, "the size of its shape overflows 64 bits");
}

static clb_status measure(uint64_t *data_bytes, clb_dtype dtype, size_t ndim, const int64_t *shape)
{
    if (clb_dtype_size(dtype) == 0)
        return CLBI_FAIL(CLB_ERROR_ARGUMENT, "%d is not a dtype", (int)dtype);
    if (!clbi_dtypes[dtype].numpy)
        return CLBI_FAIL(CLB_ERROR_UNSUPPORTED,
                         "the .npy format has no %s: cast to float32 first, which loses nothing",
                         clb_dtype_name(dtype));
    if (ndim > CLBI_MAX_RANK)
        return CLBI_FAIL(CLB_ERROR_LIMIT, "%zu dimensions are more than the limit of %d", ndim,
                         CLBI_MAX_RANK);
    clbi_npy_header laid = {.header = {.dtype = dtype, .ndim = ndim}};
    for (size_t i = 0; i < ndim; i++) {
        if (shape[i] < 0)
            return CLBI_FAIL(CLB_ERROR_SHAPE, "the size %" PRId64 " is negative", shape[i]);
        laid.shape[i] = shape[i];
    }
    if (!lay_out(&laid))
        return CLBI_FAIL(CLB_ERROR_LIMIT, "the size of the shape overflows 64 bits");
    *data_bytes = laid.header.data_bytes;
    return CLB_OK;
}

/* Always version 1.0, whose 16-bit length holds any shape within the limit on rank. */
clb_status clbi_npy_header_format(clbi_text *text, uint64_t *data_bytes, clb_dtype dtype,
                                  size_t ndim, const int64_t *shape)
{
    static const char start[] = CLBI_NPY_MAGIC "\1\0LL";
    const size_t start_bytes = sizeof start - 1;
    CLB_TRY(measure(data_bytes, dtype, ndim, shape));
    clbi_text_append(text, start, start_bytes);
    clbi_text_printf(text, "{'descr': '%c%s', 'fortran_order': False, 'shape': ",
                     clb_dtype_size(dtype) == 1 ? '|' : native_order(), clbi_dtypes[dtype].numpy);
    clbi_text_add_tuple(text, ndim, shape);
    clbi_text_add(text, ", }");
    clbi_text_printf(text, "%*s\n", (int)(ALIGNMENT - 1 - text->length % ALIGNMENT), "");
    if (text->failed)
        return CLB_ERROR_NO_MEMORY;
    const size_t length = text->length - start_bytes;
    text->data[start_bytes - 2] = (char)(length & 0xff);
    text->data[start_bytes - 1] = (char)(length >> 8);
    return CLB_OK;
}
