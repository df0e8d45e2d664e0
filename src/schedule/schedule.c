/* Scheduling has three parts. storage.c chooses the nodes to store. This file gives each a slot
 * and a plain stage, in the graph's order. merge.c then joins the stages that run better as one. */
#include "schedule/schedule.h"

#include "base/memory.h"
#include "schedule/constants.h"
#include "schedule/coordinates.h"
#include "schedule/decompose.h"
#include "schedule/fuse.h"
#include "schedule/fused_expr.h"
#include "schedule/in_place.h"
#include "schedule/interleave.h"
#include "schedule/merge.h"
#include "schedule/stale_reads.h"
#include "schedule/storage.h"

#include <string.h>

typedef struct scheduler {
    clbi_program *program;
    const clbi_graph *graph;
    int *results; /* and then the nodes of the index checks */
    const clbi_policy *policy;
    clbi_storage storage;
    clbi_builder *builder;
    clbi_fuser *fuser;
    int *slots; /* for each node, the slot that is set aside for it */
    int *homes; /* and the same once it lies there; see clbi_fuser_create */
    bool *is_result;
} scheduler;

static clb_status add_temporary(scheduler *s, int index)
{
    clbi_program *program = s->program;
    CLB_TRY(CLBI_RESERVE(program->slots, program->slot_capacity, program->nslots + 1));
    const clbi_node *node = &s->graph->nodes[index];
    clbi_slot *slot = &program->slots[program->nslots];
    *slot = (clbi_slot){
        .dtype = node->dtype, .optional = s->storage.optional[index], .layout = node->layout};
    slot->bytes = clbi_slot_bytes(slot);
    if (node->kind == CLBI_NODE_WRITE) /* see clbi_save_stale_reads */
        *slot = (clbi_slot){.dtype = node->dtype,
                            .unaligned = program->slots[node->code].unaligned,
                            .is_given = true,
                            .target = node->code};
    s->slots[index] = (int)program->nslots++;
    return CLB_OK;
}

static bool updates_in_place(const scheduler *s, int index)
{
    const clbi_node *node = &s->graph->nodes[index];
    return node->kind == CLBI_NODE_SCATTER || node->kind == CLBI_NODE_SLICE_UPDATE ||
           (clbi_node_is_patch(node) && !clbi_patch_is_masked(s->graph, index, s->policy));
}

/* The stored node that would lay a result out as its slot wants it, or CLBI_NO_NODE. */
static int stored_as(const scheduler *s, int result, const clbi_slot *slot)
{
    const clbi_node *nodes = s->graph->nodes;
    if (s->storage.stored[result])
        return result;
    const clbi_layout *layout = &nodes[result].layout;
    if (!nodes[result].in_memory || layout->offset != 0)
        return CLBI_NO_NODE;
    for (int d = 0; d < layout->shape.rank; d++)
        if (layout->shape.size[d] > 1 && layout->stride[d] != slot->layout.stride[d])
            return CLBI_NO_NODE;
    int node = result;
    while (!s->storage.stored[node] && nodes[node].noperands > 0)
        node = nodes[node].operands[0];
    const bool is_whole = clbi_node_bytes(&nodes[node]) == clbi_node_bytes(&nodes[result]);
    return s->storage.stored[node] && is_whole && nodes[node].kind != CLBI_NODE_WRITE
               ? node
               : CLBI_NO_NODE;
}

/* Whether a node would only copy a run of updates, which nothing else needs, as it lies. */
static bool only_copies_updates(const scheduler *s, int index)
{
    const clbi_node *node = &s->graph->nodes[index];
    if (node->kind != CLBI_NODE_STORE)
        return false;
    const int source = node->operands[0];
    const clbi_layout *layout = &s->graph->nodes[source].layout;
    bool is_alike = layout->offset == node->layout.offset;
    for (int d = 0; d < layout->shape.rank; d++)
        is_alike &= layout->shape.size[d] == 1 || layout->stride[d] == node->layout.stride[d];
    return is_alike && s->graph->nodes[source].kind == CLBI_NODE_UPDATE &&
           updates_in_place(s, source) && s->storage.uses[source] == 1;
}

/* A stored node goes straight into a new result, and a run of updates shares one slot. */
static clb_status set_slots_aside(scheduler *s)
{
    for (size_t i = 0; i < s->graph->nnodes; i++)
        s->slots[i] = s->homes[i] = CLBI_NO_SLOT;
    for (size_t i = 0; i < clbi_program_outputs(s->program); i++) {
        const size_t slot = s->program->narguments + i;
        s->is_result[s->results[i]] |= s->program->slots[slot].bytes > 0;
        const int node = stored_as(s, s->results[i], &s->program->slots[slot]);
        if (node != CLBI_NO_NODE && s->program->slots[slot].bytes > 0)
            s->slots[node] = (int)slot;
    }
    for (int i = (int)s->graph->nnodes - 1; i >= 0; i--) {
        const clbi_node *node = &s->graph->nodes[i];
        if (!s->storage.stored[i])
            continue;
        if (s->slots[i] == CLBI_NO_SLOT)
            CLB_TRY(add_temporary(s, i));
        const int base = node->operands[1];
        if (updates_in_place(s, i) && node->noperands > 1 && s->storage.uses[base] == 1 &&
            s->storage.stored[base])
            s->slots[base] = s->slots[i];
        if (only_copies_updates(s, i))
            s->slots[node->operands[0]] = s->slots[i];
    }
    return CLB_OK;
}

