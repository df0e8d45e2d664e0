/* The mock's side of copies between the host and a device. It counts them, and on a discrete device
 * is as lazy as OpenCL allows: a copy that does not block runs only once somebody waits for it. */
#include "mock/bus.h"

#define EVENTS cl_uint nevents, const cl_event *events, cl_event *event

enum { MAX_PINNED = 64, MAX_HELD = 64 };

/* The mapped CL_MEM_ALLOC_HOST_PTR buffers. */
static struct {
    uintptr_t start;
    size_t bytes;
} pinned[MAX_PINNED];

/* The copies that are held back, in order. Each waits for its gate. */
static struct {
    cl_event gate;
    cl_event copy;
} held[MAX_HELD];
static size_t first_held;

/* The mock's own calls neither fail nor count. */
cl_int __real_clGetMemObjectInfo(cl_mem, cl_mem_info, size_t, void *, size_t *);
cl_int __real_clGetEventInfo(cl_event, cl_event_info, size_t, void *, size_t *);
cl_event __real_clCreateUserEvent(cl_context, cl_int *);
cl_int __real_clReleaseEvent(cl_event);

static size_t find_pinned(uintptr_t start)
{
    size_t i = 0;
    while (i < MAX_PINNED - 1 && pinned[i].start != start)
        i++;
    assert_true(pinned[i].start == start);
    return i;
}

static bool is_pinned(const void *data, size_t bytes)
{
    const uintptr_t start = (uintptr_t)data;
    for (size_t i = 0; i < MAX_PINNED; i++)
        if (start >= pinned[i].start && start + bytes <= pinned[i].start + pinned[i].bytes)
            return true;
    return false;
}

static void let_first_copy_run(void)
{
    cl_event gate = held[first_held++ % MAX_HELD].gate;
    assert_int_equal(clSetUserEventStatus(gate, CL_COMPLETE), CL_SUCCESS);
    __real_clReleaseEvent(gate);
    mock_count.copies_held--;
}

void mock_let_copies_run(cl_event event)
{
    cl_command_type type = CL_COMMAND_MARKER;
    if (event)
        __real_clGetEventInfo(event, CL_EVENT_COMMAND_TYPE, sizeof type, &type, NULL);
    const bool is_copy = type == CL_COMMAND_WRITE_BUFFER || type == CL_COMMAND_READ_BUFFER;
    long count = mock_count.copies_held;
    while (is_copy && count > 0 && held[(first_held + (size_t)count - 1) % MAX_HELD].copy != event)
        count--;
    while (count-- > 0)
        let_first_copy_run();
}

typedef struct copy {
    cl_command_queue queue;
    cl_mem memory;
    cl_bool blocks;
    size_t at, bytes;
    void *data;
    bool is_upload;
} copy;

static cl_int enqueue(const copy *c, EVENTS);

static cl_int hold_back(const copy *c, cl_event *event)
{
    cl_context context = NULL;
    __real_clGetMemObjectInfo(c->memory, CL_MEM_CONTEXT, sizeof(cl_context), &context, NULL);
    cl_event gate = __real_clCreateUserEvent(context, NULL);
    assert_int_equal(enqueue(c, 1, &gate, event), CL_SUCCESS);
    assert_true(mock_count.copies_held < MAX_HELD);
    const size_t i = (first_held + (size_t)mock_count.copies_held++) % MAX_HELD;
    held[i].gate = gate;
    held[i].copy = event ? *event : NULL;
    if (mock_count.most_copies_held < mock_count.copies_held)
        mock_count.most_copies_held = mock_count.copies_held;
    return CL_SUCCESS;
}

static cl_int start(const copy *c, EVENTS)
{
    if (mock_fault_fires(&mock.call))
        return mock.call_error;
    if (c->is_upload && mock_is_overcommitted())
        return CL_MEM_OBJECT_ALLOCATION_FAILURE;
    *(c->is_upload ? &mock_count.bytes_up : &mock_count.bytes_down) += c->bytes;
    mock_count.bytes_pinned += is_pinned(c->data, c->bytes) ? c->bytes : 0;
    if (c->blocks)
        mock_let_copies_run(NULL);
    const cl_int code = !c->blocks && nevents == 0 && mock_current->discrete
                            ? hold_back(c, event)
                            : enqueue(c, nevents, events, event);
    mock_count.objects += code == CL_SUCCESS && event;
    return code;
}

WRAP(clEnqueueWriteBuffer, cl_int, cl_command_queue queue, cl_mem memory, cl_bool blocks, size_t at,
     size_t bytes, const void *data, EVENTS)
{
    return start(&(copy){queue, memory, blocks, at, bytes, (void *)data, true}, nevents, events,
                 event);
}

WRAP(clEnqueueReadBuffer, cl_int, cl_command_queue queue, cl_mem memory, cl_bool blocks, size_t at,
     size_t bytes, void *data, EVENTS)
{
    return start(&(copy){queue, memory, blocks, at, bytes, data, false}, nevents, events, event);
}

static cl_int enqueue(const copy *c, EVENTS)
{
    return c->is_upload ? __real_clEnqueueWriteBuffer(c->queue, c->memory, c->blocks, c->at,
                                                      c->bytes, c->data, nevents, events, event)
                        : __real_clEnqueueReadBuffer(c->queue, c->memory, c->blocks, c->at,
                                                     c->bytes, c->data, nevents, events, event);
}

WRAP(clEnqueueMapBuffer, void *, cl_command_queue queue, cl_mem memory, cl_bool blocks,
     cl_map_flags access, size_t at, size_t bytes, EVENTS, cl_int *code)
{
    if (mock_fault_fires(&mock.call) || mock_current->pins_nothing) {
        if (code)
            *code = CL_MAP_FAILURE;
        return NULL;
    }
    mock_let_copies_run(NULL);
    void *address = __real_clEnqueueMapBuffer(queue, memory, blocks, access, at, bytes, nevents,
                                              events, event, code);
    cl_mem_flags flags = 0;
    __real_clGetMemObjectInfo(memory, CL_MEM_FLAGS, sizeof flags, &flags, NULL);
    const size_t i = find_pinned(0);
    pinned[i].start = (uintptr_t)address;
    pinned[i].bytes = address && (flags & CL_MEM_ALLOC_HOST_PTR) ? bytes : 0;
    return address;
}

/* Like a release, it never fails. */
WRAP(clEnqueueUnmapMemObject, cl_int, cl_command_queue queue, cl_mem memory, void *address, EVENTS)
{
    const size_t i = find_pinned((uintptr_t)address);
    pinned[i].start = pinned[i].bytes = 0;
    return __real_clEnqueueUnmapMemObject(queue, memory, address, nevents, events, event);
}
