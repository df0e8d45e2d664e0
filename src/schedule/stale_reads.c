/* A load is stale if a write lies between it and the version of the tensor that it wants, and the
 * two overlap. What it reads is then copied just before that write. */
#include "schedule/stale_reads.h"

#include "base/hash.h"
#include "base/memory.h"
#include "shape/overlap.h"

enum {
    NO_VERSION = 0,  /* no write has the first slot */
    MOST_TESTS = 512 /* for one load, which keeps the time linear */
};

/* For each slot. A tensor's own is its first version. */
typedef struct version {
    size_t stage; /* that makes it */
    int next;     /* among the stages so far */
    int latest;   /* of a first version */
} version;

typedef struct added_stage {
    size_t before;
    clbi_stage stage;
} added_stage;

typedef struct saver {
    clbi_program *program;
    clbi_builder *builder;
    size_t nslots;
    version *versions;
    size_t nadded, capacity;
    added_stage *added;
} saver;

static bool overlap(const clbi_stage *reader, size_t input, const clbi_stage *writer)
{
    clbi_layout read, written;
    clbi_stage_region(&read, reader, input);
    clbi_stage_region(&written, writer, writer->ninputs);
    return clbi_layouts_overlap(&read, &written);
}

static bool replaces_one_for_one(const clbi_stage *stage, size_t input)
{
    clbi_access read = stage->operands[input];
    read.slot = stage->operands[stage->ninputs].slot;
    return clbi_stage_may_replace_input(stage, stage->ninputs) &&
           clbi_accesses_equal(&read, &stage->operands[stage->ninputs], stage->rank);
}

/* The first version whose write spoils an input, or NO_VERSION. */
static int find_spoiler(const saver *s, const clbi_stage *stage, size_t input)
{
    const int slot = stage->operands[input].slot;
    int later = slot >= 0 && (size_t)slot < s->nslots ? s->versions[slot].next : NO_VERSION;
    for (int tests = 0; later != NO_VERSION && tests < MOST_TESTS; tests++) {
        const clbi_stage *writer = &s->program->stages[s->versions[later].stage];
        if (!(writer == stage && replaces_one_for_one(stage, input)) &&
            overlap(stage, input, writer))
            break;
        later = s->versions[later].next;
    }
    return later;
}

/* Adds a temporary for the elements of a region, in the same order. `twin` reaches them there. */
static clb_status add_temporary(clbi_access *twin, saver *s, const clbi_layout *region,
                                clb_dtype dtype)
{
    clbi_program *program = s->program;
    CLB_TRY(CLBI_RESERVE(program->slots, program->slot_capacity, program->nslots + 1));
    clbi_slot *slot = &program->slots[program->nslots];
    const int64_t *strides = region->stride;
    int order[CLBI_MAX_RANK];
    *slot = (clbi_slot){.dtype = dtype};
    clbi_memory_order(order, region->shape.rank, region->shape.size, 1, &strides);
    clbi_layout_dense(&slot->layout, &region->shape, order);
    slot->bytes = clbi_slot_bytes(slot);
    *twin = (clbi_access){.slot = (int)program->nslots++, .dtype = dtype};
    for (int d = 0; d < region->shape.rank; d++)
        twin->stride[d] = region->shape.size[d] > 1 ? slot->layout.stride[d] : 0;
    return CLB_OK;
}

static clb_status add_copy(saver *s, size_t before, const clbi_shape *shape, const clbi_access *to,
                           const clbi_access *from)
{
    CLB_TRY(CLBI_RESERVE(s->added, s->capacity, s->nadded + 1));
    clbi_builder_start(s->builder, shape->rank, shape->size, 0);
    const int value = clbi_builder_access(s->builder, CLBI_STEP_LOAD, from, 0, NULL);
    (void)clbi_builder_access(s->builder, CLBI_STEP_STORE, to, 1, &value);
    s->added[s->nadded].before = before;
    return clbi_builder_finish(&s->added[s->nadded++].stage, s->builder);
}

/* What to copy for a load: its elements, or all from the lowest to the highest if it has a mask or
 * an index, or reads some of them twice. Returns whether it is that span. */
static bool find_region(clbi_layout *region, const clbi_stage *stage, size_t input)
{
    *region = (clbi_layout){0};
    clbi_stage_region(region, stage, input);
    for (int d = 0; d < region->shape.rank; d++)
        region->shape.size[d] = region->stride[d] == 0 ? 1 : region->shape.size[d];
    int64_t lowest = 0, highest = 0;
    (void)clbi_layout_span(&lowest, &highest, region);
    if (!clbi_access_is_irregular(&stage->operands[input]) &&
        clbi_shape_count(&region->shape) <= highest - lowest + 1)
        return false;
    *region = (clbi_layout){{.rank = 1, .size = {highest - lowest + 1}}, {1}, lowest};
    return true;
}

