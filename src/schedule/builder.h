/* Building a stage, step by step. Equal steps become one, and those that no store needs are
 * dropped.
 *
 * The functions that add a step return its number. If the stage has no room for it they set `full`
 * and return 0, so that a caller need only look at the end. */
#ifndef CLBI_SCHEDULE_BUILDER_H
#define CLBI_SCHEDULE_BUILDER_H

#include "base/error.h"
#include "schedule/stage.h"

/* It is large, so allocate one and use it for many stages. */
typedef struct clbi_builder {
    bool full;
    int rank;
    int64_t size[CLBI_MAX_RANK];
    clbi_dims inner;
    size_t nsteps, nnumbers, naccesses;
    clbi_step steps[CLBI_MAX_STAGE_STEPS];
    clbi_number numbers[CLBI_MAX_STAGE_STEPS];
    clbi_access accesses[CLBI_MAX_STAGE_OPERANDS];
} clbi_builder;

/* `inner` are the dimensions of a row, whether it is reduced or walked in order. */
void clbi_builder_start(clbi_builder *builder, int rank, const int64_t *size, clbi_dims inner);

int clbi_builder_number(clbi_builder *builder, clbi_number number);

/* A cast, an op, a reduction, a scan or a sort. */
int clbi_builder_step(clbi_builder *builder, clbi_step_kind kind, clb_dtype dtype, int code,
                      int noperands, const int *operands);

/* A position, a load or a store. */
int clbi_builder_access(clbi_builder *builder, clbi_step_kind kind, const clbi_access *access,
                        int noperands, const int *operands);

/* A step of another stage, whose earlier steps are here as renamed[...]. `access` and `number`
 * stand in for the step's own, if it has one. */
int clbi_builder_copy(clbi_builder *builder, const clbi_step *step, const int *renamed,
                      const clbi_access *access, const clbi_number *number);

/* The builder must not be full. The caller destroys the stage, whether or not this succeeds. */
clb_status clbi_builder_finish(clbi_stage *stage, const clbi_builder *builder);

/* Whether two accesses of a stage of this rank reach the same element at every point. */
bool clbi_accesses_equal(const clbi_access *a, const clbi_access *b, int rank);

#endif
