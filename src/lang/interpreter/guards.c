/* Recording and replaying the guards. */
#include "lang/interpreter/guards.h"

#include "base/hash.h"
#include "base/limits.h"
#include "base/memory.h"

#include <string.h>

enum { WIDE_CLASS = 1 << 30, INT64_CLASS, FAILED_CLASS };

uint32_t clbi_guards_least_class(clb_operand number)
{
    return clbi_is_int64(number) ? INT64_CLASS : clbi_number_class(number);
}

static uint32_t class_of(const clbi_guard *entry)
{
    const clb_operand number = entry->value.number;
    if (number.kind == CLB_OPERAND_TENSOR)
        return CLB_OPERAND_TENSOR;
    if (entry->value.wide)
        return WIDE_CLASS;
    return entry->needs_class ? clbi_number_class(number) : clbi_guards_least_class(number);
}

static uint64_t bits_of(clb_operand number)
{
    return number.kind == CLB_OPERAND_BOOL ? number.as.b : number.as.u;
}

static bool numbers_equal(clb_operand a, clb_operand b)
{
    return (a.kind == b.kind || (clbi_is_int64(a) && clbi_is_int64(b))) && bits_of(a) == bits_of(b);
}

void clbi_guards_finish(clbi_guards *guards)
{
    clbi_free(guards->earlier);
    clbi_hash_index_destroy(&guards->index);
    guards->history = (clbi_history){0};
    guards->earlier_capacity = 0;
    guards->earlier = NULL;
    guards->index = (clbi_hash_index){0};
}

void clbi_guards_destroy(clbi_guards *guards)
{
    clbi_guards_finish(guards);
    for (size_t i = 0; i < guards->count; i++)
        clbi_free(guards->entries[i].room);
    clbi_free(guards->entries);
    clbi_free(guards->draws);
    *guards = (clbi_guards){0};
}

/* Recording */

static clb_operand *earlier_value(const clbi_guards *guards, size_t index, size_t call)
{
    return &guards->earlier[index * guards->history.ncalls + call];
}

/* The value of the entry that is being added, in one of the earlier calls; None if it had none. */
static clb_operand recall(const clbi_guards *guards, const clbi_guard *entry, size_t call)
{
    const clbi_history *history = &guards->history;
    if (guards->count < history->noperands)
        return history->is_fixed[guards->count]
                   ? entry->value.number
                   : history->operands[call * history->noperands + guards->count];
    clbi_plain operands[CLBI_MAX_ARITY], value;
    clbi_bigint room;
    bool differs = false;
    for (int i = 0; i < entry->calculation.noperands; i++) {
        const clbi_plain now = guards->entries[entry->operands[i]].value;
        const clb_operand then = *earlier_value(guards, (size_t)entry->operands[i], call);
        operands[i] = numbers_equal(then, now.number) ? now : (clbi_plain){.number = then};
        differs |= !numbers_equal(then, now.number);
        if (then.kind == CLB_OPERAND_NONE && now.number.kind != CLB_OPERAND_NONE)
            return then;
    }
    if (!differs)
        return entry->value.number;
    return guards->calculate(&value, &room, entry->calculation, operands) == CLB_OK
               ? value.number
               : clb_operand_none();
}

static clbi_guard make_entry(clbi_plain value, clbi_calculation calculation, const int *operands)
{
    clbi_guard entry = {.value = value, .calculation = calculation, .recorded = value.number};
    entry.class = class_of(&entry);
    for (int i = 0; i < calculation.noperands; i++)
        entry.operands[i] = operands[i];
    return entry;
}