static clb_status store(scheduler *s, int index);

static clb_status store_after_all(scheduler *s, int index)
{
    s->storage.stored[index] = true;
    CLB_TRY(add_temporary(s, index));
    return store(s, index);
}

/* For a stage that overflows after all, as one does that sees a node through many views. It stores
 * a node halfway down the longest way to memory, so that the stages it makes are few. */
static clb_status store_part_of(scheduler *s, int index)
{
    const bool *stored = s->storage.stored;
    clbi_fused_expr expr;
    clbi_fused_expr_measure(&expr, s->graph, stored, index, 1);
    const int whole = expr.code_size;
    clbi_fused_expr_start(&expr, s->graph, stored, index, 1);
    int part = CLBI_NO_NODE;
    do
        for (int i = 0; i < expr.width; i++)
            part = s->graph->nodes[expr.frontier[i]].is_score ? part : expr.frontier[i];
    while ((expr.code_size < whole / 2 || part == CLBI_NO_NODE) && clbi_fused_expr_grow(&expr));
    if (part == CLBI_NO_NODE)
        return CLBI_FAIL(CLB_ERROR_LIMIT, "one operation has too many operands for a kernel");
    return store_after_all(s, part);
}

/* A stage without reductions copes with any mix of layouts, and one with them may not. It can then
 * be quicker to store the terms first, if they are no more than an input has elements. */
static bool pays_to_store_terms(const scheduler *s, const clbi_stage *stage, int terms)
{
    const clbi_policy *policy = s->policy;
    const clbi_node *node = &s->graph->nodes[terms];
    const double bytes = clbi_node_bytes(node);
    if (!policy->overhead || !clbi_node_is_computed(node) || clbi_node_is_patch(node) ||
        s->storage.stored[terms] || bytes > (double)policy->max_optional_bytes ||
        stage->ninputs == 0)
        return false;
    return clbi_stage_footprint(stage, clbi_stage_largest_input(stage)) >=
               clbi_stage_points(stage) &&
           policy->overhead(policy->backend, stage) > CLBI_LAUNCH_TIME + 2 * bytes * CLBI_BYTE_TIME;
}

/* `user` is the node whose fused expression holds all that the stage computes. */
static clb_status add_stage(scheduler *s, const clbi_goal *goal, int user)
{
    if (clbi_shape_count(&goal->layout.shape) == 0)
        return CLB_OK;
    CLB_TRY(clbi_fuse(s->fuser, goal));
    while (s->builder->full) {
        CLB_TRY(store_part_of(s, user));
        CLB_TRY(clbi_fuse(s->fuser, goal));
    }
    clbi_program *program = s->program;
    CLB_TRY(CLBI_RESERVE(program->stages, program->stage_capacity, program->nstages + 1));
    clbi_stage *stage = &program->stages[program->nstages++];
    CLB_TRY(clbi_builder_finish(stage, s->builder));
    if (!stage->inner || stage->attends ||
        !pays_to_store_terms(s, stage, s->graph->nodes[user].operands[0]))
        return CLB_OK;
    const int terms = s->graph->nodes[user].operands[0];
    clbi_stage_destroy(&program->stages[--program->nstages]);
    s->storage.optional[terms] = true;
    CLB_TRY(store_after_all(s, terms));
    return add_stage(s, goal, user);
}

static clb_status store(scheduler *s, int index)
{
    const clbi_node *node = &s->graph->nodes[index];
    if (node->kind == CLBI_NODE_BYPRODUCT)
        return CLB_OK;
    clbi_goal goal = {index, s->slots[index], node->layout, false};
    if (updates_in_place(s, index)) {
        goal.node = node->noperands > 1 ? node->operands[1] : CLBI_NO_NODE;
        if (goal.node == CLBI_NO_NODE ||
            (s->homes[goal.node] != goal.slot && !clbi_graph_is_blank(s->graph, goal.node)))
            CLB_TRY(add_stage(s, &goal, index));
        goal.node = index;
    }
    if (updates_in_place(s, index) && clbi_node_is_patch(node)) {
        goal.adds = node->kind == CLBI_NODE_UNVIEW && node->noperands > 1;
        goal.node = node->operands[0];
        clbi_view_apply(&goal.layout, &s->graph->views[node->code], &node->layout);
    }
    if (node->kind == CLBI_NODE_WRITE && !clbi_node_scatters(node) && !node->slice)
        goal.node = node->operands[0];
    if (!only_copies_updates(s, index))
        CLB_TRY(add_stage(s, &goal, index));
    s->homes[index] = goal.slot;
    for (int k = 0; node->kind == CLBI_NODE_ATTENTION && k < node->noperands; k++)
        s->homes[node->operands[k]] = s->slots[node->operands[k]];
    return CLB_OK;
}

