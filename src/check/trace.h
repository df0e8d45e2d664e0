/* Tracing: having the device write out the intermediate values of part of a stage. */
#ifndef CLBI_CHECK_TRACE_H
#define CLBI_CHECK_TRACE_H

#include "backend/backend.h"

/* A box of a stage's index space. Its points are consecutive in row-major order. */
typedef struct clbi_box {
    int64_t start[CLBI_MAX_RANK];
    int64_t size[CLBI_MAX_RANK];
    int64_t first; /* the row-major position of its first point */
    int64_t count;
} clbi_box;

/* The box of at most `limit` points that starts at position `first`, where the last one ended. */
void clbi_box_at(clbi_box *box, const clbi_stage *stage, int64_t first, int64_t limit);

/* Fills values[s], for each step s where that is not NULL, with the step's value at each point of
 * the box. The context's lock is held. */
clb_status clbi_trace(void *const *values, clbi_backend *backend, const clbi_stage *stage,
                      const clbi_binding *operands, const clbi_bits *numbers, const clbi_box *box);

#endif
