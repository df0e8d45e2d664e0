/* Plain numbers, and their conversion to and from the bits of an element. */
#include "ops/dtype.h"

#include "base/arithmetic.h"
#include "base/memory.h"
#include <math.h>
#include <string.h>

typedef union element {
    uint8_t u8;
    uint16_t u16;
    uint32_t u32;
    uint64_t u64;
    float f32;
    double f64;
} element;

clbi_bits clbi_bits_load(const void *memory, clb_dtype dtype)
{
    element e = {.u64 = 0};
    const size_t size = clb_dtype_size(dtype);
    memcpy(&e, memory, size);
    if (size <= 2)
        return size == 1 ? e.u8 : e.u16;
    return size == 4 ? e.u32 : e.u64;
}

void clbi_bits_store(void *memory, clb_dtype dtype, clbi_bits bits)
{
    element e = {.u64 = bits};
    const size_t size = clb_dtype_size(dtype);
    if (size == 1)
        e.u8 = (uint8_t)bits;
    else if (size == 2)
        e.u16 = (uint16_t)bits;
    else if (size == 4)
        e.u32 = (uint32_t)bits;
    memcpy(memory, &e, size);
}

/* Integers */

static uint64_t all_ones(clb_dtype dtype)
{
    return UINT64_MAX >> (64 - 8 * clb_dtype_size(dtype));
}

static uint64_t highest(clb_dtype dtype)
{
    return all_ones(dtype) >> clbi_dtype_is_signed_integer(dtype);
}

static int64_t lowest(clb_dtype dtype)
{
    return clbi_dtype_is_signed_integer(dtype) ? -(int64_t)highest(dtype) - 1 : 0;
}

static bool is_negative_integer(clb_operand number)
{
    return number.kind == CLB_OPERAND_INT && number.as.i < 0;
}

/* Of a bool or an integer, in two's complement. */
static uint64_t integer_bits(clb_operand number)
{
    return number.kind == CLB_OPERAND_BOOL ? number.as.b : number.as.u;
}

static uint64_t saturate(double value, clb_dtype dtype)
{
    if (isnan(value))
        return 0;
    if (value >= (double)highest(dtype))
        return highest(dtype);
    if (value <= (double)lowest(dtype))
        return (uint64_t)lowest(dtype);
    return value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value;
}

/* Half types */

enum { HALF_SIGN = 0x8000 };

static unsigned infinity_of(const clbi_dtype_info *format)
{
    return (HALF_SIGN - 1U) >> format->fraction_bits << format->fraction_bits;
}

static double decode_half(clbi_bits bits, const clbi_dtype_info *format)
{
    const unsigned magnitude = (unsigned)bits & (HALF_SIGN - 1);
    double value = magnitude == infinity_of(format) ? INFINITY : NAN;
    if (magnitude < infinity_of(format)) {
        const unsigned field = magnitude >> format->fraction_bits;
        const unsigned binade = field ? field - 1 : 0;
        value = ldexp(magnitude - (binade << format->fraction_bits),
                      (int)binade + format->min_exponent - format->fraction_bits);
    }
    return bits & HALF_SIGN ? -value : value;
}

static clbi_bits encode_half(double value, const clbi_dtype_info *format)
{
    const clbi_bits sign = signbit(value) ? HALF_SIGN : 0;
    if (isnan(value))
        return sign | infinity_of(format) | 1U << (format->fraction_bits - 1);
    if (isinf(value))
        return sign | infinity_of(format);
    if (value == 0)
        return sign;
    /* The significand is added with its leading bit, which raises the exponent field by one. If
     * rounding carries out of the significand, that raises it again, as it should. */
    const int exponent = (int)clbi_max(ilogb(value), format->min_exponent);
    const int64_t significand = llrint(ldexp(fabs(value), format->fraction_bits - exponent));
    const int64_t binade = (int64_t)(exponent - format->min_exponent) << format->fraction_bits;
    return sign | (clbi_bits)clbi_min(binade + significand, infinity_of(format));
}

/* Returns a double that rounds to a narrower float as the number itself does. If a long integer has
 * bits that a double cannot hold, the lowest bit that it does hold is set, which still breaks a tie
 * the right way. */
static double round_to_odd(clb_operand number)
{
    if (number.kind == CLB_OPERAND_FLOAT)
        return number.as.f;
    const bool negative = is_negative_integer(number);
    uint64_t magnitude = negative ? clbi_magnitude(number.as.i) : integer_bits(number);
    const uint64_t lost = 0x7FF;
    if (magnitude >> 53 && magnitude & lost)
        magnitude = (magnitude & ~lost) | (lost + 1);
    return negative ? -(double)magnitude : (double)magnitude;
}

