/* Building the graph again, with each link of a write chain where it belongs in the order. */
#include "schedule/in_place.h"

#include "base/arithmetic.h"
#include "base/hash.h"
#include "base/memory.h"
#include "graph/padding.h"
#include "schedule/fused_expr.h"
#include "schedule/pieces.h"
#include "schedule/write_chain.h"
#include "shape/overlap.h"

/* What is known of a node of the old graph. */
typedef struct fate {
    int until;       /* the last node whose stage is likely to compute or load it; 0 if none does */
    bool is_written; /* a link writes or finds it, so that later stages load it */
    bool is_found;   /* it depends on a node that lies in memory only after a write */
    bool is_check;
    bool is_early;  /* a check that can precede all writes needs it */
    int node;       /* in the new graph */
    bool has_moved; /* that lies in a written tensor or a copy, and has its layout from there */
    int unmoved;    /* the same value, with the old layout */
    bool is_saved; /* `node` is a copy of `unmoved`, which reads elements that are to be replaced */
} fate;

/* And of a tensor that is written. */
typedef struct target {
    int version;           /* its last write so far, or its parameter */
    size_t next_link, end; /* those that are yet to be made */
} target;

typedef struct rewriter {
    clbi_graph_builder s;
    clbi_program *program;
    const clbi_policy *policy;
    int count;
    clbi_node *old;
    fate *fates;
    target *targets; /* by slot */
    clbi_links links;
    clbi_hashed *order; /* of the links, by the old node after which each comes */
    int valid, gate;    /* whether all indices so far are in range; and that in memory */
} rewriter;

/* The order */

static bool reaches_memory(const clbi_node *node)
{
    return !clbi_node_is_computed(node) && node->kind != CLBI_NODE_VIEW &&
           node->kind != CLBI_NODE_SLICE && node->kind != CLBI_NODE_DETACH &&
           node->kind != CLBI_NODE_RESHAPE;
}

static bool is_arithmetic(const clbi_node *node)
{
    return node->kind == CLBI_NODE_OP || node->kind == CLBI_NODE_CAST;
}

static void find_last_uses(rewriter *w)
{
    for (int i = w->count - 1; i >= 0; i--) {
        const fate *own = &w->fates[i];
        const int until = own->is_written || reaches_memory(&w->old[i]) ? i : own->until;
        for (int k = 0; k < w->old[i].noperands && own->until > 0; k++) {
            fate *operand = &w->fates[w->old[i].operands[k]];
            operand->until = (int)clbi_max(operand->until, until);
        }
    }
}

static void find_early_checks(rewriter *w)
{
    for (int i = 0; i < w->count; i++)
        for (int k = 0; k < w->old[i].noperands; k++)
            w->fates[i].is_found |= w->fates[w->old[i].operands[k]].is_found;
    for (int i = w->count - 1; i >= 0; i--) {
        fate *own = &w->fates[i];
        own->is_early |= own->is_check && !own->is_found;
        for (int k = 0; k < w->old[i].noperands; k++)
            w->fates[w->old[i].operands[k]].is_early |= own->is_early;
    }
}

/* A part is written at once, and a whole operand after the last use of its old value. A destination
 * that is no operand is written last, when the operands that it may overlap have been read. */
static bool comes_last(const rewriter *w, const clbi_link *link)
{
    return w->policy->defers_writes || link->slot >= (int)w->program->narguments ||
           (w->program->slots[link->slot].is_overwritten && !is_arithmetic(&w->old[link->node]));
}

