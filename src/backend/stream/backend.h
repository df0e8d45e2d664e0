/* The streaming back end. Its buffers are stores, and it runs each stage in blocks on the back ends
 * of other contexts, so that every expression streams with no knowledge of ops.
 *
 * A job (job.h) is one run of one stage. Its grid (grid.h) cuts the stage into blocks, and the
 * dispatcher (dispatch.h) hands each block to a free channel (channel.h), which moves the block's
 * pieces (piece.h) between the stores (store.h) and one device. */
#ifndef CLBI_BACKEND_STREAM_BACKEND_H
#define CLBI_BACKEND_STREAM_BACKEND_H

#include "backend/stream/stream.h"

/* The back end of a streaming context; CLB_ERROR_ARGUMENT for any other context. */
clb_status clbi_stream_of(clbi_stream **stream, clb_context *ctx);

#endif
