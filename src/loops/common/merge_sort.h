/* What the loops for sorts share; kernels/loops/common/merge_sort.cl describes the passes. The unit
 * of work is a piece of `batch` keys in a row of `depth`. `part_depth` is the length of the runs
 * that a pass merges, or 0 in the first. */
#ifndef CLBI_LOOPS_COMMON_MERGE_SORT_H
#define CLBI_LOOPS_COMMON_MERGE_SORT_H

#include "loops/loop.h"

/* A work-group takes `share` keys, and the first pass sorts runs of `first_run`. Both are powers of
 * two. */
void clbi_merge_sort_plan(clbi_plan *plan, int64_t first_run, int64_t share);

void clbi_merge_sort_launch(clbi_launch *launch, const clbi_plan *plan, int nth);

#endif
