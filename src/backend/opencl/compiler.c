/* Building kernels, through the disk cache.
 *
 * Note [When binaries are saved]
 * A binary is fetched from the driver only after the queue has next been waited for. The reason is
 * PoCL: it generates machine code at a kernel's first launch, so an earlier binary would lack it.
 *
 * On PoCL, fetching also compiles a generic version of the kernel, which adds about half to its
 * first build. A thread in the background would not hide that, since PoCL launches no kernel while
 * it compiles one. On other drivers fetching is only a copy. */
#include "backend/opencl/compiler.h"

#include "backend/opencl/disk_cache.h"
#include "backend/opencl/exit.h"
#include "backend/opencl/failed_kernels.h"
#include "base/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_LOG_BYTES = 1500 };

typedef struct unsaved {
    cl_program program;
    char *key;
} unsaved;

struct clbi_compiler {
    clbi_build_options options;
    unsigned context_id; /* see take_context_id; NO_ID on other drivers */
    clbi_identity identity;
    uint64_t cache_bytes;      /* 0 if the disk cache is off */
    size_t nunsaved, capacity; /* under cl->guard */
    unsaved *unsaved;
};

/* PoCL before version 7 can abort if two queues run the same kernel at once. So each live context
 * gets an id, and puts it in its build options, which makes its kernels differ from the others'.
 * Ids are reused, lowest first, so that cached binaries still match. */
enum { REUSED_IDS = 64, NO_ID = 0 };
static atomic_uint_least64_t taken_ids;
static atomic_uint next_fresh_id = REUSED_IDS + 1;

static unsigned take_context_id(const clbi_device *device)
{
    if (!clbi_device_is_pocl(device) || strtol(device->driver_version, NULL, 10) >= 7)
        return NO_ID;
    for (unsigned id = 1; id <= REUSED_IDS; id++) {
        const uint64_t bit = UINT64_C(1) << (id - 1);
        if (!(atomic_fetch_or(&taken_ids, bit) & bit))
            return id;
    }
    return atomic_fetch_add(&next_fresh_id, 1);
}

static void release_context_id(unsigned id)
{
    if (id != NO_ID && id <= REUSED_IDS)
        atomic_fetch_and(&taken_ids, ~(UINT64_C(1) << (id - 1)));
}

/* Without -w, some drivers print warnings on standard error. Where the device cannot round a
 * quotient or a root correctly, the kernels refine it, unless they would need an emulated fma for
 * that. */
clbi_build_options clbi_compiler_options(cl_device_fp_config float32, unsigned context_id)
{
    const bool has_fma = (float32 & CL_FP_FMA) != 0;
    const char *division = has_fma ? " -DREFINE_DIVIDE_SQRT" : "";
    if (float32 & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT)
        division = " -cl-fp32-correctly-rounded-divide-sqrt";
    clbi_build_options options;
    (void)snprintf(options.text, sizeof options.text, "-cl-std=CL1.2 -w -DCONTEXT_ID=%u%s%s",
                   context_id, division, has_fma ? "" : " -DNO_HARDWARE_FMA");
    return options;
}

clb_status clbi_compiler_create(clbi_opencl *cl, const clbi_device *device)
{
    cl->compiler = clbi_alloc(1, sizeof *cl->compiler);
    if (!cl->compiler)
        return CLB_ERROR_NO_MEMORY;
    cl->compiler->context_id = take_context_id(device);
    cl->compiler->options = clbi_compiler_options(device->float32, cl->compiler->context_id);
    clbi_device_identify(&cl->compiler->identity, device);
    return clbi_disk_cache_limit(&cl->compiler->cache_bytes);
}

void clbi_compiler_destroy(clbi_opencl *cl)
{
    if (cl->compiler) {
        clbi_compiler_save(cl);
        release_context_id(cl->compiler->context_id);
        clbi_free(cl->compiler->unsaved);
    }
    clbi_free(cl->compiler);
}

/* A program has a binary slot for each device of its context, which may be the user's. */
static unsigned char *fetch_binary(size_t *bytes, cl_program program, cl_device_id device)
{
    enum { MAX_DEVICES = 64 };
    cl_device_id devices[MAX_DEVICES] = {0};
    size_t sizes[MAX_DEVICES] = {0};
    unsigned char *binaries[MAX_DEVICES] = {0};
    size_t list_bytes = 0;
    if (clGetProgramInfo(program, CL_PROGRAM_DEVICES, sizeof devices, devices, &list_bytes) ||
        clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof sizes, sizes, NULL))
        return NULL;
    const size_t count = list_bytes / sizeof(cl_device_id);
    size_t ours = 0;
    while (ours < count && devices[ours] != device)
        ours++;
    if (ours == count || sizes[ours] == 0)
        return NULL;
    *bytes = sizes[ours];
    binaries[ours] = clbi_alloc(*bytes, 1);
    if (binaries[ours] && clGetProgramInfo(program, CL_PROGRAM_BINARIES, count * sizeof *binaries,
                                           binaries, NULL) == CL_SUCCESS)
        return binaries[ours];
    clbi_free(binaries[ours]);
    return NULL;
}

static void save(clbi_opencl *cl, const unsaved *entry)
{
    if (clbi_exit_has_begun())
        return;
    clbi_saved_error saved;
    clbi_error_save(&saved);
    size_t bytes = 0;
    unsigned char *binary = fetch_binary(&bytes, entry->program, cl->device);
    if (binary)
        clbi_disk_cache_store(entry->key, binary, bytes, cl->compiler->cache_bytes);
    clbi_free(binary);
    clbi_error_restore(&saved);
}

