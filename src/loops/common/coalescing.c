/* Trying each arrangement of a sub-group, and estimating the sectors that it would request. */
#include "loops/common/coalescing.h"

#include "base/arithmetic.h"
#include "plan/dims.h"

#include <math.h>

enum {
    REQUEST_COST = 1, /* in sectors, for the instruction and its address */
    LEAST_WIDTH = 4,
    MOST_STRIPED_WIDTH = 8 /* since each has offsets of its own in registers */
};

/* Whether an operand is in memory, and is reached at every point. */
static bool is_traffic(const clbi_plan *plan, size_t k)
{
    return !clbi_access_is_position(&plan->stage->operands[k]) &&
           !clbi_stage_step_of(plan->stage, k)->per_row;
}

static bool is_uniform(const clbi_operand_plan *operand)
{
    return operand->route == CLBI_ROUTE_DIRECT && operand->vector_stride == 0;
}

bool clbi_gpu_moves_vectors(const clbi_plan *plan, size_t k)
{
    return is_traffic(plan, k) && !is_uniform(&plan->operands[k]);
}

/* Whether vectors run on from one line into the next, through the whole index space. */
static bool is_flat(const clbi_plan *plan)
{
    return plan->kept == plan->rank && clbi_plan_buffered_bytes(plan) == 0;
}

/* Routes */

static clbi_route striped_route(const clbi_plan *plan, size_t k)
{
    if (clbi_plan_vector_dim(plan, k) != plan->vector_dim) /* one value for a row's elements */
        return CLBI_ROUTE_DIRECT;
    const bool moves = k >= plan->stage->ninputs ||
                       clbi_plan_moves_in(plan, k, plan->vector_dim, plan->vector_end);
    return moves ? CLBI_ROUTE_SCATTERED : CLBI_ROUTE_DIRECT;
}

static clbi_route adjacent_route(const clbi_plan *plan, size_t k)
{
    if (!is_flat(plan))
        return CLBI_ROUTE_DIRECT;
    const bool stays_in_line = plan->rank == 1 || plan->size[0] % plan->width == 0;
    return stays_in_line || clbi_plan_is_linear(plan, k, plan->rank, 0) ? CLBI_ROUTE_DIRECT
                                                                        : CLBI_ROUTE_SCATTERED;
}

static clbi_route choose_route(const clbi_plan *plan, size_t k)
{
    if (plan->operands[k].route == CLBI_ROUTE_BUFFERED)
        return CLBI_ROUTE_BUFFERED;
    if (is_flat(plan) && clbi_plan_is_linear(plan, k, plan->rank, 1))
        return CLBI_ROUTE_FLAT;
    return plan->striped ? striped_route(plan, k) : adjacent_route(plan, k);
}

static bool stays_aligned(const clbi_plan *plan, size_t k)
{
    const clbi_access *access = &plan->stage->operands[k];
    const clbi_operand_plan *operand = &plan->operands[k];
    if (access->unaligned || access->offset % plan->width != 0 || operand->vector_stride != 1 ||
        clbi_plan_vector_dim(plan, k) != plan->vector_dim || clbi_access_is_position(access) ||
        clbi_access_is_irregular(access))
        return false;
    if (k >= plan->stage->ninputs && plan->work.parts > 1 &&
        plan->work.part_stride % plan->width != 0 && clbi_stage_step_of(plan->stage, k)->per_row)
        return false;
    for (int d = 0; d < plan->rank && operand->route == CLBI_ROUTE_DIRECT; d++)
        if (d != plan->vector_dim && plan->size[d] > 1 && plan->stride[k][d] % plan->width != 0)
            return false;
    return operand->route == CLBI_ROUTE_DIRECT || operand->route == CLBI_ROUTE_FLAT;
}

void clbi_gpu_find_aligned(clbi_plan *plan)
{
    for (size_t k = 0; k < plan->stage->noperands; k++)
        plan->operands[k].aligned = stays_aligned(plan, k);
}

void clbi_gpu_arrange(clbi_plan *plan, clbi_arrangement way)
{
    plan->width = way.width;
    plan->striped = way.striped;
    plan->vector_dim = way.vector_dim;
    plan->vector_end = way.vector_end;
    plan->item_dim = way.item_dim;
    clbi_plan_set_vector_strides(plan);
    for (size_t k = 0; k < plan->stage->noperands; k++) {
        clbi_operand_plan *operand = &plan->operands[k];
        operand->route = choose_route(plan, k);
        if (way.striped && operand->route == CLBI_ROUTE_FLAT)
            operand->vector_stride = CLBI_ANY_STRIDE;
    }
    clbi_gpu_find_aligned(plan);
}

/* Costs */

/* The work-items for dimensions [first, last). */
static int64_t items_in(const clbi_plan *plan, int first, int last)
{
    if (first != plan->vector_dim)
        return clbi_plan_count(plan, first, last);
    if (plan->striped || is_flat(plan))
        return clbi_ceil_div(clbi_plan_count(plan, first, last), plan->width);
    return clbi_ceil_div(plan->size[first], plan->width) * clbi_plan_count(plan, first + 1, last);
}

int64_t clbi_gpu_items_across(const clbi_plan *plan)
{
    return items_in(plan, 0, plan->kept);
}

int64_t clbi_gpu_items_down(const clbi_plan *plan)
{
    return items_in(plan, plan->kept, plan->rank);
}

