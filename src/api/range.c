/* Constructors of evenly spaced values: arange and linspace.
 *
 * PyTorch works their floats out in float64 or with a fused multiply-add. A device may have
 * neither, so those are computed here, a block at a time. Integer ranges are made on the device. */
#include "base/arithmetic.h"
#include "base/memory.h"
#include "lang/syntax/expr.h"
#include "runtime/tensor.h"
#include <clbroadcast/create.h>

#include <math.h>

enum { BLOCK_ELEMENTS = 1 << 16 };

/* The first `rising` values count up from `start`, and the others back from `end`, in `precision`.
 */
typedef struct progression {
    double start;
    double end;
    double step;
    int64_t count;
    int64_t rising;
    clb_dtype precision;
} progression;

static double rounded(double value, clb_dtype dtype)
{
    return clbi_bits_to_double(clbi_number_to_bits(clb_operand_float(value), dtype), dtype);
}

static double value_at(const progression *p, int64_t index)
{
    const double base = index < p->rising ? p->start : p->end;
    const double steps = (double)(index < p->rising ? index : index - (p->count - 1));
    if (p->precision == CLB_FLOAT64)
        return fma(p->step, steps, base);
    if (p->precision == CLB_FLOAT32)
        return fmaf((float)p->step, (float)steps, (float)base);
    return base + rounded(p->step * rounded(steps, p->precision), p->precision);
}

static clb_status upload(clb_tensor *t, const progression *p)
{
    clbi_backend *backend = t->ctx->backend;
    const size_t size = clb_dtype_size(t->dtype);
    char *block = clbi_alloc((size_t)clbi_min(p->count, BLOCK_ELEMENTS), size);
    clb_status status = block ? CLB_OK : CLB_ERROR_NO_MEMORY;
    for (int64_t first = 0; status == CLB_OK && first < p->count; first += BLOCK_ELEMENTS) {
        const int64_t count = clbi_min(p->count - first, BLOCK_ELEMENTS);
        for (int64_t i = 0; i < count; i++) {
            const clb_operand value = clb_operand_float(value_at(p, first + i));
            clbi_bits_store(block + (size_t)i * size, t->dtype,
                            clbi_number_to_bits(value, t->dtype));
        }
        status = backend->calls->write(backend, t->buffer, (size_t)first * size, block,
                                       (size_t)count * size);
    }
    clbi_free(block);
    return status;
}

static clb_status check_range_dtype(clb_dtype dtype)
{
    CLB_TRY(clbi_dtype_check(dtype));
    if (dtype == CLB_BOOL)
        return CLBI_FAIL(CLB_ERROR_DTYPE, "evenly spaced values cannot be bool");
    return CLB_OK;
}

clb_status clb_linspace(clb_tensor **out, clb_context *ctx, clb_dtype dtype, double start,
                        double stop, int64_t count)
{
    CLBI_REQUIRE_OUT(out);
    CLB_TRY(check_range_dtype(dtype));
    progression p = {
        .start = rounded(start, dtype),
        .end = rounded(stop, dtype),
        .count = count,
        .rising = count == 1 ? 1 : count / 2,
        .precision = clbi_dtype_kind(dtype) == CLBI_KIND_FLOAT ? dtype : CLB_FLOAT64,
    };
    if (count > 1) {
        const double intervals = rounded((double)(count - 1), p.precision);
        p.step = rounded(rounded(p.end - p.start, p.precision) / intervals, p.precision);
    }
    CLB_TRY(clb_tensor_empty(out, ctx, dtype, 1, &count));
    return clbi_tensor_keep_if(out, upload(*out, &p));
}

static double number_value(clb_operand number)
{
    return clbi_bits_to_double(clbi_number_to_bits(number, CLB_FLOAT64), CLB_FLOAT64);
}

static clb_status check_bounds(const clb_operand numbers[3])
{
    for (int i = 0; i < 3; i++)
        if (numbers[i].kind < CLB_OPERAND_BOOL || numbers[i].kind > CLB_OPERAND_FLOAT ||
            !isfinite(number_value(numbers[i])))
            return CLBI_FAIL(CLB_ERROR_ARGUMENT,
                             "the start, stop and step of arange must be finite numbers");
    if (number_value(numbers[2]) == 0)
        return CLBI_FAIL(CLB_ERROR_ARGUMENT, "the step of arange cannot be 0");
    return CLB_OK;
}

