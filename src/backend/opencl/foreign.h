/* Buffers over the user's memory. They stay outside the pool and its account. */
#ifndef CLBI_BACKEND_OPENCL_FOREIGN_H
#define CLBI_BACKEND_OPENCL_FOREIGN_H

#include "backend/opencl/opencl.h"

/* The back end's `wrap_host` and `settle`. */
clb_status clbi_foreign_wrap_host(clbi_buffer **out, clbi_backend *backend, void *data,
                                  size_t bytes, bool read_only);
void clbi_foreign_settle(clbi_backend *backend, clbi_buffer *buffer);

/* Retains `memory`. */
clb_status clbi_foreign_wrap_memory(clbi_buffer **out, clbi_opencl *cl, cl_mem memory);

void clbi_foreign_release(clbi_opencl *cl, clbi_opencl_buffer *buffer);

/* Brings up to date all wrapped host memory that was written, in case the device has a copy. */
clb_status clbi_foreign_write_back(clbi_opencl *cl);

#endif
