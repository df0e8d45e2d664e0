/* Buffers over the user's memory. They stay outside the pool and its account. */
#include "backend/opencl/foreign.h"

#include "backend/opencl/pool.h"
#include "backend/opencl/transfer.h"
#include "base/memory.h"

/* What OpenCL promises of the start of a buffer: a vector of 16 eight-byte elements. */
enum { ALIGNMENT = CLBI_OFFSET_PERIOD * 8 };

typedef struct clbi_foreign {
    clbi_opencl_buffer buffer;
    /* Writable host memory is in the list cl->host_wraps, under cl->wraps_lock. */
    void *host; /* NULL outside the list */
    struct clbi_foreign *next;
    struct clbi_foreign **link; /* what points here */
} clbi_foreign;

/* It takes over the reference to `memory`. */
static clb_status make_buffer(clbi_buffer **out, clbi_opencl *cl, cl_mem memory,
                              const clbi_buffer *place)
{
    clbi_foreign *foreign = clbi_alloc(1, sizeof *foreign);
    if (!foreign) {
        (void)clReleaseMemObject(memory);
        return CLB_ERROR_NO_MEMORY;
    }
    foreign->buffer.memory = memory;
    foreign->buffer.serial = clbi_pool_next_serial(cl);
    clbi_buffer *buffer = *out = &foreign->buffer.base;
    atomic_init(&buffer->references, 1);
    buffer->bytes = place->bytes;
    buffer->space = place->space;
    buffer->origin = place->origin;
    buffer->unaligned = place->origin % ALIGNMENT != 0;
    buffer->read_only = place->read_only;
    return CLB_OK;
}

/* Intel's driver cannot pin read-only pages, and copies them instead only if neither the kernels
 * nor the host may write to the buffer. */
static clb_status share(clbi_buffer **out, clbi_opencl *cl, void *data, clbi_buffer place)
{
    const cl_mem_flags access =
        place.read_only ? CL_MEM_READ_ONLY | CL_MEM_HOST_READ_ONLY : CL_MEM_READ_WRITE;
    cl_int code = CL_SUCCESS;
    cl_mem memory =
        clCreateBuffer(cl->context, access | CL_MEM_USE_HOST_PTR, place.bytes, data, &code);
    CLB_TRY(clbi_opencl_check("clCreateBuffer", code));
    clbi_buffer_locate_in_host(&place, &cl->base, data);
    return make_buffer(out, cl, memory, &place);
}

/* A device with memory of its own gets a copy. Under CL_MEM_USE_HOST_PTR, ROCm would leave the data
 * with the host, and every kernel would fetch it across the bus. */
static clb_status copy(clbi_buffer **out, clbi_opencl *cl, const void *data, clbi_buffer place)
{
    const cl_mem_flags access = place.read_only ? CL_MEM_READ_ONLY : CL_MEM_READ_WRITE;
    cl_int code = CL_SUCCESS;
    cl_mem memory = clCreateBuffer(cl->context, access, place.bytes, NULL, &code);
    if (clbi_opencl_is_shortage(code)) {
        clbi_pool_reclaim(cl);
        memory = clCreateBuffer(cl->context, access, place.bytes, NULL, &code);
    }
    CLB_TRY(clbi_opencl_check("clCreateBuffer", code));
    place.space = memory;
    CLB_TRY(make_buffer(out, cl, memory, &place));
    const clb_status status = clbi_transfer_write_idle(&cl->base, *out, 0, data, place.bytes);
    if (status != CLB_OK)
        clbi_foreign_release(cl, (clbi_opencl_buffer *)*out);
    return status;
}

static void enlist(clbi_opencl *cl, clbi_foreign *foreign, void *host)
{
    clbi_lock_acquire(&cl->wraps_lock);
    foreign->host = host;
    foreign->next = cl->host_wraps;
    if (foreign->next)
        foreign->next->link = &foreign->next;
    foreign->link = &cl->host_wraps;
    cl->host_wraps = foreign;
    clbi_lock_release(&cl->wraps_lock);
}

/* Returns the host memory, or NULL if it was not in the list. */
static void *unlist(clbi_opencl *cl, clbi_foreign *foreign)
{
    void *host = foreign->host;
    if (!host)
        return NULL;
    clbi_lock_acquire(&cl->wraps_lock);
    *foreign->link = foreign->next;
    if (foreign->next)
        foreign->next->link = foreign->link;
    foreign->host = NULL;
    clbi_lock_release(&cl->wraps_lock);
    return host;
}

clb_status clbi_foreign_wrap_host(clbi_buffer **out, clbi_backend *backend, void *data,
                                  size_t bytes, bool read_only)
{
    clbi_opencl *cl = (clbi_opencl *)backend;
    CLB_TRY(clbi_pool_check_size(cl, bytes));
    const clbi_buffer place = {.bytes = bytes, .read_only = read_only};
    CLB_TRY(backend->device.shares_host_memory ? share(out, cl, data, place)
                                               : copy(out, cl, data, place));
    if (!read_only)
        enlist(cl, (clbi_foreign *)*out, data);
    return CLB_OK;
}