static void put_in_order(rewriter *w, const int *results)
{
    for (size_t r = 0; r < w->program->nresults; r++)
        w->fates[results[r]].until = (int)clbi_max(results[r], 1);
    for (size_t i = 0; i < w->links.count; i++) {
        const clbi_link *link = &w->links.items[i];
        fate *own = &w->fates[link->after];
        if (comes_last(w, link))
            own->until = w->count;
        own->is_written |= !comes_last(w, link);
        own->is_found |= !comes_last(w, link) && link->kind == CLBI_LINK_FIND;
    }
    find_last_uses(w);
    find_early_checks(w);
    for (size_t i = 0; i < w->links.count; i++) {
        const clbi_link *link = &w->links.items[i];
        int64_t after = comes_last(w, link) ? w->count : link->after;
        if (w->program->slots[link->slot].is_overwritten)
            after = clbi_max(after, w->fates[w->targets[link->slot].version].until);
        if (i > 0 && link[-1].slot == link->slot)
            after = clbi_max(after, (int64_t)w->order[i - 1].hash);
        w->order[i] = (clbi_hashed){(uint64_t)after, i};
    }
    clbi_hashed_group(w->order, w->links.count);
}

/* Nodes */

/* Another layout over the memory of a node. */
static int lay_over(rewriter *w, int operand, const clbi_layout *layout)
{
    clbi_node node = clbi_graph_derive(w->s.graph, CLBI_NODE_RESHAPE, operand);
    node.in_memory = true;
    node.layout = *layout;
    return CLBI_BUILD(&w->s, clbi_graph_add, &node);
}

static int copy_now(rewriter *w, int operand)
{
    clbi_node node = clbi_graph_derive(w->s.graph, CLBI_NODE_STORE, operand);
    node.in_memory = true;
    node.code = CLBI_ALWAYS_COPIES;
    clbi_graph_dense_layout(&node.layout, w->s.graph, operand);
    return CLBI_BUILD(&w->s, clbi_graph_add, &node);
}

/* Where a node lies whose operand has moved; false unless it only rearranges that. */
static bool follow_operand(clbi_layout *layout, const rewriter *w, const clbi_node *node)
{
    const clbi_node *source = &w->old[node->operands[0]];
    const clbi_layout *moved = &w->s.graph->nodes[w->fates[node->operands[0]].node].layout;
    *layout = *moved;
    if (node->kind == CLBI_NODE_VIEW)
        clbi_view_apply(layout, &w->s.graph->views[node->code], moved);
    if (node->kind != CLBI_NODE_RESHAPE)
        return node->kind == CLBI_NODE_VIEW || node->kind == CLBI_NODE_DETACH ||
               node->kind == CLBI_NODE_STORE;
    if (clbi_is_true_reshape(node, source))
        return clbi_layout_reshape(layout, moved, &node->layout.shape);
    layout->offset = source->layout.offset;
    const bool has_same_strides = clbi_layouts_agree(layout, &source->layout);
    *layout = node->layout;
    layout->offset += moved->offset - source->layout.offset;
    return has_same_strides;
}

/* The tensor in whose memory a node of the new graph lies, if that is the caller's. */
static const target *target_under(const rewriter *w, int index)
{
    const clbi_node *node = &w->s.graph->nodes[index];
    while (node->in_memory && !reaches_memory(node))
        node = &w->s.graph->nodes[node->operands[0]];
    const bool is_given = node->kind == CLBI_NODE_PARAMETER || node->kind == CLBI_NODE_WRITE;
    return is_given ? &w->targets[node->code] : NULL;
}

/* Of a node, or of that slice of it. */
static bool will_be_written(const rewriter *w, int index, int slice)
{
    enum { MOST_TESTS = 512 };
    const target *t = target_under(w, index);
    clbi_layout read = w->s.graph->nodes[index].layout;
    if (slice)
        clbi_slice_reach(&read, &w->s.graph->slices[slice], &w->s.graph->nodes[index].layout);
    for (size_t i = t ? t->next_link : 0; t && i < t->end; i++) {
        const clbi_link *link = &w->links.items[i];
        const clbi_layout written = clbi_link_reach(link, w->s.graph);
        if (i == t->next_link + MOST_TESTS ||
            (link->kind != CLBI_LINK_FIND && clbi_layouts_overlap(&written, &read)))
            return true;
    }
    return false;
}

