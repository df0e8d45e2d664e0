/* What every kernel starts with. The generator has defined the plan's constants. */

/* Each op rounds on its own, so that a fused expression equals the same ops run one by one. */
#pragma OPENCL FP_CONTRACT OFF

#ifdef USES_FLOAT64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

#define JOIN_EXPANDED(a, b) a##b
#define JOIN(a, b) JOIN_EXPANDED(a, b)

/* All arithmetic is on vectors, tails too, so a value does not depend on where its element lies. */
#define VECTOR(type) JOIN(type, WIDTH)
#define AS(type, x) JOIN(as_, VECTOR(type))(x)

#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("unroll")
#define NOT_UNROLLED _Pragma("unroll 1")

/* EACH_ELEMENT(F, ...) is the list F(0, s0, ...), F(1, s1, ...) and so on, for building a vector: F
 * gets each element's number and component. OpenCL C 1.2 has no variadic macros, so it passes on
 * two values. */
#define ELEMENTS_2(F, a, b) F(0, s0, a, b), F(1, s1, a, b)
#define ELEMENTS_4(F, a, b) ELEMENTS_2(F, a, b), F(2, s2, a, b), F(3, s3, a, b)
#define ELEMENTS_8(F, a, b)                                                                        \
    ELEMENTS_4(F, a, b), F(4, s4, a, b), F(5, s5, a, b), F(6, s6, a, b), F(7, s7, a, b)
#define ELEMENTS_16(F, a, b)                                                                       \
    ELEMENTS_8(F, a, b), F(8, s8, a, b), F(9, s9, a, b), F(10, sa, a, b), F(11, sb, a, b),         \
        F(12, sc, a, b), F(13, sd, a, b), F(14, se, a, b), F(15, sf, a, b)
#define EACH_ELEMENT(F, a, b) JOIN(ELEMENTS_, WIDTH)(F, a, b)

#define ELEMENT_NUMBER(e, component, a, b) e
#define ELEMENT_NUMBERS(type) ((VECTOR(type))(EACH_ELEMENT(ELEMENT_NUMBER, 0, 0)))

#if defined(__clang__) && CPU_LOOPS
#define CLANG_ON_CPU 1
#else
#define CLANG_ON_CPU 0
#endif

/* A vector at an address that is aligned for one element only. Clang makes a single instruction of
 * a packed member, but not always of vload and vstore. */
#if CLANG_ON_CPU
#define PACKED(n, type) struct __attribute__((packed, may_alias)) { JOIN(type, n) member; }
#define READ_SOME(n, space, type, p) (((const space PACKED(n, type) *)(p))->member)
#define WRITE_SOME(n, space, type, p, x) (((space PACKED(n, type) *)(p))->member = (x))
#else
#define READ_SOME(n, space, type, p) JOIN(vload, n)(0, p)
#define WRITE_SOME(n, space, type, p, x) JOIN(vstore, n)(x, 0, p)
#endif
#define READ(space, type, p) READ_SOME(WIDTH, space, type, p)
#define WRITE(space, type, p, x) WRITE_SOME(WIDTH, space, type, p, x)

/* NATIVE code is a processor's own, and its pointers are that processor's addresses. PoCL generates
 * a kernel's body three times over, but only once a function that asks for no work-item's
 * number. */
#if defined(__x86_64__) || defined(__aarch64__)
#define NATIVE CLANG_ON_CPU
#define GENERATED_ONCE static __attribute__((noinline))
#else
#define NATIVE 0
#define GENERATED_ONCE INLINE
#endif

/* PoCL converts a vector element by element, and its compiler does not always join those again. */
#if NATIVE
#define CONVERT(type, x) __builtin_convertvector(x, VECTOR(type))
#else
#define CONVERT(type, x) JOIN(convert_, VECTOR(type))(x)
#endif

/* Rounds to whole numbers, by Clang's name for that or by OpenCL's. PoCL's functions take a dozen
 * instructions where the processor has one. */
#if NATIVE && (defined(__SSE4_1__) || defined(__aarch64__)) && __clang_major__ >= 14
#define ROUNDED(builtin, function, x) __builtin_elementwise_##builtin(x)
#else
#define ROUNDED(builtin, function, x) function(x)
#endif

/* One element of several that lie apart. As it is volatile, the compiler makes no gather
 * instruction of those, which on most processors is slower than the loads, and on some by ten
 * times. */
#if NATIVE
#define READ_ONE(type, p) (*(const volatile __global type *)(p))
#else
#define READ_ONE(type, p) (*(p))
#endif

/* Applies an x86 instruction that converts to or from float16, a register at a time. A driver's own
 * functions fill half of an AVX-512 register, and Clang compares their results element by
 * element. */
#if NATIVE && defined(__F16C__)
#if defined(__AVX512F__) && WIDTH == 16
#define REGISTER(type) type##16
#else
#define REGISTER(type) type##8
#endif
#define CONVERT_BY(instruction, to, from, x)                                                       \
    ({                                                                                             \
        const union { VECTOR(from) whole; REGISTER(from) piece[2]; } in = {x};                     \
        union { VECTOR(to) whole; REGISTER(to) piece[2]; } out;                                    \
        UNROLLED for (int j = 0; j * vec_step(REGISTER(to)) < WIDTH; j++)                          \
            __asm__(instruction " %1, %0" : "=v"(out.piece[j]) : "v"(in.piece[j]));                \
        out.whole;                                                                                 \
    })
#endif

/* Whether a comparison of vectors holds in any element. PoCL's `any` takes them out one by one. */
#if NATIVE && __clang_major__ >= 14
#define ANY(mask) (__builtin_reduce_or(mask) < 0)
#else
#define ANY(mask) any(mask)
#endif

/* An input that shares no memory with an output. Oclgrind cannot run what `restrict` becomes. */
#if NATIVE
#define RESTRICT restrict
#else
#define RESTRICT
#endif

/* Fetches an address into the first-level cache, or the second. */
#if NATIVE
#define FETCH(address, level)                                                                      \
    ((level) == 1 ? __builtin_prefetch((const void *)(address), 0, 3)                              \
                  : __builtin_prefetch((const void *)(address), 0, 2))
#else
#define FETCH(address, level) (void)0
#endif
