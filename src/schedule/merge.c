/* Each stage in turn looks back for one to join: first among those whose outputs it reads, and then
 * among the others. Two are joined if that saves more traffic than the back end loses by it. Last,
 * when each product has taken in the work around it, those that share their left factor are joined.
 *
 * Note [loops]
 * A user's loop, such as a stack of layers, arrives as the same few stages many times over. Joining
 * as many as fit would make long kernels that start at different places in the loop's body, and
 * each would have to be compiled. So one iteration of a long loop is not joined to the next. */
#include "schedule/merge.h"

#include "base/arithmetic.h"
#include "base/hash.h"
#include "base/memory.h"
#include "schedule/constants.h"
#include "schedule/cost.h"
#include "schedule/join.h"
#include "schedule/products.h"

#include <string.h>

enum {
    WINDOW = 64, /* how far back a stage looks, which keeps the time linear */
    FEWEST_ITERATIONS = 3,
    MAX_BODY_STAGES = 8
};

/* What an earlier stage is to the one that looks back. */
typedef enum relation { FEEDER, OTHER, SIBLING } relation;

/* What is known of a stage besides its steps. */
typedef struct stage_facts {
    double overhead;
    bool precedes; /* the stage in hand must run after it */
    /* The fingerprints of the stages of long loops that it has taken in at its own size. */
    int nlooped;
    uint64_t looped[MAX_BODY_STAGES];
} stage_facts;

typedef struct slot_facts {
    int nloads;
    /* The last searches in which a stage that precedes the one in hand touched it, and wrote it. */
    size_t touched, written;
} slot_facts;

typedef struct merger {
    clbi_program *program;
    clbi_builder *builder;
    const clbi_policy *policy;
    size_t count; /* of the program's stages, those at the front that have looked back */
    stage_facts *stages;
    slot_facts *slots;
    size_t search;
    bool has_written; /* a stage before the one in hand writes a tensor of the caller's */
} merger;

static double overhead_of(const merger *m, const clbi_stage *stage)
{
    return m->policy->overhead ? m->policy->overhead(m->policy->backend, stage) : 0;
}

static void count_loads(merger *m, const clbi_stage *stage, int change)
{
    for (size_t k = 0; k < stage->ninputs; k++)
        if (!clbi_access_is_position(&stage->operands[k]))
            m->slots[stage->operands[k].slot].nloads += change;
}

static int loads_from(const clbi_stage *stage, int slot)
{
    int count = 0;
    for (size_t k = 0; k < stage->ninputs; k++)
        count += stage->operands[k].slot == slot;
    return count;
}

static bool feeds(const clbi_stage *a, const clbi_stage *b)
{
    for (size_t k = a->ninputs; k < a->noperands; k++)
        if (loads_from(b, a->operands[k].slot) > 0)
            return true;
    return false;
}

/* Loops */

static uint64_t fingerprint_of(const clbi_stage *stage)
{
    const uint64_t hash =
        clbi_hash(CLBI_HASH_START, stage->size, (size_t)stage->rank * sizeof *stage->size);
    return clbi_hash(hash, stage->steps, stage->nsteps * sizeof *stage->steps);
}

/* One iteration may have equal stages, as the two means of a layer norm are. What follows tells
 * them apart. */
static uint64_t fingerprint_in_place(const clbi_program *program, size_t i)
{
    const bool is_last = i + 1 == program->nstages;
    const uint64_t own = fingerprint_of(&program->stages[i]);
    const uint64_t next =
        program->stages[i].inner && !is_last ? fingerprint_of(&program->stages[i + 1]) : 0;
    return clbi_hash(own, &next, sizeof next);
}