void clbi_compiler_save(clbi_opencl *cl)
{
    struct clbi_compiler *compiler = cl->compiler;
    for (;;) {
        unsaved entry = {0};
        clbi_lock_acquire(&cl->guard);
        if (compiler->nunsaved > 0)
            entry = compiler->unsaved[--compiler->nunsaved];
        clbi_lock_release(&cl->guard);
        if (!entry.program)
            return;
        save(cl, &entry);
        (void)clReleaseProgram(entry.program);
        clbi_free(entry.key);
    }
}

/* Takes over the program and its key, unless memory is short. */
static bool save_later(clbi_opencl *cl, cl_program program, char *key)
{
    struct clbi_compiler *compiler = cl->compiler;
    clbi_saved_error saved;
    clbi_error_save(&saved);
    clbi_lock_acquire(&cl->guard);
    const bool has_room =
        CLBI_RESERVE(compiler->unsaved, compiler->capacity, compiler->nunsaved + 1) == CLB_OK;
    if (has_room)
        compiler->unsaved[compiler->nunsaved++] = (unsaved){program, key};
    clbi_lock_release(&cl->guard);
    clbi_error_restore(&saved);
    return has_room;
}

/* NULL on a miss. A binary that the driver refuses is one too, and gets replaced. */
static cl_kernel load(clbi_opencl *cl, const char *key)
{
    size_t bytes = 0;
    unsigned char *binary = clbi_disk_cache_load(&bytes, key);
    if (!binary)
        return NULL;
    const unsigned char *binaries[] = {binary};
    cl_program program =
        clCreateProgramWithBinary(cl->context, 1, &cl->device, &bytes, binaries, NULL, NULL);
    cl_kernel kernel = NULL;
    if (program && !clBuildProgram(program, 1, &cl->device, cl->compiler->options.text, NULL, NULL))
        kernel = clCreateKernel(program, CLBI_KERNEL_NAME, NULL);
    if (program)
        (void)clReleaseProgram(program);
    clbi_free(binary);
    return kernel;
}

/* NVIDIA's driver has other codes for what its assembler refuses. */
static bool is_rejection(cl_int code)
{
    enum { UNKNOWN_ERROR_NVIDIA = -9999 };
    return code == CL_BUILD_PROGRAM_FAILURE || code == CL_INVALID_BINARY ||
           code == UNKNOWN_ERROR_NVIDIA;
}

static clb_status rejected(clbi_opencl *cl, cl_program program, const char *source)
{
    size_t bytes = 0;
    (void)clGetProgramBuildInfo(program, cl->device, CL_PROGRAM_BUILD_LOG, 0, NULL, &bytes);
    char *log = clbi_alloc(bytes + 1, 1);
    if (log)
        (void)clGetProgramBuildInfo(program, cl->device, CL_PROGRAM_BUILD_LOG, bytes, log, NULL);
    const char *text = log && *log ? log : "(it gave no log)";
    clbi_failed_kernel_add_log(source, cl->compiler->options.text, text);
    clbi_error_set("the driver of %s rejected a kernel:\n%.*s", cl->base.device.name, MAX_LOG_BYTES,
                   text);
    clbi_free(log);
    return CLB_ERROR_COMPILE;
}

/* The caller releases *program, even after a failure. */
static clb_status compile(cl_kernel *out, cl_program *program, clbi_opencl *cl, const char *source)
{
    cl_int code = CL_SUCCESS;
    clbi_failed_kernel_save(source);
    *program = clCreateProgramWithSource(cl->context, 1, &source, NULL, &code);
    CLB_TRY(clbi_opencl_check("clCreateProgramWithSource", code));
    code = clBuildProgram(*program, 1, &cl->device, cl->compiler->options.text, NULL, NULL);
    clbi_exit_note_compilation();
    if (is_rejection(code))
        return rejected(cl, *program, source);
    CLB_TRY(clbi_opencl_check("clBuildProgram", code));
    *out = clCreateKernel(*program, CLBI_KERNEL_NAME, &code);
    if (code == CL_SUCCESS)
        clbi_failed_kernel_remove(source);
    return clbi_opencl_check("clCreateKernel", code);
}

/* It takes over `key`, which is NULL if the disk cache is not to be used. */
static clb_status build(cl_kernel *out, clbi_opencl *cl, const char *source, char *key)
{
    *out = key ? load(cl, key) : NULL;
    cl_program program = NULL;
    const clb_status status = *out ? CLB_OK : compile(out, &program, cl, source);
    atomic_fetch_add(&cl->base.kernels_compiled, status == CLB_OK);
    if (status == CLB_OK && program && key && save_later(cl, program, key))
        return CLB_OK;
    if (program)
        (void)clReleaseProgram(program);
    clbi_free(key);
    return status;
}

clb_status clbi_compiler_build_afresh(cl_kernel *out, clbi_opencl *cl, const char *source)
{
    return build(out, cl, source, NULL);
}

clb_status clbi_opencl_build(cl_kernel *out, clbi_opencl *cl, const char *source)
{
    *out = NULL;
    char *key = NULL;
    if (cl->compiler->cache_bytes > 0) {
        clbi_text text = {0};
        clbi_text_printf(&text, "%s%s\n", cl->compiler->identity.text, cl->compiler->options.text);
        clbi_text_add(&text, source);
        CLB_TRY(clbi_text_finish(&key, &text));
    }
    return build(out, cl, source, key);
}
