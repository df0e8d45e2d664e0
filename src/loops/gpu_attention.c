/* The GPU-shaped loop for attention. Its unit of work is a tile: some rows of one plane, and as
 * many of their columns as the registers hold. */
#include "base/arithmetic.h"
#include "loops/common/attention.h"
#include "loops/common/gpu.h"

#include <math.h>

typedef struct config {
    int across, down; /* the work-items along the keys, and along the rows */
} config;

static const config configs[] = {{16, 16}, {16, 8}};

enum {
    WIDTH = 4,
    PANEL_DEPTH = 16,
    THIN_ROWS = 16,
    /* Each tile of columns computes the scores again, so wider heads would lose too much. */
    WIDEST_HEAD = 512,
    LEAST_KEYS = 256 /* of a part */
};

typedef struct tiling {
    int64_t across, down;
    int64_t lines, vectors; /* of a work-item's totals */
} tiling;

/* As `scratch` in gpu_attention.cl. */
static int64_t local_bytes(const tiling *t, int64_t bytes)
{
    const int64_t depth = clbi_min(PANEL_DEPTH, t->across * WIDTH);
    const int64_t vectors = (t->down * (t->lines + 1) + depth) * (t->across + 1) + 1;
    return vectors * WIDTH * bytes + t->down * t->lines * 2 * (int64_t)sizeof(int64_t);
}

/* A unit holds 16 sums for each work-item, in a tile of whole pieces. */
static bool takes_matrix_unit(const clbi_target *target, const clbi_attention *a, const tiling *t)
{
    enum { LOCAL_BYTES = 32256 }; /* at least the size of `scratch` on a unit */
    const clbi_matrix_unit *unit =
        clbi_dtype_is_half(a->narrowest) ? clbi_target_matrix_unit(target, a->narrowest) : NULL;
    return unit && t->lines == 4 && t->across == 16 && t->down * t->lines % unit->lines == 0 &&
           a->depths <= CLBI_UNIT_PLAIN_TERMS && target->local_memory_bytes >= LOCAL_BYTES;
}

static bool has_few_registers(const clbi_target *target)
{
    return target->registers <= 128;
}

static tiling choose_tiling(const clbi_plan *plan, const clbi_attention *a, const config *c)
{
    const clbi_target *target = plan->target;
    const bool is_cramped = a->bytes > 4 || (plan->wide && has_few_registers(target));
    const bool is_thin = a->rows <= THIN_ROWS;
    tiling t = {c->across, is_thin ? 4 : c->down, is_thin ? 1 : is_cramped ? 2 : 4, 1};
    while (t.across > 1 && (t.across * t.down > target->max_group_size ||
                            local_bytes(&t, a->bytes) > target->local_memory_bytes))
        *(t.down >= t.across ? &t.down : &t.across) /= 2;
    if (a->columns <= t.across * WIDTH ||
        (has_few_registers(target) && takes_matrix_unit(target, a, &t)))
        return t;
    t.vectors = 2;
    t.lines = has_few_registers(target) ? clbi_min(t.lines, 2) : t.lines;
    return t;
}

/* Enough to fill the device, and for each to be short enough for its driver. */
static int64_t count_parts(const clbi_plan *plan, const clbi_attention *a, const tiling *t)
{
    enum { MOST_PANELS = 512 }; /* each takes up to about 100 iterations */
    const clbi_target *target = plan->target;
    const int64_t groups = target->compute_units * (t->lines == 1 ? CLBI_GPU_GROUPS_PER_UNIT : 2);
    const int64_t to_fill =
        clbi_min(clbi_min(groups / plan->work.count, a->keys / LEAST_KEYS), CLBI_MOST_KEY_PARTS);
    const int64_t keys = t->across * WIDTH; /* of a step */
    const int64_t panels = (a->depths + t->vectors * keys) / PANEL_DEPTH + 4;
    return target->ends_long_loops ? clbi_max(to_fill, a->keys / keys * panels / MOST_PANELS + 1)
                                   : to_fill;
}

static bool make_plan(clbi_plan *plan, const void *chosen)
{
    clbi_attention a;
    clbi_attention_plan(&a, plan);
    clbi_gpu_choose_indices(plan); /* and again once the parts are known */
    const tiling t = choose_tiling(plan, &a, chosen);
    plan->width = WIDTH;
    clbi_plan_define(plan, "ACROSS", t.across);
    clbi_plan_define(plan, "HAS_FEW_REGISTERS", has_few_registers(plan->target));
    clbi_plan_define(plan, "LINES", t.lines);
    clbi_plan_define(plan, "VECTORS", t.vectors);
    int64_t depth = clbi_min(PANEL_DEPTH, t.across * WIDTH);
    if (takes_matrix_unit(plan->target, &a, &t)) {
        clbi_gpu_use_matrix_unit(plan, a.narrowest);
        depth = clbi_gcd(clbi_round_up(a.depths, CLBI_UNIT_DEPTH), t.across * WIDTH);
    }
    clbi_plan_define(plan, "PANEL_DEPTH", depth);

    clbi_work *work = &plan->work;
    plan->group_size = t.across * t.down;
    work->count = a.planes * clbi_ceil_div(a.rows, t.down * t.lines) *
                  clbi_ceil_div(a.columns, t.across * t.vectors * WIDTH);
    clbi_attention_split(plan, &a, count_parts(plan, &a, &t), t.across * WIDTH);
    clbi_gpu_choose_indices(plan);
    plan->groups = work->count * work->parts;
    return true;
}

/* The registers hold the totals of one product. */
static double overhead(const clbi_plan *plan)
{
    return clbi_stage_count_products(plan->stage) > 1 ? INFINITY : 0;
}

static void advise(clbi_policy *policy, const clbi_target *target, const void *chosen)
{
    (void)target, (void)chosen;
    policy->widest_head = WIDEST_HEAD;
}

const clbi_loop clbi_gpu_attention = {
    "gpu_attention",
    .for_attention = true,
    CLBI_CONFIGS(configs),
    .plan = make_plan,
    .overhead = overhead,
    .launch = clbi_attention_launch,
    .advise = advise,
    .sample = "h = x[:len(x) // 4].view(-1, 256, 64); softmax(h @ h.mT, -1) @ h"};
