/* Stages as OpenCL launches: the back end's `prepare`, `run`, `discard` and `explain`. */
#ifndef CLBI_BACKEND_OPENCL_TASK_H
#define CLBI_BACKEND_OPENCL_TASK_H

#include "backend/opencl/opencl.h"

bool clbi_opencl_accepts_chain(void *backend, const clbi_stage *stage);
clb_status clbi_opencl_prepare(clbi_task **out, clbi_backend *backend, const clbi_stage *stage);
clb_status clbi_opencl_run(clbi_backend *backend, clbi_task *task, const clbi_binding *operands,
                           const clbi_bits *numbers);
void clbi_opencl_discard(clbi_backend *backend, clbi_task *task);
clb_status clbi_opencl_explain(clbi_text *text, clbi_backend *backend, const clbi_stage *stage,
                               bool with_source);

/* Frees cl->kernels, after every task is discarded. */
void clbi_kernel_cache_destroy(clbi_opencl *cl);

#endif
