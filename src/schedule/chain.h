/* Chains: reductions along rows, and the element-wise pass that uses them, as one stage.
 *
 * softmax is three passes over the same rows. A back end that takes them row by row reads memory
 * once, since a row stays in its cache from one sweep to the next. */
#ifndef CLBI_SCHEDULE_CHAIN_H
#define CLBI_SCHEDULE_CHAIN_H

#include "schedule/program.h"

/* Replaces each chain of passes that `accepts` takes with one pass, which keeps them as its parts.
 */
clb_status clbi_chain_passes(clbi_program *program, bool (*accepts)(void *user, const clbi_stage *),
                             void *user);

#endif
