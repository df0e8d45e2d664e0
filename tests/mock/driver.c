/* The mock's side of OpenCL. The handle of a pretended platform or device is the address of its
 * description, and stands for the first real device. */
#include "mock/bus.h"

#include <CL/cl_ext.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

mock_settings mock;
mock_counts mock_count;

enum { MAX_KERNELS = 256, MAX_ARGUMENTS = 512 };

static cl_device_id real_device;
static const mock_device as_it_is;
const mock_device *mock_current = &as_it_is;

static char users_selector[256]; /* which would not match a pretended device */

void mock_pose_as(mock_device device)
{
    const char *selector = getenv("CLB_DEVICE");
    if (selector)
        snprintf(users_selector, sizeof users_selector, "%s", selector);
    unsetenv("CLB_DEVICE");
    static mock_platform platform = {.name = "Mock", .ndevices = 1};
    platform.devices[0] = device;
    mock.platforms = &platform;
    mock.nplatforms = 1;
}

int mock_reset(void **state)
{
    (void)state;
    mock = (mock_settings){0};
    mock_current = &as_it_is;
    return *users_selector && setenv("CLB_DEVICE", users_selector, 1);
}

static cl_device_id real(cl_device_id device)
{
    return mock.platforms ? real_device : device;
}

static bool fails(void)
{
    return mock_fault_fires(&mock.call);
}

static void *refuse(cl_int *code, cl_int error)
{
    if (code)
        *code = error;
    return NULL;
}

static void *counted(void *object)
{
    mock_count.objects += object != NULL;
    return object;
}

static cl_int with_event(cl_int code, const cl_event *event)
{
    mock_count.objects += code == CL_SUCCESS && event;
    return code;
}

/* Calls that only fail or are passed on */

// clang-format off
#define PASS(name, arguments, ...) \
    WRAP(name, cl_int, __VA_ARGS__) { return fails() ? mock.call_error : __real_##name arguments; }
#define QUERY size_t size, void *value, size_t *size_out
#define ANSWER size, value, size_out
#define EVENTS cl_uint nevents, const cl_event *events, cl_event *event

PASS(clEnqueueNativeKernel, (queue, function, data, size, count, memory, places, nevents, events, event),
     cl_command_queue queue, void (CL_CALLBACK *function)(void *), void *data, size_t size,
     cl_uint count, const cl_mem *memory, const void **places, EVENTS)
PASS(clEnqueueCopyBuffer, (queue, from, to, from_at, to_at, bytes, nevents, events, event),
     cl_command_queue queue, cl_mem from, cl_mem to, size_t from_at, size_t to_at, size_t bytes, EVENTS)
PASS(clFlush, (queue), cl_command_queue queue)
PASS(clGetEventInfo, (event, name, ANSWER), cl_event event, cl_uint name, QUERY)
PASS(clGetMemObjectInfo, (memory, name, ANSWER), cl_mem memory, cl_uint name, QUERY)
PASS(clGetProgramBuildInfo, (program, real(device), name, ANSWER),
     cl_program program, cl_device_id device, cl_uint name, QUERY)
PASS(clSetMemObjectDestructorCallback, (memory, callback, user),
     cl_mem memory, void (CL_CALLBACK *callback)(cl_mem, void *), void *user)
PASS(clEnqueueBarrierWithWaitList, (queue, nevents, events, event), cl_command_queue queue, EVENTS)

#define COUNT(name, type, change, buffer_change) \
    WRAP(name, cl_int, type object) \
    { \
        if ((change) > 0 && fails()) \
            return mock.call_error; \
        mock_count.objects += (change); \
        mock_count.buffers += (buffer_change); \
        return __real_##name(object); \
    }

COUNT(clRetainContext, cl_context, 1, 0)
COUNT(clRetainCommandQueue, cl_command_queue, 1, 0)
COUNT(clRetainMemObject, cl_mem, 1, 1)
COUNT(clRetainKernel, cl_kernel, 1, 0)
COUNT(clReleaseContext, cl_context, -1, 0)
COUNT(clReleaseCommandQueue, cl_command_queue, -1, 0)
COUNT(clReleaseMemObject, cl_mem, -1, -1)
COUNT(clReleaseProgram, cl_program, -1, 0)
COUNT(clReleaseKernel, cl_kernel, -1, 0)
COUNT(clReleaseEvent, cl_event, -1, 0)
// clang-format on

/* Platforms and devices */

WRAP(clGetDeviceIDs, cl_int, cl_platform_id id, cl_device_type type, cl_uint room,
     cl_device_id *devices, cl_uint *count)
{
    if (fails())
        return mock.call_error;
    if (!mock.platforms)
        return __real_clGetDeviceIDs(id, type, room, devices, count);
    const mock_platform *platform = (const mock_platform *)id;
    *count = (cl_uint)platform->ndevices;
    for (size_t d = 0; d < platform->ndevices; d++)
        devices[d] = (cl_device_id)&platform->devices[d];
    return platform->error;
}

WRAP(clGetPlatformIDs, cl_int, cl_uint room, cl_platform_id *platforms, cl_uint *count)
{
    if (fails())
        return mock.call_error;
    if (!mock.platforms)
        return __real_clGetPlatformIDs(room, platforms, count);
    assert_int_equal(__real_clGetPlatformIDs(room, platforms, count), CL_SUCCESS);
    for (cl_uint p = 0; p < *count && !real_device; p++)
        __real_clGetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, 1, &real_device, NULL);
    assert_non_null(real_device);
    *count = (cl_uint)mock.nplatforms;
    for (size_t p = 0; p < mock.nplatforms; p++)
        platforms[p] = (cl_platform_id)&mock.platforms[p];
    return mock.nplatforms ? CL_SUCCESS : CL_PLATFORM_NOT_FOUND_KHR;
}

