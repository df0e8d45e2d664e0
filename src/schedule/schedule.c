/* Scheduling. A node goes to memory only if it must: it is a reduction, it was asked to, or it
 * would not fit its user's stage. Everything else is computed again by each stage that needs it. */
#include "schedule/schedule.h"

#include "base/memory.h"
#include "schedule/fuse.h"

/* The longest path from a stage's output to memory. */
enum { MAX_DEPTH = 400 };

typedef struct node_state {
    int uses; /* by results and by nodes that are used; 0 in a dead node */
    int depth;
    int result; /* the result whose tensor this node is written straight into, or -1 */
} node_state;

typedef struct scheduler {
    clbi_program *program;
    const clbi_graph *graph;
    clbi_fuser *fuser;
    node_state *states;
    clbi_place *places;
    clbi_output *results;
} scheduler;

size_t clbi_slot_bytes(const clbi_slot *slot)
{
    const uint64_t bytes =
        (uint64_t)clbi_shape_count(&slot->layout.shape) * clb_dtype_size(slot->dtype);
    return bytes == (size_t)bytes ? (size_t)bytes : SIZE_MAX;
}

static clb_status add_temporary(clbi_place *place, scheduler *s, int node)
{
    clbi_program *program = s->program;
    CLB_TRY(CLBI_RESERVE(program->slots, program->slot_capacity, program->nslots + 1));
    clbi_slot *slot = &program->slots[program->nslots];
    *slot =
        (clbi_slot){.dtype = s->graph->nodes[node].dtype, .layout = s->graph->nodes[node].layout};
    if (!s->graph->nodes[node].in_memory)
        clbi_graph_dense_layout(&slot->layout, s->graph, node);
    slot->bytes = clbi_slot_bytes(slot);
    *place = (clbi_place){(int)program->nslots++, slot->layout};
    return CLB_OK;
}

static clb_status store(scheduler *s, int node);

static clb_status add_stage(scheduler *s, size_t noutputs, const clbi_output *outputs,
                            const clbi_node *reduction)
{
    for (;;) {
        int obstacle;
        CLB_TRY(clbi_fuse(&obstacle, s->fuser, noutputs, outputs, reduction));
        if (obstacle == CLBI_NO_NODE)
            return CLB_OK;
        CLB_TRY(store(s, obstacle));
    }
}

/* Computes a node into a temporary. */
static clb_status store(scheduler *s, int node)
{
    clbi_output output = {.node = node};
    CLB_TRY(add_temporary(&output.place, s, node));
    CLB_TRY(add_stage(s, 1, &output, NULL));
    s->places[node] = output.place;
    s->states[node].depth = 0;
    return CLB_OK;
}

static clb_status reduce(scheduler *s, int node)
{
    const clbi_node *reduction = &s->graph->nodes[node];
    clbi_output output = {.node = reduction->operands[0]};
    if (s->states[node].result >= 0) {
        clbi_output *result = &s->results[s->states[node].result];
        output.place = result->place;
        result->node = CLBI_NO_NODE;
    } else {
        CLB_TRY(add_temporary(&output.place, s, node));
        s->places[node] = output.place;
    }
    return add_stage(s, 1, &output, reduction);
}

static clb_status unview(scheduler *s, int index)
{
    const clbi_node *node = &s->graph->nodes[index];
    clbi_output output = {.node = CLBI_NO_NODE};
    CLB_TRY(add_temporary(&output.place, s, index));
    s->places[index] = output.place;
    CLB_TRY(add_stage(s, 1, &output, NULL));
    output.node = node->operands[0];
    clbi_view_apply(&output.place.layout, &s->graph->views[node->code], &output.place.layout);
    return add_stage(s, 1, &output, NULL);
}

static clb_status schedule_node(scheduler *s, int index)
{
    const clbi_node *node = &s->graph->nodes[index];
    node_state *state = &s->states[index];
    if (node->kind == CLBI_NODE_REDUCE)
        return reduce(s, index);
    if (node->kind == CLBI_NODE_UNVIEW)
        return unview(s, index);
    if (state->result >= 0)
        return CLB_OK;
    if (node->kind == CLBI_NODE_STORE)
        return store(s, index);
    if (node->in_memory) {
        const int slot =
            node->kind == CLBI_NODE_PARAMETER ? node->code : s->places[node->operands[0]].slot;
        s->places[index] = (clbi_place){slot, node->layout};
        return CLB_OK;
    }
    for (int k = 0; k < node->noperands; k++)
        if (s->states[node->operands[k]].depth >= state->depth)
            state->depth = s->states[node->operands[k]].depth + 1;
    return state->depth >= MAX_DEPTH ? store(s, index) : CLB_OK;
}

