/* Running a task. This is the call `run` of backend.h. */
#ifndef CLBI_BACKEND_OPENCL_LAUNCH_H
#define CLBI_BACKEND_OPENCL_LAUNCH_H

#include "backend/backend.h"

clb_status clbi_opencl_run(clbi_backend *backend, clbi_task *task, const clbi_binding *operands,
                           const clbi_bits *numbers);

#endif
