/* The streaming back end. Its buffers are stores, and it runs each stage in blocks on the back ends
 * of other contexts, so that every expression streams with no knowledge of ops. */
#ifndef CLBI_BACKEND_STREAM_STREAM_H
#define CLBI_BACKEND_STREAM_STREAM_H

#include "backend/stream/team.h"
#include "runtime/context.h"

/* Blocks in flight on one device: while one runs, the other is read, sent or stored. */
enum { CLBI_LANES = 2 };

typedef struct clbi_stream_device {
    clb_context *ctx;
    clb_stream_stats stats;
} clbi_stream_device;

typedef struct clbi_stream {
    clbi_backend base;
    clb_stream_options options; /* with the defaults filled in */
    clbi_team team;
    /* Equal on all ranks, so that all cut a stage into the same grid. */
    int64_t block_bytes;
    int64_t min_blocks;
    size_t ndevices;
    clbi_stream_device devices[];
} clbi_stream;

/* The back end of a streaming context; CLB_ERROR_ARGUMENT for any other context. */
clb_status clbi_stream_of(clbi_stream **stream, clb_context *ctx);

#endif
