/* The state of a streaming context: its devices, its team of processes, and its size of block. */
#ifndef CLBI_BACKEND_STREAM_STREAM_H
#define CLBI_BACKEND_STREAM_STREAM_H

#include "backend/stream/team.h"
#include "runtime/context.h"

/* While one channel's block runs on a device, the other's is read, sent or stored. */
enum { CLBI_CHANNELS_PER_DEVICE = 2 };

typedef struct clbi_stream_device {
    clb_context *ctx;
    clb_stream_stats stats;
} clbi_stream_device;

typedef struct clbi_stream {
    clbi_backend base;
    clb_stream_options options; /* with the defaults filled in */
    clbi_team team;
    /* These two are equal in all processes, so that all cut a stage into the same grid. */
    int64_t block_bytes;
    int64_t min_blocks;
    size_t ndevices;
    clbi_stream_device devices[];
} clbi_stream;

#endif