/* Conversions */

clb_operand clbi_bits_to_number(clbi_bits bits, clb_dtype dtype)
{
    if (dtype == CLB_BOOL)
        return clb_operand_bool(bits != 0);
    if (clbi_dtype_is_half(dtype))
        return clb_operand_float(decode_half(bits, &clbi_dtypes[dtype]));
    if (dtype == CLB_FLOAT32)
        return clb_operand_float((element){.u32 = (uint32_t)bits}.f32);
    if (dtype == CLB_FLOAT64)
        return clb_operand_float((element){.u64 = bits}.f64);
    if (!clbi_dtype_is_signed_integer(dtype))
        return clb_operand_uint(bits);
    return clb_operand_int((int64_t)(bits > highest(dtype) ? bits | ~all_ones(dtype) : bits));
}

double clbi_number_to_double(clb_operand number)
{
    if (number.kind == CLB_OPERAND_FLOAT)
        return number.as.f;
    return number.kind == CLB_OPERAND_INT ? (double)number.as.i : (double)integer_bits(number);
}

double clbi_bits_to_double(clbi_bits bits, clb_dtype dtype)
{
    return clbi_number_to_double(clbi_bits_to_number(bits, dtype));
}

clbi_bits clbi_number_to_bits(clb_operand number, clb_dtype dtype)
{
    if (dtype == CLB_FLOAT32)
        return (element){.f32 = (float)round_to_odd(number)}.u32;
    if (dtype == CLB_FLOAT64)
        return (element){.f64 = clbi_number_to_double(number)}.u64;
    if (clbi_dtype_is_half(dtype))
        return encode_half(round_to_odd(number), &clbi_dtypes[dtype]);
    if (dtype == CLB_BOOL)
        return clbi_number_to_double(number) != 0;
    if (number.kind == CLB_OPERAND_FLOAT)
        return saturate(number.as.f, dtype) & all_ones(dtype);
    return integer_bits(number) & all_ones(dtype);
}

/* What typing asks of a number */

clb_dtype clbi_number_dtype(clb_operand number)
{
    if (number.kind == CLB_OPERAND_BOOL)
        return CLB_BOOL;
    if (number.kind == CLB_OPERAND_FLOAT)
        return CLB_FLOAT32;
    return number.kind == CLB_OPERAND_UINT && number.as.u > INT64_MAX ? CLB_UINT64 : CLB_INT64;
}

bool clbi_number_fits(clb_operand number, clb_dtype dtype)
{
    if (number.kind == CLB_OPERAND_FLOAT || clbi_dtype_kind(dtype) != CLBI_KIND_INTEGER)
        return true;
    if (is_negative_integer(number))
        return number.as.i >= lowest(dtype);
    return integer_bits(number) <= highest(dtype);
}

/* Two integers have the same class if the same dtypes hold them. */
static uint32_t range_class(clb_operand number)
{
    static const uint64_t limits[] = {INT8_MAX,  UINT8_MAX,  INT16_MAX, UINT16_MAX,
                                      INT32_MAX, UINT32_MAX, INT64_MAX, UINT64_MAX};
    const bool negative = is_negative_integer(number);
    const uint64_t magnitude = negative ? ~number.as.u : integer_bits(number);
    uint32_t index = 0;
    while (magnitude > limits[index])
        index++;
    return index << 1 | negative;
}

const int64_t clbi_integer_classes[CLBI_INTEGER_CLASSES] = {0,          1,
                                                            2,          3,
                                                            -1,         INT8_MAX,
                                                            UINT8_MAX,  INT16_MAX,
                                                            UINT16_MAX, INT32_MAX,
                                                            UINT32_MAX, INT64_MAX,
                                                            INT8_MIN,   -1 - UINT8_MAX,
                                                            INT16_MIN,  -1 - UINT16_MAX,
                                                            INT32_MIN,  -1 - (int64_t)UINT32_MAX,
                                                            INT64_MIN};

uint32_t clbi_number_class(clb_operand number)
{
    /* Typing compares numbers with no values but these. */
    static const double special[] = {0, 1, 2, 3, -1, 0.5, -0.5};
    if (number.kind == CLB_OPERAND_NONE)
        return 0;
    if (number.kind == CLB_OPERAND_COMPLEX)
        return number.kind;
    const double value = clbi_number_to_double(number);
    uint32_t which = 0;
    while (which < CLBI_COUNT(special) && value != special[which])
        which++;
    const uint32_t kind = number.kind == CLB_OPERAND_UINT ? CLB_OPERAND_INT : number.kind;
    const uint32_t range = number.kind == CLB_OPERAND_FLOAT ? 0 : range_class(number);
    return kind | which << 4 | range << 8;
}
