/* Sums around a base that moves; see Note [online sums] in src/schedule/online.h. Each element of a
 * vector has its own base. The functions take BATCH vectors, of which the `active` elements
 * count. */

//! online: float
typedef struct {
    T base;
    T sum, lost;         /* of the exponentials, or of the squares */
    T deviations, count; /* beside the squares */
} OP(online);

//! start_exponentials: float
INLINE void OP(start_exponentials)(OP(online) *r)
{
    OP(start_squares)(r);
    r->base = (T)-BY_PRECISION(FLT_MAX, DBL_MAX);
}

//! add_exponentials: float
/* The base moves only by much. Each move rounds, but it also makes the earlier terms small, so
 * those errors do not add up. The base stays finite, so an infinite value gives an infinite
 * term. */
INLINE void OP(add_exponentials)(OP(online) *r, const T *x, const span *active)
{
    const T largest = (T)BY_PRECISION(FLT_MAX, DBL_MAX);
    T top = r->base, sum = (T)0;
    UNROLLED for (int j = 0; j < BATCH; j++) {
        const T value = OP(only)(x[j], active[j], top);
        top = value > top ? value : top;
    }
    const T base = top - r->base > (T)8 ? (top < largest ? top : largest) : r->base;
    const T scale = OP(exp)(r->base - base);
    UNROLLED for (int j = 0; j < BATCH; j++)
        sum += OP(only)(OP(exp)(x[j] - base), active[j], (T)0);
    r->base = base;
    r->lost *= scale;
    r->sum = OP(add_keeping_loss)(r->sum * scale, sum, &r->lost);
}

//! sum_exponentials: float
INLINE T OP(sum_exponentials)(OP(online) *r, T shift)
{
    return OP(add_loss)(r->sum, r->lost) * OP(exp)(r->base - shift);
}

//! move_base: float
INLINE void OP(move_base)(OP(online) *r, T base)
{
    const T step = r->count > (T)0 ? r->base - base : (T)0;
    const T gain = step * ((T)2 * r->deviations + r->count * step);
    r->sum = OP(add_keeping_loss)(r->sum, gain, &r->lost);
    r->deviations += r->count * step;
    r->base = base;
}

//! start_squares: float
INLINE void OP(start_squares)(OP(online) *r)
{
    r->base = r->sum = r->lost = r->deviations = r->count = (T)0;
}

//! add_squares: float
/* The base moves to the mean first, so that no later move cancels. */
INLINE void OP(add_squares)(OP(online) *r, const T *x, const span *active)
{
    T count = r->count, deviations = r->deviations, squares = (T)0;
    UNROLLED for (int j = 0; j < BATCH; j++) {
        count += OP(only)((T)1, active[j], (T)0);
        deviations += OP(only)(x[j] - r->base, active[j], (T)0);
    }
    OP(move_base)(r, count > (T)0 ? r->base + deviations / count : r->base);
    UNROLLED for (int j = 0; j < BATCH; j++) {
        const T deviation = OP(only)(x[j] - r->base, active[j], (T)0);
        r->deviations += deviation;
        squares += deviation * deviation;
    }
    r->count = count;
    r->sum = OP(add_keeping_loss)(r->sum, squares, &r->lost);
}

//! sum_squares: float
INLINE T OP(sum_squares)(OP(online) *r, T shift)
{
    OP(move_base)(r, shift);
    return OP(add_loss)(r->sum, r->lost);
}

//! start_deviations: float
INLINE void OP(start_deviations)(OP(online) *r)
{
    OP(start_squares)(r);
}

//! add_deviations: float
INLINE void OP(add_deviations)(OP(online) *r, const T *x, const span *active)
{
    OP(add_squares)(r, x, active);
}

//! sum_deviations: float
INLINE T OP(sum_deviations)(OP(online) *r, T shift)
{
    OP(move_base)(r, shift);
    return r->deviations;
}
