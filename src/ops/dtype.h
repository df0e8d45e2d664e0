/* Dtypes, plain numbers, and promotion. */
#ifndef CLBI_OPS_DTYPE_H
#define CLBI_OPS_DTYPE_H

#include <clbroadcast/core.h>
#include <clbroadcast/operand.h>

/* Only the real dtypes reach a stage; see Note [Complex] in graph/complex.h. */
enum { CLBI_REAL_DTYPE_COUNT = CLB_FLOAT64 + 1, CLBI_DTYPE_COUNT = CLB_COMPLEX128 + 1 };

typedef enum clbi_kind {
    CLBI_KIND_BOOL,
    CLBI_KIND_INTEGER,
    CLBI_KIND_FLOAT,
    CLBI_KIND_COMPLEX
} clbi_kind;

typedef struct clbi_dtype_info {
    const char *name;
    const char *c_name;      /* PyTorch's other name for it, or NULL */
    const char *numpy;       /* the kind and the size in a .npy file; NULL if NumPy lacks it */
    const char *safetensors; /* likewise */
    uint8_t dlpack;          /* its DLDataTypeCode */
    uint8_t size;
    clbi_kind kind;
    bool is_signed;
    int fraction_bits; /* of a float */
    int min_exponent;  /* of a normal float; the largest is 1 - min_exponent */
} clbi_dtype_info;

extern const clbi_dtype_info clbi_dtypes[CLBI_DTYPE_COUNT];

/* One real element as memory holds it, in the low bytes; the other bytes are zero. */
typedef uint64_t clbi_bits;

/* CLB_ERROR_ARGUMENT for a value that is no dtype. */
clb_status clbi_dtype_check(clb_dtype dtype);

static inline clbi_kind clbi_dtype_kind(clb_dtype dtype)
{
    return clbi_dtypes[dtype].kind;
}

static inline bool clbi_dtype_is_half(clb_dtype dtype)
{
    return clbi_dtypes[dtype].kind == CLBI_KIND_FLOAT && clbi_dtypes[dtype].size == 2;
}

static inline bool clbi_dtype_is_signed_integer(clb_dtype dtype)
{
    return clbi_dtypes[dtype].kind == CLBI_KIND_INTEGER && clbi_dtypes[dtype].is_signed;
}

static inline bool clbi_dtype_is_complex(clb_dtype dtype)
{
    return clbi_dtypes[dtype].kind == CLBI_KIND_COMPLEX;
}

/* The dtype of each part of a complex one. A real dtype is its own. */
static inline clb_dtype clbi_dtype_part(clb_dtype dtype)
{
    return dtype == CLB_COMPLEX64 ? CLB_FLOAT32 : dtype == CLB_COMPLEX128 ? CLB_FLOAT64 : dtype;
}

/* The complex dtype that a dtype promotes to. */
static inline clb_dtype clbi_dtype_complex(clb_dtype dtype)
{
    return clbi_dtype_part(dtype) == CLB_FLOAT64 ? CLB_COMPLEX128 : CLB_COMPLEX64;
}

/* Fails, saying that a function does not take complex numbers. */
clb_status clbi_refuse_complex(const char *function);

/* The dtype that arithmetic runs in: float32 for the half types. */
static inline clb_dtype clbi_dtype_widened(clb_dtype dtype)
{
    return clbi_dtype_is_half(dtype) ? CLB_FLOAT32 : dtype;
}

/* Promotion within one tier. It fails for uint64 with a signed integer. */
clb_status clbi_dtype_promote(clb_dtype *result, clb_dtype a, clb_dtype b);

clbi_bits clbi_bits_load(const void *memory, clb_dtype dtype);
void clbi_bits_store(void *memory, clb_dtype dtype, clbi_bits bits);
double clbi_bits_to_double(clbi_bits bits, clb_dtype dtype);

/* An element as a plain number of its kind. No value is lost. */
clb_operand clbi_bits_to_number(clbi_bits bits, clb_dtype dtype);

/* The largest finite value of a float dtype. */
double clbi_dtype_largest(clb_dtype dtype);

/* A plain number is a clb_operand that holds no tensor. This is its dtype when nothing else
 * decides: bool, int64 (uint64 above INT64_MAX) or float32. */
clb_dtype clbi_number_dtype(clb_operand number);

/* Converts as a cast does. It never fails: typing has refused what must be refused. */
clbi_bits clbi_number_to_bits(clb_operand number, clb_dtype dtype);

/* False only for an integer outside the range of an integer dtype. */
bool clbi_number_fits(clb_operand number, clb_dtype dtype);

/* The nearest double. */
double clbi_number_to_double(clb_operand number);

/* All that typing may depend on in a number or in None: its kind, which dtypes hold it, and the few
 * values that pick another op, as in x**2. Calls whose numbers agree in class share one program. */
uint32_t clbi_number_class(clb_operand number);

/* One int64 of each class. */
enum { CLBI_INTEGER_CLASSES = 19 };
extern const int64_t clbi_integer_classes[CLBI_INTEGER_CLASSES];

#endif
