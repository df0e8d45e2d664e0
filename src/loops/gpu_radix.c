/* The GPU-shaped loop for sorts of long rows, by one digit after another. Its unit of work is a
 * part of a row, made of whole tiles. `chunk` is the number of the launch, and `batch` how many
 * digits the keys have. */
#include "base/arithmetic.h"
#include "loops/common/gpu.h"
#include "loops/loop.h"

typedef struct config {
    int keys; /* of up to 4 bytes, for each work-item */
} config;

static const config configs[] = {{8}, {4}};

enum {
    DIGITS = 256, /* and so many work-items in a group */
    SCANNING_GROUPS = 32,
    GROUPS_PER_UNIT = 8,
    MOST_TILES = 64, /* in a part */
    MERGED_TILE = 1024
};

enum { COUNT, SCAN, MOVE, PHASES };

/* The operands, and then the temporaries. */
enum { INPUT, OUTPUT, COUNTS, KEYS, ORDER, SPARE_KEYS, SPARE_ORDER };

/* Compares the bytes that the two would move for each key. A digit's keys leave a tile in runs that
 * fill about half of their sectors. */
static bool beats_merging(int64_t length, int64_t key_bytes, int64_t digits)
{
    int64_t merging = 0;
    for (int64_t run = MERGED_TILE / 2; run < length; run *= 2)
        merging += 2 * (key_bytes + (int64_t)sizeof(int64_t));
    const int64_t moved = key_bytes + (int64_t)sizeof(uint32_t);
    return length > (int64_t)8 * MERGED_TILE && digits * (key_bytes + 3 * moved) < merging;
}

static void add_temporaries(clbi_plan *plan)
{
    const clbi_work *work = &plan->work;
    const int64_t points = work->count * work->depth, word = sizeof(uint32_t);
    size_t *bytes = plan->temporary_bytes;
    bytes[plan->ntemporaries++] = (size_t)(work->count * (work->parts + 1) * DIGITS * word);
    for (int64_t pair = 0; pair < clbi_min(work->batch - 1, 2); pair++) {
        bytes[plan->ntemporaries++] = (size_t)(points * clbi_plan_element_bytes(plan, INPUT));
        bytes[plan->ntemporaries++] = (size_t)(points * word);
    }
}

static bool make_plan(clbi_plan *plan, const void *chosen)
{
    const config *c = chosen;
    const clbi_stage *stage = plan->stage;
    if (!clbi_stage_sorts(stage))
        return false;
    const int64_t length = plan->size[plan->kept], key_bytes = clbi_plan_element_bytes(plan, INPUT);
    const int64_t digits = clbi_ceil_div(stage->steps[stage->nsteps - 2].code, 8);
    if (length > INT32_MAX || !beats_merging(length, key_bytes, digits))
        return false;
    plan->group_size = DIGITS;
    plan->vector_dim = plan->kept;
    clbi_plan_set_vector_strides(plan);
    clbi_plan_sweeps(plan, CLBI_RECOMPUTE);

    const int64_t keys = key_bytes > 4 ? c->keys / 2 : c->keys, tile = keys * DIGITS;
    const int64_t wanted = GROUPS_PER_UNIT * plan->target->compute_units;
    const int64_t tiles = clbi_ceil_div(clbi_stage_points(stage), wanted * tile);
    clbi_work *work = &plan->work;
    *work = (clbi_work){.count = clbi_plan_count(plan, 0, plan->kept),
                        .batch = digits,
                        .depth = length,
                        .part_depth = clbi_min(tiles, MOST_TILES) * tile};
    work->parts = clbi_ceil_div(length, work->part_depth);
    plan->groups = work->count * work->parts;
    plan->nlaunches = PHASES * (int)digits;
    add_temporaries(plan);
    clbi_plan_define(plan, "KEY_BYTES", key_bytes);
    clbi_plan_define(plan, "KEYS", keys);
    clbi_plan_define(plan, "SCANNING_GROUPS", SCANNING_GROUPS);
    return true;
}

/* The first digit has no order to read, and the last no keys to write. Any buffer stands in. */
static void launch(clbi_launch *launch, const clbi_plan *plan, int nth)
{
    const int digit = nth / PHASES;
    const bool is_last = digit == plan->work.batch - 1;
    const uint8_t from = digit % 2 ? KEYS : SPARE_KEYS, to = digit % 2 ? SPARE_KEYS : KEYS;
    launch->work.chunk = nth;
    if (nth % PHASES == SCAN)
        launch->groups = plan->work.count * SCANNING_GROUPS;
    launch->nbuffers = 6;
    launch->buffers[0] = digit == 0 ? INPUT : from;
    launch->buffers[1] = digit == 0 ? COUNTS : from + 1;
    launch->buffers[2] = is_last ? COUNTS : to;
    launch->buffers[3] = is_last ? COUNTS : to + 1;
    launch->buffers[4] = OUTPUT;
    launch->buffers[5] = COUNTS;
}

static bool suits(const void *chosen, const clbi_target *target)
{
    (void)chosen;
    return target->max_group_size >= DIGITS && target->local_memory_bytes >= 28 << 10;
}

const clbi_loop clbi_gpu_radix = {"gpu_radix", CLBI_CONFIGS(configs), .suits = suits,
                                  .plan = make_plan, .launch = launch};
