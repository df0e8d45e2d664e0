/* The data that processes send to each other once all the blocks of a job have run. */
#ifndef CLBI_BACKEND_STREAM_EXCHANGE_H
#define CLBI_BACKEND_STREAM_EXCHANGE_H

#include "backend/stream/partial.h"
#include "backend/stream/team.h"

/* Completes the groups whose blocks ran in several processes. It then gives every process the whole
 * of each output, except where the output is a file that they share. */
clb_status clbi_exchange_outputs(clbi_team *team, clbi_combiner *combiner);

#endif