static void replace_text(void *value, const char *text)
{
    if (text)
        memcpy(value, text, strlen(text) + 1);
}

static void replace_number(void *value, uint64_t number)
{
    _Static_assert(sizeof(size_t) == sizeof number, "the mock needs a 64-bit host");
    if (number)
        memcpy(value, &number, sizeof number);
}

WRAP(clGetPlatformInfo, cl_int, cl_platform_id id, cl_uint name, QUERY)
{
    if (fails())
        return mock.call_error;
    if (!mock.platforms)
        return __real_clGetPlatformInfo(id, name, ANSWER);
    replace_text(value, ((const mock_platform *)id)->name);
    return CL_SUCCESS;
}

static const mock_platform *platform_of(const mock_device *device)
{
    return &mock.platforms[((const char *)device - (const char *)mock.platforms) /
                           sizeof *mock.platforms];
}

WRAP(clGetDeviceInfo, cl_int, cl_device_id id, cl_uint name, QUERY)
{
    const cl_int code = fails() ? mock.call_error : __real_clGetDeviceInfo(real(id), name, ANSWER);
    if (code != CL_SUCCESS || !mock.platforms)
        return code;
    const mock_device *device = (const mock_device *)id;
    const uint64_t numbers[][2] = {
        {CL_DEVICE_PLATFORM, (uintptr_t)platform_of(device)},
        {CL_DEVICE_TYPE, device->type},
        {CL_DEVICE_SINGLE_FP_CONFIG, device->float32},
        {CL_DEVICE_MAX_WORK_GROUP_SIZE, device->max_group_size},
        {CL_DEVICE_MAX_PARAMETER_SIZE, device->max_argument_bytes},
        {CL_DEVICE_LOCAL_MEM_SIZE, device->local_memory_bytes},
        {CL_DEVICE_MAX_MEM_ALLOC_SIZE, device->max_buffer_bytes},
        {CL_DEVICE_GLOBAL_MEM_SIZE, device->memory_bytes},
    };
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        replace_number(value, name == numbers[i][0] ? numbers[i][1] : 0);
    replace_text(value, name == CL_DEVICE_NAME || name == CL_DEVICE_VENDOR ? device->name : NULL);
    replace_text(value, name == CL_DRIVER_VERSION ? device->driver_version : NULL);
    if ((name == CL_DEVICE_HOST_UNIFIED_MEMORY && device->discrete) ||
        (name == CL_DEVICE_DOUBLE_FP_CONFIG && device->lacks_float64))
        memset(value, 0, size);
    if (name == CL_DEVICE_HOST_UNIFIED_MEMORY && device->integrated)
        *(cl_bool *)value = CL_TRUE;
    return CL_SUCCESS;
}

WRAP(clCreateContext, cl_context, const cl_context_properties *properties, cl_uint count,
     const cl_device_id *devices,
     void(CL_CALLBACK *notify)(const char *, const void *, size_t, void *), void *user,
     cl_int *code)
{
    if (fails())
        return refuse(code, mock.call_error);
    if (!mock.platforms)
        return counted(__real_clCreateContext(properties, count, devices, notify, user, code));
    mock_current = (const mock_device *)devices[0];
    return counted(__real_clCreateContext(NULL, 1, &real_device, notify, user, code));
}

