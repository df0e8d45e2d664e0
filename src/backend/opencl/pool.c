/* Device memory: the account of it, and the pool of buffers kept for reuse.
 *
 * Drivers promise more memory than they have and fail later, some by crashing, so the account is
 * kept here. A released buffer can be handed out at once, because the queue runs in order. */
#include "backend/opencl/pool.h"

#include "base/memory.h"
#include "base/system.h"

#include <inttypes.h>
#include <string.h>

enum {
    MAX_IDLE_BUFFERS = 1024,
    SMALLEST_STEP = 64,
    CLASSES_PER_DOUBLING = 8,
    STEPS_PER_BUDGET = 1024 /* so that rounding wastes little of a tight budget */
};

/* cl->guard covers `held`, `pooled`, `retiring` and the idle buffers. */
typedef struct clbi_pool {
    uint64_t max_pooled;
    uint64_t max_buffer;
    bool on_host;
    uint64_t held; /* in use plus pooled */
    uint64_t pooled;
    uint64_t retiring; /* given back since the last wait: queued work may be keeping it alive */
    atomic_uint_least64_t serial;
    size_t nidle;
    clbi_opencl_buffer *idle[MAX_IDLE_BUFFERS]; /* the latest released last */
} clbi_pool;

clb_status clbi_pool_create(clbi_opencl *cl, const clbi_device *device,
                            const clb_context_options *options)
{
    clbi_pool *pool = cl->pool = clbi_alloc(1, sizeof *pool);
    if (!pool)
        return CLB_ERROR_NO_MEMORY;
    const uint64_t budget =
        options->max_memory_bytes ? options->max_memory_bytes : device->memory_bytes;
    cl->base.max_memory_bytes = budget;
    pool->max_pooled = options->max_pool_bytes ? options->max_pool_bytes : budget / 4;
    pool->max_buffer = device->max_buffer_bytes;
    pool->on_host = clbi_device_type(device) == CLB_DEVICE_CPU && device->unified_memory;
    return CLB_OK;
}

void clbi_pool_destroy(clbi_opencl *cl)
{
    if (cl->pool)
        clbi_pool_trim(&cl->base);
    clbi_free(cl->pool);
}

uint64_t clbi_pool_next_serial(clbi_opencl *cl)
{
    return ++cl->pool->serial;
}

clb_status clbi_pool_check_size(const clbi_opencl *cl, size_t bytes)
{
    if (bytes > cl->pool->max_buffer)
        return CLBI_FAIL(
            CLB_ERROR_NO_MEMORY,
            "a tensor of %zu bytes is too large: the largest buffer on %s has %" PRIu64, bytes,
            cl->base.device.name, cl->pool->max_buffer);
    return CLB_OK;
}

static void publish(clbi_opencl *cl)
{
    clb_context_stats *stats = &cl->base.stats;
    stats->bytes_in_use = cl->pool->held - cl->pool->pooled;
    stats->bytes_pooled = cl->pool->pooled;
    if (stats->peak_bytes < cl->pool->held)
        stats->peak_bytes = cl->pool->held;
}

static clbi_opencl_buffer *take_idle(clbi_pool *pool, size_t index)
{
    clbi_opencl_buffer *buffer = pool->idle[index];
    if (index < --pool->nidle)
        memmove(&pool->idle[index], &pool->idle[index + 1],
                (pool->nidle - index) * sizeof *pool->idle);
    pool->pooled -= buffer->capacity;
    return buffer;
}

static void give_back(clbi_pool *pool, clbi_opencl_buffer *buffer)
{
    pool->held -= buffer->capacity;
    pool->retiring += buffer->capacity;
    (void)clReleaseMemObject(buffer->memory);
    clbi_free(buffer);
}

/* Gives back the buffers longest unused until no more than `bytes` are pooled. */
static void shrink(clbi_pool *pool, uint64_t bytes)
{
    while (pool->pooled > bytes)
        give_back(pool, take_idle(pool, 0));
}