static clb_status append(int *index, clbi_guards *guards, clbi_guard entry, uint64_t hash)
{
    if (guards->count == 3 * (size_t)CLBI_MAX_NODES)
        return CLBI_FAIL(CLB_ERROR_LIMIT, "an expression can have at most %d operations",
                         CLBI_MAX_NODES);
    const size_t ncalls = guards->history.ncalls;
    CLB_TRY(CLBI_RESERVE(guards->entries, guards->capacity, guards->count + 1));
    CLB_TRY(CLBI_RESERVE(guards->earlier, guards->earlier_capacity, (guards->count + 1) * ncalls));
    CLB_TRY(clbi_hash_index_add(&guards->index, hash));
    for (size_t call = 0; call < ncalls; call++)
        *earlier_value(guards, guards->count, call) = recall(guards, &entry, call);
    if (entry.value.wide) {
        entry.value.wide = entry.room = clbi_duplicate(entry.value.wide, 1, sizeof *entry.room);
        if (!entry.room)
            return CLB_ERROR_NO_MEMORY;
    }
    if (guards->count < guards->history.noperands && guards->history.is_fixed[guards->count])
        entry.pinning = CLBI_PINNED;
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

/* The hashes of the entries that may be shared are odd, and those of the others even. */
clb_status clbi_guards_add(int *index, clbi_guards *guards, clbi_plain value,
                           clbi_calculation calculation, const int *operands)
{
    return append(index, guards, make_entry(value, calculation, operands), 2 * guards->count);
}

static bool entries_equal(const clbi_guard *a, const clbi_guard *b)
{
    return a->calculation.code == b->calculation.code &&
           a->calculation.rule == b->calculation.rule &&
           a->calculation.noperands == b->calculation.noperands &&
           memcmp(a->operands, b->operands, sizeof a->operands) == 0 &&
           numbers_equal(a->recorded, b->recorded) && !a->value.wide && !b->value.wide;
}

clb_status clbi_guards_record(int *index, clbi_guards *guards, clbi_plain value,
                              clbi_calculation calculation, const int *operands)
{
    const clbi_guard entry = make_entry(value, calculation, operands);
    const uint64_t facts[] = {bits_of(value.number), (uint64_t)calculation.code,
                              (uint64_t)entry.operands[0], (uint64_t)entry.operands[1]};
    const uint64_t hash = clbi_hash(CLBI_HASH_START, facts, sizeof facts) | 1;
    for (*index = -1; (*index = clbi_hash_index_next(&guards->index, hash, *index)) >= 0;)
        if (entries_equal(&guards->entries[*index], &entry))
            return CLB_OK;
    return append(index, guards, entry, hash);
}

void clbi_guards_pin(clbi_guards *guards, int index)
{
    guards->entries[index].pinning = CLBI_PINNED;
}

/* Another program helps only if it could learn something new from this one's operands. */
void clbi_guards_pin_for_now(clbi_guards *guards, int index)
{
    clbi_guard *entry = &guards->entries[index];
    const bool may_learn = guards->freedom != CLBI_NO_FREEDOM && entry->pinning != CLBI_PINNED &&
                           guards->history.ncalls < CLBI_MAX_EARLIER_CALLS &&
                           !clbi_guards_changes(guards, index);
    entry->pinning = may_learn ? CLBI_PINNED_FOR_NOW : CLBI_PINNED;
}

void clbi_guards_pin_class(clbi_guards *guards, int index)
{
    clbi_guard *entry = &guards->entries[index];
    entry->needs_class = true;
    entry->class = class_of(entry);
}

bool clbi_guards_changes(const clbi_guards *guards, int index)
{
    bool changes = false;
    for (size_t call = 0; call < guards->history.ncalls; call++)
        changes |= !numbers_equal(*earlier_value(guards, (size_t)index, call),
                                  guards->entries[index].recorded);
    return changes && guards->freedom != CLBI_NO_FREEDOM;
}

/* The one operand of a calculation that changes, if the result tells its value; or else -1. */
static int find_cause(const clbi_guards *guards, const clbi_guard *entry)
{
    const int op = entry->calculation.code;
    if (entry->calculation.rule != CLBI_ON_NUMBERS_OP ||
        (op != CLB_OP_ADD && op != CLB_OP_SUB && op != CLB_OP_MUL && op != CLB_OP_NEG))
        return -1;
    int cause = -1, count = 0;
    for (int i = 0; i < entry->calculation.noperands; i++) {
        if (clbi_guards_changes(guards, entry->operands[i])) {
            cause = entry->operands[i];
            count++;
        }
    }
    return count == 1 ? cause : -1;
}

bool clbi_guards_find_fixed(clbi_guards *guards)
{
    bool found = false;
    for (int i = (int)guards->count - 1; i >= 0; i--) {
        const clbi_guard *entry = &guards->entries[i];
        if (entry->pinning != CLBI_PINNED || !clbi_guards_changes(guards, i))
            continue;
        const int cause = find_cause(guards, entry);
        if (cause >= 0)
            clbi_guards_pin(guards, cause);
        if ((size_t)i < guards->history.noperands)
            found = guards->history.is_fixed[i] = true;
    }
    return found;
}

bool clbi_guards_agree(const clbi_guards *guards, int a, int b)
{
    bool agree = numbers_equal(guards->entries[a].recorded, guards->entries[b].recorded);
    for (size_t call = 0; call < guards->history.ncalls; call++)
        agree &= numbers_equal(*earlier_value(guards, (size_t)a, call),
                               *earlier_value(guards, (size_t)b, call));
    return agree;
}

/* Replaying */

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
    entry->value = value;
    const uint32_t class = class_of(entry);
    entry->value.wide = value.wide ? entry->room : NULL;
    return class;
}

bool clbi_guards_replay(uint64_t difference[2], clbi_guards *guards)
{
    for (size_t i = 0; i < guards->count; i++) {
        clbi_guard *entry = &guards->entries[i];
        const bool is_calculated = entry->calculation.noperands > 0;
        if (!is_calculated && !entry->pinning && !entry->needs_class)
            continue; /* the least classes of the operands are in the key of the program cache */
        const uint32_t class = is_calculated ? recalculate(entry, guards) : class_of(entry);
        const uint64_t bits = bits_of(entry->value.number);
        difference[0] = (uint64_t)i << 32 | class;
        difference[1] = entry->pinning == CLBI_PINNED ? bits : 0;
        if (class != entry->class || (entry->pinning && bits != bits_of(entry->recorded)))
            return false;
    }
    return true;
}
