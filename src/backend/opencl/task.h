/* Tasks: stages that are planned and compiled. These are the calls of that name in backend.h. */
#ifndef CLBI_BACKEND_OPENCL_TASK_H
#define CLBI_BACKEND_OPENCL_TASK_H

#include "backend/opencl/kernel_cache.h"
#include "loops/loop.h"
#include "plan/metadata.h"

typedef struct clbi_task_launch {
    clbi_launch planned;
    uint64_t serial;      /* from 1, and never used again */
    int64_t range_length; /* the groups that are queued at once */
    int64_t *metadata;
} clbi_task_launch;

struct clbi_task {
    const clbi_stage *stage; /* what the kernel runs: the given stage, or `head` */
    size_t noperands;        /* of the given stage */
    clbi_kernel *kernel;
    int64_t group_size;
    bool metadata_in_buffer;
    clbi_metadata_layout layout;
    int nlaunches;
    clbi_task_launch *launches;
    size_t ntemporaries;
    size_t temporary_bytes[CLBI_MAX_STAGE_REDUCTIONS];

    /* If its rows are split (schedule/split.h), `next` runs the tail. */
    clbi_stage head, tail;
    clbi_task *next;
};

clb_status clbi_opencl_prepare(clbi_task **out, clbi_backend *backend, const clbi_stage *stage);
void clbi_opencl_discard(clbi_backend *backend, clbi_task *task);
clb_status clbi_opencl_explain(clbi_text *text, clbi_backend *backend, const clbi_stage *stage,
                               bool with_source);

#endif