static clb_status allocate_range(clb_tensor **out, clb_context *ctx, clb_dtype dtype,
                                 bool wrong_way, uint64_t count)
{
    if (wrong_way)
        return CLBI_FAIL(CLB_ERROR_ARGUMENT, "the step of arange leads away from its stop");
    const int64_t size = count < INT64_MAX ? (int64_t)count : INT64_MAX;
    return clb_tensor_empty(out, ctx, dtype, 1, &size);
}

static clb_status float_range(clb_tensor **out, clb_context *ctx, clb_dtype dtype,
                              const clb_operand numbers[3])
{
    progression p = {
        .start = number_value(numbers[0]),
        .step = number_value(numbers[2]),
        .precision = clbi_dtype_is_half(dtype) ? CLB_FLOAT32 : CLB_FLOAT64,
    };
    const double steps = (number_value(numbers[1]) - p.start) / p.step;
    const double count = fmin(fmax(ceil(steps), 0), 0x1p63);
    CLB_TRY(allocate_range(out, ctx, dtype, steps < 0, (uint64_t)count));
    p.count = p.rising = clb_tensor_numel(*out);
    return clbi_tensor_keep_if(out, upload(*out, &p));
}

/* The number's bits in `wide`, which is int64 or uint64, if that holds it exactly. PyTorch's
 * integer dtypes disagree on what a fractional bound or step means. */
static clb_status whole_number(uint64_t *bits, clb_operand number, clb_dtype wide)
{
    const double value = number_value(number);
    *bits = clbi_number_to_bits(number, wide);
    const bool turned_negative = wide == CLB_INT64 && *bits > INT64_MAX;
    const bool saturated =
        number.kind == CLB_OPERAND_FLOAT && value >= (wide == CLB_INT64 ? 0x1p63 : 0x1p64);
    if (saturated || turned_negative != (value < 0) || clbi_bits_to_double(*bits, wide) != value)
        return CLBI_FAIL(CLB_ERROR_DTYPE,
                         "an integer arange needs whole numbers that %s holds, not %.17g",
                         clb_dtype_name(wide), value);
    return CLB_OK;
}

static clb_status integer_range(clb_tensor **out, clb_context *ctx, clb_dtype dtype,
                                const clb_operand numbers[3])
{
    static const char formula[] = "x, start, step -> position(x)*step + start";
    const clb_dtype wide = dtype == CLB_UINT64 ? CLB_UINT64 : CLB_INT64;
    uint64_t start;
    uint64_t stop;
    uint64_t step;
    CLB_TRY(whole_number(&start, numbers[0], wide));
    CLB_TRY(whole_number(&stop, numbers[1], wide));
    CLB_TRY(whole_number(&step, numbers[2], CLB_INT64));
    const clb_expr *e;
    CLB_TRY(clbi_expr_parse_once(&e, formula, 0, NULL));

    /* Flipping the sign bit orders signed values as unsigned ones, and keeps their distances. */
    const uint64_t bias = wide == CLB_INT64 ? UINT64_C(1) << 63 : 0;
    const bool backwards = (int64_t)step < 0;
    const uint64_t low = (backwards ? stop : start) ^ bias;
    const uint64_t high = (backwards ? start : stop) ^ bias;
    const uint64_t count = low < high ? (high - low - 1) / clbi_magnitude((int64_t)step) + 1 : 0;
    CLB_TRY(allocate_range(out, ctx, dtype, low > high, count));
    return clbi_tensor_keep_if(
        out, clb_expr_eval_into(1, out, e, CLB_ARGS(*out, (int64_t)start, (int64_t)step)));
}

clb_status clb_arange(clb_tensor **out, clb_context *ctx, clb_dtype dtype, clb_operand start,
                      clb_operand stop, clb_operand step)
{
    CLBI_REQUIRE_OUT(out);
    const clb_operand numbers[] = {start, stop, step};
    CLB_TRY(check_range_dtype(dtype));
    CLB_TRY(check_bounds(numbers));
    if (clbi_dtype_kind(dtype) == CLBI_KIND_FLOAT)
        return float_range(out, ctx, dtype, numbers);
    return integer_range(out, ctx, dtype, numbers);
}
