/* Version, status codes, dtypes, handles and the macros that keep calling code short. */
#ifndef CLBROADCAST_CORE_H
#define CLBROADCAST_CORE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CLB_VERSION_MAJOR 1
#define CLB_VERSION_MINOR 2
#define CLB_VERSION_PATCH 0

#if defined(_WIN32) && defined(CLB_BUILDING_SHARED)
#define CLB_API __declspec(dllexport)
#elif defined(__GNUC__) && !defined(_WIN32)
#define CLB_API __attribute__((visibility("default")))
#else
#define CLB_API
#endif

#ifdef __cplusplus
#include <initializer_list>
extern "C" {
#endif

typedef struct clb_context clb_context; /* a device, its queue, its memory and its kernels */
typedef struct clb_tensor clb_tensor;   /* a strided view of a context's memory */
typedef struct clb_expr clb_expr;       /* a parsed formula */

typedef enum clb_status {
    CLB_OK = 0,
    CLB_ERROR_ARGUMENT = 1,    /* a NULL, an unknown enum value, a wrong count, mixed contexts */
    CLB_ERROR_SHAPE = 2,       /* sizes, dimensions, indices or dimension names do not fit */
    CLB_ERROR_DTYPE = 3,       /* the op, the destination or a number does not suit the dtype */
    CLB_ERROR_OVERLAP = 4,     /* a write would reach one element by several routes */
    CLB_ERROR_SYNTAX = 5,      /* an expression or a selector is malformed */
    CLB_ERROR_UNSUPPORTED = 6, /* valid, but beyond this device or this file format */
    CLB_ERROR_LIMIT = 7,       /* past a documented limit of the library */
    CLB_ERROR_NO_DEVICE = 8,   /* no working device matches */
    CLB_ERROR_NO_MEMORY = 9,   /* on the host or on the device */
    CLB_ERROR_COMPILE = 10,    /* the driver rejected a kernel */
    CLB_ERROR_DEVICE = 11,     /* the driver or the device failed */
    CLB_ERROR_IO = 12,         /* a file cannot be read or written, or is damaged */
    CLB_ERROR_CANCELLED = 13   /* a progress callback asked to stop */
} clb_status;

typedef enum clb_dtype {
    CLB_BOOL = 0, /* one byte; any value but 0 is true */
    CLB_UINT8 = 1,
    CLB_UINT16 = 2,
    CLB_UINT32 = 3,
    CLB_UINT64 = 4,
    CLB_INT8 = 5,
    CLB_INT16 = 6,
    CLB_INT32 = 7,
    CLB_INT64 = 8,
    CLB_FLOAT16 = 9,
    CLB_BFLOAT16 = 10,
    CLB_FLOAT32 = 11,
    CLB_FLOAT64 = 12,
    CLB_COMPLEX64 = 13, /* two float32, the real part first */
    CLB_COMPLEX128 = 14
} clb_dtype;

/* The version of the library that is linked, such as "1.2.0". */
CLB_API const char *clb_version(void);

/* Why this thread's latest failed call failed; "" if none has. Only another failure changes it. */
CLB_API const char *clb_last_error(void);

/* Replaces that message with a copy of `message`, for a library that is built on this one and
 * fails in the same way. A message of more than 2,000 bytes may be cut short. */
CLB_API void clb_set_last_error(const char *message);

/* The enumerator's name, such as "CLB_ERROR_SHAPE". Never NULL. */
CLB_API const char *clb_status_name(clb_status status);

/* PyTorch's name, such as "float32"; NULL for a value that is no dtype. */
CLB_API const char *clb_dtype_name(clb_dtype dtype);

/* Bytes in one element; 0 for a value that is no dtype. */
CLB_API size_t clb_dtype_size(clb_dtype dtype);

/* The inverse of clb_dtype_name. An unknown name is CLB_ERROR_DTYPE. */
CLB_API clb_status clb_dtype_from_name(clb_dtype *dtype, const char *name);

/* Releases text that a `char **out` argument received. */
CLB_API void clb_text_release(char *text);

#ifdef __cplusplus
}
#endif

/* Returns the status of a failed call from the enclosing function. */
#define CLB_TRY(call)                                                                              \
    do {                                                                                           \
        const clb_status clb_try_status = (call);                                                  \
        if (clb_try_status != CLB_OK)                                                              \
            return clb_try_status;                                                                 \
    } while (0)

/* Declares a handle that is released when its scope ends: CLB_AUTO(clb_tensor) *t = NULL;
 * Only GCC and Clang have it. It calls the type's `_cleanup` function. */
#if defined(__GNUC__) || defined(__clang__)
#define CLB_AUTO(type) __attribute__((cleanup(type##_cleanup))) type
#endif

/* Each of these spells a count and its array: clb_expand(&y, x, CLB_DIMS(4, 3)). The array lives
 * until the call returns. */
#define CLB_DIMS(...) CLB_DETAIL_DIMS(__VA_ARGS__)
#define CLB_NAMES(...) CLB_DETAIL_LIST(clb_detail_name, __VA_ARGS__)

/* Names that contain "detail" serve the macros, and are no part of the interface. */
typedef const char *clb_detail_name;
#ifdef __cplusplus
#define CLB_DETAIL_LIST(type, ...)                                                                 \
    (sizeof(clb_detail_count(__VA_ARGS__)) - 1), (std::initializer_list<type>{__VA_ARGS__}.begin())
#define CLB_DETAIL_DIMS(...)                                                                       \
    (sizeof(clb_detail_count(__VA_ARGS__)) - 1), (clb_detail_dims(__VA_ARGS__).items)
extern "C++" {
template <class... Items> char (&clb_detail_count(const Items &...))[sizeof...(Items) + 1];

/* Any integer is a size, a size_t included. The remainder keeps floats from compiling. */
template <size_t Count> struct clb_detail_sizes {
    int64_t items[Count + 1];
};
template <class... Items> clb_detail_sizes<sizeof...(Items)> clb_detail_dims(Items... items)
{
    return {{(static_cast<void>(sizeof(items % 2)), static_cast<int64_t>(items))...}};
}
}
#else
#define CLB_DETAIL_DIMS(...) CLB_DETAIL_LIST(int64_t, __VA_ARGS__)
#define CLB_DETAIL_LIST(type, ...)                                                                 \
    (sizeof((const type[]){__VA_ARGS__}) / sizeof(type)), ((const type[]){__VA_ARGS__})
#endif

#endif
