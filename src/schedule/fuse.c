/* Fusing nodes into one stage. */
#include "schedule/fuse.h"

#include "base/memory.h"

#include <string.h>

enum { MAX_INPUTS = CLBI_MAX_STAGE_OPERANDS - CLBI_MAX_STAGE_OUTPUTS };

/* A step is a node, seen through a map. */
typedef struct origin {
    int node;
    int map;
} origin;

struct clbi_fuser {
    clbi_program *program;
    const clbi_graph *graph;
    const clbi_place *places;

    clbi_stage stage; /* its arrays are the ones below */
    clbi_step steps[CLBI_MAX_STAGE_STEPS];
    origin origins[CLBI_MAX_STAGE_STEPS];
    clbi_access operands[CLBI_MAX_STAGE_OPERANDS];
    int slots[CLBI_MAX_STAGE_OPERANDS];
    clbi_number_source numbers[CLBI_MAX_STAGE_STEPS];
    size_t nmaps, map_capacity;
    clbi_view *maps;

    bool full;
    int heaviest; /* the computed node that took the most steps */
    size_t heaviest_steps;
    clbi_view scratch[2]; /* kept off the stack, as the walk is recursive */
};

clb_status clbi_fuser_create(clbi_fuser **out, clbi_program *program, const clbi_graph *graph,
                             const clbi_place *places)
{
    clbi_fuser *fuser = *out = clbi_alloc(1, sizeof *fuser);
    if (!fuser)
        return CLB_ERROR_NO_MEMORY;
    fuser->program = program;
    fuser->graph = graph;
    fuser->places = places;
    return CLB_OK;
}

void clbi_fuser_destroy(clbi_fuser *fuser)
{
    if (fuser)
        clbi_free(fuser->maps);
    clbi_free(fuser);
}

static clb_status intern_map(int *map, clbi_fuser *fuser, const clbi_view *view)
{
    for (*map = 0; *map < (int)fuser->nmaps; ++*map)
        if (clbi_views_equal(&fuser->maps[*map], view))
            return CLB_OK;
    CLB_TRY(CLBI_RESERVE(fuser->maps, fuser->map_capacity, fuser->nmaps + 1));
    fuser->maps[fuser->nmaps++] = *view;
    return CLB_OK;
}

/* The map that reaches operand `k` of a node that `map` reaches. */
static clb_status descend(int *below, clbi_fuser *fuser, const clbi_node *node, int k, int map)
{
    const clbi_view *view = &fuser->scratch[0];
    if (node->kind == CLBI_NODE_VIEW)
        view = &fuser->graph->views[node->code];
    else
        clbi_view_broadcast(&fuser->scratch[0], clbi_graph_shape(fuser->graph, node->operands[k]),
                            &node->layout.shape);
    clbi_view_compose(&fuser->scratch[1], &fuser->maps[map], view);
    return intern_map(below, fuser, &fuser->scratch[1]);
}

static int add_step(clbi_fuser *fuser, clbi_step step, int node, int map)
{
    fuser->full |= fuser->stage.nsteps == CLBI_MAX_STAGE_STEPS;
    if (fuser->full)
        return 0;
    fuser->steps[fuser->stage.nsteps] = step;
    fuser->origins[fuser->stage.nsteps] = (origin){node, map};
    return (int)fuser->stage.nsteps++;
}

static int add_number(clbi_fuser *fuser, clbi_number_source source, int node, int map)
{
    const clbi_step step = {.kind = CLBI_STEP_NUMBER,
                            .dtype = (uint8_t)source.dtype,
                            .code = (uint16_t)fuser->stage.nnumbers};
    const int index = add_step(fuser, step, node, map);
    if (!fuser->full)
        fuser->numbers[fuser->stage.nnumbers++] = source;
    return index;
}

static void describe_access(clbi_access *access, const clbi_fuser *fuser, int slot,
                            const clbi_layout *layout)
{
    *access = (clbi_access){.dtype = CLB_INT64, .is_position = true, .offset = layout->offset};
    if (slot != CLBI_NO_SLOT) {
        access->dtype = fuser->program->slots[slot].dtype;
        access->unaligned = fuser->program->slots[slot].unaligned;
        access->is_position = false;
    }
    for (int d = 0; d < layout->shape.rank; d++)
        access->stride[d] = layout->shape.size[d] == 1 ? 0 : layout->stride[d];
}

static int add_input(clbi_fuser *fuser, int slot, const clbi_layout *source, int node, int map)
{
    const size_t index = fuser->stage.ninputs;
    fuser->full |= index == MAX_INPUTS;
    if (fuser->full)
        return 0;
    clbi_layout layout;
    clbi_view_apply(&layout, &fuser->maps[map], source);
    describe_access(&fuser->operands[index], fuser, slot, &layout);
    fuser->slots[index] = slot;
    fuser->stage.ninputs++;
    const clbi_step step = {.kind = CLBI_STEP_INPUT,
                            .dtype = (uint8_t)fuser->operands[index].dtype,
                            .code = (uint16_t)index};
    return add_step(fuser, step, node, map);
}

static clb_status emit(int *step, clbi_fuser *fuser, int index, int map);