/* A loop is long if its iterations could not all be one stage. */
static clb_status find_long_loops(merger *m)
{
    const size_t count = m->program->nstages;
    clbi_hashed *alike = clbi_alloc(count, sizeof *alike);
    if (!alike)
        return CLB_ERROR_NO_MEMORY;
    for (size_t i = 0; i < count; i++)
        alike[i] = (clbi_hashed){fingerprint_in_place(m->program, i), i};
    clbi_hashed_group(alike, count);
    for (size_t first = 0, end = 0; first < count; first = end) {
        end = clbi_hashed_group_end(alike, count, first);
        const clbi_stage *stage = &m->program->stages[alike[first].index];
        const size_t repeats = end - first;
        const bool is_long =
            stage->inner || repeats * (size_t)clbi_stage_code_size(stage) > CLBI_MAX_CODE_SIZE / 4;
        for (size_t i = first; i < end && repeats >= FEWEST_ITERATIONS && is_long; i++)
            m->stages[alike[i].index] = (stage_facts){.nlooped = 1, .looped = {alike[i].hash}};
    }
    clbi_free(alike);
    return CLB_OK;
}

static bool has_looped(const stage_facts *facts, uint64_t fingerprint)
{
    for (int i = 0; i < facts->nlooped; i++)
        if (facts->looped[i] == fingerprint)
            return true;
    return false;
}

/* See Note [loops]. A short body is still joined until its stage is worth a pass over memory. */
static bool is_next_iteration(const merger *m, size_t a, size_t b)
{
    const clbi_stage *stage = &m->program->stages[a];
    if (!stage->inner && clbi_stage_code_size(stage) < CLBI_AMPLE_CODE_SIZE)
        return false;
    for (int i = 0; i < m->stages[b].nlooped; i++)
        if (has_looped(&m->stages[a], m->stages[b].looped[i]))
            return true;
    return false;
}

static void inherit_loops(stage_facts *joined, const stage_facts *part)
{
    for (int i = 0; i < part->nlooped && joined->nlooped < MAX_BODY_STAGES; i++)
        if (!has_looped(joined, part->looped[i]))
            joined->looped[joined->nlooped++] = part->looped[i];
}

/* Joining two stages */

static bool only_writes_results(const merger *m, const clbi_stage *stage)
{
    for (size_t k = stage->ninputs; k < stage->noperands; k++)
        if (stage->operands[k].slot >= (int)(m->program->narguments + m->program->nresults))
            return false;
    return !stage->inner && !stage->ordered;
}

static void find_unneeded(bool *unneeded, const merger *m, const clbi_stage *const stages[2])
{
    for (size_t k = stages[0]->ninputs; k < stages[0]->noperands; k++) {
        const int slot = stages[0]->operands[k].slot;
        const clbi_step *value = &stages[0]->steps[clbi_stage_step_of(stages[0], k)->operands[0]];
        unneeded[k] = clbi_program_is_temporary(m->program, slot) &&
                      m->slots[slot].nloads == loads_from(stages[1], slot) &&
                      !(m->policy->keeps_reductions && clbi_step_combines(value));
    }
}

/* Only the weights of a thin product are computed again for each line, and then never stored. */
static bool may_repeat(const merger *m, const clbi_pairing *pairing,
                       const clbi_stage *const stages[2])
{
    if (pairing->repeats == 1)
        return true;
    bool unneeded[CLBI_MAX_STAGE_OPERANDS];
    find_unneeded(unneeded, m, stages);
    for (size_t k = stages[0]->ninputs; k < stages[0]->noperands; k++)
        if (!unneeded[k])
            return false;
    return pairing->repeats <= CLBI_FEW_LINES && clbi_stage_is_thin_product(stages[1]);
}

/* Pairs the stages by the largest tensor that both walk alike. Unless one feeds the other, that
 * must be most of their traffic; but results of one size are worth joining for the launch alone. */
