/* Lanes: the buffers on one device through which blocks go, one at a time. */
#ifndef CLBI_BACKEND_STREAM_LANE_H
#define CLBI_BACKEND_STREAM_LANE_H

#include "backend/stream/sweep.h"

typedef struct clbi_lane clbi_lane;

/* Allocates the buffers. An input that is stretched along the split is sent now, unless `twin`, an
 * earlier lane of the same device, has it already. */
clb_status clbi_lane_create(clbi_lane **out, clbi_sweep *sweep, clbi_stream_device *device,
                            const clbi_lane *twin);

/* Sends the inputs, runs the stage, and stores the outputs. Lanes may run on different threads. */
clb_status clbi_lane_run(clbi_lane *lane, int64_t block);

/* Adds the lane's work to its device's statistics. Accepts NULL. */
void clbi_lane_destroy(clbi_lane *lane);

#endif
