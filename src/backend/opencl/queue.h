/* The command queue: launches, transfers and waits. */
#ifndef CLBI_BACKEND_OPENCL_QUEUE_H
#define CLBI_BACKEND_OPENCL_QUEUE_H

#include "backend/opencl/opencl.h"

/* Sets cl->queue to `theirs`, or to a new queue if that is NULL. From then until clbi_queue_close
 * the process waits for the queue before it exits. */
clb_status clbi_queue_open(clbi_opencl *cl, cl_command_queue theirs);
void clbi_queue_close(clbi_opencl *cl);

/* The back end's `write`, `write_idle`, `read` and `sync`. */
clb_status clbi_queue_write(clbi_backend *backend, clbi_buffer *buffer, size_t at, const void *data,
                            size_t bytes);
clb_status clbi_queue_write_idle(clbi_backend *backend, clbi_buffer *buffer, size_t at,
                                 const void *data, size_t bytes);
clb_status clbi_queue_read(clbi_backend *backend, void *data, clbi_buffer *buffer, size_t at,
                           size_t bytes);
clb_status clbi_queue_sync(clbi_backend *backend);

#endif
