/* The design of a launch: a stage's plan on one device, before anything is compiled. */
#ifndef CLBI_BACKEND_OPENCL_DESIGN_H
#define CLBI_BACKEND_OPENCL_DESIGN_H

#include "backend/opencl/opencl.h"
#include "codegen/source.h"

/* Its stages point into it, so it stays where it was made. */
typedef struct clbi_design {
    clbi_plan plan;
    clbi_kernel_form form;
    size_t metadata_words;

    /* What the kernel runs. It differs from the given stage only if the reduction is split: then it
     * writes partial results, which `finish` reduces to the output. */
    clbi_stage stage;
    clbi_access operands[CLBI_MAX_STAGE_OPERANDS];
    clbi_stage finish;
    clbi_access finish_operands[2];
    clbi_step finish_step;
    size_t partial_bytes; /* 0 if it is not split */
} clbi_design;

/* Only the plan. */
void clbi_design_plan(clbi_plan *plan, const clbi_opencl *cl, const clbi_stage *stage,
                      size_t max_group_size);

clb_status clbi_design_make(clbi_design *design, const clbi_opencl *cl, const clbi_stage *stage,
                            size_t max_group_size);

/* Writes the `metadata` of kernels/loops/metadata.cl. It starts with an offset for each operand and
 * then the numbers, which each run fills in; *work is where the plan's clbi_work went. */
void clbi_design_pack(int64_t *words, size_t *work, const clbi_design *design);

/* Says in indented lines what the kernel does. */
void clbi_design_describe(clbi_text *text, const clbi_design *design);

#endif