static clb_status emit_arithmetic(int *result, clbi_fuser *fuser, int index, int map)
{
    const clbi_node *node = &fuser->graph->nodes[index];
    const size_t before = fuser->stage.nsteps;
    clbi_step step = {.kind = node->kind == CLBI_NODE_OP ? CLBI_STEP_OP : CLBI_STEP_CAST,
                      .dtype = (uint8_t)node->dtype,
                      .code = (uint16_t)node->code};
    for (int k = 0; k < node->noperands && !fuser->full; k++) {
        int below;
        int operand;
        CLB_TRY(descend(&below, fuser, node, k, map));
        CLB_TRY(emit(&operand, fuser, node->operands[k], below));
        step.operands[k] = (uint16_t)operand;
    }
    *result = add_step(fuser, step, index, map);
    /* Until some node fits, the deepest one that does not is the best to store. */
    if (fuser->full ? fuser->heaviest == CLBI_NO_NODE
                    : fuser->stage.nsteps - before > fuser->heaviest_steps) {
        fuser->heaviest = index;
        fuser->heaviest_steps = fuser->stage.nsteps - before;
    }
    return CLB_OK;
}

/* The scheduler stores a node before the path to memory gets long, which bounds the recursion. */
static clb_status emit(int *step, clbi_fuser *fuser, int index, int map)
{
    const clbi_node *node = &fuser->graph->nodes[index];
    const clbi_place *place = &fuser->places[index];
    for (*step = 0; *step < (int)fuser->stage.nsteps; ++*step)
        if (fuser->origins[*step].node == index &&
            (fuser->origins[*step].map == map || node->kind == CLBI_NODE_NUMBER))
            return CLB_OK;

    if (place->slot != CLBI_NO_SLOT) {
        *step = add_input(fuser, place->slot, &place->layout, index, map);
    } else if (node->kind == CLBI_NODE_POSITION) {
        *step = add_input(fuser, CLBI_NO_SLOT, &node->layout, index, map);
    } else if (node->kind == CLBI_NODE_NUMBER) {
        const clbi_number_source source = {node->code, node->constant, node->dtype};
        *step = add_number(fuser, source, index, map);
    } else if (node->kind == CLBI_NODE_OP || node->kind == CLBI_NODE_CAST) {
        return emit_arithmetic(step, fuser, index, map);
    } else { /* a view, a detach, or a store that this stage carries out */
        CLB_TRY(descend(&map, fuser, node, 0, map));
        return emit(step, fuser, node->operands[0], map);
    }
    return CLB_OK;
}

static clb_status append_pass(clbi_fuser *fuser)
{
    clbi_program *program = fuser->program;
    CLB_TRY(CLBI_RESERVE(program->passes, program->pass_capacity, program->npasses + 1));
    const size_t noperands = fuser->stage.ninputs + fuser->stage.noutputs;
    clbi_pass *pass = &program->passes[program->npasses++];
    clbi_stage *stage = &pass->stage;
    *pass = (clbi_pass){.stage = fuser->stage};
    stage->steps = clbi_duplicate(fuser->steps, stage->nsteps, sizeof *stage->steps);
    stage->operands = clbi_duplicate(fuser->operands, noperands, sizeof *stage->operands);
    pass->slots = clbi_duplicate(fuser->slots, noperands, sizeof *pass->slots);
    pass->numbers = clbi_duplicate(fuser->numbers, stage->nnumbers, sizeof *pass->numbers);
    return stage->steps && stage->operands && pass->slots && pass->numbers ? CLB_OK
                                                                           : CLB_ERROR_NO_MEMORY;
}

static void start_stage(clbi_fuser *fuser, const clbi_shape *shape, size_t noutputs,
                        const clbi_node *reduction)
{
    fuser->stage = (clbi_stage){.rank = shape->rank, .noutputs = noutputs};
    memcpy(fuser->stage.size, shape->size, (size_t)shape->rank * sizeof *shape->size);
    if (reduction) {
        fuser->stage.reduces = true;
        fuser->stage.combine = reduction->code;
        fuser->stage.reduced = reduction->reduced;
    }
    fuser->nmaps = 0;
    fuser->full = false;
    fuser->heaviest = CLBI_NO_NODE;
    fuser->heaviest_steps = 0;
}

clb_status clbi_fuse(int *obstacle, clbi_fuser *fuser, size_t noutputs, const clbi_output *outputs,
                     const clbi_node *reduction)
{
    const clbi_shape *shape = reduction ? clbi_graph_shape(fuser->graph, outputs[0].node)
                                        : &outputs[0].place.layout.shape;
    *obstacle = CLBI_NO_NODE;
    if (clbi_shape_count(shape) == 0)
        return CLB_OK;
    start_stage(fuser, shape, noutputs, reduction);
    int identity;
    clbi_view_identity(&fuser->scratch[0], shape);
    CLB_TRY(intern_map(&identity, fuser, &fuser->scratch[0]));

    int steps[CLBI_MAX_STAGE_OUTPUTS] = {0};
    for (size_t i = 0; i < noutputs && !fuser->full; i++) {
        const clbi_number_source zero = {CLBI_CONSTANT, clb_operand_int(0),
                                         fuser->program->slots[outputs[i].place.slot].dtype};
        if (outputs[i].node == CLBI_NO_NODE)
            steps[i] = add_number(fuser, zero, CLBI_NO_NODE, identity);
        else
            CLB_TRY(emit(&steps[i], fuser, outputs[i].node, identity));
    }
    if (fuser->full) {
        *obstacle = fuser->heaviest;
        return CLB_OK;
    }
    for (size_t i = 0; i < noutputs; i++) {
        const size_t index = fuser->stage.ninputs + i;
        fuser->slots[index] = outputs[i].place.slot;
        describe_access(&fuser->operands[index], fuser, fuser->slots[index],
                        &outputs[i].place.layout);
        fuser->operands[index].step = (uint16_t)steps[i];
    }
    return append_pass(fuser);
}
