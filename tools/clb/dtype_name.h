/* Dtypes as PyTorch and NumPy spell them. */
#ifndef CLB_TOOL_DTYPE_NAME_H
#define CLB_TOOL_DTYPE_NAME_H

#include <clbroadcast/core.h>

/* Reads the `length` bytes at `text`: int8, torch.int8, np.int8, torch.long or >i4. A bare `float`
 * or `int` is refused, since its width depends on whom you ask. */
bool dtype_from_spelling(clb_dtype *dtype, const char *text, size_t length);

/* The length of a leading "torch.", "np." or "numpy."; or 0. */
size_t module_length(const char *text);

#endif