static clb_status save_input(saver *s, clbi_stage *stage, size_t input, size_t before)
{
    clbi_access *load = &stage->operands[input];
    clbi_layout region;
    const bool is_span = find_region(&region, stage, input);
    clbi_access to, from = {.slot = load->slot,
                            .dtype = load->dtype,
                            .unaligned = load->unaligned,
                            .offset = region.offset};
    for (int d = 0; d < region.shape.rank; d++)
        from.stride[d] = region.stride[d];
    CLB_TRY(add_temporary(&to, s, &region, load->dtype));
    load->slot = to.slot;
    load->unaligned = false;
    load->offset -= region.offset;
    for (int d = 0; d < stage->rank && !is_span; d++)
        load->stride[d] = to.stride[d];
    return add_copy(s, before, &region.shape, &to, &from);
}

/* A stage that spoils its own inputs, as a stencil does, stores into a temporary. A copy of that
 * takes its place as the write. */
static clb_status write_through_temporary(saver *s, size_t index)
{
    clbi_stage *stage = &s->program->stages[index];
    clbi_access *store = &stage->operands[stage->ninputs];
    clbi_layout region = {0};
    clbi_access temporary;
    clbi_stage_region(&region, stage, stage->ninputs);
    CLB_TRY(add_temporary(&temporary, s, &region, store->dtype));
    CLB_TRY(add_copy(s, index, &region.shape, store, &temporary));
    temporary.step = store->step;
    *store = temporary;
    const clbi_stage copy = s->added[s->nadded - 1].stage;
    s->added[s->nadded - 1].stage = *stage;
    *stage = copy;
    return CLB_OK;
}

static clb_status visit(saver *s, size_t index)
{
    clbi_stage *stage = &s->program->stages[index];
    const clbi_access *store = &stage->operands[stage->ninputs];
    const clbi_slot *slot = &s->program->slots[store->slot];
    if (slot->is_given) {
        version *first = &s->versions[slot->target];
        s->versions[first->latest == NO_VERSION ? slot->target : first->latest].next = store->slot;
        s->versions[store->slot].stage = index;
        first->latest = store->slot;
    }
    bool spoils_itself = false;
    for (size_t k = 0; k < stage->ninputs; k++) {
        const int spoiler = find_spoiler(s, stage, k);
        if (spoiler == NO_VERSION)
            continue;
        if (spoiler == store->slot && !clbi_access_is_irregular(store))
            spoils_itself = true;
        else
            CLB_TRY(save_input(s, stage, k, s->versions[spoiler].stage));
    }
    return spoils_itself ? write_through_temporary(s, index) : CLB_OK;
}

static clb_status insert_added(saver *s)
{
    clbi_program *program = s->program;
    CLB_TRY(CLBI_RESERVE(program->stages, program->stage_capacity, program->nstages + s->nadded));
    clbi_hashed *order = clbi_alloc(s->nadded, sizeof *order);
    if (!order)
        return CLB_ERROR_NO_MEMORY;
    for (size_t i = 0; i < s->nadded; i++)
        order[i] = (clbi_hashed){s->added[i].before, i};
    clbi_hashed_group(order, s->nadded);
    size_t own = program->nstages;
    for (program->nstages += s->nadded; s->nadded > 0; s->nadded--) {
        const added_stage *added = &s->added[order[s->nadded - 1].index];
        for (; own > added->before; own--)
            program->stages[own - 1 + s->nadded] = program->stages[own - 1];
        program->stages[own + s->nadded - 1] = added->stage;
    }
    clbi_free(order);
    return CLB_OK;
}

static clb_status save(saver *s)
{
    clbi_program *program = s->program;
    for (size_t i = 0; i < program->nstages; i++)
        CLB_TRY(visit(s, i));
    CLB_TRY(insert_added(s));
    for (size_t i = 0; i < program->nstages; i++) {
        for (size_t k = 0; k < program->stages[i].noperands; k++) {
            int *slot = &program->stages[i].operands[k].slot;
            if (*slot >= 0 && program->slots[*slot].is_given)
                *slot = program->slots[*slot].target;
        }
    }
    return CLB_OK;
}

clb_status clbi_save_stale_reads(clbi_program *program, clbi_builder *builder)
{
    if (!clbi_program_writes(program))
        return CLB_OK;
    saver s = {.program = program,
               .builder = builder,
               .nslots = program->nslots,
               .versions = clbi_alloc(program->nslots, sizeof *s.versions)};
    const clb_status status = s.versions ? save(&s) : CLB_ERROR_NO_MEMORY;
    for (size_t i = 0; i < s.nadded; i++)
        clbi_stage_destroy(&s.added[i].stage);
    clbi_free(s.added);
    clbi_free(s.versions);
    return status;
}
