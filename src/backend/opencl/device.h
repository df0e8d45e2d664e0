/* What a driver says of its devices. */
#ifndef CLBI_BACKEND_OPENCL_DEVICE_H
#define CLBI_BACKEND_OPENCL_DEVICE_H

#include "backend/opencl/opencl.h"

enum { CLBI_LABEL_BYTES = 256 };

/* It holds no pointers, so it can be copied. Longer strings are cut. */
typedef struct clbi_device {
    cl_device_id id;
    cl_platform_id platform_id;
    char selector[24]; /* empty until a list gives it a place */
    int64_t index;     /* -1 until then */
    char name[CLBI_LABEL_BYTES];
    char vendor[CLBI_LABEL_BYTES];
    char version[CLBI_LABEL_BYTES];
    char driver_version[CLBI_LABEL_BYTES];
    char platform[CLBI_LABEL_BYTES];
    char platform_vendor[CLBI_LABEL_BYTES];
    char platform_version[CLBI_LABEL_BYTES];
    cl_device_type type;
    cl_device_fp_config float32;
    cl_device_fp_config float64;
    cl_bool unified_memory;
    cl_uint compute_units;
    cl_uint float_width;
    clbi_shuffles shuffles;     /* those that its extensions suggest, unproven */
    clbi_unit_kind matrix_unit; /* likewise */
    cl_uint subgroup_size;      /* on AMD and Intel: the smallest */
    cl_uint engines_per_core;   /* on Intel */
    size_t max_group_size;      /* in dimension 0 */
    size_t max_argument_bytes;
    cl_ulong memory_bytes;
    cl_ulong max_buffer_bytes;
    cl_ulong local_memory_bytes;
    cl_ulong cache_bytes;
} clbi_device;

/* Call it before any use of OpenCL that has no context. The first process to do so owns the
 * drivers, and it fails in that one's forked children. */
clb_status clbi_opencl_claim(void);

clb_status clbi_device_describe(clbi_device *device, cl_device_id id);

/* The public description, whose strings lie in `device`. */
clb_device_info clbi_device_info(const clbi_device *device);

/* What the planner is to know of it. */
clbi_target clbi_device_target(const clbi_device *device);

clb_device_type clbi_device_type(const clbi_device *device);

bool clbi_device_is_pocl(const clbi_device *device);

/* Mesa's software device, which is slow and silently ends a loop after 65,535 iterations. */
bool clbi_device_is_llvmpipe(const clbi_device *device);

/* Text that changes with the model of device and with every update of its driver. */
typedef struct clbi_identity {
    char text[6 * CLBI_LABEL_BYTES];
} clbi_identity;

void clbi_device_identify(clbi_identity *identity, const clbi_device *device);

/* A platform's name for messages, even if the platform is failing. */
void clbi_platform_name(char name[CLBI_LABEL_BYTES], cl_platform_id platform);

struct clb_device_list {
    clbi_device *devices;
    size_t count;
    size_t capacity;
    char *problems;
};

/* Sets the `index` of a device that came from the user. A sub-device gets that of its whole. */
clb_status clbi_device_find_index(clbi_device *device);

/* Opens a device. With a `queue`, which must be in order and on that device, it shares the queue
 * and its OpenCL context. */
clb_status clbi_opencl_create(clbi_backend **out, const clbi_device *device, cl_command_queue queue,
                              const clb_context_options *options);

/* The same, where the target may still claim shuffles or a matrix unit that are not proven. */
clb_status clbi_opencl_open(clbi_backend **out, const clbi_device *device, cl_command_queue queue,
                            const clb_context_options *options);

/* Succeeds if the device has been seen to compile and run a kernel, now or earlier. */
clb_status clbi_device_prove(const clbi_device *device);

#endif