typedef struct memory_facts {
    cl_mem_object_type type;
    cl_context context;
    cl_mem_flags flags;
    size_t bytes;
    cl_mem parent; /* of a sub-buffer */
    size_t offset;
    void *host; /* under CL_MEM_USE_HOST_PTR */
} memory_facts;

static clb_status ask(void *answer, size_t bytes, cl_mem memory, cl_mem_info question)
{
    return clbi_opencl_check("clGetMemObjectInfo",
                             clGetMemObjectInfo(memory, question, bytes, answer, NULL));
}

static clb_status examine(memory_facts *facts, cl_mem memory)
{
    *facts = (memory_facts){0};
    CLB_TRY(ask(&facts->type, sizeof facts->type, memory, CL_MEM_TYPE));
    CLB_TRY(ask(&facts->context, sizeof(cl_context), memory, CL_MEM_CONTEXT));
    CLB_TRY(ask(&facts->flags, sizeof facts->flags, memory, CL_MEM_FLAGS));
    CLB_TRY(ask(&facts->bytes, sizeof facts->bytes, memory, CL_MEM_SIZE));
    CLB_TRY(ask(&facts->parent, sizeof(cl_mem), memory, CL_MEM_ASSOCIATED_MEMOBJECT));
    CLB_TRY(ask(&facts->offset, sizeof facts->offset, memory, CL_MEM_OFFSET));
    if (facts->flags & CL_MEM_USE_HOST_PTR)
        CLB_TRY(ask(&facts->host, sizeof facts->host, memory, CL_MEM_HOST_PTR));
    return CLB_OK;
}

clb_status clbi_foreign_wrap_memory(clbi_buffer **out, clbi_opencl *cl, cl_mem memory)
{
    memory_facts facts;
    CLB_TRY(examine(&facts, memory));
    if (facts.type != CL_MEM_OBJECT_BUFFER)
        return CLBI_FAIL(CLB_ERROR_UNSUPPORTED, "only a buffer can be wrapped, not an image");
    if (facts.context != cl->context)
        return CLBI_FAIL(CLB_ERROR_ARGUMENT, "the buffer belongs to another OpenCL context: adopt "
                                             "a queue of that one with clb_opencl_adopt_queue");
    if (facts.flags & CL_MEM_WRITE_ONLY)
        return CLBI_FAIL(CLB_ERROR_UNSUPPORTED,
                         "a CL_MEM_WRITE_ONLY buffer cannot be wrapped: kernels read tensors");

    /* The place is found as the pool finds its own buffers', so that all overlaps are seen. */
    cl_mem root = facts.parent ? facts.parent : memory;
    memory_facts root_facts;
    CLB_TRY(examine(&root_facts, root));
    clbi_buffer place = {
        .bytes = facts.bytes,
        .space = root,
        .read_only = (facts.flags & CL_MEM_READ_ONLY) != 0,
    };
    if (root_facts.host)
        clbi_buffer_locate_in_host(&place, &cl->base, root_facts.host);
    place.origin += (int64_t)facts.offset;
    CLB_TRY(clbi_opencl_check("clRetainMemObject", clRetainMemObject(memory)));
    return make_buffer(out, cl, memory, &place);
}

/* OpenCL allows reading a buffer into its own host memory, and a driver with no copy skips it.
 * Mapping would do too, but Rusticl cannot queue the unmapping before the mapping has run. The
 * user's own kernels may have written to a buffer that was lent. */
static clb_status write_back(clbi_opencl *cl, clbi_opencl_buffer *buffer, void *host)
{
    if (!atomic_exchange(&buffer->base.written, false) && !buffer->lent)
        return CLB_OK;
    const clb_status status =
        clbi_transfer_read(&cl->base, host, &buffer->base, 0, buffer->base.bytes);
    if (status != CLB_OK)
        clbi_buffer_mark_written(&buffer->base);
    return status;
}

clb_status clbi_foreign_write_back(clbi_opencl *cl)
{
    clb_status status = CLB_OK;
    clbi_lock_acquire(&cl->wraps_lock);
    for (clbi_foreign *f = cl->host_wraps; f && status == CLB_OK; f = f->next)
        status = write_back(cl, &f->buffer, f->host);
    clbi_lock_release(&cl->wraps_lock);
    return status;
}

void clbi_foreign_settle(clbi_backend *backend, clbi_buffer *buffer)
{
    clbi_opencl *cl = (clbi_opencl *)backend;
    clbi_foreign *foreign = (clbi_foreign *)buffer;
    clbi_saved_error saved;
    clbi_error_save(&saved);
    void *host = unlist(cl, foreign);
    if (host)
        (void)write_back(cl, &foreign->buffer, host);
    (void)clbi_opencl_finish(cl, cl->queue);
    clbi_error_restore(&saved);
}

void clbi_foreign_release(clbi_opencl *cl, clbi_opencl_buffer *buffer)
{
    (void)unlist(cl, (clbi_foreign *)buffer);
    (void)clReleaseMemObject(buffer->memory);
    clbi_free(buffer);
}
