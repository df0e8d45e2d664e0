/* A kernel's source: the .cl files for its loop and its ops, around a few lines of the host's. */
#ifndef CLBI_CODEGEN_SOURCE_H
#define CLBI_CODEGEN_SOURCE_H

#include "base/text.h"
#include "plan/plan.h"
#include "schedule/stage.h"

/* What a kernel depends on besides its stage's steps and dtypes. */
typedef struct clbi_kernel_form {
    clbi_form plan;
    bool metadata_in_buffer;
} clbi_kernel_form;

/* The path of a loop's file below kernels/. */
const char *clbi_loop_path(clbi_loop loop);

static inline bool clbi_loop_is_for_gpu(clbi_loop loop)
{
    return loop >= CLBI_LOOP_GPU_FLAT;
}

bool clbi_stage_uses_float64(const clbi_stage *stage);

clb_status clbi_source_append(clbi_text *source, const clbi_stage *stage,
                              const clbi_kernel_form *form);

/* Appends bytes that differ whenever clbi_source_append would write something different. */
void clbi_source_key(clbi_text *key, const clbi_stage *stage, const clbi_kernel_form *form);

#endif
