/* Numbers as Python writes them. The command never calls setlocale, so strtod takes a point in
 * every locale. */
#include "numeral.h"

#include <clbroadcast/clbroadcast.h>

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_GROUPED_BYTES = 512
}; /* of a number with underscores; the largest double has 309 digits */

static const char *scan_truth(numeral *n, const char *text)
{
    static const char *const truths[] = {"False", "True", "false", "true"};
    for (size_t i = 0; i < sizeof truths / sizeof *truths; i++) {
        if (strncmp(text, truths[i], strlen(truths[i])) == 0) {
            *n = (numeral){text, NUMERAL_BOOL, (double)(i % 2), true, i % 2};
            return text + strlen(truths[i]);
        }
    }
    return NULL;
}

static bool is_hexadecimal(const char *text)
{
    text += *text == '-' || *text == '+';
    return text[0] == '0' && (text[1] == 'x' || text[1] == 'X');
}

static const char *scan_ungrouped(numeral *n, const char *text)
{
    char *end;
    *n = (numeral){text, NUMERAL_FLOAT, strtod(text, &end), false, 0};
    if (end == text)
        return NULL;
    const char *digits = text + (*text == '-' || *text == '+');
    char *integer_end = NULL;
    errno = 0;
    if (isdigit((unsigned char)*digits))
        n->magnitude = strtoull(digits, &integer_end, is_hexadecimal(text) ? 16 : 10);
    if (integer_end == end) {
        n->kind = NUMERAL_INTEGER;
        n->whole = errno == 0;
    } else if (n->value == trunc(n->value) && fabs(n->value) < 0x1p53) {
        n->whole = true;
        n->magnitude = (uint64_t)fabs(n->value);
    }
    return end;
}

/* Whether `at`, which is past the start of the number `text`, is an underscore between digits. */
static bool parts_digits(const char *at, const char *text)
{
    int (*const is_digit)(int) = is_hexadecimal(text) ? isxdigit : isdigit;
    return *at == '_' && is_digit((unsigned char)at[-1]) && is_digit((unsigned char)at[1]);
}

/* Reads a copy without the underscores, and then finds the place in `text` where that ended. */
static const char *scan_grouped(numeral *n, const char *text)
{
    char copy[MAX_GROUPED_BYTES] = {text[0]};
    size_t length = 1;
    for (const char *at = text + 1; *at && length + 1 < sizeof copy; at++)
        if (!parts_digits(at, text))
            copy[length++] = *at;
    const char *copy_end = scan_ungrouped(n, copy);
    n->text = text;
    if (!copy_end || copy_end + sizeof "e+0" > copy + sizeof copy - 1)
        return NULL; /* the copy may have cut it short */
    const char *end = text;
    for (const char *c = copy; c < copy_end; c++)
        end += 1 + parts_digits(end + 1, text);
    return end;
}

const char *numeral_scan(numeral *n, const char *text)
{
    const char *end = scan_truth(n, text);
    if (end)
        return end;
    end = scan_ungrouped(n, text);
    return end && parts_digits(end, text) ? scan_grouped(n, text) : end;
}

static bool is_float(clb_dtype dtype)
{
    return dtype == CLB_FLOAT16 || dtype == CLB_BFLOAT16 || dtype == CLB_FLOAT32 ||
           dtype == CLB_FLOAT64;
}

bool numeral_fits(const numeral *n, clb_dtype dtype)
{
    if (dtype == CLB_BOOL || is_float(dtype))
        return true;
    const bool is_signed =
        dtype == CLB_INT8 || dtype == CLB_INT16 || dtype == CLB_INT32 || dtype == CLB_INT64;
    const uint64_t highest = UINT64_MAX >> (64 - 8 * clb_dtype_size(dtype) + is_signed);
    if (n->value < 0)
        return n->whole && is_signed && n->magnitude - 1 <= highest;
    return n->whole && n->magnitude <= highest;
}

static uint64_t twos_complement(const numeral *n)
{
    return n->value < 0 ? 0 - n->magnitude : n->magnitude;
}

clb_operand numeral_operand(const numeral *n)
{
    if (n->kind == NUMERAL_BOOL)
        return clb_operand_bool(n->value != 0);
    if (n->kind == NUMERAL_FLOAT)
        return clb_operand_float(n->value);
    if (n->value > 0 && n->magnitude > INT64_MAX)
        return clb_operand_uint(n->magnitude);
    return clb_operand_int((int64_t)twos_complement(n));
}

/* A half is stored as a double, and rounded later. */
static void store_one(void *data, size_t i, clb_dtype dtype, const numeral *n)
{
    const uint64_t bits = dtype == CLB_BOOL ? n->value != 0 : twos_complement(n);
    if (dtype == CLB_FLOAT32)
        ((float *)data)[i] = (float)n->value;
    else if (is_float(dtype))
        ((double *)data)[i] = n->value;
    else if (clb_dtype_size(dtype) == 1)
        ((uint8_t *)data)[i] = (uint8_t)bits;
    else if (clb_dtype_size(dtype) == 2)
        ((uint16_t *)data)[i] = (uint16_t)bits;
    else if (clb_dtype_size(dtype) == 4)
        ((uint32_t *)data)[i] = (uint32_t)bits;
    else
        ((uint64_t *)data)[i] = bits;
}

/* C has no half types, so the library's reference rounds the doubles in `data`, in place. */
static clb_status round_to_half(void *data, clb_dtype dtype, size_t count)
{
    CLB_AUTO(clb_context) *ctx = NULL;
    CLB_AUTO(clb_tensor) *wide = NULL;
    CLB_AUTO(clb_tensor) *narrow = NULL;
    CLB_TRY(clb_context_create(&ctx, "ref", NULL));
    CLB_TRY(clb_tensor_from_host(&wide, ctx, CLB_FLOAT64, CLB_DIMS((int64_t)count), data,
                                 count * sizeof(double)));
    CLB_TRY(clb_cast(&narrow, wide, dtype));
    return clb_tensor_read(data, count * clb_dtype_size(dtype), narrow);
}

clb_status numerals_store(void *data, clb_dtype dtype, size_t count, const numeral *numerals)
{
    for (size_t i = 0; i < count; i++)
        store_one(data, i, dtype, &numerals[i]);
    const bool is_half = dtype == CLB_FLOAT16 || dtype == CLB_BFLOAT16;
    return is_half ? round_to_half(data, dtype, count) : CLB_OK;
}
