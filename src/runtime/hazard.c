/* Destinations that overlap inputs, or each other. */
#include "runtime/hazard.h"

static clbi_region region_of(const clbi_buffer *buffer, clb_dtype dtype, const clbi_layout *layout)
{
    const int64_t bytes = (int64_t)clb_dtype_size(dtype);
    return (clbi_region){layout->shape.rank, layout->shape.size, layout->stride, bytes,
                         buffer->origin + layout->offset * bytes};
}

static const clbi_buffer *buffer_of(const clbi_executable *executable, const clbi_access *access)
{
    return clbi_access_is_position(access) ? NULL : executable->slots[access->slot].buffer;
}

/* The region points into `layout`. */
static clbi_region region_of_operand(clbi_layout *layout, const clbi_executable *executable,
                                     const clbi_stage *stage, size_t operand)
{
    const clbi_access *access = &stage->operands[operand];
    const clbi_binding *slot = &executable->slots[access->slot];
    clbi_stage_region(layout, stage, operand);
    layout->offset += slot->offset;
    return region_of(slot->buffer, access->dtype, layout);
}

static bool is_read_too_late(const clbi_executable *executable, const clbi_stage *writer,
                             size_t output)
{
    const clbi_program *program = &executable->program;
    const clbi_buffer *buffer = buffer_of(executable, &writer->operands[output]);
    for (const clbi_stage *reader = writer; reader < program->stages + program->nstages; reader++) {
        for (size_t input = 0; input < reader->ninputs; input++) {
            if (!clbi_buffers_may_share(buffer, buffer_of(executable, &reader->operands[input])))
                continue;
            clbi_layout layouts[2];
            const clbi_region written = region_of_operand(&layouts[0], executable, writer, output);
            const clbi_region read = region_of_operand(&layouts[1], executable, reader, input);
            const bool one_for_one = reader == writer &&
                                     clbi_stage_may_replace_input(writer, output) &&
                                     !clbi_access_is_irregular(&reader->operands[input]) &&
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
    for (size_t i = 0; i < program->nstages; i++) {
        const clbi_stage *stage = &program->stages[i];
        for (size_t k = stage->ninputs; k < stage->noperands; k++)
            if (clbi_program_is_result(program, stage->operands[k].slot) &&
                is_read_too_late(executable, stage, k))
                return true;
    }
    return false;
}

clb_status clbi_hazard_check_destinations(size_t count, clb_tensor *const *dsts)
{
    for (size_t i = 1; i < count; i++) {
        for (size_t j = 0; j < i; j++) {
            if (!clbi_buffers_may_share(dsts[i]->buffer, dsts[j]->buffer))
                continue;
            const clbi_region a = region_of(dsts[i]->buffer, dsts[i]->dtype, &dsts[i]->layout);
            const clbi_region b = region_of(dsts[j]->buffer, dsts[j]->dtype, &dsts[j]->layout);
            if (clbi_regions_overlap(&a, &b))
                return CLBI_FAIL(CLB_ERROR_OVERLAP, "destinations %zu and %zu share memory", j + 1,
                                 i + 1);
        }
    }
    return CLB_OK;
}
