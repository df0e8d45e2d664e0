/* Buffers over the user's memory. They stay outside the pool and its account. */
#ifndef CLBI_BACKEND_OPENCL_FOREIGN_H
#define CLBI_BACKEND_OPENCL_FOREIGN_H

#include "backend/opencl/opencl.h"

/* The back end's `wrap_host` and `reload`. */
clb_status clbi_foreign_wrap_host(clbi_buffer **out, clbi_backend *backend, void *data,
                                  size_t bytes, bool read_only);
clb_status clbi_foreign_reload(clbi_backend *backend, clbi_buffer *buffer, size_t at,
                               const void *data, size_t bytes);

/* Retains `memory`. */
clb_status clbi_foreign_wrap_memory(clbi_buffer **out, clbi_opencl *cl, cl_mem memory);

void clbi_foreign_release(clbi_buffer *buffer);

#endif
