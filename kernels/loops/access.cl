/* Moving vectors between memory and registers. Each operand k gets its own load_k or store_k. */

/* Each operand's first element; for a position, its first value. */
#define POINTER_MEMBER(k, T, route, step, aligned) __global T *p##k;
#define POSITION_MEMBER(k, T, route, step, aligned) long p##k;
typedef struct {
    MEMORY_INPUTS(POINTER_MEMBER) POSITION_INPUTS(POSITION_MEMBER) OUTPUTS(POINTER_MEMBER)
} operands;

/* A vector of each input, and of what goes to each output. */
#define VALUE_MEMBER(k, T, route, step, aligned) VECTOR(T) x##k;
typedef struct {
    INPUTS(VALUE_MEMBER) RESULTS(VALUE_MEMBER)
#ifdef SWEEPS /* see cpu_sweeps.cl */
    int sweep;
    VECTOR(ACCUMULATOR) term, carried;
#endif
} values;

#define LANE_NUMBER(lane, component, a, b) lane
#define LANE_NUMBERS(T) ((VECTOR(T))(EACH_LANE(LANE_NUMBER, 0, 0)))

/* A vector at an address that is aligned for one element only. Clang makes a single instruction of
 * the plain access, but not always of vload and vstore. */
#if defined(__clang__) && CPU_LOOPS
#define LOOSE(T) JOIN(loose_, T)
#define DEFINE_LOOSE(T) typedef VECTOR(T) __attribute__((aligned(sizeof(T)))) LOOSE(T);
DEFINE_LOOSE(uchar) DEFINE_LOOSE(ushort) DEFINE_LOOSE(uint) DEFINE_LOOSE(ulong)
DEFINE_LOOSE(char) DEFINE_LOOSE(short) DEFINE_LOOSE(int) DEFINE_LOOSE(long) DEFINE_LOOSE(float)
#ifdef USES_FLOAT64
DEFINE_LOOSE(double)
#endif
#define READ(space, T, p) (*(const space LOOSE(T) *)(p))
#define WRITE(space, T, p, x) (*(space LOOSE(T) *)(p) = (x))
#else
#define READ(space, T, p) JOIN(vload, LANES)(0, p)
#define WRITE(space, T, p, x) JOIN(vstore, LANES)(x, 0, p)
#endif

#define REVERSED_LANE(lane, component, all, unused) all.element[LANES - 1 - lane]
#define GATHERED_LANE(lane, component, k, n) element_##k(o, at + lesser(lane, n - 1) * stride)

/* The last of an interleaved operand's vectors is read early, to end on the last element wanted. */
#define PICKED(i, step) ((i) < ((step) - 1) * LANES ? (i) : (i) + (step) - 1)
#define PICKED_LANE(lane, component, all, step) all.element[PICKED(lane * step, step)]
#define SMALL(step) ((step) >= 2 && (step) <= 4 ? (step) : 2)

/* load_k gets LANES elements from offset `at` along the lane dimension. load_some_k gets the first n,
 * and repeats the last in the other lanes, where it can do no harm. */
#define DEFINE_LOADS(k, T, route, step, aligned)                                                   \
    INLINE VECTOR(T) load_some_##k(const operands *o, const metadata *m, index at, index n)        \
    {                                                                                              \
        const index stride = STEP(k, step, LANE_DIM);                                              \
        return (VECTOR(T))(EACH_LANE(GATHERED_LANE, k, n));                                        \
    }                                                                                              \
    INLINE VECTOR(T) load_##k(const operands *o, const metadata *m, index at)                      \
    {                                                                                              \
        union {                                                                                    \
            VECTOR(T) vector[4];                                                                   \
            T element[4 * LANES];                                                                  \
        } all;                                                                                     \
        if (step == 1) {                                                                           \
            return vector_##k(o, at);                                                              \
        } else if (step == -1) {                                                                   \
            all.vector[0] = vector_##k(o, at - (LANES - 1));                                       \
            return (VECTOR(T))(EACH_LANE(REVERSED_LANE, all, 0));                                  \
        } else if (step == SMALL(step) && CPU_LOOPS) {                                             \
            UNROLLED for (int i = 0; i < step - 1; i++)                                            \
                all.vector[i] = vector_##k(o, at + i * LANES);                                     \
            all.vector[SMALL(step) - 1] = vector_##k(o, at + (step - 1) * (LANES - 1));            \
            return (VECTOR(T))(EACH_LANE(PICKED_LANE, all, SMALL(step)));                          \
        } else {                                                                                   \
            return load_some_##k(o, m, at, LANES);                                                 \
        }                                                                                          \
    }

