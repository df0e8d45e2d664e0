/* Recording and replaying the guards. */
#include "lang/interpreter/guards.h"

#include "base/limits.h"
#include "base/memory.h"

enum { WIDE_CLASS = 1 << 30, FAILED_CLASS };

static uint32_t class_of(clbi_plain value)
{
    if (value.number.kind == CLB_OPERAND_TENSOR)
        return CLB_OPERAND_TENSOR;
    return value.wide ? WIDE_CLASS : clbi_number_class(value.number);
}

static uint64_t bits_of(clb_operand number)
{
    return number.kind == CLB_OPERAND_BOOL ? number.as.b : number.as.u;
}

void clbi_guards_destroy(clbi_guards *guards)
{
    for (size_t i = 0; i < guards->count; i++)
        clbi_free(guards->entries[i].room);
    clbi_free(guards->entries);
    clbi_free(guards->draws);
    *guards = (clbi_guards){0};
}

clb_status clbi_guards_add(int *index, clbi_guards *guards, clbi_plain value,
                           clbi_calculation calculation, const int *operands)
{
    if (guards->count == 3 * (size_t)CLBI_MAX_NODES)
        return CLBI_FAIL(CLB_ERROR_LIMIT, "an expression can have at most %d operations",
                         CLBI_MAX_NODES);
    CLB_TRY(CLBI_RESERVE(guards->entries, guards->capacity, guards->count + 1));
    clbi_guard entry = {.value = value, .calculation = calculation, .class = class_of(value)};
    for (int i = 0; i < calculation.noperands; i++)
        entry.operands[i] = operands[i];
    if (value.wide) {
        entry.value.wide = entry.room = clbi_duplicate(value.wide, 1, sizeof *value.wide);
        if (!entry.room)
            return CLB_ERROR_NO_MEMORY;
    }
    *index = (int)guards->count;
    guards->entries[guards->count++] = entry;
    return CLB_OK;
}

clb_status clbi_guards_add_draw(int *draw, int *seed, clbi_guards *guards)
{
    const clbi_plain unknown = {.number = clb_operand_uint(0)};
    if (guards->ndraws == 0)
        CLB_TRY(clbi_guards_add(&guards->seed, guards, unknown, (clbi_calculation){0}, NULL));
    CLB_TRY(CLBI_RESERVE(guards->draws, guards->draw_capacity, guards->ndraws + 1));
    CLB_TRY(clbi_guards_add(draw, guards, unknown, (clbi_calculation){0}, NULL));
    guards->draws[guards->ndraws++] = *draw;
    *seed = guards->seed;
    return CLB_OK;
}

void clbi_guards_number_draws(clbi_guards *guards, uint64_t seed, uint64_t earlier)
{
    if (guards->ndraws > 0)
        guards->entries[guards->seed].value.number = clb_operand_uint(seed);
    for (size_t i = 0; i < guards->ndraws; i++)
        guards->entries[guards->draws[i]].value.number = clb_operand_uint(earlier + i + 1);
}

void clbi_guards_pin(clbi_guards *guards, int index)
{
    clbi_guard *entry = &guards->entries[index];
    entry->is_pinned = true;
    entry->pinned_bits = bits_of(entry->value.number);
}

/* Returns the class of the new value. A failure is left for the text to meet again, when it is run
 * for these operands, as only then is its place known. */
static uint32_t recalculate(clbi_guard *entry, const clbi_guards *guards)
{
    clbi_plain operands[CLBI_MAX_ARITY];
    for (int i = 0; i < entry->calculation.noperands; i++)
        operands[i] = guards->entries[entry->operands[i]].value;
    clbi_bigint spare;
    clbi_plain value;
    if (guards->calculate(&value, entry->room ? entry->room : &spare, entry->calculation,
                          operands) != CLB_OK)
        return FAILED_CLASS;
    entry->value = (clbi_plain){value.number, entry->room};
    return class_of(value);
}

bool clbi_guards_replay(uint64_t difference[2], clbi_guards *guards)
{
    for (size_t i = 0; i < guards->count; i++) {
        clbi_guard *entry = &guards->entries[i];
        if (entry->calculation.noperands == 0 && !entry->is_pinned)
            continue; /* the classes of the operands are in the key of the program cache */
        const uint32_t class =
            entry->calculation.noperands > 0 ? recalculate(entry, guards) : entry->class;
        difference[0] = (uint64_t)i << 32 | class;
        difference[1] = entry->is_pinned ? bits_of(entry->value.number) : 0;
        if (class != entry->class || difference[1] != entry->pinned_bits)
            return false;
    }
    return true;
}
