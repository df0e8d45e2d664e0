/* What a driver says of one device. */
#include "backend/opencl/device.h"

#include "base/arithmetic.h"
#include "base/memory.h"

#include <stdio.h>
#include <string.h>

#define MEMBER(name) offsetof(clbi_device, name), sizeof(((clbi_device *)NULL)->name)

typedef struct query {
    cl_uint name;
    size_t offset;
    size_t bytes;
} query;

static const query numbers[] = {
    {CL_DEVICE_PLATFORM, MEMBER(platform_id)},
    {CL_DEVICE_TYPE, MEMBER(type)},
    {CL_DEVICE_SINGLE_FP_CONFIG, MEMBER(float32)},
    {CL_DEVICE_MAX_COMPUTE_UNITS, MEMBER(compute_units)},
    {CL_DEVICE_MAX_WORK_GROUP_SIZE, MEMBER(max_group_size)},
    {CL_DEVICE_MAX_PARAMETER_SIZE, MEMBER(max_argument_bytes)},
    {CL_DEVICE_GLOBAL_MEM_SIZE, MEMBER(memory_bytes)},
    {CL_DEVICE_MAX_MEM_ALLOC_SIZE, MEMBER(max_buffer_bytes)},
    {CL_DEVICE_LOCAL_MEM_SIZE, MEMBER(local_memory_bytes)},
    {CL_DEVICE_GLOBAL_MEM_CACHE_SIZE, MEMBER(cache_bytes)},
    {CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT, MEMBER(float_width)},
    /* Some drivers answer these two with CL_INVALID_VALUE instead of "no". */
    {CL_DEVICE_DOUBLE_FP_CONFIG, MEMBER(float64)},
    {CL_DEVICE_HOST_UNIFIED_MEMORY, MEMBER(unified_memory)},
};

enum { REQUIRED_NUMBERS = CLBI_COUNT(numbers) - 2 };

static const query device_labels[] = {
    {CL_DEVICE_NAME, MEMBER(name)},
    {CL_DEVICE_VENDOR, MEMBER(vendor)},
    {CL_DEVICE_VERSION, MEMBER(version)},
    {CL_DRIVER_VERSION, MEMBER(driver_version)},
};

static const query platform_labels[] = {
    {CL_PLATFORM_NAME, MEMBER(platform)},
    {CL_PLATFORM_VENDOR, MEMBER(platform_vendor)},
    {CL_PLATFORM_VERSION, MEMBER(platform_version)},
};

/* Asks the device, or the platform if `device` is NULL. Drivers pad names with spaces. */
static cl_int read_label(char *label, cl_platform_id platform, cl_device_id device, cl_uint name)
{
    char text[16 * CLBI_LABEL_BYTES] = "";
    const cl_int code = device ? clGetDeviceInfo(device, name, sizeof text - 1, text, NULL)
                               : clGetPlatformInfo(platform, name, sizeof text - 1, text, NULL);
    const char *start = text + strspn(text, " ");
    size_t length = strlen(start) < CLBI_LABEL_BYTES ? strlen(start) : CLBI_LABEL_BYTES - 1;
    while (length > 0 && start[length - 1] == ' ')
        length--;
    memcpy(label, start, length);
    label[length] = '\0';
    return code;
}

static clb_status read_labels(clbi_device *device, cl_device_id id, size_t count,
                              const query *queries)
{
    cl_int code = CL_SUCCESS;
    for (size_t i = 0; i < count && code == CL_SUCCESS; i++)
        code = read_label((char *)device + queries[i].offset, device->platform_id, id,
                          queries[i].name);
    return clbi_opencl_check(id ? "clGetDeviceInfo" : "clGetPlatformInfo", code);
}

/* AMD's driver names a device after its instruction set. */
static clbi_unit_kind suggest_matrix_unit(const clbi_device *device, const char *extensions)
{
    enum { COMPUTE_CAPABILITY_MAJOR_NV = 0x4000 };
    static const struct {
        const char *start;
        clbi_unit_kind kind;
    } amd[] = {{"gfx11", CLBI_UNIT_RDNA3}, {"gfx12", CLBI_UNIT_RDNA4}, {"gfx908", CLBI_UNIT_CDNA},
               {"gfx90a", CLBI_UNIT_CDNA}, {"gfx94", CLBI_UNIT_CDNA},  {"gfx95", CLBI_UNIT_CDNA}};
    for (size_t i = 0; i < CLBI_COUNT(amd) && device->shuffles == CLBI_SHUFFLES_AMD; i++)
        if (strncmp(device->name, amd[i].start, strlen(amd[i].start)) == 0)
            return amd[i].kind;
    if (strstr(extensions, "cl_intel_subgroup_matrix_multiply_accumulate "))
        return device->subgroup_size == 8 ? CLBI_UNIT_ARC : CLBI_UNIT_XE2;
    cl_uint major = 0;
    if (device->shuffles == CLBI_SHUFFLES_NVIDIA)
        (void)clGetDeviceInfo(device->id, COMPUTE_CAPABILITY_MAJOR_NV, sizeof major, &major, NULL);
    return major >= 8 ? CLBI_UNIT_NVIDIA : CLBI_UNIT_NONE;
}

