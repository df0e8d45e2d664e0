/* The GPU-shaped element-wise loop. Each work-item takes LANES consecutive points of the index space,
 * so a dense operand is one aligned 128-bit access, next to its neighbour's. Other operands find
 * their offsets with the plan's dividers: once for the vector if it stays within a row, and otherwise
 * once for each lane, which serves any strides. */

/* Lanes past the end repeat the last point. */
#define OFFSET_OF_LANE(k, lane) locate(m, k, 0, RANK, lesser(first + lane, WORK(count) - 1))
#define SCATTERED_LANE(lane, component, k, unused) element_##k(o, OFFSET_OF_LANE(k, lane))
#define SCATTER_LANE(lane, component, k, unused)                                                   \
    (first + lane < WORK(count) ? (void)(o->p##k[OFFSET_OF_LANE(k, lane)] = v.x##k.component)      \
                                : (void)0)

#define OFFSET(k, route) (route == FLAT ? first : locate(m, k, 0, RANK, first))

#define LOAD(k, T, route, step, aligned)                                                           \
    if (route == SCATTERED)                                                                        \
        v.x##k = (VECTOR(T))(EACH_LANE(SCATTERED_LANE, k, 0));                                     \
    else                                                                                           \
        v.x##k = load_##k(o, m, OFFSET(k, route));

#define LOAD_TAIL(k, T, route, step, aligned)                                                      \
    if (route == SCATTERED)                                                                        \
        v.x##k = (VECTOR(T))(EACH_LANE(SCATTERED_LANE, k, 0));                                     \
    else                                                                                           \
        v.x##k = load_some_##k(o, m, OFFSET(k, route), left);

#define STORE(k, T, route, step, aligned)                                                          \
    if (route == SCATTERED)                                                                        \
        EACH_LANE(SCATTER_LANE, k, 0);                                                             \
    else if (left >= LANES)                                                                        \
        store_##k(o, m, OFFSET(k, route), v.x##k, false);                                          \
    else                                                                                           \
        store_some_##k(o, m, OFFSET(k, route), v.x##k, 0, left);

__kernel void stage(PARAMETERS)
{
    TAKE_PARAMETERS
    const index first = (index)get_global_id(0) * LANES;
    const index left = WORK(count) - first;
    if (left <= 0)
        return;

    values v;
    if (left >= LANES) {
        INPUTS(LOAD)
    } else {
        INPUTS(LOAD_TAIL)
    }
    compute(&v, m);
    OUTPUTS(STORE)
}
