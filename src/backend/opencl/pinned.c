/* Pinned host memory, through which data goes to and from a device that has memory of its own.
 *
 * A card can copy over the bus by itself only from pages that cannot move. Given ordinary memory, a
 * driver pins or copies it first, and makes the caller wait. OpenCL has no call for pinning, but
 * the vendors' drivers pin a CL_MEM_ALLOC_HOST_PTR buffer and recognise its mapped address. Two
 * such buffers alternate (double buffering): the host fills or empties one while the other is on
 * the bus. */
#include "backend/opencl/pinned.h"

#include "base/memory.h"

#include <string.h>

typedef struct pinned_buffer {
    cl_mem memory;
    void *address;
    cl_event copy; /* the queued copy that uses it, or NULL */
} pinned_buffer;

struct clbi_pinned {
    pinned_buffer buffers[2];
    int current;
    clbi_pinned *next_idle; /* under cl->guard */
};

static bool pin(pinned_buffer *buffer, cl_context context, cl_command_queue queue)
{
    buffer->memory = clCreateBuffer(context, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR,
                                    CLBI_PINNED_BYTES, NULL, NULL);
    if (buffer->memory)
        buffer->address =
            clEnqueueMapBuffer(queue, buffer->memory, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0,
                               CLBI_PINNED_BYTES, 0, NULL, NULL, NULL);
    return buffer->address != NULL;
}

static cl_int await(pinned_buffer *buffer)
{
    if (!buffer->copy)
        return CL_SUCCESS;
    const cl_int code = clWaitForEvents(1, &buffer->copy);
    (void)clReleaseEvent(buffer->copy);
    buffer->copy = NULL;
    return code;
}

static void destroy_pair(clbi_pinned *pair, cl_command_queue queue)
{
    for (pinned_buffer *buffer = pair->buffers; buffer < pair->buffers + 2; buffer++) {
        (void)await(buffer);
        if (buffer->address)
            (void)clEnqueueUnmapMemObject(queue, buffer->memory, buffer->address, 0, NULL, NULL);
        (void)clFinish(queue);
        if (buffer->memory)
            (void)clReleaseMemObject(buffer->memory);
    }
    clbi_free(pair);
}

static clbi_pinned *create_pair(cl_context context, cl_command_queue queue)
{
    clbi_saved_error saved;
    clbi_error_save(&saved);
    clbi_pinned *pair = clbi_alloc(1, sizeof *pair);
    clbi_error_restore(&saved);
    if (!pair || (pin(&pair->buffers[0], context, queue) && pin(&pair->buffers[1], context, queue)))
        return pair;
    destroy_pair(pair, queue);
    return NULL;
}

clbi_pinned *clbi_pinned_take(clbi_opencl *cl, cl_command_queue queue)
{
    clbi_lock_acquire(&cl->guard);
    clbi_pinned *pair = cl->idle_pinned;
    if (pair)
        cl->idle_pinned = pair->next_idle;
    clbi_lock_release(&cl->guard);
    return pair ? pair : create_pair(cl->context, queue);
}

void clbi_pinned_give_back(clbi_opencl *cl, clbi_pinned *pair)
{
    clbi_lock_acquire(&cl->guard);
    pair->next_idle = cl->idle_pinned;
    cl->idle_pinned = pair;
    clbi_lock_release(&cl->guard);
}

void clbi_pinned_destroy(clbi_opencl *cl)
{
    while (cl->idle_pinned)
        destroy_pair(clbi_pinned_take(cl, cl->queue), cl->queue);
}

/* Switches to the other buffer, and returns it. */
static pinned_buffer *swap_buffers(clbi_pinned *pair)
{
    pair->current = !pair->current;
    return &pair->buffers[pair->current];
}

/* What one copy takes, `done` bytes into the extent. */
static clbi_extent piece_of(clbi_extent extent, size_t done)
{
    extent.at += done;
    extent.bytes =
        extent.bytes - done < CLBI_PINNED_BYTES ? extent.bytes - done : CLBI_PINNED_BYTES;
    return extent;
}

clb_status clbi_pinned_write(clbi_pinned *pair, clbi_extent to, const void *data)
{
    for (size_t done = 0; done < to.bytes; done += CLBI_PINNED_BYTES) {
        const clbi_extent piece = piece_of(to, done);
        pinned_buffer *buffer = swap_buffers(pair);
        CLB_TRY(clbi_opencl_check("clWaitForEvents", await(buffer)));
        memcpy(buffer->address, (const char *)data + done, piece.bytes);
        CLB_TRY(clbi_extent_write(piece, buffer->address, &buffer->copy));
        (void)clFlush(to.queue); /* a failure shows at the next wait */
    }
    return CLB_OK;
}

static clb_status start_read(pinned_buffer *buffer, clbi_extent piece)
{
    CLB_TRY(clbi_opencl_check("clWaitForEvents", await(buffer)));
    CLB_TRY(clbi_extent_read(buffer->address, piece, &buffer->copy));
    (void)clFlush(piece.queue);
    return CLB_OK;
}

clb_status clbi_pinned_read(clbi_pinned *pair, void *data, clbi_extent from)
{
    CLB_TRY(start_read(swap_buffers(pair), piece_of(from, 0)));
    for (size_t done = 0; done < from.bytes; done += CLBI_PINNED_BYTES) {
        pinned_buffer *buffer = &pair->buffers[pair->current];
        if (from.bytes - done > CLBI_PINNED_BYTES)
            CLB_TRY(start_read(swap_buffers(pair), piece_of(from, done + CLBI_PINNED_BYTES)));
        CLB_TRY(clbi_opencl_check("clWaitForEvents", await(buffer)));
        memcpy((char *)data + done, buffer->address, piece_of(from, done).bytes);
    }
    return CLB_OK;
}