WRAP(clCreateCommandQueue, cl_command_queue, cl_context context, cl_device_id device,
     cl_command_queue_properties properties, cl_int *code)
{
    return fails() ? refuse(code, mock.call_error)
                   : counted(__real_clCreateCommandQueue(context, real(device), properties, code));
}

WRAP(clGetCommandQueueInfo, cl_int, cl_command_queue queue, cl_uint name, QUERY)
{
    const cl_int code =
        fails() ? mock.call_error : __real_clGetCommandQueueInfo(queue, name, ANSWER);
    if (mock.platforms && name == CL_QUEUE_DEVICE)
        replace_number(value, (uintptr_t)mock_current);
    return code;
}

WRAP(clCreateUserEvent, cl_event, cl_context context, cl_int *code)
{
    return counted(__real_clCreateUserEvent(context, code));
}

/* Memory */

WRAP(clCreateBuffer, cl_mem, cl_context context, cl_mem_flags flags, size_t bytes, void *host,
     cl_int *code)
{
    if (fails())
        return refuse(code, mock.call_error);
    assert_in_range(bytes, 1,
                    mock_current->max_buffer_bytes ? mock_current->max_buffer_bytes : SIZE_MAX);
    if (mock.max_buffers && mock_count.buffers >= mock.max_buffers)
        return refuse(code, CL_MEM_OBJECT_ALLOCATION_FAILURE);
    const cl_mem_flags never_written = CL_MEM_READ_ONLY | CL_MEM_HOST_READ_ONLY;
    if ((flags & CL_MEM_USE_HOST_PTR) && host == mock_current->read_only_page &&
        (flags & never_written) != never_written)
        return refuse(code, CL_OUT_OF_HOST_MEMORY);
    if (mock_current->copies_host_memory && (flags & CL_MEM_USE_HOST_PTR))
        flags ^= CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR;
    cl_mem memory = counted(__real_clCreateBuffer(context, flags, bytes, host, code));
    mock_count.buffers += memory != NULL;
    return memory;
}

bool mock_is_overcommitted(void)
{
    return mock.max_buffers_at_use && mock_count.buffers > mock.max_buffers_at_use;
}

/* Programs and kernels */

WRAP(clCreateProgramWithSource, cl_program, cl_context context, cl_uint count, const char **texts,
     const size_t *lengths, cl_int *code)
{
    if (fails())
        return refuse(code, mock.call_error);
    mock_count.source_builds++;
    if (mock.replace_source)
        return counted(__real_clCreateProgramWithSource(
            context, 1, &(const char *){mock.replace_source(texts[0])}, NULL, code));
    return counted(__real_clCreateProgramWithSource(context, count, texts, lengths, code));
}

WRAP(clCreateProgramWithBinary, cl_program, cl_context context, cl_uint count,
     const cl_device_id *devices, const size_t *sizes, const unsigned char **binaries,
     cl_int *statuses, cl_int *code)
{
    if (fails() || mock.refuses_binaries)
        return refuse(code, CL_INVALID_BINARY);
    mock_count.binary_builds++;
    cl_device_id device = real(devices[0]);
    return counted(
        __real_clCreateProgramWithBinary(context, count, &device, sizes, binaries, statuses, code));
}

WRAP(clBuildProgram, cl_int, cl_program program, cl_uint count, const cl_device_id *devices,
     const char *options, void(CL_CALLBACK *notify)(cl_program, void *), void *user)
{
    cl_device_id device = devices ? real(devices[0]) : NULL;
    if (fails())
        return mock.call_error;
    const cl_int code =
        __real_clBuildProgram(program, count, devices ? &device : NULL, options, notify, user);
    return code == CL_BUILD_PROGRAM_FAILURE && mock.rejection ? mock.rejection : code;
}

WRAP(clGetProgramInfo, cl_int, cl_program program, cl_uint name, QUERY)
{
    const cl_int code = fails() ? mock.call_error : __real_clGetProgramInfo(program, name, ANSWER);
    if (mock.platforms && name == CL_PROGRAM_DEVICES)
        replace_number(value, (uintptr_t)mock_current);
    return code;
}

typedef struct arguments {
    cl_kernel kernel;
    uint16_t bytes[MAX_ARGUMENTS];
} arguments;