static bool pair(clbi_pairing *pairing, const merger *m, const clbi_stage *const stages[2],
                 bool fed)
{
    if (stages[0]->attends || stages[1]->attends)
        return clbi_pairing_of_attention(pairing, stages, fed) &&
               clbi_pairing_is_sound(pairing, stages);
    const int64_t points = clbi_stage_points(stages[1]);
    if (!fed && points != clbi_stage_points(stages[0]))
        return false;
    int64_t least = fed ? 1 : points;
    bool found = false;
    for (size_t i = 0; i < stages[0]->noperands; i++) {
        for (size_t j = 0; j < stages[1]->ninputs; j++) {
            const clbi_access *const shared[] = {&stages[0]->operands[i], &stages[1]->operands[j]};
            clbi_pairing candidate;
            if (shared[0]->slot != shared[1]->slot || clbi_access_is_position(shared[0]) ||
                clbi_stage_footprint(stages[0], i) < least ||
                !clbi_pairing_find(&candidate, stages, shared) ||
                !clbi_pairing_is_sound(&candidate, stages) || !may_repeat(m, &candidate, stages))
                continue;
            *pairing = candidate;
            least = clbi_stage_footprint(stages[0], i) + 1;
            found = true;
        }
    }
    if (found || fed || !only_writes_results(m, stages[0]) || !only_writes_results(m, stages[1]))
        return found;
    const clbi_access *const outputs[] = {&stages[0]->operands[stages[0]->ninputs],
                                          &stages[1]->operands[stages[1]->ninputs]};
    return clbi_pairing_find(pairing, stages, outputs) && clbi_pairing_is_sound(pairing, stages);
}

/* A quick test, which spares most pairs of full stages the join. */
static bool may_fit(const merger *m, const clbi_stage *const stages[2])
{
    if (stages[0]->noperands + stages[1]->noperands <= CLBI_MAX_STAGE_INPUTS)
        return true;
    size_t inputs = stages[0]->ninputs, outputs = stages[1]->noperands - stages[1]->ninputs;
    for (size_t k = stages[0]->ninputs; k < stages[0]->noperands; k++)
        outputs += !clbi_program_is_temporary(m->program, stages[0]->operands[k].slot);
    for (size_t j = 0; j < stages[1]->ninputs && inputs <= CLBI_MAX_STAGE_INPUTS; j++) {
        size_t k = 0;
        while (k < stages[0]->noperands &&
               stages[0]->operands[k].slot != stages[1]->operands[j].slot)
            k++;
        inputs += k == stages[0]->noperands;
    }
    return inputs <= CLBI_MAX_STAGE_INPUTS && inputs + outputs <= CLBI_MAX_STAGE_OPERANDS;
}

static int count_dots(const clbi_stage *stage)
{
    int count = 0;
    for (size_t s = 0; s < stage->nsteps; s++)
        count += stage->steps[s].kind == CLBI_STEP_DOT;
    return count;
}

/* Whether a store under a gate only reads its slot to put the old value back. It is then harmless
 * for several work-items to read that, or for one to store twice. */
static bool only_keeps_old_value(const clbi_stage *stage, size_t output)
{
    const clbi_access *store = &stage->operands[output];
    const clbi_step *value = &stage->steps[stage->steps[store->step].operands[0]];
    const clbi_step *old = &stage->steps[value->operands[2]];
    if (value->kind != CLBI_STEP_OP || value->code != CLB_OP_WHERE || old->kind != CLBI_STEP_LOAD ||
        clbi_access_is_irregular(store) || loads_from(stage, store->slot) > 1 ||
        !clbi_accesses_equal(&stage->operands[old->code], store, stage->rank))
        return false;
    int uses = 0;
    for (const clbi_step *step = stage->steps; step < stage->steps + stage->nsteps; step++)
        for (int k = 0; k < step->noperands; k++)
            uses += &stage->steps[step->operands[k]] == old ||
                    &stage->steps[step->operands[k]] == value;
    return uses == 2;
}

