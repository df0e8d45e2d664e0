/* The command queue: launches and waits. */
#ifndef CLBI_BACKEND_OPENCL_QUEUE_H
#define CLBI_BACKEND_OPENCL_QUEUE_H

#include "backend/opencl/opencl.h"

/* Sets cl->queue to `theirs`, or to a new queue if that is NULL. From then until clbi_queue_close
 * the process waits for the queue before it exits. */
clb_status clbi_queue_open(clbi_opencl *cl, cl_command_queue theirs);
void clbi_queue_close(clbi_opencl *cl);

/* The back end's `sync`. */
clb_status clbi_queue_sync(clbi_backend *backend);

#endif
