/* A layer between the library and the real OpenCL driver and heap, put there by the linker. It
 * fails calls, counts what is alive, and makes the real device pose as others. For one thread. */
#ifndef TESTS_MOCK_H
#define TESTS_MOCK_H

#include "support/support.h"

#include <clbroadcast/opencl.h>

/* Zero or NULL keeps the real device's own value. The mock enforces the limits. */
typedef struct mock_device {
    const char *name;
    const char *driver_version;
    cl_device_type type;
    bool discrete;   /* it has memory of its own */
    bool integrated; /* it shares the host's */
    bool lacks_float64;
    cl_device_fp_config float32;
    size_t max_group_size;
    size_t kernel_group_size;
    size_t max_argument_bytes;
    cl_ulong local_memory_bytes;
    cl_ulong max_buffer_bytes;
    cl_ulong memory_bytes;
    bool runs_nothing;          /* launches succeed and have no effect */
    bool copies_host_memory;    /* under CL_MEM_USE_HOST_PTR */
    bool pins_nothing;          /* mapping a buffer fails */
    const void *read_only_page; /* which it wraps only as Intel's driver would */
} mock_device;

typedef struct mock_platform {
    const char *name;
    cl_int error; /* from clGetDeviceIDs */
    size_t ndevices;
    mock_device devices[4];
} mock_platform;

/* Fails the call that brings `countdown` to 0, and with `lasting` every later one. */
typedef struct mock_fault {
    long countdown;
    bool lasting;
    bool fired;
} mock_fault;

typedef struct mock_settings {
    const mock_platform *platforms; /* NULL shows the real ones */
    size_t nplatforms;
    mock_fault allocation; /* on the host */
    mock_fault call;       /* of OpenCL, but for releases */
    cl_int call_error;
    long max_buffers;        /* past this many, creating a buffer fails; 0 for no limit */
    long max_buffers_at_use; /* past this many, launches and writes fail instead */
    bool refuses_binaries;
    cl_int rejection;                                  /* in place of CL_BUILD_PROGRAM_FAILURE */
    const char *(*replace_source)(const char *source); /* with what the real driver is to build */
} mock_settings;

typedef struct mock_counts {
    long objects; /* references to OpenCL objects */
    long buffers; /* those of them that are to buffers */
    long source_builds;
    long binary_builds;
    long launches;
    long launches_waited_for; /* at least this many are known to be complete */
    uint64_t bytes_up, bytes_down;
    uint64_t bytes_pinned; /* those of both that were copied from or to pinned memory */
    long copies_held;      /* queued on a discrete device, and not yet waited for */
    long most_copies_held;
} mock_counts;

extern mock_settings mock;
extern mock_counts mock_count;

/* Blocks of heap and mappings that are alive. */
long mock_live_blocks(void);

/* Whether this call is the one to fail. */
bool mock_fault_fires(mock_fault *fault);

/* Makes `device` the only one there is, until `mock` is reset. */
void mock_pose_as(mock_device device);

/* A cmocka teardown. */
int mock_reset(void **state);

/* Declares the real function and starts the definition of the one that replaces it. */
#define WRAP(name, type, ...)                                                                      \
    type __real_##name(__VA_ARGS__);                                                               \
    type __wrap_##name(__VA_ARGS__);                                                               \
    type __wrap_##name(__VA_ARGS__)

#endif
