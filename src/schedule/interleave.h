/* Stages that store two values side by side, as the parts of a complex128 are.
 *
 * Such a stage has a dimension of size 2, along which it only chooses between two formulas. At each
 * point it computes both and drops one. Without that dimension it stores both, and a CPU's loops
 * interleave the two vectors in registers. */
#ifndef CLBI_SCHEDULE_INTERLEAVE_H
#define CLBI_SCHEDULE_INTERLEAVE_H

#include "schedule/builder.h"

/* Unrolls that dimension, if the stage has one. Each store becomes two that follow each other. */
clb_status clbi_unroll_pairs(clbi_stage *stage, clbi_builder *builder);

#endif
