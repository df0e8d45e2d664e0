/* The devices of every platform. A platform or device that fails is noted, and hides no other. */
#include "backend/opencl/device.h"
#include "base/fork.h"
#include "base/memory.h"
#include "base/versioned.h"

#include <stdio.h>
#include <string.h>

enum { MAX_PLATFORMS = 64, MAX_PLATFORM_DEVICES = 256 };

/* The loader's CL_PLATFORM_NOT_FOUND_KHR, which Apple's headers lack. */
enum { NO_PLATFORM = -1001 };

static const char no_driver[] =
    "no OpenCL driver is installed: install your GPU vendor's, or PoCL to run on the CPU (on "
    "Debian and Ubuntu, `sudo apt install pocl-opencl-icd`)\n";

static const char *remedy_for_empty(const char *platform)
{
    if (strstr(platform, "Portable Computing Language"))
        return "PoCL shows none if it cannot create its cache folder; set POCL_CACHE_DIR to a "
               "folder that you can write";
    if (strstr(platform, "rusticl"))
        return "Rusticl shows only the drivers named in RUSTICL_ENABLE, such as radeonsi or iris";
    return "check that the hardware is present and that you may open it (on Linux, the groups "
           "`render` and `video`)";
}

static void note_platform(clbi_text *problems, cl_platform_id platform, cl_uint index, cl_int code)
{
    char name[CLBI_LABEL_BYTES];
    clbi_platform_name(name, platform);
    if (code == CL_SUCCESS || code == CL_DEVICE_NOT_FOUND) {
        clbi_text_printf(problems, "platform %u (%s) has no device: %s\n", index, name,
                         remedy_for_empty(name));
        return;
    }
    (void)clbi_opencl_fail("clGetDeviceIDs", code);
    clbi_text_printf(problems, "platform %u (%s) was left out: %s\n", index, name,
                     clb_last_error());
}

static clb_status add_platform(clb_device_list *list, clbi_text *problems, cl_platform_id platform,
                               cl_uint index)
{
    cl_device_id ids[MAX_PLATFORM_DEVICES];
    cl_uint count = 0;
    const cl_int code =
        clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, MAX_PLATFORM_DEVICES, ids, &count);
    if (code != CL_SUCCESS || count == 0) {
        note_platform(problems, platform, index, code);
        return CLB_OK;
    }
    for (cl_uint d = 0; d < count && d < MAX_PLATFORM_DEVICES; d++) {
        CLB_TRY(CLBI_RESERVE(list->devices, list->capacity, list->count + 1));
        clbi_device *device = &list->devices[list->count];
        if (clbi_device_describe(device, ids[d]) != CLB_OK) {
            clbi_text_printf(problems, "device %u:%u was left out: %s\n", index, d,
                             clb_last_error());
            continue;
        }
        (void)snprintf(device->selector, sizeof device->selector, "%u:%u", index, d);
        device->index = (int64_t)list->count++;
    }
    return CLB_OK;
}

static clb_status add_platforms(clb_device_list *list, clbi_text *problems)
{
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint count = 0;
    const cl_int code = clGetPlatformIDs(MAX_PLATFORMS, platforms, &count);
    if (code == NO_PLATFORM || (code == CL_SUCCESS && count == 0)) {
        clbi_text_add(problems, no_driver);
        return CLB_OK;
    }
    if (clbi_opencl_check("clGetPlatformIDs", code) != CLB_OK) {
        clbi_text_printf(problems, "%s\n", clb_last_error());
        return CLB_OK;
    }
    for (cl_uint p = 0; p < count && p < MAX_PLATFORMS; p++)
        CLB_TRY(add_platform(list, problems, platforms[p], p));
    return CLB_OK;
}

clb_status clbi_opencl_claim(void)
{
    static atomic_uint owner;
    const unsigned ours = clbi_process_generation();
    unsigned first = 0;
    return atomic_compare_exchange_strong(&owner, &first, ours) ? CLB_OK
                                                                : clbi_check_not_forked(first);
}

clb_status clb_device_list_create(clb_device_list **out)
{
    /* Loaders and drivers start themselves up in these calls, and not all do it thread-safely. */
    static clbi_lock start_up = CLBI_DRIVER_LOCK_INIT;

    CLBI_REQUIRE_OUT(out);
    CLB_TRY(clbi_opencl_claim());
    clb_device_list *list = clbi_alloc(1, sizeof *list);
    if (!list)
        return CLB_ERROR_NO_MEMORY;
    clbi_saved_error saved;
    clbi_error_save(&saved);
    clbi_text problems = {0};
    clbi_lock_acquire(&start_up);
    clb_status status = add_platforms(list, &problems);
    clbi_lock_release(&start_up);
    if (status == CLB_OK)
        status = clbi_text_finish(&list->problems, &problems);
    if (status != CLB_OK) {
        clbi_text_discard(&problems);
        clb_device_list_release(list);
        return status;
    }
    clbi_error_restore(&saved);
    *out = list;
    return CLB_OK;
}

void clb_device_list_release(clb_device_list *list)
{
    if (!list)
        return;
    clbi_free(list->devices);
    clbi_free(list->problems);
    clbi_free(list);
}

clb_status clbi_device_find_index(clbi_device *device)
{
    cl_device_id whole = device->id;
    for (cl_device_id parent = whole; parent;) {
        whole = parent;
        CLB_TRY(clbi_opencl_check(
            "clGetDeviceInfo",
            clGetDeviceInfo(whole, CL_DEVICE_PARENT_DEVICE, sizeof(cl_device_id), &parent, NULL)));
    }
    clb_device_list *list;
    CLB_TRY(clb_device_list_create(&list));
    for (size_t i = 0; i < list->count; i++)
        if (list->devices[i].id == whole)
            device->index = (int64_t)i;
    clb_device_list_release(list);
    return CLB_OK;
}

size_t clb_device_list_count(const clb_device_list *list)
{
    return list ? list->count : 0;
}

clb_status clb_device_list_get_info(clb_device_info *info, const clb_device_list *list,
                                    size_t index)
{
    CLBI_REQUIRE(info);
    CLBI_REQUIRE(list);
    if (index >= list->count)
        return CLBI_FAIL(CLB_ERROR_ARGUMENT, "there is no device %zu in a list of %zu", index,
                         list->count);
    const clb_device_info ours = clbi_device_info(&list->devices[index]);
    return clbi_versioned_write(info, &ours, sizeof ours);
}

const char *clb_device_list_problems(const clb_device_list *list)
{
    return list ? list->problems : "";
}
