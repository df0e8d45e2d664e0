/* Copying between the host's memory and a buffer. */
#ifndef CLBI_BACKEND_OPENCL_TRANSFER_H
#define CLBI_BACKEND_OPENCL_TRANSFER_H

#include "backend/opencl/opencl.h"

/* The back end's `write`, `write_queued`, `write_idle` and `read`. */
clb_status clbi_transfer_write(clbi_backend *backend, clbi_buffer *buffer, size_t at,
                               const void *data, size_t bytes);
clb_status clbi_transfer_write_queued(clbi_backend *backend, clbi_buffer *buffer, size_t at,
                                      const void *data, size_t bytes);
clb_status clbi_transfer_write_idle(clbi_backend *backend, clbi_buffer *buffer, size_t at,
                                    const void *data, size_t bytes);
clb_status clbi_transfer_read(clbi_backend *backend, void *data, clbi_buffer *buffer, size_t at,
                              size_t bytes);

#endif
