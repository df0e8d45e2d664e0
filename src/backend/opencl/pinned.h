/* Pinned host memory, through which data goes to and from a device that has memory of its own. */
#ifndef CLBI_BACKEND_OPENCL_PINNED_H
#define CLBI_BACKEND_OPENCL_PINNED_H

#include "backend/opencl/extent.h"

enum { CLBI_PINNED_BYTES = 4 << 20 }; /* in each buffer of a pair */

/* Two pinned buffers, for one thread at a time. */
typedef struct clbi_pinned clbi_pinned;

/* An idle pair, or a new one, which may wait for `queue`. NULL if the driver will pin no more. */
clbi_pinned *clbi_pinned_take(clbi_opencl *cl, cl_command_queue queue);
void clbi_pinned_give_back(clbi_opencl *cl, clbi_pinned *pair);

/* Frees every pair. All have been given back, and the queues are empty. */
void clbi_pinned_destroy(clbi_opencl *cl);

/* It is done with `data` when it returns, but the last two copies may still be queued. */
clb_status clbi_pinned_write(clbi_pinned *pair, clbi_extent to, const void *data);

clb_status clbi_pinned_read(clbi_pinned *pair, void *data, clbi_extent from);

#endif
