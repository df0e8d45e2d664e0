/* Tracing: having the device write out the intermediate values of part of a stage. */
#ifndef CLBI_CHECK_TRACE_H
#define CLBI_CHECK_TRACE_H

#include "backend/backend.h"
#include "shape/box.h"

/* The box of at most `limit` points that starts at the row-major position `first`, where the last
 * one ended. Its points are consecutive in row-major order. */
void clbi_box_at(clbi_box *box, const clbi_stage *stage, int64_t first, int64_t limit);

/* The output to which a stage stores a step at every point or row, or else -1. */
int clbi_output_of_step(const clbi_stage *stage, size_t step);

/* Fills values[s], for each step s where that is not NULL, with the step's value at each point of
 * the box. The stage has run, and has stored every reduction. The context's lock is held. */
clb_status clbi_trace(void *const *values, clbi_backend *backend, const clbi_stage *stage,
                      const clbi_binding *operands, const clbi_bits *numbers, const clbi_box *box);

#endif
