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

#define GATHERED_LANE(lane, component, k, n) element_##k(o, at + lesser(lane, n - 1) * stride)

/* Reversed and interleaved elements are picked from whole vectors, which takes Clang's subscripts.
 * The last interleaved vector is read early, to end on the last element wanted. */
#if defined(__clang__) && CPU_LOOPS
#define SHUFFLES 1
#define PICK(all, i) all[(i) / LANES][(i) % LANES]
#else
#define SHUFFLES 0
#define PICK(all, i) all[0].s0
#endif
#define PICKED(i, step) ((i) < ((step) - 1) * LANES ? (i) : (i) + (step) - 1)
#define PICKED_LANE(lane, component, all, step) PICK(all, PICKED(lane * step, step))
#define REVERSED_LANE(lane, component, all, unused) PICK(all, LANES - 1 - lane)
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
        VECTOR(T) all[4];                                                                                     \
        if (step == 1) {                                                                           \
            return vector_##k(o, at);                                                              \
        } else if (step == -1 && SHUFFLES) {                                                       \
            all[0] = vector_##k(o, at - (LANES - 1));                                       \
            return (VECTOR(T))(EACH_LANE(REVERSED_LANE, all, 0));                                  \
        } else if (step == SMALL(step) && SHUFFLES) {                                              \
            UNROLLED for (int i = 0; i < step - 1; i++)                                            \
                all[i] = vector_##k(o, at + i * LANES);                                     \
            all[SMALL(step) - 1] = vector_##k(o, at + (step - 1) * (LANES - 1));            \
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

/* Fetches into the first-level cache, or the second. OpenCL's own `prefetch` does nothing on the CPU
 * drivers. An address past the end of a buffer is harmless. */
#if defined(__clang__) && (defined(__x86_64__) || defined(__aarch64__))
#define PREFETCH(p, level) __builtin_prefetch((const void *)(size_t)(p), 0, 4 - (level))
#else
#define PREFETCH(p, level) (void)0
#endif

/* A long body fills the processor's window, which then sees too few loads to hide their latency. So
 * a walk asks for what lies a kilobyte on or, in a tile, two rows down. */
#define AHEAD(k, T) (TILED ? 2 * STRIDE(k, RANK > 1) : 1024 / (int)sizeof(T))
#define PREFETCH_AHEAD(k, T, route, step, aligned)                                                 \
    if (route == DIRECT && step >= 1 && step <= 4) {                                               \
        UNROLLED for (int line = 0; line < step * LANES; line += 64 / (int)sizeof(T))              \
            PREFETCH(o->p##k + offset[k] + i * step + line + AHEAD(k, T), 1);                      \
    }

/* A GPU cannot index its registers, and on a CPU a loop compiles much faster than a store a lane. */
#if CPU_LOOPS
#define STORE_LANES(k, T)                                                                          \
    T lanes[LANES];                                                                                \
    WRITE(__private, T, lanes, x);                                                                 \
    _Pragma("unroll 1") for (index lane = first; lane < last; lane++)                              \
        ((volatile __global T *)o->p##k)[at + lane * stride] = lanes[lane];
#else
#define STORE_LANES(k, T) EACH_LANE(STORE_LANE, k, 0);
#endif
#define STORE_LANE(lane, component, k, unused)                                                     \
    (lane >= first && lane < last ? (void)(o->p##k[at + lane * stride] = x.component) : (void)0)

/* These write along dimension 0: all of x, or its lanes [first, last). With `stream`, the address must
 * be aligned for the vector. */
#define DEFINE_STORES(k, T, route, step, aligned)                                                  \
    INLINE void store_some_##k(const operands *o, const metadata *m, index at, VECTOR(T) x,        \
                               index first, index last)                                            \
    {                                                                                              \
        const index stride = STEP(k, step, 0);                                                     \
        STORE_LANES(k, T)                                                                          \
    }                                                                                              \
    INLINE void store_##k(const operands *o, const metadata *m, index at, VECTOR(T) x,             \
                          bool stream)                                                             \
    {                                                                                              \
        if (step != 1) {                                                                           \
            const index stride = STRIDE(k, 0), first = 0, last = LANES;                            \
            EACH_LANE(STORE_LANE, k, 0);                                                           \
        } else if (aligned) {                                                                      \
            *(__global VECTOR(T) *)(o->p##k + at) = x;                                             \
        } else {                                                                                   \
            STORE_OR_STREAM(T, o->p##k + at, x, stream)                                            \
        }                                                                                          \
    }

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
