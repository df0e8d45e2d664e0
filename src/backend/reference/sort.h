/* What a stage that sorts or selects must store. */
#ifndef CLBI_BACKEND_REFERENCE_SORT_H
#define CLBI_BACKEND_REFERENCE_SORT_H

#include "schedule/stage.h"

/* Fills `order` with the places that the stage stores of one row. `inputs` has the first element of
 * each input. */
void clbi_reference_sort(int64_t *order, const clbi_stage *stage, const void *const *inputs,
                         const clbi_bits *numbers, int64_t row);

#endif