static arguments *arguments_of(cl_kernel kernel)
{
    static arguments recent[MAX_KERNELS];
    static size_t next;
    for (size_t k = 0; k < MAX_KERNELS; k++)
        if (recent[k].kernel == kernel)
            return &recent[k];
    arguments *fresh = &recent[next++ % MAX_KERNELS];
    *fresh = (arguments){.kernel = kernel};
    return fresh;
}

WRAP(clCreateKernel, cl_kernel, cl_program program, const char *name, cl_int *code)
{
    if (fails())
        return refuse(code, mock.call_error);
    cl_kernel kernel = counted(__real_clCreateKernel(program, name, code));
    *arguments_of(kernel) = (arguments){.kernel = kernel};
    return kernel;
}

WRAP(clSetKernelArg, cl_int, cl_kernel kernel, cl_uint index, size_t bytes, const void *value)
{
    if (fails())
        return mock.call_error;
    assert_in_range(index, 0, MAX_ARGUMENTS - 1);
    if (mock_current->max_argument_bytes)
        arguments_of(kernel)->bytes[index] = (uint16_t)(value ? bytes : sizeof value);
    return __real_clSetKernelArg(kernel, index, bytes, value);
}

static size_t group_limit(void)
{
    return mock_current->kernel_group_size ? mock_current->kernel_group_size
                                           : mock_current->max_group_size;
}

WRAP(clGetKernelWorkGroupInfo, cl_int, cl_kernel kernel, cl_device_id device, cl_uint name, QUERY)
{
    const cl_int code = fails()
                            ? mock.call_error
                            : __real_clGetKernelWorkGroupInfo(kernel, real(device), name, ANSWER);
    replace_number(value, name == CL_KERNEL_WORK_GROUP_SIZE ? group_limit() : 0);
    return code;
}

/* Launches and waits */

static cl_int check_limits(cl_kernel kernel, size_t local)
{
    if (group_limit() && local > group_limit())
        return CL_INVALID_WORK_GROUP_SIZE;
    if (mock_current->max_argument_bytes) {
        const arguments *set = arguments_of(kernel);
        size_t total = 0;
        for (size_t i = 0; i < MAX_ARGUMENTS; i++)
            total += set->bytes[i];
        if (total > mock_current->max_argument_bytes)
            return CL_INVALID_KERNEL_ARGS;
    }
    cl_ulong local_bytes = 0;
    if (mock_current->local_memory_bytes)
        __real_clGetKernelWorkGroupInfo(kernel, real_device, CL_KERNEL_LOCAL_MEM_SIZE,
                                        sizeof local_bytes, &local_bytes, NULL);
    if (local_bytes > mock_current->local_memory_bytes)
        return CL_OUT_OF_RESOURCES;
    return mock_is_overcommitted() ? CL_MEM_OBJECT_ALLOCATION_FAILURE : CL_SUCCESS;
}

static cl_event latest_event;
static long launches_at_event;

WRAP(clEnqueueNDRangeKernel, cl_int, cl_command_queue queue, cl_kernel kernel, cl_uint rank,
     const size_t *offset, const size_t *global, const size_t *local, EVENTS)
{
    cl_int code = fails() ? mock.call_error : check_limits(kernel, local ? local[0] : 1);
    if (code != CL_SUCCESS || mock_current->runs_nothing)
        return code;
    code = __real_clEnqueueNDRangeKernel(queue, kernel, rank, offset, global, local, nevents,
                                         events, event);
    mock_count.launches += code == CL_SUCCESS;
    if (code == CL_SUCCESS && event) {
        latest_event = *event;
        launches_at_event = mock_count.launches;
    }
    return with_event(code, event);
}

WRAP(clEnqueueMarkerWithWaitList, cl_int, cl_command_queue queue, EVENTS)
{
    if (fails())
        return mock.call_error;
    return with_event(__real_clEnqueueMarkerWithWaitList(queue, nevents, events, event), event);
}

/* A wait that is to fail still waits, as a failed device no longer runs anything either. */
WRAP(clWaitForEvents, cl_int, cl_uint count, const cl_event *events)
{
    mock_let_copies_run(events[0]);
    const cl_int code = __real_clWaitForEvents(count, events);
    if (events[0] == latest_event && launches_at_event > mock_count.launches_waited_for)
        mock_count.launches_waited_for = launches_at_event;
    return fails() ? mock.call_error : code;
}

WRAP(clFinish, cl_int, cl_command_queue queue)
{
    mock_let_copies_run(NULL);
    const cl_int code = __real_clFinish(queue);
    mock_count.launches_waited_for = mock_count.launches;
    return fails() ? mock.call_error : code;
}
