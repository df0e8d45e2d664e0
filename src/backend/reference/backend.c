/* The reference back end: buffers in host memory, and stages run one element at a time. */
#include "backend/reference/reference.h"

#include "backend/reference/element.h"
#include "base/memory.h"
#include <inttypes.h>
#include <math.h>
#include <string.h>

const clb_device_info clbi_reference_device = {
    .struct_size = sizeof(clb_device_info),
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

typedef struct host_buffer {
    clbi_buffer base;
    unsigned char *data; /* `own`, or the user's */
    unsigned char own[];
} host_buffer;

/* Running a stage */

typedef struct run {
    const clbi_stage *stage;
    const clbi_binding *operands;
    const clbi_bits *numbers;
    int64_t index[CLBI_MAX_RANK];
    clbi_bits values[CLBI_MAX_STAGE_STEPS]; /* of each step, at `index` */
} run;

static int64_t count_points(const clbi_stage *stage, clbi_dims dims)
{
    int64_t count = 1;
    for (int d = 0; d < stage->rank; d++)
        count *= clbi_dims_has(dims, d) ? stage->size[d] : 1;
    return count;
}

/* Moves to a row-major position among `dims`, leaving the other dimensions where they are. */
static void seek(run *r, clbi_dims dims, int64_t position)
{
    for (int d = r->stage->rank - 1; d >= 0; d--) {
        if (clbi_dims_has(dims, d)) {
            r->index[d] = position % r->stage->size[d];
            position /= r->stage->size[d];
        }
    }
}

static int64_t offset_of(const run *r, size_t operand)
{
    int64_t offset = r->operands[operand].offset;
    for (int d = 0; d < r->stage->rank; d++)
        offset += r->index[d] * r->stage->operands[operand].stride[d];
    return offset;
}

static void *element_of(const run *r, size_t operand)
{
    host_buffer *buffer = (host_buffer *)r->operands[operand].buffer;
    const size_t size = clb_dtype_size(r->stage->operands[operand].dtype);
    return buffer->data + (size_t)offset_of(r, operand) * size;
}

static clbi_bits load(const run *r, size_t input)
{
    const clbi_access *access = &r->stage->operands[input];
    if (access->is_position)
        return (clbi_bits)offset_of(r, input);
    const clbi_bits bits = clbi_bits_load(element_of(r, input), access->dtype);
    return access->dtype == CLB_BOOL ? bits != 0 : bits;
}

static clbi_bits evaluate(const run *r, const clbi_step *step)
{
    if (step->kind == CLBI_STEP_INPUT)
        return load(r, step->code);
    if (step->kind == CLBI_STEP_NUMBER)
        return r->numbers[step->code];

    const clb_dtype dtype = clbi_step_key_dtype(r->stage, step);
    if (step->kind == CLBI_STEP_CAST)
        return clbi_reference_cast(r->values[step->operands[0]], dtype, (clb_dtype)step->dtype);
    clbi_bits operands[CLBI_MAX_ARITY] = {0};
    for (int i = 0; i < clbi_step_arity(step); i++)
        operands[i] = r->values[step->operands[i]];
    return clbi_reference_op(step->code, dtype, operands);
}

static void run_steps(run *r)
{
    for (size_t i = 0; i < r->stage->nsteps; i++)
        r->values[i] = evaluate(r, &r->stage->steps[i]);
}

/* The value of a step at one position among the reduced dimensions. */
static clbi_bits term(run *r, size_t step, int64_t position)
{
    seek(r, r->stage->reduced, position);
    run_steps(r);
    return r->values[step];
}

/* A sum or a product in long double. A sum also keeps what each addition rounds away. */
static double accumulate(run *r, size_t step, clb_dtype dtype)
{
    const int64_t count = count_points(r->stage, r->stage->reduced);
    const bool sums = r->stage->combine == CLB_OP_ADD;
    long double total = sums ? 0 : 1;
    long double lost = 0;
    for (int64_t i = 0; i < count; i++) {
        const long double x = clbi_bits_to_double(term(r, step, i), dtype);
        const long double next = sums ? total + x : total * x;
        if (sums && isfinite(next))
            lost += fabsl(total) > fabsl(x) ? (total - next) + x : (x - next) + total;
        total = next;
    }
    return clbi_reference_round(sums ? total + lost : total, dtype);
}

static clbi_bits reduce(run *r, size_t step, clb_dtype dtype)
{
    const clbi_op combine = r->stage->combine;
    if (clbi_dtype_kind(dtype) == CLBI_KIND_FLOAT &&
        (combine == CLB_OP_ADD || combine == CLB_OP_MUL))
        return clbi_number_to_bits(clb_operand_float(accumulate(r, step, dtype)), dtype);

    const int64_t count = count_points(r->stage, r->stage->reduced);
    clbi_bits result = term(r, step, 0);
    for (int64_t i = 1; i < count; i++)
        result = clbi_reference_op(combine, dtype, (clbi_bits[]){result, term(r, step, i)});
    return result;
}

static void run_point(run *r)
{
    const clbi_stage *stage = r->stage;
    if (!stage->reduces)
        run_steps(r);
    for (size_t i = stage->ninputs; i < stage->ninputs + stage->noutputs; i++) {
        const clbi_access *output = &stage->operands[i];
        const clb_dtype dtype = (clb_dtype)stage->steps[output->step].dtype;
        clbi_bits value = stage->reduces ? reduce(r, output->step, dtype) : r->values[output->step];
        if (dtype != output->dtype)
            value = clbi_reference_cast(value, dtype, output->dtype);
        clbi_bits_store(element_of(r, i), output->dtype, value);
    }
}

/* A task is its stage: there is nothing to prepare. */

static clb_status prepare(clbi_task **out, clbi_backend *backend, const clbi_stage *stage)
{
    (void)backend;
    *out = (clbi_task *)stage;
    return CLB_OK;
}

static clb_status run_task(clbi_backend *backend, clbi_task *task, const clbi_binding *operands,
                           const clbi_bits *numbers)
{
    const clbi_stage *stage = (const clbi_stage *)task;
    run r = {.stage = stage, .operands = operands, .numbers = numbers};
    const clbi_dims kept = stage->reduces ? ~stage->reduced : clbi_dims_all(stage->rank);
    const int64_t count = count_points(stage, kept);
    for (int64_t i = 0; i < count; i++) {
        seek(&r, kept, i);
        run_point(&r);
    }
    backend->stats.kernels_launched++;
    return CLB_OK;
}

static void discard(clbi_backend *backend, clbi_task *task)
{
    (void)backend;
    (void)task;
}

static clb_status explain(clbi_text *text, clbi_backend *backend, const clbi_stage *stage,
                          bool with_source)
{
    (void)backend;
    (void)with_source;
    clbi_text_printf(text, "  loop: the reference's, over %" PRId64 " points, with no kernel\n",
                     count_points(stage, clbi_dims_all(stage->rank)));
    return CLB_OK;
}

/* Memory */

static clb_status allocate(clbi_buffer **out, clbi_backend *backend, size_t bytes)
{
    clb_context_stats *stats = &backend->stats;
    if (bytes > backend->device.memory_bytes - stats->bytes_in_use)
        return CLBI_FAIL(CLB_ERROR_NO_MEMORY,
                         "cannot allocate %zu bytes on the reference: %" PRIu64 " of the %" PRIu64
                         " allowed are in use",
                         bytes, stats->bytes_in_use, backend->device.memory_bytes);
    host_buffer *buffer = clbi_alloc(1, sizeof *buffer + bytes);
    if (!buffer)
        return CLB_ERROR_NO_MEMORY;
    atomic_init(&buffer->base.references, 1);
    buffer->base.bytes = bytes;
    buffer->base.space = buffer;
    buffer->data = buffer->own;

    stats->buffers_allocated++;
    stats->bytes_in_use += bytes;
    if (stats->bytes_in_use > stats->peak_bytes)
        stats->peak_bytes = stats->bytes_in_use;
    *out = &buffer->base;
    return CLB_OK;
}

static clb_status wrap_host(clbi_buffer **out, clbi_backend *backend, void *data, size_t bytes,
                            bool read_only)
{
    host_buffer *buffer = clbi_alloc(1, sizeof *buffer);
    if (!buffer)
        return CLB_ERROR_NO_MEMORY;
    atomic_init(&buffer->base.references, 1);
    buffer->base.bytes = bytes;
    buffer->base.read_only = read_only;
    clbi_buffer_locate_in_host(&buffer->base, backend, data);
    buffer->data = data;
    *out = &buffer->base;
    return CLB_OK;
}

static void release(clbi_backend *backend, clbi_buffer *buffer)
{
    if (buffer->space == buffer)
        backend->stats.bytes_in_use -= buffer->bytes;
    clbi_free(buffer);
}

static void trim(clbi_backend *backend)
{
    (void)backend;
}

static clb_status write_bytes(clbi_backend *backend, clbi_buffer *buffer, size_t at,
                              const void *data, size_t bytes)
{
    (void)backend;
    memcpy(((host_buffer *)buffer)->data + at, data, bytes);
    return CLB_OK;
}

static clb_status read_bytes(clbi_backend *backend, void *data, clbi_buffer *buffer, size_t at,
                             size_t bytes)
{
    (void)backend;
    memcpy(data, ((host_buffer *)buffer)->data + at, bytes);
    return CLB_OK;
}

static clb_status sync_work(clbi_backend *backend)
{
    (void)backend;
    return CLB_OK;
}

static void destroy(clbi_backend *backend)
{
    clbi_free(backend);
}

clb_status clbi_reference_create(clbi_backend **out, const clb_context_options *options)
{
    static const clbi_backend_calls calls = {
        .destroy = destroy,
        .allocate = allocate,
        .release = release,
        .trim = trim,
        .wrap_host = wrap_host,
        .write = write_bytes,
        .read = read_bytes,
        .sync = sync_work,
        .prepare = prepare,
        .run = run_task,
        .discard = discard,
        .explain = explain,
    };
    clbi_backend *backend = clbi_alloc(1, sizeof *backend);
    if (!backend)
        return CLB_ERROR_NO_MEMORY;
    backend->calls = &calls;
    backend->device = clbi_reference_device;
    if (options && options->max_memory_bytes != 0 &&
        options->max_memory_bytes < backend->device.memory_bytes)
        backend->device.memory_bytes = options->max_memory_bytes;
    *out = backend;
    return CLB_OK;
}
