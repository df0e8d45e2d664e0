/* The metadata: a plan's sizes and strides as 64-bit words, laid out as the struct of that name in
 * kernels/loops/common/metadata.cl. It starts with an offset for each operand. */
#ifndef CLBI_PLAN_METADATA_H
#define CLBI_PLAN_METADATA_H

#include "plan/plan.h"

/* Where each part starts. Each launch fills in the offsets, the numbers and `first_group`, and may
 * clear `bypass`. */
typedef struct clbi_metadata_layout {
    size_t numbers;
    size_t work;
    size_t bypass;
    size_t first_group;
    size_t nwords;
} clbi_metadata_layout;

clbi_metadata_layout clbi_metadata_layout_of(const clbi_plan *plan);

void clbi_metadata_write(int64_t *words, const clbi_plan *plan, const clbi_work *work);

#endif