int64_t clbi_gpu_items_for(const clbi_plan *plan, int64_t bytes)
{
    int64_t narrowest = CLBI_WIDEST_REQUEST;
    for (size_t k = 0; k < plan->stage->noperands; k++)
        if (clbi_gpu_moves_vectors(plan, k))
            narrowest = clbi_min(narrowest, clbi_plan_element_bytes(plan, k) *
                                                (plan->striped ? 1 : plan->width));
    return clbi_min(bytes / narrowest, CLBI_COALESCED);
}

/* The sectors of an operand in a box of `across` consecutive rows, and `down` points of each. */
static double sectors_in_box(const clbi_plan *plan, size_t k, int64_t across, int64_t down)
{
    /* The box's sides in the order of their strides. */
    struct side {
        double step, size;
    } sides[CLBI_PLAN_MAX_RANK];
    int count = 0;
    const double element = (double)clbi_plan_element_bytes(plan, k);
    for (int d = 0; d < plan->rank; d++) {
        int64_t *left = d < plan->kept ? &across : &down;
        const int64_t size = clbi_min(*left, plan->size[d]);
        const struct side side = {fabs((double)plan->stride[k][d]) * element, (double)size};
        *left = clbi_ceil_div(*left, size);
        int at = count++;
        for (; at > 0 && sides[at - 1].step > side.step; at--)
            sides[at] = sides[at - 1];
        sides[at] = side;
    }

    double run = element, runs = 1;
    for (const struct side *side = sides; side < sides + count; side++) {
        if (side->step <= run + CLBI_SECTOR)
            run += side->step * (side->size - 1);
        else
            runs *= side->size;
    }
    const bool starts_a_sector =
        plan->operands[k].aligned || (plan->operands[k].route == CLBI_ROUTE_FLAT &&
                                      plan->stage->operands[k].offset % CLBI_OFFSET_PERIOD == 0);
    return runs * (starts_a_sector ? ceil(run / CLBI_SECTOR) : (run - element) / CLBI_SECTOR + 1);
}

/* For one vector in each work-item of a sub-group of this shape. */
static double operand_cost(const clbi_plan *plan, size_t k, int64_t across, int64_t down)
{
    const clbi_operand_plan *operand = &plan->operands[k];
    int64_t requests = is_uniform(operand) ? 1 : plan->width;
    if (operand->aligned)
        requests =
            clbi_ceil_div(plan->width * clbi_plan_element_bytes(plan, k), CLBI_WIDEST_REQUEST);
    if (!plan->striped)
        *(plan->vector_dim ? &down : &across) *= plan->width;
    const double sectors = fmin(sectors_in_box(plan, k, across, down), CLBI_COALESCED);
    /* A small operand of rows that are swept again, such as a norm's weights, stays in the cache.
     * It must not turn the vectors away from the rows, which would then not fit the registers. */
    const clbi_stage *stage = plan->stage;
    const bool is_minor =
        stage->nsweeps > 1 && 4 * clbi_stage_footprint(stage, k) <= clbi_stage_points(stage);
    return (double)requests * (sectors + REQUEST_COST) / (is_minor ? 8 : 1);
}

/* Of the whole stage. */
static double cost_of(const clbi_plan *plan)
{
    const int64_t items_across = clbi_gpu_items_across(plan);
    const int64_t items_down = clbi_gpu_items_down(plan);
    const int64_t neighbours =
        clbi_power_of_two_from(plan->item_dim ? items_down : items_across, CLBI_COALESCED);
    const int64_t across = plan->item_dim ? CLBI_COALESCED / neighbours : neighbours;
    const int64_t down = CLBI_COALESCED / across;
    double cost = REQUEST_COST;
    for (size_t k = 0; k < plan->stage->noperands; k++)
        cost += is_traffic(plan, k) ? operand_cost(plan, k, across, down) : 0;
    return cost * (double)clbi_ceil_div(items_across, across) *
           (double)clbi_ceil_div(items_down, down);
}

/* Choosing */

/* They are listed from the cheapest in arithmetic, so a later one must be clearly better. A scan
 * cannot stripe its vectors along a row. */
static size_t list_arrangements(clbi_arrangement *ways, const clbi_plan *plan)
{
    const int dims[] = {0, plan->kept, plan->rank};
    const int ndims =
        plan->kept < plan->rank && !clbi_stage_scans_sequentially(plan->stage) ? 2 : 1;
    const int striped_width = (int)clbi_min(plan->width, MOST_STRIPED_WIDTH);
    size_t count = 0;
    for (int width = plan->width; width >= LEAST_WIDTH; width /= 2)
        for (int i = ndims; i-- > 0;)
            ways[count++] = (clbi_arrangement){width, false, dims[i], dims[i + 1], dims[i]};
    for (int i = ndims * (plan->stage->ordered ? 1 : ndims); i-- > 0;)
        ways[count++] = (clbi_arrangement){striped_width, true, dims[i / ndims],
                                           dims[i / ndims + 1], dims[i % ndims]};
    return count;
}

void clbi_gpu_choose_arrangement(clbi_plan *plan)
{
    clbi_arrangement ways[3 * 2 + 2 * 2];
    const size_t count = list_arrangements(ways, plan);
    size_t best = 0;
    double least = INFINITY;
    for (size_t i = 0; i < count; i++) {
        clbi_gpu_arrange(plan, ways[i]);
        const double cost = cost_of(plan);
        if (cost < 0.9 * least) {
            least = cost;
            best = i;
        }
    }
    clbi_gpu_arrange(plan, ways[best]);
}
