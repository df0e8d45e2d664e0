/* Proving that a device works. Some drivers list devices that they cannot compile for, and PoCL
 * without a linker on PATH reports success and runs nothing. */
#include "backend/opencl/compiler.h"
#include "backend/opencl/disk_cache.h"
#include "base/hash.h"
#include "base/memory.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ITEMS = 4, REMEMBERED = 16 };

/* It needs what every kernel needs: OpenCL C 1.2, 64-bit integers and the host's byte order. */
static const char source[] = "__kernel void " CLBI_KERNEL_NAME "(__global ulong *x)\n"
                             "{\n"
                             "    x[get_global_id(0)] += 0xffffffffUL;\n"
                             "}\n";

static clbi_lock lock = CLBI_DRIVER_LOCK_INIT;
static uint64_t proven[REMEMBERED]; /* hashes of keys, for when the disk cache is of no use */
static size_t nproven;

static clb_status launch(clbi_opencl *cl, clbi_buffer *buffer)
{
    cl_kernel kernel;
    CLB_TRY(clbi_compiler_build_afresh(&kernel, cl, source));
    const cl_mem *memory = &((clbi_opencl_buffer *)buffer)->memory;
    clb_status status =
        clbi_opencl_check("clSetKernelArg", clSetKernelArg(kernel, 0, sizeof *memory, memory));
    if (status == CLB_OK)
        status = clbi_opencl_enqueue(cl, kernel, ITEMS, 1);
    (void)clReleaseKernel(kernel);
    return status;
}

static clb_status compute(clbi_backend *backend, clbi_buffer *buffer)
{
    uint64_t values[ITEMS] = {0, 1, 2, 3};
    CLB_TRY(backend->calls->write(backend, buffer, 0, values, sizeof values));
    CLB_TRY(launch((clbi_opencl *)backend, buffer));
    CLB_TRY(backend->calls->read(backend, values, buffer, 0, sizeof values));
    for (uint64_t i = 0; i < ITEMS; i++)
        if (values[i] != i + UINT32_MAX)
            return CLBI_FAIL(CLB_ERROR_DEVICE,
                             "a test kernel gave a wrong result (PoCL does that if it cannot find "
                             "`ld` on PATH: install binutils)");
    return CLB_OK;
}

static clb_status try_out(const clbi_device *device)
{
    clbi_backend *backend;
    CLB_TRY(clbi_opencl_create(&backend, device, NULL, &(clb_context_options){0}));
    clbi_buffer *buffer;
    clb_status status = backend->calls->allocate(&buffer, backend, ITEMS * sizeof(uint64_t));
    if (status == CLB_OK) {
        status = compute(backend, buffer);
        backend->calls->release(backend, buffer);
    }
    backend->calls->destroy(backend);
    return status;
}

static clb_status recall_or_try(const clbi_device *device, const char *key)
{
    const uint64_t hash = clbi_hash(CLBI_HASH_START, key, strlen(key));
    for (size_t i = 0; i < nproven && i < REMEMBERED; i++)
        if (proven[i] == hash)
            return CLB_OK;
    uint64_t cache_bytes;
    CLB_TRY(clbi_disk_cache_limit(&cache_bytes));
    size_t bytes;
    unsigned char *record = cache_bytes ? clbi_disk_cache_load(&bytes, key) : NULL;
    if (!record) {
        CLB_TRY(try_out(device));
        clbi_disk_cache_store(key, "", 0, cache_bytes);
    }
    clbi_free(record);
    proven[nproven++ % REMEMBERED] = hash;
    return CLB_OK;
}

clb_status clbi_device_prove(const clbi_device *device)
{
    clbi_identity identity;
    clbi_device_identify(&identity, device);
    /* A proof holds only for the PATH that it was made with. */
    const char *path = getenv("PATH");
    char key[sizeof identity.text + 64];
    (void)snprintf(key, sizeof key, "%sworks as %s with PATH %016" PRIx64, identity.text,
                   device->selector, path ? clbi_hash(CLBI_HASH_START, path, strlen(path)) : 0);
    clbi_lock_acquire(&lock);
    const clb_status status = recall_or_try(device, key);
    clbi_lock_release(&lock);
    return status;
}
