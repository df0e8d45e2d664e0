/* Pinned host memory, through which data goes to and from a device that has memory of its own.
 *
 * A card can copy over the bus by itself only from pages that cannot move. Given ordinary memory, a
 * driver pins or copies it first, and makes the caller wait. OpenCL has no call for pinning, but
 * the vendors' drivers pin a CL_MEM_ALLOC_HOST_PTR buffer and recognise its mapped address. Two
 * such buffers take turns, so that the host fills or empties one while the other is on the bus. */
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
    int turn;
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

/* The buffer that has waited longer for its turn. */
static pinned_buffer *take_turn(clbi_pinned *pair)
{
    pair->turn = !pair->turn;
    return &pair->buffers[pair->turn];
}

/* The size of the copy that starts `done` bytes into the extent. */
static size_t copy_bytes(const clbi_extent *extent, size_t done)
{
    return extent->bytes - done < CLBI_PINNED_BYTES ? extent->bytes - done : CLBI_PINNED_BYTES;
}

cl_int clbi_pinned_write(clbi_pinned *pair, clbi_extent to, const void *data)
{
    cl_int code = CL_SUCCESS;
    for (size_t done = 0; done < to.bytes && code == CL_SUCCESS; done += CLBI_PINNED_BYTES) {
        pinned_buffer *buffer = take_turn(pair);
        code = await(buffer);
        if (code != CL_SUCCESS)
            break;
        memcpy(buffer->address, (const char *)data + done, copy_bytes(&to, done));
        code = clEnqueueWriteBuffer(to.queue, to.memory, CL_FALSE, to.at + done,
                                    copy_bytes(&to, done), buffer->address, 0, NULL, &buffer->copy);
        (void)clFlush(to.queue); /* a failure shows at the next wait */
    }
    return code;
}

static cl_int start_read(pinned_buffer *buffer, const clbi_extent *from, size_t done)
{
    cl_int code = await(buffer);
    if (code == CL_SUCCESS)
        code = clEnqueueReadBuffer(from->queue, from->memory, CL_FALSE, from->at + done,
                                   copy_bytes(from, done), buffer->address, 0, NULL, &buffer->copy);
    (void)clFlush(from->queue);
    return code;
}

cl_int clbi_pinned_read(clbi_pinned *pair, void *data, clbi_extent from)
{
    cl_int code = start_read(take_turn(pair), &from, 0);
    for (size_t done = 0; done < from.bytes && code == CL_SUCCESS; done += CLBI_PINNED_BYTES) {
        pinned_buffer *buffer = &pair->buffers[pair->turn];
        if (from.bytes - done > CLBI_PINNED_BYTES)
            code = start_read(take_turn(pair), &from, done + CLBI_PINNED_BYTES);
        if (code == CL_SUCCESS)
            code = await(buffer);
        if (code == CL_SUCCESS)
            memcpy((char *)data + done, buffer->address, copy_bytes(&from, done));
    }
    return code;
}
