/* Trying each arrangement of a warp, and estimating the sectors that it would request. */
#include "plan/warp.h"

#include "base/arithmetic.h"
#include "plan/dims.h"

#include <math.h>

enum {
    WIDEST_REQUEST = 16, /* bytes for one work-item */
    REQUEST_COST = 1,    /* in sectors, for the instruction and its address */
    FEWEST_LANES = 4,
    MOST_SPREAD_LANES = 8 /* since each has offsets of its own in registers */
};

typedef struct arrangement {
    int lanes;
    bool spread;
    int lane_dim, item_dim;
} arrangement;

static int64_t element_bytes(const clbi_plan *plan, size_t k)
{
    return (int64_t)clb_dtype_size(plan->stage->operands[k].dtype);
}

/* Whether an operand is in memory, and is reached at every point. */
static bool is_traffic(const clbi_plan *plan, size_t k)
{
    return !clbi_access_is_position(&plan->stage->operands[k]) &&
           !clbi_stage_step_of(plan->stage, k)->per_row;
}

static bool is_uniform(const clbi_operand_plan *operand)
{
    return operand->route == CLBI_ROUTE_DIRECT && operand->lane_stride == 0;
}

/* Routes */

static clbi_route spread_route(const clbi_plan *plan, size_t k)
{
    if (clbi_plan_lane_dim(plan, k) != plan->lane_dim) /* one value for a row's lanes */
        return CLBI_ROUTE_DIRECT;
    bool moves = k >= plan->stage->ninputs;
    for (int d = plan->lane_dim; d < clbi_plan_lane_end(plan); d++)
        moves |= plan->stride[k][d] != 0;
    return moves ? CLBI_ROUTE_SCATTERED : CLBI_ROUTE_DIRECT;
}

/* Only in gpu_flat.cl can adjacent lanes run on from one line into the next. */
static clbi_route adjacent_route(const clbi_plan *plan, size_t k)
{
    if (plan->loop != CLBI_LOOP_GPU_FLAT)
        return CLBI_ROUTE_DIRECT;
    const bool stays_in_line = plan->rank == 1 || plan->size[0] % plan->lanes == 0;
    return stays_in_line || clbi_plan_is_linear(plan, k, plan->rank, 0) ? CLBI_ROUTE_DIRECT
                                                                        : CLBI_ROUTE_SCATTERED;
}

static clbi_route choose_route(const clbi_plan *plan, size_t k)
{
    if (plan->operands[k].route == CLBI_ROUTE_BUFFERED)
        return CLBI_ROUTE_BUFFERED;
    if (plan->loop == CLBI_LOOP_GPU_FLAT && clbi_plan_is_linear(plan, k, plan->rank, 1))
        return CLBI_ROUTE_FLAT;
    return plan->spread ? spread_route(plan, k) : adjacent_route(plan, k);
}

static bool stays_aligned(const clbi_plan *plan, size_t k)
{
    const clbi_access *access = &plan->stage->operands[k];
    const clbi_operand_plan *operand = &plan->operands[k];
    if (access->unaligned || access->offset % plan->lanes != 0 || operand->lane_stride != 1 ||
        clbi_plan_lane_dim(plan, k) != plan->lane_dim || clbi_access_is_position(access) ||
        clbi_access_is_irregular(access))
        return false;
    if (k >= plan->stage->ninputs && plan->work.parts > 1 &&
        plan->work.part_stride % plan->lanes != 0 && clbi_stage_step_of(plan->stage, k)->per_row)
        return false;
    for (int d = 0; d < plan->rank && operand->route == CLBI_ROUTE_DIRECT; d++)
        if (d != plan->lane_dim && plan->size[d] > 1 && plan->stride[k][d] % plan->lanes != 0)
            return false;
    return operand->route == CLBI_ROUTE_DIRECT || operand->route == CLBI_ROUTE_FLAT;
}

void clbi_warp_find_aligned(clbi_plan *plan)
{
    for (size_t k = 0; k < plan->stage->noperands; k++)
        plan->operands[k].aligned = stays_aligned(plan, k);
}

static void arrange(clbi_plan *plan, arrangement way)
{
    plan->lanes = way.lanes;
    plan->spread = way.spread;
    plan->lane_dim = way.lane_dim;
    plan->item_dim = way.item_dim;
    clbi_plan_set_lane_strides(plan);
    for (size_t k = 0; k < plan->stage->noperands; k++) {
        clbi_operand_plan *operand = &plan->operands[k];
        operand->route = choose_route(plan, k);
        if (way.spread && operand->route == CLBI_ROUTE_FLAT)
            operand->lane_stride = CLBI_ANY_STRIDE;
    }
    clbi_warp_find_aligned(plan);
}

/* Costs */

/* The work-items for dimensions [first, last). */
static int64_t items_in(const clbi_plan *plan, int first, int last)
{
    if (first != plan->lane_dim)
        return clbi_plan_count(plan, first, last);
    if (plan->spread || plan->loop == CLBI_LOOP_GPU_FLAT)
        return clbi_ceil_div(clbi_plan_count(plan, first, last), plan->lanes);
    return clbi_ceil_div(plan->size[first], plan->lanes) * clbi_plan_count(plan, first + 1, last);
}

