/* NumPy's .npy files, and tensors as text. */
#ifndef CLBROADCAST_IO_H
#define CLBROADCAST_IO_H

#include <clbroadcast/core.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Reads format versions 1 to 3, in either byte order, in C or Fortran order. */
CLB_API clb_status clb_npy_load(clb_tensor **out, clb_context *ctx, const char *path);

/* Writes in C order, atomically: a failure leaves an earlier file intact. The format has no
 * bfloat16, so that is CLB_ERROR_UNSUPPORTED. Waits. */
CLB_API clb_status clb_npy_save(const char *path, const clb_tensor *t);

/* The tensor as PyTorch prints it, shortened when large. Waits. */
CLB_API clb_status clb_tensor_format(char **out, const clb_tensor *t);

#ifdef __cplusplus
}
#endif

#endif
