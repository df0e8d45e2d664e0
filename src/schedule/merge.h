/* Merging: choosing the stages to join.
 *
 * This one mechanism makes a single stage of a reduction and the work after it, of reductions over
 * the same rows, of results that share their inputs, and of the work on both sides of a reshape. */
#ifndef CLBI_SCHEDULE_MERGE_H
#define CLBI_SCHEDULE_MERGE_H

#include "schedule/builder.h"
#include "schedule/program.h"

/* The builder is scratch. After a failure the program is only fit to be destroyed. */
clb_status clbi_merge_stages(clbi_program *program, clbi_builder *builder,
                             const clbi_policy *policy);

#endif
