/* A call may have thousands of tensors, so the written ones are sorted by address, and the stages
 * are looked at only for those that do overlap. */
#include "runtime/hazard.h"

#include "base/hash.h"
#include "base/hash_index.h"

#include <stdlib.h>

/* Destinations that are operands */

static bool are_twins(const clb_tensor *a, const clb_tensor *b)
{
    return a == b || (a && a->buffer == b->buffer && a->dtype == b->dtype && !a->read_only &&
                      clbi_shape_same_sizes(&a->layout.shape, &b->layout.shape) &&
                      clbi_layouts_agree(&a->layout, &b->layout));
}

static uint64_t hash_of(const clb_tensor *t)
{
    const uint64_t place[] = {t ? (uintptr_t)t->buffer : 0, t ? (uint64_t)t->layout.offset : 0};
    return clbi_hash(CLBI_HASH_START, place, sizeof place);
}

clb_status clbi_find_twins(int *twins, const clbi_call *call)
{
    clbi_hash_index index = {0};
    clb_status status = CLB_OK;
    const bool has_index = call->nresults > CLBI_FEW_DESTINATIONS;
    for (size_t k = 0; k < call->nargs && has_index && status == CLB_OK; k++)
        status = clbi_hash_index_add(&index, hash_of(clbi_call_tensor(call, k)));
    for (size_t i = 0; i < call->nresults; i++) {
        const uint64_t hash = has_index ? hash_of(call->dsts[i]) : 0;
        int k = CLBI_NO_OPERAND;
        do
            k = has_index                     ? clbi_hash_index_next(&index, hash, k)
                : (size_t)k + 1 < call->nargs ? k + 1
                                              : CLBI_NO_OPERAND;
        while (k >= 0 && !are_twins(clbi_call_tensor(call, (size_t)k), call->dsts[i]));
        twins[i] = k;
    }
    clbi_hash_index_destroy(&index);
    return status;
}

/* Stages */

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
            if (reader->operands[input].slot == writer->operands[output].slot ||
                !clbi_buffers_may_share(buffer, buffer_of(executable, &reader->operands[input])))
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

static bool any_is_read_too_late(const clbi_executable *executable)
{
    const clbi_program *program = &executable->program;
    for (size_t i = 0; i < program->nstages; i++) {
        const clbi_stage *stage = &program->stages[i];
        for (size_t k = stage->ninputs; k < stage->noperands; k++)
            if (executable->uses[stage->operands[k].slot].is_overlapped &&
                is_read_too_late(executable, stage, k))
                return true;
    }
    return false;
}

/* Tensors */

/* Whether `a` starts in an earlier space than `b`, or before `address` in the same. */
static bool starts_before(const clbi_written *a, const clbi_written *b, int64_t address)
{
    return a->space != b->space ? a->space < b->space : a->span.begin < address;
}

static int compare_written(const void *a, const void *b)
{
    return starts_before(b, a, ((const clbi_written *)a)->span.begin) -
           starts_before(a, b, ((const clbi_written *)b)->span.begin);
}

static clbi_written locate(const clbi_call *call, int slot)
{
    const clb_tensor *t = clbi_call_slot_tensor(call, (size_t)slot);
    if (!t || !t->buffer)
        return (clbi_written){.slot = slot};
    return (clbi_written){slot, (uintptr_t)t->buffer->space, clbi_tensor_span(t), 0};
}

static void sort_written(clbi_executable *executable, const clbi_call *call)
{
    clbi_written *written = executable->written;
    for (size_t i = 0; i < executable->nwritten; i++) {
        written[i] = locate(call, written[i].slot);
        executable->uses[written[i].slot].is_overlapped = false;
    }
    if (executable->nwritten > 1)
        qsort(written, executable->nwritten, sizeof *written, compare_written);
    for (size_t i = 0; i < executable->nwritten; i++) {
        const bool follows = i > 0 && written[i - 1].space == written[i].space;
        written[i].reach =
            clbi_max(written[i].span.end, follows ? written[i - 1].reach : INT64_MIN);
    }
}

static bool tensors_overlap(const clb_tensor *a, const clb_tensor *b)
{
    const clbi_region first = region_of(a->buffer, a->dtype, &a->layout);
    const clbi_region second = region_of(b->buffer, b->dtype, &b->layout);
    return clbi_regions_overlap(&first, &second);
}

/* Its place among the destinations, counted from 1; or 0 for an operand that only the text writes.
 */
static size_t destination_number(const clbi_program *program, const clbi_call *call, int slot)
{
    for (size_t r = 0; call->dsts && r < call->nresults; r++)
        if (program->slots[program->narguments + r].target == slot)
            return r + 1;
    return 0;
}

static clb_status refuse_two_writes(const clbi_program *program, const clbi_call *call, int a,
                                    int b)
{
    const size_t first = destination_number(program, call, a);
    const size_t second = destination_number(program, call, b);
    if (first > 0 && second > 0)
        return CLBI_FAIL(CLB_ERROR_OVERLAP, "destinations %zu and %zu share memory",
                         first < second ? first : second, first < second ? second : first);
    return CLBI_FAIL(CLB_ERROR_OVERLAP,
                     "the text writes to `%s`, which shares memory with another tensor that the "
                     "call writes",
                     call->expr->parameters[first > 0 ? b : a].name);
}

static clb_status note_overlap(clbi_executable *executable, const clbi_call *call, int written,
                               int other)
{
    const clbi_program *program = &executable->program;
    if (executable->uses[other].is_written)
        return refuse_two_writes(program, call, written, other);
    const size_t first_write = program->slots[written].times.first_write;
    if (first_write > 0 && program->slots[other].times.last_read >= first_write)
        return CLBI_FAIL(CLB_ERROR_OVERLAP,
                         "the text reads `%s` after it writes to `%s`, and the two share memory; "
                         "pass one tensor and take both views in the text, or pass a clone",
                         call->expr->parameters[other].name, call->expr->parameters[written].name);
    executable->uses[written].is_overlapped |= executable->uses[other].is_read;
    return CLB_OK;
}

/* Compares one slot with the written tensors, and sets *any if it overlaps one. */
static clb_status compare_slot(bool *any, clbi_executable *executable, const clbi_call *call,
                               int slot)
{
    const clbi_written own = locate(call, slot), *written = executable->written;
    size_t low = 0, high = executable->nwritten;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (starts_before(&written[middle], &own, own.span.end))
            low = middle + 1;
        else
            high = middle;
    }
    while (low-- > 0 && written[low].space == own.space && written[low].reach > own.span.begin) {
        if (written[low].slot == slot || !clbi_spans_overlap(written[low].span, own.span) ||
            !tensors_overlap(clbi_call_slot_tensor(call, (size_t)written[low].slot),
                             clbi_call_slot_tensor(call, (size_t)slot)))
            continue;
        CLB_TRY(note_overlap(executable, call, written[low].slot, slot));
        *any = true;
    }
    return CLB_OK;
}

clb_status clbi_find_hazard(bool *exists, clbi_executable *executable, const clbi_call *call)
{
    const clbi_program *program = &executable->program;
    bool any = false;
    sort_written(executable, call);
    for (size_t slot = 0; slot < program->narguments + program->nresults; slot++)
        if (slot < program->narguments || executable->uses[slot].is_written)
            CLB_TRY(compare_slot(&any, executable, call, (int)slot));
    *exists = any && !call->defers_writes && any_is_read_too_late(executable);
    return CLB_OK;
}