static void add_check(rewriter *w, int check)
{
    clbi_graph_builder *s = &w->s;
    check =
        CLBI_BUILD(s, clbi_graph_squeeze, check, clbi_dims_all(clbi_build_shape(s, check).rank));
    const int valid = clbi_build_op(s, CLB_OP_EQ, check, clbi_build_integer(s, CLBI_NO_BAD_INDEX));
    w->valid =
        w->valid == CLBI_NO_NODE ? valid : clbi_build_op(s, CLB_OP_LOGICAL_AND, w->valid, valid);
}

/* A load by index that comes too late costs a copy of all that it may reach. So its value is stored
 * now. If only views of it are used, their stores are the ones that remain. */
static void save(rewriter *w, fate *own)
{
    own->unmoved = own->node;
    own->node = CLBI_BUILD(&w->s, clbi_graph_store, own->node);
    own->is_saved = own->has_moved = own->node != own->unmoved;
}

static bool narrows(const rewriter *w, const clbi_node *node)
{
    return node->kind == CLBI_NODE_SLICE ||
           (node->kind == CLBI_NODE_VIEW && !clbi_view_stretches(&w->s.graph->views[node->code]));
}

static void rebuild(rewriter *w, int index)
{
    clbi_node node = w->old[index];
    fate *own = &w->fates[index];
    const fate *first = &w->fates[node.operands[0]];
    clbi_layout layout;
    const bool narrows_saved = first->is_saved && narrows(w, &node);
    own->has_moved = !narrows_saved && node.noperands == 1 && first->has_moved &&
                     follow_operand(&layout, w, &node);
    for (int k = 0; k < node.noperands; k++)
        node.operands[k] = w->fates[node.operands[k]].node;
    if (narrows_saved || (node.in_memory && !reaches_memory(&node)))
        node.operands[0] = first->unmoved;
    own->node = own->unmoved = CLBI_BUILD(&w->s, clbi_graph_add, &node);
    if (own->has_moved)
        own->node = lay_over(w, first->node, &layout);
    const bool is_indexed = node.kind == CLBI_NODE_TAKE || node.kind == CLBI_NODE_SLICE;
    if (narrows_saved || (is_indexed && will_be_written(w, node.operands[0], node.slice)))
        save(w, own);
    if (own->is_check)
        add_check(w, own->node);
}

/* Writes */

static void add_write(rewriter *w, int slot, const clbi_layout *layout, const clbi_placement *rows)
{
    target *t = &w->targets[slot];
    const bool is_indexed = rows->index != CLBI_NO_NODE;
    const clbi_node node = {.kind = CLBI_NODE_WRITE,
                            .dtype = w->program->slots[slot].dtype,
                            .code = slot,
                            .noperands = is_indexed ? 4 : 2,
                            .operands = {rows->values, t->version, is_indexed ? rows->index : 0,
                                         is_indexed ? rows->mask : 0},
                            .layout = *layout,
                            .in_memory = true};
    t->version = CLBI_BUILD(&w->s, clbi_graph_add, &node);
}

static void assign(rewriter *w, const clbi_link *link, int value)
{
    if (w->gate != CLBI_NO_NODE) {
        const int old = lay_over(w, w->targets[link->slot].version, &link->layout);
        value = clbi_build_where(&w->s, w->gate, value, old);
    }
    add_write(w, link->slot, &link->layout, &(clbi_placement){value, CLBI_NO_NODE, CLBI_NO_NODE});
}

static void assign_slice(rewriter *w, const clbi_link *link, int value)
{
    target *t = &w->targets[link->slot];
    const bool is_gated = w->gate != CLBI_NO_NODE;
    const clbi_node node = {.kind = CLBI_NODE_WRITE,
                            .dtype = w->program->slots[link->slot].dtype,
                            .code = link->slot,
                            .noperands = 2 + is_gated,
                            .operands = {value, t->version, is_gated ? w->gate : 0},
                            .slice = link->slice,
                            .layout = link->layout,
                            .in_memory = true};
    t->version = CLBI_BUILD(&w->s, clbi_graph_add, &node);
}

