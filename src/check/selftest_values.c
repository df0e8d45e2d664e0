/* The self-test's operands: the values at which drivers go wrong, and seeded random ones. */
#include "check/selftest.h"

#include "base/memory.h"
#include <clbroadcast/tensor.h>
#include <float.h>
#include <math.h>

enum { EDGES = 32, PAIRS = EDGES * EDGES };

// clang-format off
/* Sizes that an op or a cast treats specially: ties, the ends of ranges, overflow and underflow. */
static const double landmarks[] = {
    1.5, 2.5, 6, 20, 127.5, 128, 255.5, 256, 32768, 65504, 65520, 65536,
    0x1p17, 0x1p23, 0x1p24, 0x1p31, 0x1p32, 0x1p52, 0x1p63, 0x1p64,
    0x1p-14, 0x1p-24, 0x1p-25, 0x1p-126, 0x1p-134, 0x1p-149, 0x1.ffp127, FLT_MAX,
    0x1.002p0, 0x1.006p0, 0x1.01p0, 0x1.03p0, 0x1.002p15, 0x1.01p30, 0x1.01p60,
    1.5707963267948966, 3.141592653589793, 1e22,
    87.3, 88.72, 89.4, 103.9, 149, 708.4, 709.78, 710.4, 745.1, 1024, 1074,
    0.5, 1, 8, 27.2, 0x1p44, 0x1p60, 0x1p100, 0x1p300, 0x1p-300, 0x1p512, 1e-310, DBL_MIN,
};
// clang-format on

/* SplitMix64 */
static uint64_t next_random(uint64_t *state)
{
    uint64_t z = *state += 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
}

static clbi_bits bits_of(double value, clb_dtype dtype)
{
    return clbi_number_to_bits(clb_operand_float(value), dtype);
}

/* Sixteen sizes in both signs. Bits above the dtype's width are dropped when it is stored. */
static clbi_bits edge_value(size_t index, clb_dtype dtype)
{
    const size_t width = 8 * clb_dtype_size(dtype);
    const clbi_bits top = (clbi_bits)1 << (width - 1);
    const bool negative = index % 2;
    if (clbi_dtype_kind(dtype) != CLBI_KIND_FLOAT) {
        const clbi_bits root = (clbi_bits)1 << width / 2;
        const clbi_bits sizes[EDGES / 2] = {0,       1,       2,         3,     5,         7,
                                            10,      100,     width - 1, width, width + 1, root,
                                            top / 2, top / 3, top - 1,   top};
        return negative ? 0 - sizes[index / 2] : sizes[index / 2];
    }

    static const double plain[] = {0, 1e-5, 0.1, 0.5, 1, 2, 3, 6, 100, 1e10, INFINITY, NAN};
    const clbi_bits infinity = bits_of(INFINITY, dtype);
    const clbi_bits smallest_normal = infinity & (0 - infinity);
    const clbi_bits extremes[] = {1, smallest_normal - 1, smallest_normal, infinity - 1};
    _Static_assert(CLBI_COUNT(plain) + CLBI_COUNT(extremes) == EDGES / 2, "one size each");
    const size_t size = index / 2;
    return (size < CLBI_COUNT(plain) ? bits_of(plain[size], dtype)
                                     : extremes[size - CLBI_COUNT(plain)]) |
           (negative ? top : 0);
}

static clbi_bits random_value(uint64_t *state, clb_dtype dtype)
{
    static const double reaches[] = {1, 1, 4, 16, 128};
    const uint64_t choice = next_random(state), bits = next_random(state);
    const double sign = choice >> 63 ? -1 : 1;
    const double fraction = (double)(bits >> 11) * 0x1p-53;
    switch (choice % 8) {
    case 0:
        return bits;
    case 1:
        if (clbi_dtype_kind(dtype) != CLBI_KIND_FLOAT)
            return bits >> (choice >> 8 & 63);
        return bits_of(ldexp(sign * fraction, (int)(choice >> 8 & 63) - 32), dtype);
    case 2: /* a landmark, or the value on either side of it */
        return bits_of(sign * landmarks[bits % CLBI_COUNT(landmarks)], dtype) + (bits >> 32) % 3 -
               1;
    default:
        if (clbi_dtype_kind(dtype) != CLBI_KIND_FLOAT)
            return choice % 8 == 3 ? bits % 141 - 70 : bits;
        return bits_of(sign * fraction * reaches[choice % 8 - 3], dtype);
    }
}

static clb_status make_operand(clb_operand *operand, clb_context *ctx, clb_dtype dtype,
                               size_t position, size_t count)
{
    const size_t size = clb_dtype_size(dtype);
    char *values = clbi_alloc(count, size);
    if (!values)
        return CLB_ERROR_NO_MEMORY;
    uint64_t state = position;
    for (size_t i = 0; i < count; i++) {
        const size_t edge = position == 0 ? i : position == 1 ? i / EDGES : next_random(&state);
        const clbi_bits bits =
            i < PAIRS ? edge_value(edge % EDGES, dtype) : random_value(&state, dtype);
        clbi_bits_store(values + i * size, dtype, dtype == CLB_BOOL ? bits & 1 : bits);
    }
    clb_tensor *tensor = NULL;
    const clb_status status =
        clb_tensor_from_host(&tensor, ctx, dtype, CLB_DIMS((int64_t)count), values, count * size);
    *operand = clb_operand_tensor(tensor);
    clbi_free(values);
    return status;
}

clb_status clbi_selftest_operands(clb_operand operands[CLBI_SELFTEST_OPERANDS], clb_context *ctx,
                                  clb_dtype dtype, size_t nrandom)
{
    for (size_t i = 0; i < CLBI_SELFTEST_OPERANDS; i++)
        operands[i] = clb_operand_tensor(NULL);
    for (size_t i = 0; i < CLBI_SELFTEST_OPERANDS; i++)
        CLB_TRY(make_operand(&operands[i], ctx, i + 1 < CLBI_SELFTEST_OPERANDS ? dtype : CLB_BOOL,
                             i, PAIRS + nrandom));
    return CLB_OK;
}

void clbi_selftest_release(clb_operand operands[CLBI_SELFTEST_OPERANDS])
{
    for (size_t i = 0; i < CLBI_SELFTEST_OPERANDS; i++)
        clb_tensor_release((clb_tensor *)operands[i].as.tensor);
}
