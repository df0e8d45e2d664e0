/* Buffers over the user's memory. They stay outside the pool and its account. */
#include "backend/opencl/foreign.h"

#include "backend/opencl/pool.h"
#include "backend/opencl/transfer.h"
#include "base/memory.h"

/* What OpenCL promises of the start of a buffer: a vector of 16 eight-byte elements. */
enum { ALIGNMENT = CLBI_OFFSET_PERIOD * 8 };

/* It takes over the reference to `memory`. */
static clb_status make_buffer(clbi_buffer **out, clbi_opencl *cl, cl_mem memory,
                              const clbi_buffer *place)
{
    clbi_opencl_buffer *foreign = clbi_alloc(1, sizeof *foreign);
    if (!foreign) {
        (void)clReleaseMemObject(memory);
        return CLB_ERROR_NO_MEMORY;
    }
    foreign->memory = memory;
    foreign->serial = clbi_pool_next_serial(cl);
    clbi_buffer *buffer = *out = &foreign->base;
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
    if (clbi_pool_reclaim_after(cl, code))
        memory = clCreateBuffer(cl->context, access, place.bytes, NULL, &code);
    CLB_TRY(clbi_opencl_check("clCreateBuffer", code));
    place.space = memory;
    CLB_TRY(make_buffer(out, cl, memory, &place));
    if (!place.read_only) /* the runtime loads it when it is used */
        return CLB_OK;
    const clb_status status = clbi_transfer_write_idle(&cl->base, *out, 0, data, place.bytes);
    if (status != CLB_OK)
        clbi_foreign_release(*out);
    return status;
}

/* Intel's GPUs share only whole cache lines. For any other memory the driver would fill a copy at
 * once, before the runtime loads it, and kernels would take that copy to be unaligned. */
static bool can_share(const clb_device_info *device, const void *data, size_t bytes)
{
    enum { INTEL_LINE = 64 };
    const bool is_intel_gpu = device->type == CLB_DEVICE_GPU && strstr(device->name, "Intel");
    return device->shares_host_memory &&
           (!is_intel_gpu || ((uintptr_t)data % INTEL_LINE == 0 && bytes % INTEL_LINE == 0));
}

clb_status clbi_foreign_wrap_host(clbi_buffer **out, clbi_backend *backend, void *data,
                                  size_t bytes, bool read_only)
{
    clbi_opencl *cl = (clbi_opencl *)backend;
    CLB_TRY(clbi_pool_check_size(cl, bytes));
    const clbi_buffer place = {.bytes = bytes, .read_only = read_only};
    CLB_TRY(can_share(&backend->device, data, bytes) ? share(out, cl, data, place)
                                                     : copy(out, cl, data, place));
    (*out)->is_copy = !cl->wraps_in_place;
    return CLB_OK;
}

/* The host may not write to a read-only buffer that `share` made, but the device may copy to it. */
clb_status clbi_foreign_reload(clbi_backend *backend, clbi_buffer *buffer, size_t at,
                               const void *data, size_t bytes)
{
    if (!buffer->read_only || buffer->space != backend)
        return clbi_transfer_write(backend, buffer, at, data, bytes);
    const clbi_opencl *cl = (clbi_opencl *)backend;
    cl_int code = CL_SUCCESS;
    cl_mem fresh = clCreateBuffer(cl->context, CL_MEM_COPY_HOST_PTR, bytes, (void *)data, &code);
    CLB_TRY(clbi_opencl_check("clCreateBuffer", code));
    code = clEnqueueCopyBuffer(cl->queue, fresh, ((clbi_opencl_buffer *)buffer)->memory, 0, at,
                               bytes, 0, NULL, NULL);
    (void)clReleaseMemObject(fresh);
    CLB_TRY(clbi_opencl_check("clEnqueueCopyBuffer", code));
    return clbi_opencl_check("clFinish", clbi_opencl_finish(cl, cl->queue));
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

void clbi_foreign_release(clbi_buffer *buffer)
{
    (void)clReleaseMemObject(((clbi_opencl_buffer *)buffer)->memory);
    clbi_free(buffer);
}
