/* The reference's special functions, in long double. Those that the C library lacks come from
 * series and iterations that are slow but plain, and share no coefficient with the kernels. */
#include "backend/reference/element.h"

#include "base/lock.h"
#include <float.h>
#include <math.h>

static const long double pi = 3.14159265358979323846264338327950288L;

static long double log_gamma(long double x)
{
    static clbi_lock lock = CLBI_LOCK_INIT; /* lgammal writes the global `signgam` */
    clbi_lock_acquire(&lock);
    const long double result = lgammal(x);
    clbi_lock_release(&lock);
    return result;
}

static long double digamma(long double x)
{
    if (x == 0)
        return -1 / x;
    if (x < 0 && x == floorl(x))
        return NAN;
    long double sum = 0;
    if (x < 0) {
        sum = -pi / tanl(pi * remainderl(x, 1));
        x = 1 - x;
    }
    /* From 100 on, the asymptotic series is good to 22 digits after four terms. */
    const int steps = x < 100 ? 100 : 0;
    for (int i = 0; i < steps; i++)
        sum -= 1 / (x + i);
    x += steps;
    const long double r = 1 / (x * x);
    return sum + logl(x) - 1 / (2 * x) - r / 12 + r * r / 120 - r * r * r / 252 +
           r * r * r * r / 240;
}

static long double trigamma(long double x)
{
    if (x < 0)
        return powl(pi / sinl(pi * remainderl(x, 1)), 2) - trigamma(1 - x);
    long double sum = 0;
    for (int i = 0; i < 100; i++)
        sum += 1 / ((x + i) * (x + i));
    const long double r = 1 / (x + 100);
    const long double s = r * r;
    return sum + r + s / 2 + r * s * (1.0L / 6 - s / 30 + s * s / 42 - s * s * s / 30);
}

/* erfc(x) * exp(x^2). Laplace's continued fraction takes over before the two leave the range. */
static long double erfcx(long double x)
{
    if (!(x > 10))
        return erfcl(x) * expl(x * x);
    long double fraction = x;
    for (int k = 30; k > 0; k--)
        fraction = x + k / (2 * fraction);
    return 1 / (sqrtl(pi) * fraction);
}

/* The y whose erf is x, by Newton's method. `rest` is 1 - |x|, which near the ends is known better
 * than x is. There the equation solved is log(erfc(y)) = log(rest). */
static long double inverse_erf(long double x, long double rest)
{
    if (!(rest > 0))
        return rest == 0 ? copysignl(INFINITY, x) : NAN;
    long double y = rest > 0.5 ? 0 : sqrtl(-logl(rest));
    for (int i = 0; i < 7; i++) {
        if (rest > 0.5)
            y += (fabsl(x) - erfl(y)) * expl(y * y) * sqrtl(pi) / 2;
        else
            y += (logl(erfcx(y)) - y * y - logl(rest)) * erfcx(y) * sqrtl(pi) / 2;
    }
    return copysignl(y, x);
}

/* exp(-|x|) times the modified Bessel function of order 0 or 1, by its power series or, for a large
 * x, its asymptotic one. */
static long double scaled_bessel(int order, long double x)
{
    const long double a = fabsl(x);
    const bool is_near = a < 40;
    long double term = is_near ? (order ? a / 2 : 1) * expl(-a) : 1 / (sqrtl(2 * pi) * sqrtl(a));
    long double sum = term;
    for (int k = 1; fabsl(term) > sum * LDBL_EPSILON / 4; k++) {
        term *= is_near ? a * a / (4 * k * (k + order))
                        : ((2 * k - 1) * (2 * k - 1) - 4 * order) / (8 * k * a);
        sum += term;
    }
    return order ? copysignl(sum, x) : sum;
}

/* At an infinity this is NaN, as in PyTorch. */
static long double bessel(int order, long double x)
{
    return scaled_bessel(order, x) * expl(fabsl(x));
}

long double clbi_reference_special_op(clbi_op op, long double x)
{
    // clang-format off
    switch (op) {
    case CLB_OP_ERF: return erfl(x);
    case CLB_OP_ERFC: return erfcl(x);
    case CLBI_OP_ERFCX: return erfcx(x);
    case CLBI_OP_ERFINV: return inverse_erf(x, 1 - fabsl(x));
    case CLBI_OP_NDTRI: return sqrtl(2) * inverse_erf(2 * x - 1, 2 * (x < 0.5 ? x : 1 - x));
    case CLB_OP_LGAMMA: return log_gamma(x);
    case CLBI_OP_DIGAMMA: return digamma(x);
    case CLBI_OP_TRIGAMMA: return trigamma(x);
    case CLBI_OP_I0: return bessel(0, x);
    case CLBI_OP_I0E: return scaled_bessel(0, x);
    case CLBI_OP_I1: return bessel(1, x);
    case CLBI_OP_I1E: return scaled_bessel(1, x);
    default: return NAN; /* typing sends no other op here */
    }
    // clang-format on
}
