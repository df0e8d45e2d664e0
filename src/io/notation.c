/* How the elements of a printed tensor are spelt. */
#include "io/notation.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

/* A float past 1e8 is scientific, so the longest spelling is an integer's. */
typedef struct spelling {
    char text[32];
} spelling;

typedef union element_bits {
    uint8_t u8;
    uint16_t u16;
    uint32_t u32;
    uint64_t u64;
    int8_t i8;
    int16_t i16;
    int32_t i32;
    int64_t i64;
    float f32;
    double f64;
} element_bits;

static element_bits load(clb_dtype dtype, const void *elements, size_t index)
{
    element_bits bits = {.u64 = 0};
    const size_t size = clb_dtype_size(dtype);
    memcpy(&bits, (const char *)elements + index * size, size);
    return bits;
}

static bool is_float(clb_dtype dtype)
{
    return dtype == CLB_FLOAT16 || dtype == CLB_BFLOAT16 || dtype == CLB_FLOAT32 ||
           dtype == CLB_FLOAT64;
}

static double widen_half(uint16_t bits)
{
    const int exponent = bits >> 10 & 31;
    const int fraction = bits & 1023;
    double magnitude = exponent ? ldexp(1024 + fraction, exponent - 25) : ldexp(fraction, -24);
    if (exponent == 31)
        magnitude = fraction ? NAN : INFINITY;
    return bits >> 15 ? -magnitude : magnitude;
}

static double float_value(clb_dtype dtype, element_bits bits)
{
    if (dtype == CLB_FLOAT16)
        return widen_half(bits.u16);
    if (dtype == CLB_BFLOAT16)
        bits.u32 = (uint32_t)bits.u16 << 16;
    return dtype == CLB_FLOAT64 ? bits.f64 : bits.f32;
}

/* printf writes the locale's decimal point, which can take several bytes. */
static void restore_point(char *text)
{
    char *point = text + strspn(text, "-0123456789");
    const char *rest = point + strcspn(point, "0123456789");
    memmove(point + 1, rest, strlen(rest) + 1);
    *point = '.';
}

static spelling spell_float(double value, clbi_float_style style)
{
    if (isnan(value))
        return (spelling){"nan"};
    if (isinf(value))
        return value > 0 ? (spelling){"inf"} : (spelling){"-inf"};
    spelling spelt;
    if (style == CLBI_FLOAT_SCIENTIFIC)
        (void)snprintf(spelt.text, sizeof spelt.text, "%.4e", value);
    else
        (void)snprintf(spelt.text, sizeof spelt.text, "%#.*f", style == CLBI_FLOAT_FIXED ? 4 : 0,
                       value);
    restore_point(spelt.text);
    return spelt;
}

static spelling spell_integer(bool negative, uint64_t bits)
{
    spelling spelt;
    (void)snprintf(spelt.text, sizeof spelt.text, "%s%" PRIu64, negative ? "-" : "",
                   negative ? 0 - bits : bits);
    return spelt;
}

static spelling spell(const clbi_notation *notation, element_bits bits)
{
    switch (notation->dtype) {
    case CLB_BOOL:
        return bits.u8 ? (spelling){"True"} : (spelling){"False"};
    case CLB_UINT8:
        return spell_integer(false, bits.u8);
    case CLB_UINT16:
        return spell_integer(false, bits.u16);
    case CLB_UINT32:
        return spell_integer(false, bits.u32);
    case CLB_UINT64:
        return spell_integer(false, bits.u64);
    case CLB_INT8:
        return spell_integer(bits.i8 < 0, (uint64_t)bits.i8);
    case CLB_INT16:
        return spell_integer(bits.i16 < 0, (uint64_t)bits.i16);
    case CLB_INT32:
        return spell_integer(bits.i32 < 0, (uint64_t)bits.i32);
    case CLB_INT64:
        return spell_integer(bits.i64 < 0, (uint64_t)bits.i64);
    default:
        return spell_float(float_value(notation->dtype, bits), notation->style);
    }
}

/* Zeros, infinities and NaN have no say in the notation or the width. */
static bool has_say(clb_dtype dtype, element_bits bits)
{
    if (!is_float(dtype))
        return true;
    const double value = float_value(dtype, bits);
    return isfinite(value) && value != 0;
}

static clbi_float_style choose_style(clb_dtype dtype, size_t count, const void *elements)
{
    double least = INFINITY;
    double greatest = 0;
    bool whole = true;
    for (size_t i = 0; i < count; i++) {
        const element_bits bits = load(dtype, elements, i);
        if (!has_say(dtype, bits))
            continue;
        const double magnitude = fabs(float_value(dtype, bits));
        least = fmin(least, magnitude);
        greatest = fmax(greatest, magnitude);
        whole &= magnitude == floor(magnitude);
    }
    if (greatest / least > 1000 || greatest > 1e8 || least < 1e-4)
        return CLBI_FLOAT_SCIENTIFIC;
    return whole ? CLBI_FLOAT_WHOLE : CLBI_FLOAT_FIXED;
}

clbi_notation clbi_notation_choose(clb_dtype dtype, size_t count, const void *elements)
{
    clbi_notation notation = {dtype, CLBI_FLOAT_WHOLE, 1};
    if (is_float(dtype))
        notation.style = choose_style(dtype, count, elements);
    for (size_t i = 0; i < count; i++) {
        const element_bits bits = load(dtype, elements, i);
        const spelling spelt = spell(&notation, bits);
        const int width = (int)strlen(spelt.text);
        if (has_say(dtype, bits) && width > notation.width)
            notation.width = width;
    }
    return notation;
}

void clbi_notation_add(clbi_text *text, const clbi_notation *notation, const void *element)
{
    const spelling spelt = spell(notation, load(notation->dtype, element, 0));
    clbi_text_printf(text, "%*s", notation->width, spelt.text);
}
