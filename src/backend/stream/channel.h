/* A channel is a set of buffers on one device, through which blocks go one at a time. */
#ifndef CLBI_BACKEND_STREAM_CHANNEL_H
#define CLBI_BACKEND_STREAM_CHANNEL_H

#include "backend/stream/partial.h"
#include "backend/stream/stream.h"

typedef struct clbi_channel clbi_channel;

/* Allocates the buffers for the combiner's job, and sends each input that is the same for every
 * block. `first` is the device's first channel, or NULL if this is the first. A later channel
 * shares the first one's buffers for those inputs. */
clb_status clbi_channel_create(clbi_channel **out, clbi_combiner *combiner,
                               clbi_stream_device *device, const clbi_channel *first);

/* Sends a block's inputs, runs the stage, and stores the outputs or gives them to the combiner.
 * Different channels may run on different threads. */
clb_status clbi_channel_run(clbi_channel *channel, int64_t block);

/* Adds the channel's work to its device's statistics. Accepts NULL. */
void clbi_channel_destroy(clbi_channel *channel);

#endif