#define DEFINE_MEMORY_READS(k, T, route, step, aligned)                                            \
    INLINE T element_##k(const operands *o, index at)                                              \
    {                                                                                              \
        return o->p##k[at];                                                                        \
    }                                                                                              \
    INLINE VECTOR(T) vector_##k(const operands *o, index at)                                       \
    {                                                                                              \
        if (aligned)                                                                               \
            return *(const __global VECTOR(T) *)(o->p##k + at);                                    \
        return READ(__global, T, o->p##k + at);                                                    \
    }

#define DEFINE_POSITION_READS(k, T, route, step, aligned)                                          \
    INLINE long element_##k(const operands *o, index at)                                           \
    {                                                                                              \
        return o->p##k + at;                                                                       \
    }                                                                                              \
    INLINE VECTOR(long) vector_##k(const operands *o, index at)                                    \
    {                                                                                              \
        return o->p##k + at + LANE_NUMBERS(long);                                                  \
    }

MEMORY_INPUTS(DEFINE_MEMORY_READS)
POSITION_INPUTS(DEFINE_POSITION_READS)
INPUTS(DEFINE_LOADS)

/* A store that bypasses the cache, so that the old contents are not fetched first. The plain store is
 * volatile because the compiler would otherwise merge the two, and keep the plain one. */
#if defined(__clang__) && CPU_LOOPS && defined(__has_builtin)
#if __has_builtin(__builtin_nontemporal_store)
#define STORE_OR_STREAM(T, p, x, stream)                                                           \
    if (stream)                                                                                    \
        __builtin_nontemporal_store(x, (__global VECTOR(T) *)(p));                                 \
    else                                                                                           \
        *(volatile __global LOOSE(T) *)(p) = x;
#endif
#endif
#ifndef STORE_OR_STREAM
#define STORE_OR_STREAM(T, p, x, stream) WRITE(__global, T, p, x);
#endif

/* OpenCL's own `prefetch` does nothing on the CPU drivers. */
#if defined(__clang__) && (defined(__x86_64__) || defined(__aarch64__))
#define PREFETCH(p) __builtin_prefetch((const void *)(size_t)(p), 0, 2)
#else
#define PREFETCH(p) (void)0
#endif

/* These write along dimension 0. With `stream`, the address must be aligned for the vector. */
#define DEFINE_STORES(k, T, route, step, aligned)                                                  \
    INLINE void store_some_##k(const operands *o, const metadata *m, index at, VECTOR(T) x,        \
                               index n)                                                            \
    {                                                                                              \
        const index stride = STEP(k, step, 0);                                                     \
        EACH_LANE(STORE_LANE, k, n);                                                               \
    }                                                                                              \
    INLINE void store_##k(const operands *o, const metadata *m, index at, VECTOR(T) x,             \
                          bool stream)                                                             \
    {                                                                                              \
        if (step != 1) {                                                                           \
            store_some_##k(o, m, at, x, LANES);                                                    \
        } else if (aligned) {                                                                      \
            *(__global VECTOR(T) *)(o->p##k + at) = x;                                             \
        } else {                                                                                   \
            STORE_OR_STREAM(T, o->p##k + at, x, stream)                                            \
        }                                                                                          \
    }
#define STORE_LANE(lane, component, k, n)                                                          \
    (lane < n ? (void)(o->p##k[at + lane * stride] = x.component) : (void)0)

OUTPUTS(DEFINE_STORES)

/* How many elements lie between `p` and the next address that is aligned for a vector. */
#define TO_ALIGNMENT(p) ((index)((0 - (size_t)(p)) / sizeof *(p) % LANES))

/* The kernel's head: its parameters, then the declarations of `o` and `m`. Metadata that does not fit
 * the device's argument space comes in a buffer. */
#define POINTER_PARAMETER(k, T, route, step, aligned) __global T *buffer##k,
#define TAKE_POINTER(k, T, route, step, aligned) pointers.p##k = buffer##k + m->offset[k];
#define TAKE_POSITION(k, T, route, step, aligned) pointers.p##k = m->offset[k];
#if METADATA_IN_BUFFER
#define METADATA_PARAMETER const __global metadata *sent
#define TAKE_METADATA const metadata argument = *sent;
#else
#define METADATA_PARAMETER const metadata argument
#define TAKE_METADATA
#endif
#define PARAMETERS MEMORY_INPUTS(POINTER_PARAMETER) OUTPUTS(POINTER_PARAMETER) METADATA_PARAMETER
#define TAKE_PARAMETERS                                                                            \
    TAKE_METADATA                                                                                  \
    const metadata *m = &argument;                                                                 \
    operands pointers;                                                                             \
    const operands *o = &pointers;                                                                 \
    MEMORY_INPUTS(TAKE_POINTER) POSITION_INPUTS(TAKE_POSITION) OUTPUTS(TAKE_POINTER)

/* A bool in memory is true if it is not 0. The ops want exactly 1. */
INLINE VECTOR(uchar) as_truth(VECTOR(uchar) x)
{
    return AS(uchar, x != (uchar)0) & (uchar)1;
}