void clbi_pool_trim(clbi_backend *backend)
{
    clbi_opencl *cl = (clbi_opencl *)backend;
    clbi_lock_acquire(&cl->guard);
    shrink(cl->pool, 0);
    publish(cl);
    clbi_lock_release(&cl->guard);
}

bool clbi_pool_reclaim_after(clbi_opencl *cl, cl_int code)
{
    if (!clbi_opencl_is_shortage(code))
        return false;
    clbi_lock_acquire(&cl->guard);
    shrink(cl->pool, 0);
    cl->pool->retiring = 0;
    clbi_lock_release(&cl->guard);
    (void)clbi_opencl_finish(cl, cl->queue);
    return true;
}

/* Rounds a size up to its class, by at most an eighth, so that similar sizes share buffers. */
static size_t capacity_for(const clbi_opencl *cl, size_t bytes)
{
    const uint64_t budget = cl->base.max_memory_bytes;
    size_t step = SMALLEST_STEP;
    while (step * 2 <= bytes / CLASSES_PER_DOUBLING && step * 2 <= budget / STEPS_PER_BUDGET)
        step *= 2;
    const size_t rounded = (bytes + step - 1) & ~(step - 1);
    const uint64_t room = budget - cl->base.stats.bytes_in_use;
    return rounded >= bytes && rounded <= cl->pool->max_buffer && rounded <= room ? rounded : bytes;
}

static clbi_opencl_buffer *reuse(clbi_opencl *cl, size_t capacity)
{
    clbi_pool *pool = cl->pool;
    clbi_lock_acquire(&cl->guard);
    size_t end = pool->nidle;
    while (end > 0 && pool->idle[end - 1]->capacity != capacity)
        end--;
    clbi_opencl_buffer *buffer = end > 0 ? take_idle(pool, end - 1) : NULL;
    publish(cl);
    clbi_lock_release(&cl->guard);
    return buffer;
}

static clb_status make_room(clbi_opencl *cl, size_t capacity)
{
    clbi_pool *pool = cl->pool;
    const uint64_t budget = cl->base.max_memory_bytes;
    const uint64_t in_use = cl->base.stats.bytes_in_use;
    CLB_TRY(clbi_pool_check_size(cl, capacity));
    if (capacity > budget - in_use)
        return CLBI_FAIL(CLB_ERROR_NO_MEMORY,
                         "out of device memory: cannot allocate %zu bytes with %" PRIu64
                         " of %" PRIu64 " in use",
                         capacity, in_use, budget);
    clbi_lock_acquire(&cl->guard);
    shrink(pool, budget - in_use - capacity);
    const bool must_wait =
        pool->retiring > budget - pool->held - capacity || pool->retiring > budget / 4;
    if (must_wait)
        pool->retiring = 0;
    publish(cl);
    clbi_lock_release(&cl->guard);
    return must_wait ? clbi_opencl_check("clFinish", clbi_opencl_finish(cl, cl->queue)) : CLB_OK;
}

static void CL_CALLBACK free_pages(cl_mem memory, void *pages)
{
    (void)memory;
    clbi_pages_free(pages);
}

/* Huge pages spare a large pass most of its TLB misses and page faults. */
static cl_int create_in_pages(clbi_opencl *cl, clbi_opencl_buffer *buffer)
{
    clbi_pages *pages = clbi_pages_allocate(buffer->capacity);
    if (!pages)
        return CL_OUT_OF_HOST_MEMORY;
    cl_int code = CL_SUCCESS;
    buffer->memory = clCreateBuffer(cl->context, CL_MEM_READ_WRITE | CL_MEM_USE_HOST_PTR,
                                    buffer->capacity, pages->data, &code);
    clbi_buffer_locate_in_host(&buffer->base, &cl->base, pages->data);
    if (code == CL_SUCCESS) {
        code = clSetMemObjectDestructorCallback(buffer->memory, free_pages, pages);
        if (code != CL_SUCCESS)
            (void)clReleaseMemObject(buffer->memory);
    }
    if (code != CL_SUCCESS)
        clbi_pages_free(pages);
    return code;
}

