/* Running a stage that sorts, which takes several launches of kernels/loops/sort.cl. */
#ifndef CLBI_BACKEND_OPENCL_SORT_H
#define CLBI_BACKEND_OPENCL_SORT_H

#include "backend/opencl/task.h"

clb_status clbi_opencl_sort(clbi_opencl *cl, const clbi_task *task, const clbi_binding *operands);

#endif
