/* Writing the metadata. */
#include "plan/metadata.h"

#include "plan/divider.h"

#include <string.h>

enum { WORK_WORDS = sizeof(clbi_work) / sizeof(int64_t) };

clbi_metadata_layout clbi_metadata_layout_of(const clbi_plan *plan)
{
    const clbi_stage *stage = plan->stage;
    const size_t work = stage->noperands + (stage->nnumbers > 0 ? stage->nnumbers : 1);
    const size_t lists = 1 + stage->noperands + (plan->target->cpu_loops ? 0 : 2);
    return (clbi_metadata_layout){.numbers = stage->noperands,
                                  .work = work,
                                  .bypass = work + offsetof(clbi_work, bypass) / sizeof(int64_t),
                                  .first_group =
                                      work + offsetof(clbi_work, first_group) / sizeof(int64_t),
                                  .nwords = work + WORK_WORDS + lists * (size_t)plan->rank};
}

void clbi_metadata_write(int64_t *words, const clbi_plan *plan, const clbi_work *work)
{
    const size_t rank = (size_t)plan->rank;
    int64_t *list = words + clbi_metadata_layout_of(plan).work;
    memcpy(list, work, sizeof *work);
    list += WORK_WORDS;
    memcpy(list, plan->size, rank * sizeof *list);
    list += rank;
    for (size_t k = 0; k < plan->stage->noperands; k++, list += rank)
        memcpy(list, plan->stride[k], rank * sizeof *list);
    for (size_t d = 0; d < rank && !plan->target->cpu_loops; d++) {
        const clbi_divider divider =
            clbi_divider_make((uint64_t)plan->size[d], plan->wide ? 64 : 32);
        list[d] = (int64_t)divider.magic;
        list[rank + d] = divider.shift;
    }
}
