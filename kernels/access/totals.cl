/* The parts of a reduction that do not depend on its op. */

//! only: any
/* x in the elements that matter, and `otherwise` in the rest. The comparisons are unsigned because
 * Rusticl 22.3 gets these signed ones wrong in 64 bits. */
INLINE T OP(only)(T x, span active, T otherwise)
{
    if (is_whole(active))
        return x;
    const WORD e = ELEMENT_NUMBERS(UNSIGNED);
    return ((e >= (UNSIGNED)active.first) & (e < (UNSIGNED)active.last)) ? x : otherwise;
}

//! broadcast: any
INLINE T OP(broadcast)(T x, int e)
{
    const OP(parts) parts = {x};
    return (T)(parts.element[e]);
}

//! add_keeping_loss: float
/* Adds x to a total, and to *lost what that addition rounds away (Knuth's TwoSum). So the error of
 * a sum does not grow with its length. */
INLINE T OP(add_keeping_loss)(T total, T x, T *lost)
{
    const T sum = total + x;
    const T taken = sum - total;
    *lost += (total - (sum - taken)) + (x - taken);
    return sum;
}

//! add_loss: float
/* What was lost is NaN once the sum is infinite. */
INLINE T OP(add_loss)(T total, T lost)
{
    return lost == lost ? total + lost : total;
}

//! add_dot: float
/* Adds the products of all the elements of a and b to one element of `totals`. */
INLINE T OP(add_dot)(T a, T b, T totals, int place)
{
    const OP(parts) left = {a}, right = {b};
    OP(parts) sums = {totals};
    UNROLLED for (int e = 0; e < WIDTH; e++) {
        const T sum = OP(add_term)((T)left.element[e], (T)right.element[e], (T)sums.element[place]);
        sums.element[place] = sum.s0;
    }
    return sums.vector;
}

//! shift_elements: any
/* Moves each element up by `distance`, and fills the lowest ones from `filler`. */
INLINE T OP(shift_elements)(T x, int distance, T filler)
{
    const OP(parts) before = {x};
    OP(parts) after = {filler};
#if NATIVE && BITS > 8
    /* Of a shift that fills with zeros, the compiler makes an instruction which on AMD's processors
     * waits for the last value of the register that it writes. */
    const volatile ELEMENT hidden = filler.s0;
    after.vector = (T)hidden;
#endif
    UNROLLED for (int e = 1; e < WIDTH; e++)
        if (e >= distance)
            after.element[e] = before.element[e - distance];
    return after.vector;
}

//! share: any
/* For a GPU. Each element has an array of its own, so neighbours use neighbouring banks. Elements
 * that lie along a row have met by now, and the first stands for all. */
INLINE void OP(share)(__local ELEMENT *p, T x)
{
    const OP(parts) parts = {x};
    UNROLLED for (int e = 0; e < SHARED_ELEMENTS; e++)
        p[e * GROUP] = parts.element[e];
}

//! collect: any
INLINE T OP(collect)(const __local ELEMENT *p)
{
    OP(parts) x;
    UNROLLED for (int e = 0; e < WIDTH; e++)
        x.element[e] = p[e % SHARED_ELEMENTS * GROUP];
    return x.vector;
}

//! last_point: any
/* For a scan: the value at a vector's last point in each row. */
INLINE T OP(last_point)(T x)
{
    return VECTOR_DIM ? OP(broadcast)(x, WIDTH - 1) : x;
}

//! from_lane: any
/* What another lane of the sub-group holds in each of the elements that work-items share. */
INLINE T OP(from_lane)(T x, uint lane, __local uint *twin)
{
    OP(parts) moved = {x};
#if SHUFFLES
    UNROLLED for (int e = 0; e < SHARED_ELEMENTS; e++) {
        const ulong own = JOIN(as_, UNSIGNED)(moved.element[e]);
        ulong bits = from_lane((uint)own, lane, twin);
        if (BITS == 64)
            bits |= (ulong)from_lane((uint)(own >> 32), lane, twin) << 32;
        moved.element[e] = JOIN(as_, ELEMENT)((UNSIGNED)bits);
    }
#endif
    return SHARED_ELEMENTS == 1 ? (T)moved.element[0] : moved.vector;
}