static void assign_row(rewriter *w, const clbi_link *link, int value)
{
    clbi_graph_builder *s = &w->s;
    clbi_layout table;
    clbi_placement row = {.index = clbi_link_table(s, &table, link, CLBI_NO_NODE), .mask = w->gate};
    clbi_shape shape = table.shape;
    shape.size[0] = 1;
    row.values = CLBI_BUILD(s, clbi_graph_expand, value, &shape);
    if (row.mask == CLBI_NO_NODE)
        row.mask =
            CLBI_BUILD(s, clbi_graph_number, CLBI_CONSTANT, clb_operand_bool(true), CLB_BOOL);
    add_write(w, link->slot, &table, &row);
}

static void put(rewriter *w, const clbi_link *link, int index, int source)
{
    clbi_graph_builder *s = &w->s;
    const clbi_op combine = w->old[link->node].code;
    clbi_layout table;
    index = clbi_link_table(s, &table, link, index);
    const int base = lay_over(w, w->targets[link->slot].version, &table);
    if (s->status != CLB_OK)
        return;
    clbi_placement rows = clbi_build_placement(s, base, index, source, combine, w->policy);
    if (combine != CLB_OP_COPY) /* they are read from the rows that they replace */
        rows.values = CLBI_BUILD(s, clbi_graph_store, rows.values);
    if (w->gate != CLBI_NO_NODE)
        rows.mask = clbi_build_op(s, CLB_OP_LOGICAL_AND, rows.mask, w->gate);
    add_write(w, link->slot, &table, &rows);
}

/* What a link stores, and where: a put's source and index, or else the value twice. */
static fate *input_of(const rewriter *w, const clbi_link *link, bool index)
{
    return &w->fates[link->kind == CLBI_LINK_PUT ? w->old[link->node].operands[2 - index]
                                                 : link->node];
}

static void make_link(rewriter *w, const clbi_link *link)
{
    target *t = &w->targets[link->slot];
    t->next_link++;
    if (link->kind != CLBI_LINK_FIND && w->valid != CLBI_NO_NODE && w->valid != w->gate)
        w->gate = w->valid = copy_now(w, w->valid);
    if (link->kind == CLBI_LINK_ASSIGN)
        (link->slice              ? assign_slice
         : link->motion.count > 0 ? assign_row
                                  : assign)(w, link, input_of(w, link, false)->node);
    else if (link->kind == CLBI_LINK_PUT)
        put(w, link, input_of(w, link, true)->node, input_of(w, link, false)->node);
    const bool saves_arithmetic = link->kind == CLBI_LINK_ASSIGN && !link->slice &&
                                  link->motion.count == 0 && is_arithmetic(&w->old[link->node]);
    if (!comes_last(w, link) && (link->kind == CLBI_LINK_FIND || saves_arithmetic)) {
        fate *found = &w->fates[link->node];
        found->node = lay_over(w, t->version, &link->layout);
        found->has_moved = !link->slice;
        found->is_saved = false;
        const bool is_replaced = link->slice && will_be_written(w, found->node, link->slice);
        if (link->slice)
            found->node = CLBI_BUILD(&w->s, clbi_graph_slice, found->node, link->slice);
        if (is_replaced)
            save(w, found);
    }
}

static void copy_inputs(rewriter *w, const clbi_link *link)
{
    for (int index = 0; index < (link->kind == CLBI_LINK_PUT ? 2 : 1); index++) {
        fate *input = input_of(w, link, index);
        if (link->kind != CLBI_LINK_FIND && !input->is_saved)
            input->node = copy_now(w, input->node);
        input->is_saved |= link->kind != CLBI_LINK_FIND;
    }
}

