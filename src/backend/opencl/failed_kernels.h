/* Keeping the kernels that a driver fails to build, in the folder that CLB_FAILED_KERNELS names.
 * Without that variable these calls do nothing. They never fail, nor change the error message. */
#ifndef CLBI_BACKEND_OPENCL_FAILED_KERNELS_H
#define CLBI_BACKEND_OPENCL_FAILED_KERNELS_H

/* Writes HASH.cl. It comes before the build, because a compiler that crashes never returns. */
void clbi_failed_kernel_save(const char *source);

/* Deletes it again, after a build that went well. */
void clbi_failed_kernel_remove(const char *source);

/* Writes HASH.log beside it. */
void clbi_failed_kernel_add_log(const char *source, const char *options, const char *log);

#endif
