/* Tasks: stages that are planned and compiled. These are the calls of that name in backend.h. */
#ifndef CLBI_BACKEND_OPENCL_TASK_H
#define CLBI_BACKEND_OPENCL_TASK_H

#include "backend/opencl/kernel_cache.h"
#include "plan/metadata.h"

struct clbi_task {
    const clbi_stage *stage; /* what the kernel runs: the given stage, or `head` */
    clbi_kernel *kernel;
    uint64_t serial; /* from 1, and never used again */
    int64_t groups, group_size;
    int64_t range_length; /* the groups in one launch */
    bool metadata_in_buffer;
    bool may_bypass;
    clbi_metadata_layout layout;
    int64_t *metadata;

    /* If its rows are split (schedule/split.h), `next` runs the tail. */
    clbi_stage head, tail;
    size_t noperands; /* of the given stage */
    size_t partials;  /* how many each reduction has */
    clbi_task *next;
};

double clbi_opencl_overhead(const void *backend, const clbi_stage *stage);
clb_status clbi_opencl_prepare(clbi_task **out, clbi_backend *backend, const clbi_stage *stage);
void clbi_opencl_discard(clbi_backend *backend, clbi_task *task);
clb_status clbi_opencl_explain(clbi_text *text, clbi_backend *backend, const clbi_stage *stage,
                               bool with_source);

#endif
