/* The life of an executable. */
#include "runtime/executable.h"

#include "base/memory.h"
#include "runtime/constants.h"

static void note_uses(clbi_executable *executable)
{
    const clbi_program *program = &executable->program;
    executable->first_write = program->nstages;
    for (size_t i = program->nstages; i-- > 0;) {
        const clbi_stage *stage = &program->stages[i];
        for (size_t k = 0; k < stage->noperands; k++) {
            const int slot = stage->operands[k].slot;
            if (k < stage->ninputs && slot != CLBI_NO_SLOT)
                executable->uses[slot].is_read = true;
            if (k >= stage->ninputs && clbi_program_is_target(program, slot))
                executable->first_write = i;
        }
    }
    for (size_t slot = program->narguments; slot < program->nslots; slot++) {
        const clbi_slot *result = &program->slots[slot];
        if (!result->is_given)
            continue;
        executable->uses[result->target].is_written = true;
        executable->written[executable->nwritten++].slot = result->target;
    }
}

/* Note [Heirs]
 * A call must not run out of memory after it has changed a tensor of the caller's, so its first
 * write allocates all that the later stages need. So that thirty layers then take no more than one
 * does, a temporary that ends leaves its buffer to an heir: a later one of the same size. */
typedef struct estate {
    int count;
    int slots[64]; /* that have ended and have no heir, the latest last */
} estate;

static void remove_from(estate *ended, int i)
{
    for (ended->count--; i < ended->count; i++)
        ended->slots[i] = ended->slots[i + 1];
}

static void inherit(clbi_executable *executable, estate *ended, int slot)
{
    const clbi_slot *slots = executable->program.slots;
    for (int i = ended->count; i-- > 0;) {
        if (slots[ended->slots[i]].bytes != slots[slot].bytes)
            continue;
        executable->uses[ended->slots[i]].heir = slot;
        executable->uses[slot].is_heir = true;
        remove_from(ended, i);
        return;
    }
}

/* Temporaries are numbered in the order of their first stages. */
static void find_heirs(clbi_executable *executable)
{
    const clbi_program *program = &executable->program;
    estate ended = {0};
    int newest = 0;
    for (size_t i = 0; i < program->nstages; i++) {
        const clbi_stage *stage = &program->stages[i];
        for (size_t k = stage->ninputs; k < stage->noperands; k++) {
            if (!clbi_program_is_temporary(program, stage->operands[k].slot) ||
                stage->operands[k].slot <= newest)
                continue;
            newest = stage->operands[k].slot;
            inherit(executable, &ended, newest);
        }
        for (size_t k = 0; k < stage->noperands && i >= executable->first_write; k++) {
            const int slot = stage->operands[k].slot;
            bool ends =
                clbi_program_is_temporary(program, slot) && program->slots[slot].last_stage == i;
            for (size_t j = 0; j < k; j++)
                ends &= stage->operands[j].slot != slot;
            if (ends && ended.count == CLBI_COUNT(ended.slots))
                remove_from(&ended, 0);
            if (ends)
                ended.slots[ended.count++] = slot;
        }
    }
}

clb_status clbi_executable_prepare(clbi_executable *executable, clbi_backend *backend)
{
    const clbi_program *program = &executable->program;
    size_t most_numbers = 0;
    for (size_t i = 0; i < program->nstages; i++)
        if (most_numbers < program->stages[i].nnumbers)
            most_numbers = program->stages[i].nnumbers;
    executable->tasks = clbi_alloc(program->nstages, sizeof(void *));
    executable->slots = clbi_alloc(program->nslots, sizeof *executable->slots);
    executable->numbers = clbi_alloc(most_numbers, sizeof *executable->numbers);
    executable->uses = clbi_alloc(program->nslots, sizeof *executable->uses);
    executable->written = clbi_alloc(program->nresults, sizeof *executable->written);
    if (!executable->tasks || !executable->slots || !executable->numbers || !executable->uses ||
        !executable->written)
        return CLB_ERROR_NO_MEMORY;
    note_uses(executable);
    find_heirs(executable);
    for (size_t i = 0; i < program->nstages; i++)
        CLB_TRY(clbi_backend_prepare(&executable->tasks[i], backend, &program->stages[i]));
    return CLB_OK;
}

static int64_t integer_at(const clbi_executable *executable, int entry)
{
    return executable->guards.entries[entry].value.number.as.i;
}

static void remove_padding(clbi_shape *shape, const clbi_padding *padding,
                           const clbi_executable *executable)
{
    for (int d = 0; d < shape->rank; d++)
        if (clbi_dims_has(padding->dims, d))
            shape->size[d] = integer_at(executable, padding->lengths[d]);
}

void clbi_executable_layout(clbi_layout *layout, const clbi_executable *executable, size_t slot)
{
    const clbi_slot *result = &executable->program.slots[slot];
    *layout = result->layout;
    if (!result->padding.dims)
        return;
    remove_padding(&layout->shape, &result->padding, executable);
    clbi_layout_like(layout, &layout->shape, &result->layout);
}

clb_status clbi_executable_effects(clbi_effects *copy, const clbi_executable *executable)
{
    const clbi_effects *effects = &executable->program.effects;
    copy->items = clbi_duplicate(effects->items, effects->count, sizeof *effects->items);
    if (!copy->items)
        return CLB_ERROR_NO_MEMORY;
    copy->count = copy->capacity = effects->count;
    for (clbi_effect *effect = copy->items; effect < copy->items + copy->count; effect++) {
        remove_padding(&effect->layout.shape, &effect->padding, executable);
        if (effect->moves)
            effect->layout.offset += integer_at(executable, effect->shift);
    }
    return CLB_OK;
}

void clbi_executable_destroy(clbi_executable *executable, clbi_backend *backend)
{
    clbi_constants_drop(executable, backend);
    for (size_t i = 0; executable->tasks && i < executable->program.nstages; i++)
        clbi_backend_discard(backend, executable->tasks[i]);
    clbi_program_destroy(&executable->program);
    clbi_guards_destroy(&executable->guards);
    clbi_free(executable->tasks);
    clbi_free(executable->slots);
    clbi_free(executable->uses);
    clbi_free(executable->written);
    clbi_free(executable->numbers);
    clbi_free(executable);
}

void clbi_executables_shrink(clbi_cache *cache, size_t limit, clbi_backend *backend)
{
    for (clbi_cache_entry *entry; (entry = clbi_cache_evict(cache, limit));)
        clbi_executable_destroy((clbi_executable *)entry, backend);
}