static cl_int create_memory(clbi_opencl *cl, clbi_opencl_buffer *buffer)
{
    if (cl->pool->on_host && buffer->capacity >= CLBI_HUGE_PAGE_BYTES)
        return create_in_pages(cl, buffer);
    /* Without this flag PoCL allocates at the first use, and crashes if it cannot. */
    const cl_mem_flags at_once = cl->pool->on_host ? CL_MEM_ALLOC_HOST_PTR : 0;
    cl_int code = CL_SUCCESS;
    buffer->memory =
        clCreateBuffer(cl->context, CL_MEM_READ_WRITE | at_once, buffer->capacity, NULL, &code);
    buffer->base.space = buffer->memory;
    return code;
}

static clb_status create_or_retry(clbi_opencl *cl, clbi_opencl_buffer *buffer)
{
    clbi_saved_error saved;
    clbi_error_save(&saved);
    cl_int code = create_memory(cl, buffer);
    if (clbi_pool_reclaim_after(cl, code))
        code = create_memory(cl, buffer);
    clbi_error_restore(&saved);
    if (clbi_opencl_is_shortage(code))
        return CLBI_FAIL(CLB_ERROR_NO_MEMORY,
                         "out of memory: %s cannot provide %zu bytes with %" PRIu64 " in use",
                         cl->base.device.name, buffer->capacity, cl->base.stats.bytes_in_use);
    return clbi_opencl_check("clCreateBuffer", code);
}

static clb_status create(clbi_opencl_buffer **out, clbi_opencl *cl, size_t capacity)
{
    CLB_TRY(make_room(cl, capacity));
    clbi_opencl_buffer *buffer = clbi_alloc(1, sizeof *buffer);
    if (!buffer)
        return CLB_ERROR_NO_MEMORY;
    buffer->capacity = capacity;
    buffer->serial = clbi_pool_next_serial(cl);
    const clb_status status = create_or_retry(cl, buffer);
    clbi_lock_acquire(&cl->guard);
    cl->pool->held += status == CLB_OK ? capacity : 0;
    publish(cl);
    clbi_lock_release(&cl->guard);
    if (status != CLB_OK) {
        clbi_free(buffer);
        return status;
    }
    cl->base.stats.buffers_allocated++;
    *out = buffer;
    return CLB_OK;
}

clb_status clbi_pool_allocate(clbi_buffer **out, clbi_backend *backend, size_t bytes)
{
    clbi_opencl *cl = (clbi_opencl *)backend;
    *out = NULL;
    const size_t capacity = capacity_for(cl, bytes);
    clbi_opencl_buffer *buffer = reuse(cl, capacity);
    if (!buffer)
        CLB_TRY(create(&buffer, cl, capacity));
    atomic_store_explicit(&buffer->base.references, 1, memory_order_relaxed);
    buffer->base.bytes = bytes;
    buffer->base.spare_bytes = capacity - bytes;
    *out = &buffer->base;
    return CLB_OK;
}

void clbi_pool_release(clbi_opencl *cl, clbi_opencl_buffer *buffer)
{
    clbi_pool *pool = cl->pool;
    clbi_lock_acquire(&cl->guard);
    if (buffer->base.aliased || buffer->capacity > pool->max_pooled) {
        give_back(pool, buffer);
    } else {
        shrink(pool, pool->max_pooled - buffer->capacity);
        if (pool->nidle == MAX_IDLE_BUFFERS)
            give_back(pool, take_idle(pool, 0));
        pool->idle[pool->nidle++] = buffer;
        pool->pooled += buffer->capacity;
    }
    publish(cl);
    clbi_lock_release(&cl->guard);
}
