/* Proving that a device works, and that a vendor's shuffles do on it. Some drivers list devices
 * that they cannot compile for, and PoCL without a linker on PATH reports success and runs
 * nothing. */
#include "backend/opencl/compiler.h"
#include "backend/opencl/disk_cache.h"
#include "base/arithmetic.h"
#include "base/hash.h"
#include "base/memory.h"
#include "codegen/embedded.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { REMEMBERED = 16 };

static clbi_lock lock = CLBI_DRIVER_LOCK_INIT;
static uint64_t proven[REMEMBERED]; /* hashes of keys, for when the disk cache is of no use */
static size_t nproven;

/* A kernel with one argument, which it changes in place. */
typedef struct trial {
    const char *source;
    void *data;
    size_t bytes;
    size_t items, group_size;
} trial;

static clb_status run_in(clbi_opencl *cl, clbi_buffer *buffer, const trial *t)
{
    CLB_TRY(cl->base.calls->write(&cl->base, buffer, 0, t->data, t->bytes));
    cl_kernel kernel;
    CLB_TRY(clbi_compiler_build_afresh(&kernel, cl, t->source));
    const cl_mem *memory = &((clbi_opencl_buffer *)buffer)->memory;
    clb_status status =
        clbi_opencl_check("clSetKernelArg", clSetKernelArg(kernel, 0, sizeof *memory, memory));
    if (status == CLB_OK)
        status = clbi_opencl_enqueue(cl, kernel, t->items, t->group_size);
    (void)clReleaseKernel(kernel);
    CLB_TRY(status);
    return cl->base.calls->read(&cl->base, t->data, buffer, 0, t->bytes);
}

/* It runs in a context of its own, so that a failure harms no other. */
static clb_status run(const clbi_device *device, const trial *t)
{
    clbi_backend *backend;
    CLB_TRY(clbi_opencl_open(&backend, device, NULL, &(clb_context_options){0}));
    clbi_buffer *buffer;
    clb_status status = backend->calls->allocate(&buffer, backend, t->bytes);
    if (status == CLB_OK) {
        status = run_in((clbi_opencl *)backend, buffer, t);
        backend->calls->release(backend, buffer);
    }
    backend->calls->destroy(backend);
    return status;
}

/* It needs what every kernel needs: OpenCL C 1.2, 64-bit integers and the host's byte order. */
static clb_status try_device(const clbi_device *device, const clbi_target *unused)
{
    static const char source[] = "__kernel void " CLBI_KERNEL_NAME "(__global ulong *x)\n"
                                 "{\n"
                                 "    x[get_global_id(0)] += 0xffffffffUL;\n"
                                 "}\n";
    (void)unused;
    uint64_t values[] = {0, 1, 2, 3};
    CLB_TRY(run(device, &(trial){source, values, sizeof values, CLBI_COUNT(values), 1}));
    for (uint64_t i = 0; i < CLBI_COUNT(values); i++)
        if (values[i] != i + UINT32_MAX)
            return CLBI_FAIL(CLB_ERROR_DEVICE,
                             "a test kernel gave a wrong result (PoCL does that if it cannot find "
                             "`ld` on PATH: install binutils)");
    return CLB_OK;
}

/* Each word names, in its low bits, the lane that its work-item reads from. */
static uint32_t word_at(size_t place)
{
    return (uint32_t)(clbi_hash(CLBI_HASH_START, &place, sizeof place) >> 16);
}

static clb_status try_shuffles(const clbi_device *device, const clbi_target *target)
{
    enum { MOST_ITEMS = 256, ROUNDS = 8 };
    const size_t group = (size_t)clbi_power_of_two_from(target->max_group_size / 2 + 1, MOST_ITEMS);
    const size_t width = (size_t)target->subgroup_size;
    if (group < width)
        return CLBI_FAIL(CLB_ERROR_UNSUPPORTED, "a work-group is narrower than a shuffle");
    clbi_text text = {0};
    clbi_text_printf(&text,
                     "#define INLINE static inline\n#define GROUP %zu\n#define ROUNDS %d\n"
                     "#define SHUFFLES %d\n#define SHUFFLE_WIDTH %zu\n%s%s",
                     group, ROUNDS, (int)target->shuffles, width,
                     clbi_embedded_text("loops/common/shuffle.cl"),
                     clbi_embedded_text("prove_shuffles.cl"));
    char *source;
    CLB_TRY(clbi_text_finish(&source, &text));
    uint32_t words[ROUNDS * MOST_ITEMS];
    for (size_t i = 0; i < ROUNDS * group; i++)
        words[i] = word_at(i);
    const clb_status status =
        run(device, &(trial){source, words, ROUNDS * group * sizeof *words, group, group});
    clbi_free(source);
    CLB_TRY(status);
    for (size_t i = 0; i < ROUNDS * group; i++)
        if (words[i] != word_at(i - i % width + word_at(i) % width))
            return CLBI_FAIL(CLB_ERROR_DEVICE, "the shuffles gave a wrong result");
    return CLB_OK;
}

typedef clb_status (*attempt)(const clbi_device *device, const clbi_target *target);

static clb_status recall_or_try(attempt try_it, const clbi_device *device,
                                const clbi_target *target, const char *key)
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
        CLB_TRY(try_it(device, target));
        clbi_disk_cache_store(key, "", 0, cache_bytes);
    }
    clbi_free(record);
    proven[nproven++ % REMEMBERED] = hash;
    return CLB_OK;
}

/* A proof holds for one device and driver, and for the `claim` that it was made of. */
static clb_status prove(attempt try_it, const clbi_device *device, const clbi_target *target,
                        const char *claim)
{
    clbi_identity identity;
    clbi_device_identify(&identity, device);
    char key[sizeof identity.text + 128];
    (void)snprintf(key, sizeof key, "%s%s", identity.text, claim);
    clbi_lock_acquire(&lock);
    const clb_status status = recall_or_try(try_it, device, target, key);
    clbi_lock_release(&lock);
    return status;
}

static uint64_t hash_of(const char *text)
{
    return text ? clbi_hash(CLBI_HASH_START, text, strlen(text)) : 0;
}

clb_status clbi_device_prove(const clbi_device *device)
{
    char claim[128];
    (void)snprintf(claim, sizeof claim, "works as %s with PATH %016" PRIx64, device->selector,
                   hash_of(getenv("PATH")));
    return prove(try_device, device, NULL, claim);
}

clb_status clbi_opencl_create(clbi_backend **out, const clbi_device *device, cl_command_queue queue,
                              const clb_context_options *options)
{
    CLB_TRY(clbi_opencl_open(out, device, queue, options));
    clbi_target *target = &((clbi_opencl *)*out)->target;
    if (target->cpu_loops || target->shuffles <= CLBI_SHUFFLES_TWIN)
        return CLB_OK;
    char claim[128];
    (void)snprintf(claim, sizeof claim, "shuffles as %s:%d from %016" PRIx64,
                   clbi_shuffles_name(target->shuffles), target->subgroup_size,
                   hash_of(clbi_embedded_text("loops/common/shuffle.cl")));
    clbi_saved_error saved;
    clbi_error_save(&saved);
    if (prove(try_shuffles, device, target, claim) != CLB_OK)
        target->shuffles = CLBI_SHUFFLES_NONE;
    clbi_error_restore(&saved);
    return CLB_OK;
}