/* A vendor's extension for its own queries tells its driver from others for the same hardware. */
static clb_status read_extensions(clbi_device *device)
{
    enum {
        WAVEFRONT_WIDTH_AMD = 0x4043,
        SUB_GROUP_SIZES_INTEL = 0x4108,
        NUM_EUS_PER_SUB_SLICE_INTEL = 0x4254
    };
    static const struct {
        const char *name;
        clbi_shuffles shuffles;
    } marks[] = {{"cl_khr_subgroup_shuffle ", CLBI_SHUFFLES_KHRONOS},
                 {"cl_intel_required_subgroup_size ", CLBI_SHUFFLES_INTEL},
                 {"cl_amd_device_attribute_query ", CLBI_SHUFFLES_AMD},
                 {"cl_nv_device_attribute_query ", CLBI_SHUFFLES_NVIDIA}};
    size_t bytes = 0;
    CLB_TRY(clbi_opencl_check("clGetDeviceInfo",
                              clGetDeviceInfo(device->id, CL_DEVICE_EXTENSIONS, 0, NULL, &bytes)));
    char *list = clbi_alloc(bytes + 2, 1);
    if (!list)
        return CLB_ERROR_NO_MEMORY;
    const cl_int code = clGetDeviceInfo(device->id, CL_DEVICE_EXTENSIONS, bytes, list, NULL);
    list[strlen(list)] = ' ';
    for (size_t i = 0; i < CLBI_COUNT(marks); i++)
        if (strstr(list, marks[i].name))
            device->shuffles = marks[i].shuffles;
    if (strstr(list, "cl_intel_device_attribute_query "))
        (void)clGetDeviceInfo(device->id, NUM_EUS_PER_SUB_SLICE_INTEL, sizeof(cl_uint),
                              &device->engines_per_core, NULL);
    if (device->shuffles == CLBI_SHUFFLES_AMD)
        (void)clGetDeviceInfo(device->id, WAVEFRONT_WIDTH_AMD, sizeof(cl_uint),
                              &device->subgroup_size, NULL);
    size_t sizes[8] = {0};
    if (device->shuffles == CLBI_SHUFFLES_INTEL)
        (void)clGetDeviceInfo(device->id, SUB_GROUP_SIZES_INTEL, sizeof sizes, sizes, NULL);
    for (size_t i = 0; i < CLBI_COUNT(sizes); i++)
        if (sizes[i] >= 8 && (device->subgroup_size == 0 || sizes[i] < device->subgroup_size))
            device->subgroup_size = (cl_uint)sizes[i];
    device->matrix_unit = suggest_matrix_unit(device, list);
    clbi_free(list);
    return clbi_opencl_check("clGetDeviceInfo", code);
}

clb_status clbi_device_describe(clbi_device *device, cl_device_id id)
{
    *device = (clbi_device){.id = id, .index = -1};
    for (size_t i = 0; i < CLBI_COUNT(numbers); i++) {
        const cl_int code = clGetDeviceInfo(id, numbers[i].name, numbers[i].bytes,
                                            (char *)device + numbers[i].offset, NULL);
        if (i < REQUIRED_NUMBERS || code != CL_INVALID_VALUE)
            CLB_TRY(clbi_opencl_check("clGetDeviceInfo", code));
    }
    size_t item_sizes[16] = {0};
    CLB_TRY(
        clbi_opencl_check("clGetDeviceInfo", clGetDeviceInfo(id, CL_DEVICE_MAX_WORK_ITEM_SIZES,
                                                             sizeof item_sizes, item_sizes, NULL)));
    if (item_sizes[0] < device->max_group_size)
        device->max_group_size = item_sizes[0];
    CLB_TRY(read_labels(device, id, CLBI_COUNT(device_labels), device_labels));
    if (device->type & CL_DEVICE_TYPE_GPU)
        CLB_TRY(read_extensions(device));
    return read_labels(device, NULL, CLBI_COUNT(platform_labels), platform_labels);
}

