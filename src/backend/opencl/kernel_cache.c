/* The in-memory kernel cache. */
#include "backend/opencl/kernel_cache.h"

#include "backend/opencl/task.h"
#include "base/memory.h"

#include <string.h>

/* Past this many, each new kernel replaces the one that has been out of use the longest. */
enum { KERNELS_KEPT = 512 };

typedef struct clbi_kernel_cache {
    size_t count, capacity;
    clbi_kernel **kernels;
    uint64_t clock;
} clbi_kernel_cache;

static void destroy_kernel(clbi_kernel *kernel)
{
    if (kernel->handle)
        (void)clReleaseKernel(kernel->handle);
    clbi_free(kernel->key);
    clbi_free(kernel);
}

void clbi_kernel_cache_destroy(clbi_opencl *cl)
{
    if (!cl->kernels)
        return;
    for (size_t i = 0; i < cl->kernels->count; i++)
        destroy_kernel(cl->kernels->kernels[i]);
    clbi_free(cl->kernels->kernels);
    clbi_free(cl->kernels);
    cl->kernels = NULL;
}

static void evict(clbi_kernel_cache *cache)
{
    clbi_kernel **oldest = NULL;
    for (clbi_kernel **kernel = cache->kernels; kernel < cache->kernels + cache->count; kernel++)
        if ((*kernel)->users == 0 && (!oldest || (*kernel)->last_use < (*oldest)->last_use))
            oldest = kernel;
    if (oldest) {
        destroy_kernel(*oldest);
        *oldest = cache->kernels[--cache->count];
    }
}

static clb_status compile(clbi_kernel *kernel, clbi_opencl *cl, const clbi_stage *stage,
                          const clbi_kernel_form *form)
{
    clbi_text text = {0};
    char *source = NULL;
    clb_status status = clbi_source_append(&text, stage, form);
    if (status == CLB_OK)
        status = clbi_text_finish(&source, &text);
    if (status == CLB_OK)
        status = clbi_opencl_build(&kernel->handle, cl, source);
    clbi_text_discard(&text);
    clbi_free(source);
    CLB_TRY(status);
    const cl_int code =
        clGetKernelWorkGroupInfo(kernel->handle, cl->device, CL_KERNEL_WORK_GROUP_SIZE,
                                 sizeof kernel->max_group_size, &kernel->max_group_size, NULL);
    return clbi_opencl_check("clGetKernelWorkGroupInfo", code);
}

static clbi_kernel *find(const clbi_kernel_cache *cache, const clbi_kernel *wanted)
{
    for (size_t i = 0; i < cache->count; i++)
        if (cache->kernels[i]->key_bytes == wanted->key_bytes &&
            memcmp(cache->kernels[i]->key, wanted->key, wanted->key_bytes) == 0)
            return cache->kernels[i];
    return NULL;
}

/* Yields the kernel that has the key of `fresh`: one from the cache, or `fresh` itself, built. */
static clb_status find_or_build(clbi_kernel **out, clbi_kernel *fresh, clbi_opencl *cl,
                                const clbi_stage *stage, const clbi_kernel_form *form)
{
    clbi_kernel_cache *cache = cl->kernels;
    clbi_text key = {0};
    clbi_source_key(&key, stage, form);
    fresh->key_bytes = key.length;
    CLB_TRY(clbi_text_finish(&fresh->key, &key));
    *out = find(cache, fresh);
    if (*out)
        return CLB_OK;
    if (cache->count >= KERNELS_KEPT)
        evict(cache);
    CLB_TRY(clbi_reserve(&cache->kernels, &cache->capacity, cache->count + 1, sizeof(void *)));
    CLB_TRY(compile(fresh, cl, stage, form));
    *out = cache->kernels[cache->count++] = fresh;
    return CLB_OK;
}

clb_status clbi_kernel_acquire(clbi_kernel **out, clbi_opencl *cl, const clbi_stage *stage,
                               const clbi_kernel_form *form)
{
    *out = NULL;
    if (!cl->kernels)
        cl->kernels = clbi_alloc(1, sizeof *cl->kernels);
    clbi_kernel *fresh = cl->kernels ? clbi_alloc(1, sizeof *fresh) : NULL;
    if (!fresh)
        return CLB_ERROR_NO_MEMORY;
    const clb_status status = find_or_build(out, fresh, cl, stage, form);
    if (*out != fresh)
        destroy_kernel(fresh);
    CLB_TRY(status);
    (*out)->users++;
    (*out)->last_use = ++cl->kernels->clock;
    return CLB_OK;
}

void clbi_kernel_give_back(clbi_kernel *kernel)
{
    if (kernel)
        kernel->users--;
}