static bool keeps_to_limits(const clbi_stage *joined, const clbi_stage *const stages[2])
{
    for (size_t k = joined->ninputs; k < joined->noperands; k++)
        if (loads_from(joined, joined->operands[k].slot) > 0 &&
            !clbi_stage_may_replace_input(joined, k) && !only_keeps_old_value(joined, k))
            return false;
    if (joined->attends && joined->noperands == CLBI_MAX_STAGE_OPERANDS)
        return false; /* its kernel takes one more buffer */
    /* Two products of attention are worth joining only if they share their dots. */
    if (stages[1]->attends &&
        (clbi_stage_count_products(joined) > CLBI_MAX_PRODUCTS ||
         count_dots(joined) > clbi_max(count_dots(stages[0]), count_dots(stages[1]))))
        return false;
    const clbi_dims ordered = joined->ordered;
    if (ordered && (joined->inner || (ordered & (ordered - 1)) != 0))
        return false;
    const int code_size = clbi_stage_code_size(joined);
    return joined->ninputs <= CLBI_MAX_STAGE_INPUTS && joined->nsweeps <= CLBI_MAX_SWEEPS &&
           joined->nreductions <= CLBI_MAX_STAGE_REDUCTIONS &&
           (code_size <= CLBI_MAX_CODE_SIZE || code_size <= clbi_stage_code_size(stages[0]));
}

/* Finds what the back end would lose on a stage, whose weights are unpacked unless it loses by
 * that.
 */
static clb_status settle(double *overhead, merger *m, clbi_stage *stage)
{
    clbi_stage unpacked;
    *overhead = overhead_of(m, stage);
    const clb_status status = clbi_unpack_weights(&unpacked, m->builder, stage);
    if (status == CLB_OK && unpacked.nsteps > 0 && overhead_of(m, &unpacked) <= *overhead) {
        clbi_stage_destroy(stage);
        *stage = unpacked;
        *overhead = overhead_of(m, stage);
    } else {
        clbi_stage_destroy(&unpacked);
    }
    return status;
}

/* A loop that gains by a product computes each weight once for all the lines. Any other repeats it.
 */
static double repeated_time(const clbi_stage *first, const clbi_pairing *pairing, double overhead)
{
    double time = 0;
    for (size_t s = 0; s < first->nsteps && pairing->repeats > 1 && overhead >= 0; s++)
        time += clbi_step_time(first, &first->steps[s]);
    return time * (double)clbi_stage_points(first) * (double)(pairing->repeats - 1);
}

/* Makes stage `b` the joined one, and leaves `a` empty. */
static void replace(merger *m, size_t a, size_t b, const clbi_stage *joined, double overhead)
{
    clbi_stage *all = m->program->stages;
    stage_facts facts = {.overhead = overhead};
    const size_t parts[] = {a, b};
    for (int i = 0; i < 2; i++) {
        if (clbi_stage_points(&all[parts[i]]) == clbi_stage_points(joined))
            inherit_loops(&facts, &m->stages[parts[i]]);
        count_loads(m, &all[parts[i]], -1);
        clbi_stage_destroy(&all[parts[i]]);
    }
    count_loads(m, joined, 1);
    all[b] = *joined;
    m->stages[b] = facts;
}

/* Whether a join would make each call compute a costly constant. */
static bool would_repeat(const merger *m, const clbi_stage *stage, const clbi_stage *other)
{
    return !clbi_stage_is_constant(m->program, other) &&
           clbi_stage_is_costly_constant(m->program, stage);
}

/* `stages` do the work of stage `a` and of the later stage `b`. */
static clb_status join_if_it_pays(bool *done, merger *m, size_t a, size_t b,
                                  const clbi_pairing *pairing, const clbi_stage *const stages[2])
{
    const clbi_stage *all = m->program->stages;
    if (would_repeat(m, &all[a], &all[b]) || would_repeat(m, &all[b], &all[a]))
        return CLB_OK;
    bool unneeded[CLBI_MAX_STAGE_OPERANDS] = {false};
    find_unneeded(unneeded, m, stages);
    if (!clbi_join(m->builder, pairing, stages, unneeded))
        return CLB_OK;

    clbi_stage joined;
    double overhead = 0;
    clb_status status = clbi_builder_finish(&joined, m->builder);
    if (status == CLB_OK && keeps_to_limits(&joined, stages)) {
        status = settle(&overhead, m, &joined);
        *done = status == CLB_OK && clbi_stage_traffic_time(&joined) + overhead +
                                            repeated_time(stages[0], pairing, overhead) <=
                                        clbi_stage_traffic_time(&all[a]) + m->stages[a].overhead +
                                            clbi_stage_traffic_time(&all[b]) +
                                            m->stages[b].overhead;
    }
    if (*done)
        replace(m, a, b, &joined, overhead);
    else
        clbi_stage_destroy(&joined);
    return status;
}