void clbi_platform_name(char name[CLBI_LABEL_BYTES], cl_platform_id platform)
{
    if (read_label(name, platform, NULL, CL_PLATFORM_NAME) != CL_SUCCESS)
        (void)snprintf(name, CLBI_LABEL_BYTES, "name unknown");
}

/* A simulator claims every type. */
clb_device_type clbi_device_type(const clbi_device *device)
{
    if (device->type & CL_DEVICE_TYPE_GPU)
        return CLB_DEVICE_GPU;
    return device->type & CL_DEVICE_TYPE_CPU ? CLB_DEVICE_CPU : CLB_DEVICE_OTHER;
}

bool clbi_device_is_pocl(const clbi_device *device)
{
    return strstr(device->platform, "Portable Computing Language") != NULL;
}

bool clbi_device_is_llvmpipe(const clbi_device *device)
{
    return strstr(device->name, "llvmpipe") != NULL;
}

/* OpenCL's compute unit is a multiprocessor on NVIDIA, one vector engine of such a core on Intel,
 * and a pair of cores on AMD's RDNA. Intel's smallest sub-groups give each work-item the most
 * registers. A CPU or a simulator runs these loops to test them, and takes the largest forms. */
static void describe_gpu(clbi_target *target, const clbi_device *device)
{
    target->shuffles = device->shuffles;
    target->matrix_unit = clbi_matrix_unit_of_kind(device->matrix_unit);
    if (device->shuffles == CLBI_SHUFFLES_NVIDIA || device->shuffles == CLBI_SHUFFLES_AMD ||
        device->type & CL_DEVICE_TYPE_CPU)
        target->registers = 256;
    if (device->subgroup_size >= 8 && device->subgroup_size <= 64)
        target->subgroup_size = (int)device->subgroup_size;
    if (device->shuffles == CLBI_SHUFFLES_INTEL)
        target->compute_units = clbi_ceil_div(
            target->compute_units, device->engines_per_core ? device->engines_per_core : 8);
    if (device->shuffles == CLBI_SHUFFLES_AMD && device->subgroup_size == 32)
        target->compute_units *= 2;
    if (device->shuffles == CLBI_SHUFFLES_KHRONOS)
        target->subgroup_size = 8; /* each kernel may get sub-groups of another size */
}

clbi_target clbi_device_target(const clbi_device *device)
{
    clbi_target target = clbi_portable_target;
    /* The long runs of CPU-shaped loops would pass llvmpipe's limit. */
    target.ends_long_loops = clbi_device_is_llvmpipe(device);
    target.cpu_loops = clbi_device_type(device) == CLB_DEVICE_CPU && !target.ends_long_loops;
    target.has_float64 = device->float64 != 0;
    target.float_width = (int)device->float_width;
    target.compute_units = clbi_max(device->compute_units, 1);
    target.max_group_size = (int64_t)device->max_group_size;
    target.max_argument_bytes = (int64_t)device->max_argument_bytes;
    target.local_memory_bytes = (int64_t)device->local_memory_bytes - CLBI_RESERVED_LOCAL_BYTES;
    target.cache_bytes = clbi_min(clbi_max((int64_t)device->cache_bytes, 4 << 20), 64 << 20);
    describe_gpu(&target, device);
    return target;
}

clb_device_info clbi_device_info(const clbi_device *device)
{
    return (clb_device_info){
        .struct_size = sizeof(clb_device_info),
        .selector = device->selector,
        .name = device->name,
        .vendor = device->vendor,
        .platform = device->platform,
        .opencl_version = device->version,
        .driver_version = device->driver_version,
        .type = clbi_device_type(device),
        .has_float64 = device->float64 != 0,
        .keeps_subnormals = (device->float32 & CL_FP_DENORM) != 0,
        .shares_host_memory = device->unified_memory != CL_FALSE,
        .compute_units = device->compute_units,
        .max_work_group_size = device->max_group_size,
        .memory_bytes = device->memory_bytes,
        .max_buffer_bytes = device->max_buffer_bytes,
        .index = device->index,
    };
}

void clbi_device_identify(clbi_identity *identity, const clbi_device *device)
{
    (void)snprintf(identity->text, sizeof identity->text, "%s\n%s\n%s\n%s\n%s\n", device->platform,
                   device->platform_version, device->name, device->version, device->driver_version);
}
