/* Running a job on the devices and processes of a streaming context. */
#ifndef CLBI_BACKEND_STREAM_DISPATCH_H
#define CLBI_BACKEND_STREAM_DISPATCH_H

#include "backend/stream/job.h"
#include "backend/stream/stream.h"

/* Returns when the outputs are complete, or when all processes have stopped after a failure. */
clb_status clbi_dispatch(clbi_stream *stream, const clbi_job *job);

#endif