static clb_status write_result(scheduler *s, size_t result)
{
    const int slot = (int)(s->program->narguments + result);
    const clbi_goal goal = {s->results[result], slot, s->program->slots[slot].layout, false};
    return s->homes[goal.node] == slot ? CLB_OK : add_stage(s, &goal, goal.node);
}

/* A new result is written as soon as it can be, which lets temporaries go. */
static clb_status add_stages(scheduler *s)
{
    const clbi_program *program = s->program;
    for (int i = 0; i < (int)s->graph->nnodes; i++) {
        const clbi_node *node = &s->graph->nodes[i];
        if (s->storage.uses[i] == 0)
            continue;
        if (s->storage.stored[i])
            CLB_TRY(store(s, i));
        else if (node->in_memory)
            s->homes[i] = node->noperands == 0 ? node->code : s->homes[node->operands[0]];
        for (size_t r = 0; r < clbi_program_outputs(program) && s->is_result[i]; r++)
            if (s->results[r] == i && program->slots[program->narguments + r].bytes > 0)
                CLB_TRY(write_result(s, r));
    }
    return CLB_OK;
}

static clb_status add_index_checks(scheduler *s)
{
    clbi_program *program = s->program;
    CLB_TRY(
        CLBI_RESERVE(program->slots, program->slot_capacity, program->nslots + s->graph->nchecks));
    for (; program->nchecks < s->graph->nchecks; program->nchecks++) {
        const clbi_index_check *check = &s->graph->checks[program->nchecks];
        clbi_slot *slot = &program->slots[program->nslots++];
        *slot =
            (clbi_slot){.dtype = CLB_INT64, .bytes = sizeof(int64_t), .index_size = check->size};
        clbi_graph_dense_layout(&slot->layout, s->graph, check->node);
        s->results[clbi_program_outputs(program)] = check->node;
    }
    return CLB_OK;
}

static clb_status schedule(scheduler *s, const int *results)
{
    memcpy(s->results, results, s->program->nresults * sizeof *results);
    CLB_TRY(add_index_checks(s));
    CLB_TRY(clbi_storage_choose(&s->storage, s->graph, s->program, s->results, s->policy));
    CLB_TRY(clbi_fuser_create(&s->fuser, s->builder, s->program, s->graph, s->slots, s->homes));
    CLB_TRY(set_slots_aside(s));
    CLB_TRY(add_stages(s));
    CLB_TRY(clbi_save_stale_reads(s->program, s->builder));
    clbi_mark_constants(s->program, s->policy->max_constant_bytes);
    CLB_TRY(clbi_merge_stages(s->program, s->builder, s->policy));
    clbi_mark_constants(s->program, s->policy->max_constant_bytes);
    for (size_t i = 0; i < s->program->nstages && s->policy->stores_pairs; i++)
        CLB_TRY(clbi_unroll_interleaving(&s->program->stages[i], s->builder));
    CLB_TRY(clbi_put_constants_first(s->program));
    return clbi_program_settle_slots(s->program);
}

clb_status clbi_schedule(clbi_program *program, clbi_graph *graph, int *results,
                         const clbi_policy *policy)
{
    if (!policy->keeps_reductions)
        CLB_TRY(clbi_write_out_coordinates(graph, program->nresults, results));
    CLB_TRY(clbi_write_in_place(program, graph, results, policy));
    CLB_TRY(clbi_decompose(graph, program->nresults, results, policy));
    scheduler s = {.program = program,
                   .graph = graph,
                   .results = clbi_alloc(program->nresults + graph->nchecks, sizeof *s.results),
                   .policy = policy,
                   .builder = clbi_alloc(1, sizeof *s.builder),
                   .slots = clbi_alloc(graph->nnodes, sizeof *s.slots),
                   .homes = clbi_alloc(graph->nnodes, sizeof *s.homes),
                   .is_result = clbi_alloc(graph->nnodes, sizeof *s.is_result)};
    const clb_status status = s.results && s.builder && s.slots && s.homes && s.is_result
                                  ? schedule(&s, results)
                                  : CLB_ERROR_NO_MEMORY;
    clbi_fuser_destroy(s.fuser);
    clbi_storage_destroy(&s.storage);
    clbi_free(s.builder);
    clbi_free(s.slots);
    clbi_free(s.homes);
    clbi_free(s.is_result);
    clbi_free(s.results);
    return status;
}
