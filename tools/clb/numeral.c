/* Numbers as Python writes them. The command never calls setlocale, so strtod takes a point in
 * every locale. */
#include "numeral.h"

#include "ops/dtype.h"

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
            *n = (numeral){text, NUMERAL_BOOL, (double)(i % 2), true, i % 2, 0};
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
    *n = (numeral){text, NUMERAL_FLOAT, strtod(text, &end), false, 0, 0};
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

static const char *scan_real(numeral *n, const char *text)
{
    const char *end = scan_truth(n, text);
    if (end)
        return end;
    end = scan_ungrouped(n, text);
    return end && parts_digits(end, text) ? scan_grouped(n, text) : end;
}

/* NumPy may print spaces between the two parts of a complex number. */
const char *numeral_scan(numeral *n, const char *text)
{
    const char *end = scan_real(n, text);
    if (!end || n->kind == NUMERAL_BOOL)
        return end;
    if (*end == 'j') {
        *n = (numeral){text, NUMERAL_COMPLEX, .imag = n->value};
        return end + 1;
    }
    const char *sign = end + strspn(end, " ");
    numeral imag;
    const char *last = *sign == '+' || *sign == '-' ? scan_real(&imag, sign) : NULL;
    if (!last || *last != 'j')
        return end;
    *n = (numeral){text, NUMERAL_COMPLEX, n->value, .imag = imag.value};
    return last + 1;
}

bool numeral_fits(const numeral *n, clb_dtype dtype)
{
    if (n->kind == NUMERAL_COMPLEX)
        return clbi_dtype_is_complex(dtype);
    if (clbi_dtype_kind(dtype) != CLBI_KIND_INTEGER)
        return true;
    const bool is_signed = clbi_dtypes[dtype].is_signed;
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

void numerals_store(void *data, clb_dtype dtype, size_t count, const numeral *numerals)
{
    const clb_dtype part = clbi_dtype_part(dtype);
    const bool is_integer = clbi_dtype_kind(dtype) == CLBI_KIND_INTEGER;
    for (size_t i = 0; i < count; i++) {
        const clb_operand number = is_integer ? clb_operand_uint(twos_complement(&numerals[i]))
                                              : clb_operand_float(numerals[i].value);
        char *element = (char *)data + i * clb_dtype_size(dtype);
        clbi_bits_store(element, part, clbi_number_to_bits(number, part));
        if (part != dtype)
            clbi_bits_store(element + clb_dtype_size(part), part,
                            clbi_number_to_bits(clb_operand_float(numerals[i].imag), part));
    }
}
