/* Destinations that overlap inputs, or each other. */
#include "runtime/hazard.h"

static clbi_region region_of(const clbi_buffer *buffer, clb_dtype dtype, int rank,
                             const int64_t *size, const int64_t *stride, int64_t offset)
{
    const int64_t bytes = (int64_t)clb_dtype_size(dtype);
    return (clbi_region){rank, size, stride, bytes, buffer->origin + offset * bytes};
}

static bool may_share(const clbi_buffer *a, const clbi_buffer *b)
{
    return a && b && a->space == b->space && a->origin < b->origin + (int64_t)b->bytes &&
           b->origin < a->origin + (int64_t)a->bytes;
}

static const clbi_buffer *buffer_of(const clbi_executable *executable, const clbi_pass *pass,
                                    size_t operand)
{
    const int slot = pass->slots[operand];
    return slot == CLBI_NO_SLOT ? NULL : executable->slots[slot].buffer;
}

static clbi_region region_of_operand(const clbi_executable *executable, const clbi_pass *pass,
                                     size_t operand)
{
    const clbi_binding *slot = &executable->slots[pass->slots[operand]];
    const clbi_access *access = &pass->stage.operands[operand];
    return region_of(slot->buffer, access->dtype, pass->stage.rank, pass->stage.size,
                     access->stride, access->offset + slot->offset);
}

static bool is_read_too_late(const clbi_executable *executable, const clbi_pass *writer,
                             size_t output)
{
    const clbi_program *program = &executable->program;
    const clbi_buffer *buffer = buffer_of(executable, writer, output);
    for (const clbi_pass *reader = writer; reader < program->passes + program->npasses; reader++) {
        for (size_t input = 0; input < reader->stage.ninputs; input++) {
            if (!may_share(buffer, buffer_of(executable, reader, input)))
                continue;
            const clbi_region written = region_of_operand(executable, writer, output);
            const clbi_region read = region_of_operand(executable, reader, input);
            const bool one_for_one = reader == writer && !writer->stage.reduces &&
                                     clbi_regions_identical(&written, &read);
            if (!one_for_one && clbi_regions_overlap(&written, &read))
                return true;
        }
    }
    return false;
}

bool clbi_hazard_exists(const clbi_executable *executable)
{
    const clbi_program *program = &executable->program;
    for (const clbi_pass *pass = program->passes; pass < program->passes + program->npasses; pass++)
        for (size_t k = pass->stage.ninputs; k < pass->stage.ninputs + pass->stage.noutputs; k++)
            if (clbi_program_is_result(program, pass->slots[k]) &&
                is_read_too_late(executable, pass, k))
                return true;
    return false;
}

static clbi_region region_of_tensor(const clb_tensor *t)
{
    const clbi_layout *layout = &t->layout;
    return region_of(t->buffer, t->dtype, layout->shape.rank, layout->shape.size, layout->stride,
                     layout->offset);
}

clb_status clbi_hazard_check_destinations(size_t count, clb_tensor *const *dsts)
{
    for (size_t i = 1; i < count; i++) {
        for (size_t j = 0; j < i; j++) {
            if (!may_share(dsts[i]->buffer, dsts[j]->buffer))
                continue;
            const clbi_region a = region_of_tensor(dsts[i]);
            const clbi_region b = region_of_tensor(dsts[j]);
            if (clbi_regions_overlap(&a, &b))
                return CLBI_FAIL(CLB_ERROR_OVERLAP, "destinations %zu and %zu share memory", j + 1,
                                 i + 1);
        }
    }
    return CLB_OK;
}
