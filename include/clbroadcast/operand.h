/* Operands: a tensor or a plain number, as ops and expressions take them. */
#ifndef CLBROADCAST_OPERAND_H
#define CLBROADCAST_OPERAND_H

#include <clbroadcast/core.h>
#include <clbroadcast/detail/each.h>

typedef enum clb_operand_kind {
    CLB_OPERAND_NONE = 0, /* Python's None: an optional argument that is left out */
    CLB_OPERAND_TENSOR = 1,
    CLB_OPERAND_BOOL = 2,
    CLB_OPERAND_INT = 3,
    CLB_OPERAND_UINT = 4, /* promotes like any integer; it only reaches further */
    CLB_OPERAND_FLOAT = 5,
    CLB_OPERAND_INOUT = 6, /* a tensor that a text may write; see CLB_INOUT */
    CLB_OPERAND_COMPLEX = 7
} clb_operand_kind;

/* An operand borrows its tensor. A number has a kind but no dtype, as in Python. */
typedef struct clb_operand {
    clb_operand_kind kind;
    union {
        const clb_tensor *tensor;
        bool b;
        int64_t i;
        uint64_t u;
        double f;
        const double *parts; /* the real and the imaginary one */
    } as;
} clb_operand;

static inline clb_operand clb_operand_none(void)
{
    clb_operand operand;
    operand.kind = CLB_OPERAND_NONE;
    operand.as.u = 0;
    return operand;
}

static inline clb_operand clb_operand_tensor(const clb_tensor *value)
{
    clb_operand operand = clb_operand_none();
    operand.kind = CLB_OPERAND_TENSOR;
    operand.as.tensor = value;
    return operand;
}

static inline clb_operand clb_operand_inout(clb_tensor *value)
{
    clb_operand operand = clb_operand_tensor(value);
    operand.kind = CLB_OPERAND_INOUT;
    return operand;
}

/* A tensor that the text may write, as PyTorch would. A write costs what it touches:
 *
 *     clb_eval(NULL, "cache, i, row -> cache[i] = row", CLB_ARGS(CLB_INOUT(cache), i, row)); */
#define CLB_INOUT(t) clb_operand_inout(t)

static inline bool clb_operand_is_tensor(clb_operand operand)
{
    return operand.kind == CLB_OPERAND_TENSOR || operand.kind == CLB_OPERAND_INOUT;
}

/* In C11 `true` is an int, so CLB_ARG(true) is the integer 1: use this instead. */
static inline clb_operand clb_operand_bool(bool value)
{
    clb_operand operand = clb_operand_none();
    operand.kind = CLB_OPERAND_BOOL;
    operand.as.b = value;
    return operand;
}

static inline clb_operand clb_operand_int(int64_t value)
{
    clb_operand operand = clb_operand_none();
    operand.kind = CLB_OPERAND_INT;
    operand.as.i = value;
    return operand;
}

static inline clb_operand clb_operand_uint(uint64_t value)
{
    clb_operand operand = clb_operand_none();
    operand.kind = CLB_OPERAND_UINT;
    operand.as.u = value;
    return operand;
}

static inline clb_operand clb_operand_float(double value)
{
    clb_operand operand = clb_operand_none();
    operand.kind = CLB_OPERAND_FLOAT;
    operand.as.f = value;
    return operand;
}

/* The operand borrows the two parts: clb_operand_complex((const double[]){0, 1}) is 1j. */
static inline clb_operand clb_operand_complex(const double *parts)
{
    clb_operand operand = clb_operand_none();
    operand.kind = CLB_OPERAND_COMPLEX;
    operand.as.parts = parts;
    return operand;
}

/* CLB_ARG(x) makes an operand from a tensor, a number or an operand. A pointer to anything but a
 * tensor does not compile. */
#ifdef __cplusplus
#define CLB_ARG(x) clb_detail_operand(x)
extern "C++" {
// clang-format off
inline clb_operand clb_detail_operand(clb_operand x) { return x; }
inline clb_operand clb_detail_operand(const clb_tensor *x) { return clb_operand_tensor(x); }
inline clb_operand clb_detail_operand(clb_tensor *x) { return clb_operand_tensor(x); }
inline clb_operand clb_detail_operand(decltype(nullptr) x) { return clb_operand_tensor(x); }
inline clb_operand clb_detail_operand(bool x) { return clb_operand_bool(x); }
inline clb_operand clb_detail_operand(int x) { return clb_operand_int(x); }
inline clb_operand clb_detail_operand(long x) { return clb_operand_int(x); }
inline clb_operand clb_detail_operand(long long x) { return clb_operand_int(x); }
inline clb_operand clb_detail_operand(unsigned x) { return clb_operand_uint(x); }
inline clb_operand clb_detail_operand(unsigned long x) { return clb_operand_uint(x); }
inline clb_operand clb_detail_operand(unsigned long long x) { return clb_operand_uint(x); }
inline clb_operand clb_detail_operand(double x) { return clb_operand_float(x); }
/* C++ would convert any other pointer to bool. The last is for classes that convert to one. */
template <class T> clb_operand clb_detail_operand(T *pointer_that_is_no_tensor) = delete;
template <class T, class C> clb_operand clb_detail_operand(T C::*pointer_that_is_no_tensor) = delete;
clb_operand clb_detail_operand(const volatile void *pointer_that_is_no_tensor) = delete;
// clang-format on
}
#else
static inline clb_operand clb_detail_operand(clb_operand operand)
{
    return operand;
}
// clang-format off
#define CLB_ARG(x) _Generic((x), \
    clb_operand: clb_detail_operand, \
    clb_tensor *: clb_operand_tensor, const clb_tensor *: clb_operand_tensor, \
    bool: clb_operand_bool, \
    char: clb_operand_int, signed char: clb_operand_int, short: clb_operand_int, \
    int: clb_operand_int, long: clb_operand_int, long long: clb_operand_int, \
    unsigned char: clb_operand_uint, unsigned short: clb_operand_uint, unsigned: clb_operand_uint, \
    unsigned long: clb_operand_uint, unsigned long long: clb_operand_uint, \
    float: clb_operand_float, double: clb_operand_float)(x)
// clang-format on
#endif

/* Spells a count and an array of up to 64 operands: clb_eval(&y, text, CLB_ARGS(x, w, 0.5)). For
 * more, pass a count and an array. */
#define CLB_ARGS(...) CLB_DETAIL_LIST(clb_operand, CLB_DETAIL_EACH(__VA_ARGS__))

#endif
