/* Joining two paired stages into one. */
#ifndef CLBI_SCHEDULE_JOIN_H
#define CLBI_SCHEDULE_JOIN_H

#include "schedule/builder.h"
#include "schedule/pairing.h"

/* Builds the stage that has the effect of stages[0] and then stages[1], and in which the second
 * takes what the first has computed without going through memory. Output k of the first is left
 * out if unneeded[k]. The pairing must be sound. False if they do not fit the builder. */
bool clbi_join(clbi_builder *builder, const clbi_pairing *pairing,
               const clbi_stage *const stages[2], const bool *unneeded);

#endif