static void rebuild_all(rewriter *w, int *results)
{
    const clbi_program *program = w->program;
    for (int i = 0; i < w->count && w->s.status == CLB_OK; i++)
        if (w->fates[i].is_early || w->old[i].kind == CLBI_NODE_PARAMETER)
            rebuild(w, i);
    for (size_t slot = 0; slot < program->nslots; slot++)
        w->targets[slot].version = w->fates[w->targets[slot].version].node;
    size_t made = 0;
    for (int i = 0; i < w->count && w->s.status == CLB_OK; i++) {
        if (!w->fates[i].is_early)
            rebuild(w, i);
        for (; made < w->links.count && w->order[made].hash == (uint64_t)i; made++)
            make_link(w, &w->links.items[w->order[made].index]);
    }
    if (w->s.status != CLB_OK)
        return;
    for (size_t r = 0; r < program->nresults; r++)
        results[r] = w->fates[results[r]].node;
    for (size_t i = 0; i < w->s.graph->nchecks; i++)
        w->s.graph->checks[i].node = w->fates[w->s.graph->checks[i].node].node;
    for (size_t i = 0; i < w->links.count && w->policy->defers_writes; i++)
        copy_inputs(w, &w->links.items[i]);
    for (; made < w->links.count; made++)
        make_link(w, &w->links.items[w->order[made].index]);
    for (size_t r = 0; r < program->nresults; r++) {
        const clbi_slot *slot = &program->slots[program->narguments + r];
        results[r] = slot->is_given ? w->targets[slot->target].version : results[r];
    }
}

static clb_status find_chains(rewriter *w, const int *results)
{
    clbi_program *program = w->program;
    for (size_t r = 0; r < program->nresults; r++) {
        const clbi_slot *result = &program->slots[program->narguments + r];
        if (!result->is_given)
            continue;
        clbi_slot *slot = &program->slots[result->target];
        target *t = &w->targets[result->target];
        CLB_TRY(clbi_graph_parameter(&t->version, w->s.graph, result->target, slot->dtype,
                                     &slot->layout));
        t->next_link = w->links.count;
        if (clbi_shape_count(&slot->layout.shape) > 0)
            CLB_TRY(clbi_find_write_chain(&w->links, &slot->is_overwritten, w->s.graph, t->version,
                                          results[r], w->policy));
        t->end = w->links.count;
    }
    return CLB_OK;
}

static clb_status rewrite(rewriter *w, int *results)
{
    clbi_graph *graph = w->s.graph;
    CLB_TRY(find_chains(w, results));
    w->count = (int)graph->nnodes;
    w->fates = clbi_alloc(graph->nnodes, sizeof *w->fates);
    w->order = clbi_alloc(w->links.count, sizeof *w->order);
    if (!w->fates || !w->order)
        return CLB_ERROR_NO_MEMORY;
    for (size_t i = 0; i < graph->nchecks; i++)
        w->fates[graph->checks[i].node].is_check = true;
    w->old = clbi_graph_take_nodes(graph);
    put_in_order(w, results);
    rebuild_all(w, results);
    return w->s.status;
}

clb_status clbi_write_in_place(clbi_program *program, clbi_graph *graph, int *results,
                               const clbi_policy *policy)
{
    if (!clbi_program_writes(program))
        return CLB_OK;
    rewriter w = {.s.graph = graph,
                  .program = program,
                  .policy = policy,
                  .targets = clbi_alloc(program->nslots, sizeof *w.targets),
                  .valid = CLBI_NO_NODE,
                  .gate = CLBI_NO_NODE};
    const clb_status status = w.targets ? rewrite(&w, results) : CLB_ERROR_NO_MEMORY;
    clbi_free(w.old);
    clbi_free(w.fates);
    clbi_free(w.targets);
    clbi_free(w.links.items);
    clbi_free(w.order);
    return status;
}
