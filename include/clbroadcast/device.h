/* The machine's OpenCL devices, and selectors, which choose among them.
 *
 * A selector is `auto` (the best working device: discrete GPU, then integrated, then CPU), `gpu`,
 * `cpu`, `ref` (the plain C reference), an index, `PLATFORM:DEVICE` as two indices, or part of a
 * device, vendor or platform name in any letter case. `gpu:1` and `pocl:0` count, from 0 and in the
 * list's order, among the devices of a type or a name. `gpu,cpu,ref` tries each in turn. NULL
 * stands for the CLB_DEVICE environment variable, then the saved choice, then `auto`. */
#ifndef CLBROADCAST_DEVICE_H
#define CLBROADCAST_DEVICE_H

#include <clbroadcast/core.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct clb_device_list clb_device_list;

typedef enum clb_device_type {
    CLB_DEVICE_REFERENCE = 0,
    CLB_DEVICE_CPU = 1,
    CLB_DEVICE_GPU = 2,
    CLB_DEVICE_OTHER = 3
} clb_device_type;

/* The strings are lent by the list or context that filled the struct, and are never NULL. */
typedef struct clb_device_info {
    size_t struct_size;
    const char *selector; /* picks exactly this device: "0:1", or "ref" */
    const char *name;
    const char *vendor;
    const char *platform;
    const char *opencl_version;
    const char *driver_version;
    clb_device_type type;
    bool has_float64;
    bool keeps_subnormals; /* in float32 */
    bool shares_host_memory;
    uint64_t compute_units;
    uint64_t max_work_group_size;
    uint64_t memory_bytes;
    uint64_t max_buffer_bytes;
    int64_t index; /* in the device list; -1 for the reference */
} clb_device_info;

/* Lists the devices of every platform. With no driver the list is empty, which is no failure. */
CLB_API clb_status clb_device_list_create(clb_device_list **out);
CLB_API void clb_device_list_release(clb_device_list *list);
CLB_API size_t clb_device_list_count(const clb_device_list *list);
CLB_API clb_status clb_device_list_get_info(clb_device_info *info, const clb_device_list *list,
                                            size_t index);

/* What went wrong while listing, with remedies, a line each: a missing driver, a platform that
 * fails or has no device. "" if nothing did. */
CLB_API const char *clb_device_list_problems(const clb_device_list *list);

/* Describes the device that clb_context_create would pick. It may run a small kernel to prove that
 * the device works. */
CLB_API clb_status clb_device_list_select(clb_device_info *info, const clb_device_list *list,
                                          const char *selector);

/* Saves the user's default selector under $XDG_CONFIG_HOME/clbroadcast. NULL forgets it. */
CLB_API clb_status clb_selector_save(const char *selector);

/* The selector that NULL stands for, or NULL in *out if the user has set none. */
CLB_API clb_status clb_selector_get_default(char **out);

static inline void clb_device_list_cleanup(clb_device_list **list)
{
    clb_device_list_release(*list);
}

#ifdef __cplusplus
}
#endif

#endif