/* If a view only reorders dimensions, or adds and drops those of size 1, turns the layout of its
 * result into the layout of its source. */
static bool undo_reordering(clbi_layout *layout, const clbi_view *view, const clbi_shape *source)
{
    clbi_layout undone = {.shape = *source, .offset = layout->offset};
    for (int d = 0; d < view->shape.rank; d++) {
        if (view->shape.size[d] == 1)
            continue;
        if (view->step[d] != 1)
            return false;
        undone.stride[view->from[d]] = layout->stride[d];
    }
    if (clbi_shape_count(&view->shape) != clbi_shape_count(source))
        return false;
    *layout = undone;
    return true;
}

/* A reduction or a store that only a result uses need not go through a temporary, even with a
 * reordering or one cast between them. */
static void route_to_result(scheduler *s, int result)
{
    const clbi_node *nodes = s->graph->nodes;
    const int top = s->results[result].node;
    clbi_layout layout = s->results[result].place.layout;
    bool cast = false;
    int index = top;
    for (; s->states[index].uses == 1; index = nodes[index].operands[0]) {
        const clbi_node *node = &nodes[index];
        if (node->kind == CLBI_NODE_REDUCE || node->kind == CLBI_NODE_STORE) {
            if (node->kind == CLBI_NODE_REDUCE)
                s->results[result].place.layout = layout;
            for (int on_path = top; on_path != index; on_path = nodes[on_path].operands[0])
                s->states[on_path].result = result;
            s->states[index].result = result;
            return;
        }
        if (node->kind == CLBI_NODE_CAST && !cast)
            cast = true;
        else if (node->kind != CLBI_NODE_VIEW || top - index > MAX_DEPTH ||
                 !undo_reordering(&layout, &s->graph->views[node->code],
                                  clbi_graph_shape(s->graph, node->operands[0])))
            return;
    }
}

/* Results of one shape share a stage. */
static clb_status write_results(scheduler *s)
{
    clbi_output *results = s->results;
    for (size_t first = 0, end = 0; first < s->program->nresults; first = end) {
        end = first + 1;
        if (results[first].node == CLBI_NO_NODE)
            continue;
        for (size_t i = end; i < s->program->nresults && end - first < CLBI_MAX_STAGE_OUTPUTS;
             i++) {
            if (results[i].node == CLBI_NO_NODE ||
                !clbi_shape_same_sizes(&results[i].place.layout.shape,
                                       &results[first].place.layout.shape))
                continue;
            const clbi_output partner = results[i];
            results[i] = results[end];
            results[end++] = partner;
        }
        CLB_TRY(add_stage(s, end - first, &results[first], NULL));
    }
    return CLB_OK;
}

static clb_status schedule(scheduler *s, const int *results)
{
    const clbi_graph *graph = s->graph;
    for (size_t i = 0; i < s->program->nresults; i++) {
        const size_t slot = s->program->narguments + i;
        s->results[i] = (clbi_output){results[i], {(int)slot, s->program->slots[slot].layout}};
        s->states[results[i]].uses++;
    }
    for (size_t i = graph->nnodes; i-- > 0;) {
        s->places[i].slot = CLBI_NO_SLOT;
        s->states[i].result = -1;
        for (int k = 0; k < graph->nodes[i].noperands && s->states[i].uses > 0; k++)
            s->states[graph->nodes[i].operands[k]].uses++;
    }
    for (size_t i = 0; i < s->program->nresults; i++)
        route_to_result(s, (int)i);
    for (size_t i = 0; i < graph->nnodes; i++)
        if (s->states[i].uses > 0)
            CLB_TRY(schedule_node(s, (int)i));
    return write_results(s);
}

clb_status clbi_schedule(clbi_program *program, const clbi_graph *graph, const int *results)
{
    scheduler s = {.program = program,
                   .graph = graph,
                   .states = clbi_alloc(graph->nnodes, sizeof *s.states),
                   .places = clbi_alloc(graph->nnodes, sizeof *s.places),
                   .results = clbi_alloc(program->nresults, sizeof *s.results)};
    clb_status status = CLB_ERROR_NO_MEMORY;
    if (s.states && s.places && s.results)
        status = clbi_fuser_create(&s.fuser, program, graph, s.places);
    if (status == CLB_OK)
        status = schedule(&s, results);
    clbi_fuser_destroy(s.fuser);
    clbi_free(s.states);
    clbi_free(s.places);
    clbi_free(s.results);
    return status;
}
