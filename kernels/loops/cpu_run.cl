/* One run of a CPU-shaped element-wise loop: a line of elements, walked in vectors. */

/* Where each staged input has its copy of the run. */
#define STAGED_MEMBER(k, T, route, step, aligned) const T *p##k;
typedef struct {
    INPUTS(STAGED_MEMBER)
    const void *carried; /* see cpu_sweeps.cl */
} staged_inputs;

#ifdef SWEEPS
#define LOAD_CARRIED                                                                               \
    v.sweep = SWEEPS;                                                                              \
    if (CARRIED_SWEEP < SWEEPS)                                                                    \
        v.carried = READ(__private, ACCUMULATOR, (const ACCUMULATOR *)staged->carried + i);
#else
#define LOAD_CARRIED
#endif

#define ON_CACHE_LINE __attribute__((aligned(64)))

#define IS_UNIFORM(route, step) (route == DIRECT && step == 0)

#define LOAD_UNIFORM(k, T, route, step, aligned)                                                   \
    if (IS_UNIFORM(route, step))                                                                   \
        v.x##k = (VECTOR(T))(element_##k(o, offset[k]));

#define LOAD_VARYING(k, T, route, step, aligned)                                                   \
    if (route == STAGED)                                                                           \
        v.x##k = READ(__private, T, staged->p##k + i);                                             \
    else if (step != 0)                                                                            \
        v.x##k = load_##k(o, m, offset[k] + i * STEP(k, step, 0));

/* A staging buffer has room for a whole vector past its end, and is defined there. */
#define LOAD_SHORT(k, T, route, step, aligned)                                                     \
    if (route == STAGED)                                                                           \
        v.x##k = READ(__private, T, staged->p##k);                                                 \
    else if (step != 0)                                                                            \
        v.x##k = load_some_##k(o, m, offset[k], length);

#define STORE_BODY(k, T, route, step, aligned)                                                     \
    store_##k(o, m, offset[k] + i * STEP(k, step, 0), v.x##k, stream);

#define STORE_END(k, T, route, step, aligned)                                                      \
    store_some_##k(o, m, offset[k] + i * STEP(k, step, 0), v.x##k, end ? last - i : 0,             \
                   end ? length - i : first);

#define ALIGN_OUTPUT(k, T, route, step, aligned)                                                   \
    if (step == 1)                                                                                 \
        first = TO_ALIGNMENT(o->p##k + offset[k]);

/* The body of a run is whole vectors at aligned output addresses. What is left at either end is
 * computed as a whole vector that overlaps the body, of which only the new lanes are stored. */
INLINE void run(const operands *o, const metadata *m, const index *offset,
                const staged_inputs *staged, index length)
{
    values v;
    INPUTS(LOAD_UNIFORM)

    index first = 0;
    OUTPUTS(ALIGN_OUTPUT)
    first = length < LANES ? 0 : first;
    const index last = length - (length - first) % LANES;
    const bool stream = WORK(stream);
    for (index i = first; i < last; i += LANES) {
        MEMORY_INPUTS(PREFETCH_AHEAD)
        INPUTS(LOAD_VARYING)
        LOAD_CARRIED
        compute(&v, m);
        OUTPUTS(STORE_BODY)
    }

    _Pragma("unroll 1") for (int end = first == 0; end <= (last < length); end++) {
        const index i = length < LANES ? 0 : end * (length - LANES);
        if (length < LANES) {
            INPUTS(LOAD_SHORT)
        } else {
            INPUTS(LOAD_VARYING)
        }
        LOAD_CARRIED
        compute(&v, m);
        OUTPUTS(STORE_END)
    }
}
