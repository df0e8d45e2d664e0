/* The parts of a reduction that do not depend on its op. */

//! only: any
/* x in the lanes that matter, and `otherwise` in the rest. The comparisons are unsigned because
 * Rusticl 22.3 gets these signed ones wrong in 64 bits. */
INLINE T OP(only)(T x, lanes some, T otherwise)
{
    if (is_whole(some))
        return x;
    const WORD lane = LANE_NUMBERS(UNSIGNED);
    return ((lane >= (UNSIGNED)some.first) & (lane < (UNSIGNED)some.last)) ? x : otherwise;
}

//! spread: any
INLINE T OP(spread)(T x, int lane)
{
    const OP(parts) parts = {x};
    return (T)(parts.lane[lane]);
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

//! shift_lanes: any
/* Moves each lane up by `distance`, and fills the lowest ones from `filler`. */
INLINE T OP(shift_lanes)(T x, int distance, T filler)
{
    const OP(parts) before = {x};
    OP(parts) after = {filler};
#if NATIVE && BITS > 8
    /* Of a shift that fills with zeros, the compiler makes an instruction which on AMD's processors
     * waits for the last value of the register that it writes. */
    const volatile ELEMENT hidden = filler.s0;
    after.vector = (T)hidden;
#endif
    UNROLLED for (int lane = 1; lane < LANES; lane++)
        if (lane >= distance)
            after.lane[lane] = before.lane[lane - distance];
    return after.vector;
}

//! share: any
/* For a GPU. Each lane has an array of its own, so neighbours use neighbouring banks. Lanes that
 * lie along a row have met by now, and the first stands for all. */
INLINE void OP(share)(__local ELEMENT *p, T x)
{
    const OP(parts) parts = {x};
    UNROLLED for (int lane = 0; lane < SHARED_LANES; lane++)
        p[lane * GROUP] = parts.lane[lane];
}

//! collect: any
INLINE T OP(collect)(const __local ELEMENT *p)
{
    OP(parts) x;
    UNROLLED for (int lane = 0; lane < LANES; lane++)
        x.lane[lane] = p[lane % SHARED_LANES * GROUP];
    return x.vector;
}

//! last_point: any
/* For a scan: the value at a vector's last point in each row. */
INLINE T OP(last_point)(T x)
{
    return LANE_DIM ? OP(spread)(x, LANES - 1) : x;
}

//! last_point_at: any
/* The same, of the work-item that has a given place in the row. The whole group must call it. */
INLINE T OP(last_point_at)(T x, __local ELEMENT *p, const metadata *m, uint place)
{
    barrier(CLK_LOCAL_MEM_FENCE);
    OP(share)(p + get_local_id(0), OP(last_point)(x));
    barrier(CLK_LOCAL_MEM_FENCE);
    return OP(collect)(p + item_of_row(m, place));
}
