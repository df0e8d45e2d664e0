/* Finishing every queue before the process ends. Drivers crash if their threads are still at work
 * while the process unloads them. */
#ifndef CLBI_BACKEND_OPENCL_EXIT_H
#define CLBI_BACKEND_OPENCL_EXIT_H

#include "backend/opencl/opencl.h"

void clbi_exit_watch(clbi_opencl *cl);
void clbi_exit_forget(clbi_opencl *cl);

/* Call it after the driver's compiler has run. */
void clbi_exit_note_compilation(void);

/* From then on the driver's compiler may be gone. */
bool clbi_exit_has_begun(void);

#endif