static bool pair_by_factor(clbi_pairing *pairing, const clbi_stage *const stages[2])
{
    size_t inputs[2];
    if (clbi_stage_points(stages[0]) != clbi_stage_points(stages[1]) ||
        !clbi_find_shared_factor(inputs, stages))
        return false;
    const clbi_access *const shared[] = {&stages[0]->operands[inputs[0]],
                                         &stages[1]->operands[inputs[1]]};
    return clbi_pairing_find(pairing, stages, shared) && clbi_pairing_is_sound(pairing, stages);
}

static clb_status try_joining_siblings(bool *done, merger *m, size_t a, size_t b)
{
    const clbi_stage *const whole[] = {&m->program->stages[a], &m->program->stages[b]};
    size_t inputs[2];
    if (!clbi_find_shared_factor(inputs, whole))
        return CLB_OK;
    clbi_stage narrowed[2] = {{0}, {0}};
    const clbi_stage *stages[2];
    clb_status status = CLB_OK;
    for (int i = 0; i < 2 && status == CLB_OK; i++) {
        status = clbi_narrow_product(&narrowed[i], m->builder, whole[i], inputs[i], whole[!i]);
        stages[i] = narrowed[i].nsteps > 0 ? &narrowed[i] : whole[i];
    }
    clbi_pairing pairing;
    if (status == CLB_OK && pair_by_factor(&pairing, stages))
        status = join_if_it_pays(done, m, a, b, &pairing, stages);
    clbi_stage_destroy(&narrowed[0]);
    clbi_stage_destroy(&narrowed[1]);
    return status;
}

/* If it pays to join stage `a` to the later stage `b`, makes `b` the two and leaves `a` empty. */
static clb_status try_joining(bool *done, merger *m, size_t a, size_t b, relation kind)
{
    const clbi_stage *const stages[] = {&m->program->stages[a], &m->program->stages[b]};
    const bool fed = kind == FEEDER;
    clbi_pairing pairing;
    if (kind == SIBLING)
        return try_joining_siblings(done, m, a, b);
    if (clbi_stage_sorts(stages[0]) || clbi_stage_sorts(stages[1]) ||
        (fed && is_next_iteration(m, a, b)) || !may_fit(m, stages) ||
        !pair(&pairing, m, stages, fed))
        return CLB_OK;
    return join_if_it_pays(done, m, a, b, &pairing, stages);
}

/* Keeping the order */

static bool must_precede(const clbi_stage *a, const clbi_stage *b)
{
    for (size_t i = 0; i < a->noperands; i++)
        for (size_t j = i < a->ninputs ? b->ninputs : 0; j < b->noperands; j++)
            if (a->operands[i].slot == b->operands[j].slot)
                return true;
    return false;
}

static bool must_precede_marked(const merger *m, const clbi_stage *stage)
{
    for (size_t k = 0; k < stage->noperands; k++) {
        if (clbi_access_is_position(&stage->operands[k]))
            continue;
        const slot_facts *slot = &m->slots[stage->operands[k].slot];
        if ((k < stage->ninputs ? slot->written : slot->touched) == m->search)
            return true;
    }
    return false;
}

static void mark(merger *m, const clbi_stage *stage)
{
    for (size_t k = 0; k < stage->noperands; k++) {
        if (clbi_access_is_position(&stage->operands[k]))
            continue;
        slot_facts *slot = &m->slots[stage->operands[k].slot];
        slot->touched = m->search;
        slot->written = k < stage->ninputs ? slot->written : m->search;
    }
}

static void move_stage(merger *m, size_t from, size_t to)
{
    clbi_stage *stages = m->program->stages;
    const clbi_stage stage = stages[from];
    const stage_facts facts = m->stages[from];
    for (size_t i = from; i != to; i = from < to ? i + 1 : i - 1) {
        const size_t next = from < to ? i + 1 : i - 1;
        stages[i] = stages[next];
        m->stages[i] = m->stages[next];
    }
    stages[to] = stage;
    m->stages[to] = facts;
}

