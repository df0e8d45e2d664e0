/* The CPU-shaped loop for attention. Its unit of work is a tile: some rows of one plane. */
#include "base/arithmetic.h"
#include "loops/common/attention.h"
#include "loops/common/cpu.h"

typedef struct config {
    int micro_vectors; /* of the sums that stay in registers, if there are 32 of those */
    int most_keys;     /* of a step */
} config;

static const config configs[] = {{2, 256}, {4, 128}};

enum {
    WIDTH = 16,
    WIDEST_HEAD = 1024,
    THIN_ROWS = 8,
    MOST_ROWS = 288,
    BUFFER_BYTES = 192 << 10, /* for a tile's rows, and as much for the keys of a step */
    LEAST_WORK = 1 << 19      /* in multiplications, to be worth waking another core */
};

/* A micro-tile's sums fill three quarters of the registers, unless the rows are too few. */
static void choose_micro_tile(int64_t *lines, int64_t *vectors, const clbi_plan *plan,
                              const clbi_attention *a, const config *c)
{
    const int64_t register_bytes = 4 * clbi_max(plan->target->float_width, 8);
    const int64_t sums = (register_bytes == 64 ? 24 : 12) * register_bytes / (WIDTH * a->bytes);
    *vectors = clbi_max(c->micro_vectors * sums / 24, 1);
    *lines = sums / *vectors;
    if (a->rows > THIN_ROWS)
        return;
    *lines = clbi_min(a->rows == 1 ? 1 : 4, sums);
    *vectors = clbi_power_of_two_from(sums / *lines / 2 + 1, a->has_deep_keys ? 8 : 2);
}

/* Keys are packed once for each tile, so tiles are as long as leaves every core several. */
static int64_t choose_rows(const clbi_plan *plan, const clbi_attention *a, int64_t lines,
                           int64_t most)
{
    enum { FEWEST_ROWS = 48, TILES_PER_CORE = 4 };
    const int64_t to_fill = clbi_ceil_div(TILES_PER_CORE * plan->target->compute_units, a->planes);
    const int64_t tiles =
        clbi_max(clbi_ceil_div(a->rows, most), clbi_min(to_fill, a->rows / FEWEST_ROWS));
    return clbi_round_up(clbi_ceil_div(a->rows, tiles), lines);
}

static bool make_plan(clbi_plan *plan, const void *chosen)
{
    const config *c = chosen;
    clbi_attention a;
    clbi_attention_plan(&a, plan);
    plan->width = WIDTH;
    int64_t lines, vectors;
    choose_micro_tile(&lines, &vectors, plan, &a, c);
    const bool is_thin = a.rows <= THIN_ROWS && a.has_deep_keys;
    const int64_t per_score = a.depths + a.nproducts * a.columns;
    const int64_t room = BUFFER_BYTES / (per_score * a.bytes);
    const int64_t most_rows =
        clbi_max(clbi_min(room, is_thin ? THIN_ROWS : MOST_ROWS) / lines, 1) * lines;
    const int64_t keys = clbi_max(clbi_power_of_two_from(room / 2 + 1, is_thin ? 64 : c->most_keys),
                                  vectors * WIDTH);
    clbi_plan_define(plan, "THIN", is_thin);
    clbi_plan_define(plan, "MICRO_LINES", lines);
    clbi_plan_define(plan, "MICRO_VECTORS", vectors);
    clbi_plan_define(plan, "ROWS", most_rows);

    clbi_work *work = &plan->work;
    const int64_t cores = plan->target->compute_units;
    work->batch = choose_rows(plan, &a, lines, most_rows);
    work->count = a.planes * clbi_ceil_div(a.rows, work->batch);
    /* Reading a key takes as long as multiplying it by a few rows. */
    const int64_t tile_work = (work->batch + THIN_ROWS) * a.keys * per_score;
    const bool is_uneven = work->count < 2 * cores && work->count % cores != 0;
    clbi_attention_split(plan, &a,
                         is_uneven ? clbi_min(clbi_min(cores, CLBI_MOST_KEY_PARTS),
                                              tile_work / (8 * (int64_t)LEAST_WORK))
                                   : 1,
                         keys);
    work->chunk = clbi_max(LEAST_WORK / tile_work, 1);
    plan->wide = true;
    plan->groups = clbi_ceil_div(work->count, work->chunk) * work->parts;
    plan->group_size = 1;
    return true;
}

static void advise(clbi_policy *policy, const clbi_target *target, const void *chosen)
{
    (void)target, (void)chosen;
    policy->widest_head = WIDEST_HEAD;
}

const clbi_loop clbi_cpu_attention = {
    "cpu_attention",
    .for_cpu = true,
    .for_attention = true,
    CLBI_CONFIGS(configs),
    .plan = make_plan,
    .launch = clbi_attention_launch,
    .advise = advise,
    .sample = "h = x[:len(x) // 4].view(-1, 256, 64); softmax(h @ h.mT, -1) @ h"};