int64_t clbi_warp_items_across(const clbi_plan *plan)
{
    return items_in(plan, 0, plan->kept);
}

int64_t clbi_warp_items_down(const clbi_plan *plan)
{
    return items_in(plan, plan->kept, plan->rank);
}

int64_t clbi_warp_items_for(const clbi_plan *plan, int64_t bytes)
{
    int64_t narrowest = WIDEST_REQUEST;
    for (size_t k = 0; k < plan->stage->noperands; k++)
        if (is_traffic(plan, k) && !is_uniform(&plan->operands[k]))
            narrowest =
                clbi_min(narrowest, element_bytes(plan, k) * (plan->spread ? 1 : plan->lanes));
    return clbi_min(bytes / narrowest, CLBI_WARP);
}

/* The sectors of an operand in a box of `across` consecutive rows, and `down` points of each. */
static double sectors_in_box(const clbi_plan *plan, size_t k, int64_t across, int64_t down)
{
    /* The box's sides in the order of their strides. */
    struct side {
        double step, size;
    } sides[CLBI_PLAN_MAX_RANK];
    int count = 0;
    const double element = (double)element_bytes(plan, k);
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

/* For one vector in each work-item of a warp of this shape. */
static double operand_cost(const clbi_plan *plan, size_t k, int64_t across, int64_t down)
{
    const clbi_operand_plan *operand = &plan->operands[k];
    int64_t requests = is_uniform(operand) ? 1 : plan->lanes;
    if (operand->aligned)
        requests = clbi_ceil_div(plan->lanes * element_bytes(plan, k), WIDEST_REQUEST);
    if (!plan->spread)
        *(plan->lane_dim ? &down : &across) *= plan->lanes;
    const double sectors = fmin(sectors_in_box(plan, k, across, down), CLBI_WARP);
    return (double)requests * (sectors + REQUEST_COST);
}

/* Of the whole stage. */
static double cost_of(const clbi_plan *plan)
{
    const int64_t items_across = clbi_warp_items_across(plan);
    const int64_t items_down = clbi_warp_items_down(plan);
    const int64_t neighbours =
        clbi_power_of_two_from(plan->item_dim ? items_down : items_across, CLBI_WARP);
    const int64_t across = plan->item_dim ? CLBI_WARP / neighbours : neighbours;
    const int64_t down = CLBI_WARP / across;
    double cost = REQUEST_COST;
    for (size_t k = 0; k < plan->stage->noperands; k++)
        cost += is_traffic(plan, k) ? operand_cost(plan, k, across, down) : 0;
    return cost * (double)clbi_ceil_div(items_across, across) *
           (double)clbi_ceil_div(items_down, down);
}

/* Choosing */

/* Adjacent lanes must be aligned in global memory. In local memory they avoid conflicts between the
 * banks only if the tile is square, and an element fills a bank. */
static void arrange_tiles(clbi_plan *plan)
{
    arrange(plan, (arrangement){.lanes = FEWEST_LANES});
    bool spread = plan->columns != CLBI_GPU_TILE;
    for (size_t k = 0; k < plan->stage->noperands; k++) {
        const clbi_operand_plan *operand = &plan->operands[k];
        const int64_t bytes = element_bytes(plan, k);
        if (operand->route == CLBI_ROUTE_BUFFERED)
            spread |= bytes != CLBI_BANK;
        else if (is_traffic(plan, k) && !is_uniform(operand))
            spread |= !operand->aligned || FEWEST_LANES * bytes > WIDEST_REQUEST;
    }
    if (spread)
        arrange(plan, (arrangement){.lanes = FEWEST_LANES, .spread = true, .lane_dim = 1});
}

/* They are listed from the cheapest in arithmetic, so a later one must be clearly better. A scan
 * cannot spread its lanes along a row. */
static size_t list_arrangements(arrangement *ways, const clbi_plan *plan)
{
    const int dims[] = {0, plan->kept};
    const int ndims = plan->kept < plan->rank && !clbi_stage_scans_in_turn(plan->stage) ? 2 : 1;
    const int spread_lanes = (int)clbi_min(plan->lanes, MOST_SPREAD_LANES);
    size_t count = 0;
    for (int lanes = plan->lanes; lanes >= FEWEST_LANES; lanes /= 2)
        for (int i = ndims; i-- > 0;)
            ways[count++] = (arrangement){lanes, false, dims[i], dims[i]};
    for (int i = ndims * (plan->stage->ordered ? 1 : ndims); i-- > 0;)
        ways[count++] = (arrangement){spread_lanes, true, dims[i / ndims], dims[i % ndims]};
    return count;
}

void clbi_warp_arrange(clbi_plan *plan)
{
    if (plan->loop == CLBI_LOOP_GPU_TILES) {
        arrange_tiles(plan);
        return;
    }
    arrangement ways[3 * 2 + 2 * 2];
    const size_t count = list_arrangements(ways, plan);
    size_t best = 0;
    double least = INFINITY;
    for (size_t i = 0; i < count; i++) {
        arrange(plan, ways[i]);
        const double cost = cost_of(plan);
        if (cost < 0.9 * least) {
            least = cost;
            best = i;
        }
    }
    arrange(plan, ways[best]);
}
