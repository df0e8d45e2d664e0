/* The data that ranks send to each other after a sweep. */
#ifndef CLBI_BACKEND_STREAM_EXCHANGE_H
#define CLBI_BACKEND_STREAM_EXCHANGE_H

#include "backend/stream/sweep.h"

/* Completes the tiles whose blocks were on several ranks, and gives every rank all of each output
 * that is no shared file. */
clb_status clbi_exchange_outputs(clbi_sweep *sweep);

#endif
