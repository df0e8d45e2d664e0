/* The vocabulary of the op bodies.
 *
 * Each file in this folder is a run of sections. A section starts with a marker that names one
 * function and the dtypes it serves, singly or as bool, unsigned, signed, integer, half, float (32
 * and 64 bits) or any. A cast's marker has two such lists with `->` between them. The host pastes a
 * section once for each dtype that a kernel needs it in, after the sections that it calls through
 * OP or CAST, and under these macros:
 *
 *     OP(name)           the function `name` for this dtype, such as add_float32
 *     DTYPE              the dtype's name
 *     ELEMENT, BITS      the type of one element, and its width
 *     SIGNED, UNSIGNED   the integer types of that width
 *     INFINITY_BITS      the encoding of infinity in a float dtype
 *     REAL(literal)      a literal in full precision; without fp64 a bare one is an error
 *     TARGET, TARGET_ELEMENT          the name and the element type of a cast's result
 *     TARGET_LOWEST, TARGET_HIGHEST   its range, if it is an integer
 *
 * An element's value never depends on the other elements. Operators and `?:` are preferred to
 * built-in functions, which differ between drivers at NaN and which some drivers leave as calls. A
 * driver's maths library is called only through BY_ELEMENT. */

//! begin: any
#define T VECTOR(ELEMENT)
#define MASK VECTOR(SIGNED) /* what comparing two T gives: all ones where true */
#define WORD VECTOR(UNSIGNED)
#define BOOL VECTOR(uchar)
#define RESULT VECTOR(TARGET_ELEMENT)

#define CAST(from, to) JOIN(JOIN(cast_, from), JOIN(_, to))
#define BOOL_OF(mask) (CONVERT(uchar, mask) & (BOOL)1)
#define MASK_OF(truth) (CONVERT(SIGNED, truth) != (MASK)0)
#define WORD_OF(x) AS(UNSIGNED, x)
#define SIGN_BIT ((WORD)((UNSIGNED)1 << (BITS - 1)))

/* For the float dtypes. BY_PRECISION drops the other dtype's value before the compiler sees it. */
#define PRECISION_32(narrow, wide) (narrow)
#define PRECISION_64(narrow, wide) (wide)
#define BY_PRECISION(narrow, wide) JOIN(PRECISION_, BITS)(narrow, wide)
#define FLOAT_OF(word) AS(ELEMENT, word)
#define FRACTION_BITS BY_PRECISION(23, 52)
#define EXPONENT_BIAS BY_PRECISION(127, 1023)
#define SMALLEST_NORMAL BY_PRECISION(0x1p-126f, 0x1p-1022)
#define ROUNDER BY_PRECISION(0x1.8p23f, 0x1.8p52) /* see Note [Rounding by addition] */
#define LOG2_OF_E REAL(1.4426950408889634074)
#define LOG_2_HEAD BY_PRECISION(0x1.62e4p-1f, 0x1.62e42fefp-1) /* exact when times an exponent */
#define LOG_2_TAIL BY_PRECISION(1.4286068e-06f, 7.440617110012397e-11)

/* Fused where the hardware can: an emulated fma is slow to run, and very slow to compile. */
#ifdef NO_HARDWARE_FMA
#define MUL_ADD(a, b, c) ((T)(a) * (T)(b) + (T)(c))
#else
#define MUL_ADD(a, b, c) fma((T)(a), (T)(b), (T)(c))
#endif

/* Calls the scalar form of a built-in function on each element. */
#define CALL_ON_ELEMENT(number, component, function, x) function((x).component)
#define BY_ELEMENT(function, x) ((T)(EACH_ELEMENT(CALL_ON_ELEMENT, function, x)))

//! end: any
#undef T
#undef MASK
#undef WORD
#undef BOOL
#undef RESULT
#undef CAST
#undef BOOL_OF
#undef MASK_OF
#undef WORD_OF
#undef SIGN_BIT
#undef PRECISION_32
#undef PRECISION_64
#undef BY_PRECISION
#undef FLOAT_OF
#undef FRACTION_BITS
#undef EXPONENT_BIAS
#undef SMALLEST_NORMAL
#undef ROUNDER
#undef LOG2_OF_E
#undef LOG_2_HEAD
#undef LOG_2_TAIL
#undef MUL_ADD
#undef CALL_ON_ELEMENT
#undef BY_ELEMENT
