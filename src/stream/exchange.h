/* The data that ranks pass to each other around a pass. */
#ifndef CLBI_STREAM_EXCHANGE_H
#define CLBI_STREAM_EXCHANGE_H

#include "stream/pass.h"

/* Before: lets this rank read the inputs that the ranks have written together. */
clb_status clbi_exchange_inputs(clbi_pass *pass);

/* After: completes the tiles whose blocks were on several ranks, and gives every rank all of each
 * output that is no shared file. */
clb_status clbi_exchange_outputs(clbi_pass *pass);

#endif