/* After stage `a` has been joined into `b`: of the stages between, those that `b` needs go before
 * it, and the others after it, as they may need `a`. Returns the joined stage's new place. */
static size_t close_up(merger *m, size_t a, size_t b)
{
    move_stage(m, a, --m->count);
    size_t place = a;
    for (size_t i = a; i < b - 1; i++)
        if (m->stages[i].precedes)
            move_stage(m, i, place++);
    move_stage(m, b - 1, place);
    return place;
}

/* Whether it writes a slot that the run allocates, or else one that the caller has given. */
static bool writes_slot(const merger *m, const clbi_stage *stage, bool allocated)
{
    for (size_t k = stage->ninputs; k < stage->noperands; k++)
        if ((m->program->slots[stage->operands[k].slot].bytes > 0) == allocated)
            return true;
    return false;
}

/* Two stages can be joined only if no third must run between them. And the first write to a tensor
 * of the caller's stays behind the stages that allocate, as their memory is held from then on. */
static clb_status look_back(bool *done, size_t *index, merger *m, relation kind)
{
    const clbi_stage *stages = m->program->stages;
    const size_t b = *index;
    m->search++;
    *done = false;
    for (size_t a = b; a-- > 0 && b - a <= WINDOW;) {
        const bool blocked = must_precede_marked(m, &stages[a]);
        if (!blocked && feeds(&stages[a], &stages[b]) == (kind == FEEDER))
            CLB_TRY(try_joining(done, m, a, b, kind));
        if (*done) {
            *index = close_up(m, a, b);
            return CLB_OK;
        }
        m->stages[a].precedes = blocked || must_precede(&stages[a], &stages[b]);
        if (m->stages[a].precedes)
            mark(m, &stages[a]);
        else if (!m->has_written && writes_slot(m, &stages[b], false) &&
                 writes_slot(m, &stages[a], true))
            break;
    }
    return CLB_OK;
}

static clb_status run_pass(merger *m, bool for_siblings)
{
    clbi_stage *stages = m->program->stages;
    m->count = 0;
    m->has_written = false;
    for (size_t i = 0; i < m->program->nstages; i++) {
        size_t index = m->count++;
        const clbi_stage next = stages[i];
        stages[i] = (clbi_stage){0};
        stages[index] = next;
        m->stages[index] = m->stages[i];
        const bool writes = writes_slot(m, &next, false);
        const bool is_deferred = m->policy->defers_writes && (writes || m->has_written);
        for (bool done = !is_deferred; done;) {
            CLB_TRY(look_back(&done, &index, m, for_siblings ? SIBLING : FEEDER));
            if (!done && !for_siblings)
                CLB_TRY(look_back(&done, &index, m, OTHER));
        }
        m->has_written |= writes;
    }
    m->program->nstages = m->count;
    return CLB_OK;
}

static clb_status merge(merger *m)
{
    CLB_TRY(find_long_loops(m));
    for (size_t i = 0; i < m->program->nstages; i++) {
        CLB_TRY(settle(&m->stages[i].overhead, m, &m->program->stages[i]));
        count_loads(m, &m->program->stages[i], 1);
    }
    CLB_TRY(run_pass(m, false));
    return run_pass(m, true);
}

clb_status clbi_merge_stages(clbi_program *program, clbi_builder *builder,
                             const clbi_policy *policy)
{
    if (program->nstages == 0)
        return CLB_OK;
    merger m = {.program = program,
                .builder = builder,
                .policy = policy,
                .stages = clbi_alloc(program->nstages, sizeof *m.stages),
                .slots = clbi_alloc(program->nslots, sizeof *m.slots)};
    const clb_status status = m.stages && m.slots ? merge(&m) : CLB_ERROR_NO_MEMORY;
    clbi_free(m.stages);
    clbi_free(m.slots);
    return status;
}
