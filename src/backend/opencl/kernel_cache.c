/* The in-memory kernel cache, which cl->guard covers. */
#include "backend/opencl/kernel_cache.h"

#include "base/memory.h"
#include "codegen/source.h"

enum { KERNELS_KEPT = 512 };

static void destroy_kernel(clbi_kernel *kernel)
{
    if (kernel->handle)
        (void)clReleaseKernel(kernel->handle);
    clbi_lock_destroy(&kernel->building);
    clbi_free(kernel);
}

static void shrink(clbi_cache *cache, size_t limit)
{
    for (clbi_cache_entry *entry; (entry = clbi_cache_evict(cache, limit));)
        destroy_kernel((clbi_kernel *)entry);
}

void clbi_kernel_cache_empty(clbi_opencl *cl)
{
    shrink(&cl->kernels, 0);
}

/* A kernel that is added here is not built yet. */
static clb_status find_or_add(clbi_kernel **out, clbi_cache *cache, const char *key, size_t bytes)
{
    clbi_kernel *kernel = (clbi_kernel *)clbi_cache_find(cache, key, bytes);
    if (!kernel) {
        shrink(cache, KERNELS_KEPT - 1);
        kernel = clbi_alloc(1, sizeof *kernel);
        if (!kernel)
            return CLB_ERROR_NO_MEMORY;
        clbi_lock_init(&kernel->building);
        if (clbi_cache_add(cache, &kernel->entry, key, bytes) != CLB_OK) {
            destroy_kernel(kernel);
            return CLB_ERROR_NO_MEMORY;
        }
    }
    kernel->entry.users++;
    *out = kernel;
    return CLB_OK;
}

static clb_status build(clbi_kernel *kernel, clbi_opencl *cl, const clbi_plan *plan)
{
    clbi_text text = {0};
    char *source = NULL;
    cl_kernel handle = NULL;
    clb_status status = clbi_source_append(&text, plan);
    if (status == CLB_OK)
        status = clbi_text_finish(&source, &text);
    if (status == CLB_OK)
        status = clbi_opencl_build(&handle, cl, source);
    clbi_text_discard(&text);
    clbi_free(source);
    CLB_TRY(status);
    const cl_int code =
        clGetKernelWorkGroupInfo(handle, cl->device, CL_KERNEL_WORK_GROUP_SIZE,
                                 sizeof kernel->max_group_size, &kernel->max_group_size, NULL);
    if (code == CL_SUCCESS)
        kernel->handle = handle;
    else
        (void)clReleaseKernel(handle);
    return clbi_opencl_check("clGetKernelWorkGroupInfo", code);
}

clb_status clbi_kernel_acquire(clbi_kernel **out, clbi_opencl *cl, const clbi_plan *plan)
{
    *out = NULL;
    clbi_text text = {0};
    CLB_TRY(clbi_source_key(&text, plan));
    const size_t bytes = text.length;
    char *key = NULL;
    CLB_TRY(clbi_text_finish(&key, &text));
    clbi_kernel *kernel = NULL;
    clbi_lock_acquire(&cl->guard);
    clb_status status = find_or_add(&kernel, &cl->kernels, key, bytes);
    clbi_lock_release(&cl->guard);
    clbi_free(key);
    CLB_TRY(status);

    clbi_lock_acquire(&kernel->building);
    if (kernel->was_rejected && clbi_target_has_plainer_form(plan->target))
        status = CLB_ERROR_COMPILE;
    else if (!kernel->handle)
        status = build(kernel, cl, plan);
    kernel->was_rejected = status == CLB_ERROR_COMPILE;
    clbi_lock_release(&kernel->building);
    if (status == CLB_OK)
        *out = kernel;
    else
        clbi_kernel_give_back(cl, kernel);
    return status;
}

void clbi_kernel_give_back(clbi_opencl *cl, clbi_kernel *kernel)
{
    if (!kernel)
        return;
    clbi_lock_acquire(&cl->guard);
    kernel->entry.users--;
    clbi_lock_release(&cl->guard);
}
