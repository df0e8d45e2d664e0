/* The reference back end: buffers in host memory, on which interpreter.c runs the stages. */
#include "backend/reference/reference.h"

#include "backend/reference/interpreter.h"
#include "backend/store.h"
#include "base/memory.h"

#include <inttypes.h>

const clb_device_info clbi_reference_device = {
    .struct_size = sizeof(clb_device_info),
    .index = -1,
    .selector = "ref",
    .name = "Reference (plain C on the host)",
    .vendor = "clbroadcast",
    .platform = "clbroadcast",
    .opencl_version = "",
    .driver_version = "",
    .type = CLB_DEVICE_REFERENCE,
    .has_float64 = true,
    .keeps_subnormals = true,
    .shares_host_memory = true,
    .compute_units = 1,
    .max_work_group_size = 1,
    .memory_bytes = PTRDIFF_MAX,
    .max_buffer_bytes = PTRDIFF_MAX,
};

static clb_status run(clbi_backend *backend, clbi_task *task, const clbi_binding *operands,
                      const clbi_bits *numbers)
{
    const clbi_stage *stage = (const clbi_stage *)task;
    clbi_host_operand on_host[CLBI_MAX_STAGE_OPERANDS];
    for (size_t k = 0; k < stage->noperands; k++) {
        const clbi_store *store = (const clbi_store *)operands[k].buffer;
        on_host[k] =
            (clbi_host_operand){store ? (unsigned char *)store->memory : NULL, operands[k].offset};
    }
    CLB_TRY(clbi_reference_run(stage, on_host, numbers));
    backend->stats.kernels_launched++;
    return CLB_OK;
}

static clb_status explain(clbi_text *text, clbi_backend *backend, const clbi_stage *stage,
                          bool with_source)
{
    (void)backend;
    (void)with_source;
    clbi_text_printf(text, "    loop: the reference's, over %" PRId64 " points, with no kernel\n",
                     clbi_stage_points(stage));
    return CLB_OK;
}

static clb_status allocate(clbi_buffer **out, clbi_backend *backend, size_t bytes)
{
    const clb_context_stats *stats = &backend->stats;
    if (bytes > backend->device.memory_bytes - stats->bytes_in_use)
        return CLBI_FAIL(CLB_ERROR_NO_MEMORY,
                         "cannot allocate %zu bytes on the reference: %" PRIu64 " of the %" PRIu64
                         " allowed are in use",
                         bytes, stats->bytes_in_use, backend->device.memory_bytes);
    return clbi_store_allocate(out, backend, bytes, false);
}

static void destroy(clbi_backend *backend)
{
    clbi_free(backend);
}

void clbi_reference_start(clbi_backend *backend, const clb_context_options *options)
{
    static const clbi_backend_calls calls = {
        .destroy = destroy,
        .allocate = allocate,
        .release = clbi_store_release,
        .wrap_host = clbi_store_wrap_host,
        .write = clbi_store_write,
        .read = clbi_store_read,
        .run = run,
        .explain = explain,
    };
    backend->calls = &calls;
    backend->device = clbi_reference_device;
    backend->policy = (clbi_policy){.takes_masks = true,
                                    .ignores_alignment = true,
                                    .scatter_parts = 1,
                                    .max_optional_bytes = PTRDIFF_MAX};
    if (options && options->max_memory_bytes != 0 &&
        options->max_memory_bytes < backend->device.memory_bytes)
        backend->device.memory_bytes = options->max_memory_bytes;
}

clb_status clbi_reference_create(clbi_backend **out, const clb_context_options *options)
{
    *out = clbi_alloc(1, sizeof **out);
    if (!*out)
        return CLB_ERROR_NO_MEMORY;
    clbi_reference_start(*out, options);
    return CLB_OK;
}
