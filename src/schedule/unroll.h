/* Unrolling a stage: cutting one dimension into equal pieces, which then run side by side.
 *
 * What does not move along the dimension is computed once for all the pieces. A mask that is true
 * or false in a whole piece disappears, and so does a `cat` or a `stack` along the dimension. The
 * pieces of an inner dimension add to one total, and those of a kept one each have their own. */
#ifndef CLBI_SCHEDULE_UNROLL_H
#define CLBI_SCHEDULE_UNROLL_H

#include "schedule/builder.h"

enum { CLBI_MOST_PIECES = 8 };

/* For a stage of one sweep, without scans. `pieces` divides the dimension's size. The new stage
 * has no steps if it would exceed a limit. The caller destroys it in any case. */
clb_status clbi_stage_unroll(clbi_stage *unrolled, clbi_builder *builder, const clbi_stage *stage,
                             int dim, int pieces);

#endif
