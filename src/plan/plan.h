/* The plan: how a kernel walks a stage. It is made on the host and needs no device.
 *
 * Part of a plan is compiled into the kernel, and names a class of layouts. The rest is the
 * metadata, a kernel argument, so that other sizes of the same class compile nothing. */
#ifndef CLBI_PLAN_PLAN_H
#define CLBI_PLAN_PLAN_H

#include "base/text.h"
#include "schedule/stage.h"

/* A stage with reductions may get one more kept and one more inner dimension. */
enum { CLBI_PLAN_MAX_RANK = CLBI_MAX_RANK + 2 };

/* What kernels are planned for. */
typedef struct clbi_target {
    bool cpu_loops;    /* the family: CPU-shaped or GPU-shaped */
    bool wide_indices; /* 64-bit indices even where 32 would do */
    int float_lanes;   /* CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT */
    int64_t compute_units;
    int64_t max_group_size;
    int64_t max_launch_items;
    int64_t max_argument_bytes;
    int64_t local_memory_bytes;
    int64_t cache_bytes;
    double most_general_cost; /* see Note [general plans] in plan.c */
} clbi_target;

enum { CLBI_MOST_GENERAL_COST = 1 << 17 };

/* Each is a file in kernels/loops/, which describes it. */
typedef enum clbi_loop {
    CLBI_LOOP_CPU_RUNS,
    CLBI_LOOP_CPU_TILES,
    CLBI_LOOP_CPU_ROWS,
    CLBI_LOOP_CPU_COLUMNS,
    CLBI_LOOP_CPU_CONTRACTION,
    CLBI_LOOP_CPU_SCAN,
    CLBI_LOOP_CPU_SORT,
    CLBI_LOOP_GPU_FLAT,
    CLBI_LOOP_GPU_TILES,
    CLBI_LOOP_GPU_REDUCE,
    CLBI_LOOP_GPU_CONTRACTION,
    CLBI_LOOP_GPU_SCAN,
    CLBI_LOOP_GPU_SORT
} clbi_loop;

/* How an operand's vectors are reached. */
typedef enum clbi_route {
    CLBI_ROUTE_DIRECT,   /* along the lane dimension, at its stride there */
    CLBI_ROUTE_BUFFERED, /* through a copy in private or local memory */
    CLBI_ROUTE_FLAT,     /* it is dense, so its offset is the position in the walk */
    CLBI_ROUTE_SCATTERED /* each lane finds its own element */
} clbi_route;

enum {
    CLBI_MAX_INTERLEAVED = 4, /* up to this stride, lanes are picked out of whole vectors */
    CLBI_ANY_STRIDE = 99      /* one that is not compiled in */
};

typedef struct clbi_operand_plan {
    clbi_route route;
    int lane_stride; /* from -1 to CLBI_MAX_INTERLEAVED, or CLBI_ANY_STRIDE */
    bool aligned;    /* every vector starts at a multiple of its size */
    bool is_cached;  /* a CPU will have read it a moment ago, and need not ask for it ahead */
    bool is_apart;   /* no output can take its place, so its loads may move out of loops */
} clbi_operand_plan;

/* When a step runs. Bit k stands for sweep k or, in a step that has one value for each row, for the
 * gap before sweep k. A step that is used when it does not run has been kept from earlier. */
typedef struct clbi_step_plan {
    uint8_t runs;
    uint8_t used;
    bool kept;
    bool uniform; /* all its lanes have one value */
} clbi_step_plan;

/* One of the two factors of a contraction (plan/contraction.h). */
typedef struct clbi_factor {
    int step;
    int lane_dim; /* along which its vectors are computed */
} clbi_factor;

/* The same members, in the same order, as in `metadata` in kernels/loops/metadata.cl. */
typedef struct clbi_work {
    int64_t count;       /* units of work in the kept dimensions */
    int64_t chunk;       /* how many of them a work-item or a work-group takes */
    int64_t batch;       /* and how many of those a CPU-shaped loop has in hand at once */
    int64_t depth;       /* units of work in the inner dimensions */
    int64_t part_depth;  /* how many of them one part of a split row has */
    int64_t parts;       /* 1 unless the rows are split */
    int64_t part_stride; /* between one row's partial results */
    int64_t extent[2];   /* the true sizes of dimensions whose `size` counts vectors or tiles */
    int64_t bypass;      /* whether stores should bypass the cache */
    int64_t first_group; /* of the range that a launch runs: see plan/ranges.h */
} clbi_work;

/* Dimensions are merged, and ordered from the fastest-varying to the slowest: first the kept ones,
 * then the inner ones. */
typedef struct clbi_plan {
    const clbi_stage *stage;
    bool is_general; /* the stage is too small to be worth a kernel that suits its sizes */
    double cost;     /* roughly, the instructions for each point; 0 if the loop has no estimate */

    /* What is compiled in. */
    bool for_gpu; /* the family */
    clbi_loop loop;
    int lanes;
    int rank;
    int kept;     /* the dimensions from this one on are inner */
    int lane_dim; /* the dimension along which a vector lies: 0, `kept`, or 1 in a tile */
    int item_dim; /* and that along which neighbouring work-items of a GPU do */
    bool spread;  /* a vector's points are not adjacent: see Note [warps] in plan/warp.h */
    int folded;   /* how many dimensions a CPU-shaped run spans whole */
    int period;   /* the size of a very short first or inner dimension, or 0 */
    int columns; /* the most columns or tile points that a CPU has in hand; those of a GPU's tile */
    int pitch;   /* of that tile in local memory */
    bool brief;  /* lines or rows are short: they need no aligning, and sums no compensation */
    int vectors; /* in a very short line, or 0 */
    bool wide;   /* 64-bit indices */
    bool metadata_in_buffer;
    int micro_vectors; /* in a line of a CPU's micro-tile */
    bool thin;         /* and whether its right factor goes unpacked */
    clbi_factor factors[2];
    clbi_operand_plan operands[CLBI_MAX_STAGE_OPERANDS];
    clbi_step_plan steps[CLBI_MAX_STAGE_STEPS];

    /* The metadata, and the launch. */
    clbi_work work;
    int64_t size[CLBI_PLAN_MAX_RANK];
    int64_t stride[CLBI_MAX_STAGE_OPERANDS][CLBI_PLAN_MAX_RANK];
    int64_t groups;
    int64_t group_size;
} clbi_plan;

/* The sizes of what the loops keep in private or local memory, in elements. */
enum {
    CLBI_CPU_RUN_BUFFER = 4096,
    CLBI_CPU_SWEEP_BUFFER = 32768,
    CLBI_CPU_TILE_COLUMNS = 1024,
    CLBI_CPU_TILE_PADDING = 32, /* at most, for each line */
    CLBI_CPU_MICRO_LINES = 6,
    CLBI_CPU_PANEL_DEPTH = CLBI_PLAIN_TERMS,
    CLBI_CPU_TOTAL_LINES = 264,
    CLBI_GPU_TILE = 32,
    CLBI_GPU_PANEL = 64,
    CLBI_GPU_PANEL_DEPTH = 16,
    CLBI_GPU_SORTED_KEYS = 4, /* for each work-item */
    CLBI_GPU_GROUP = 256
};

/* With `may_split`, the plan may share each row among work-items. The stage must then be the head
 * of a split one (schedule/split.h) if it is to run. */
void clbi_plan_make(clbi_plan *plan, const clbi_stage *stage, const clbi_target *target,
                    bool may_split);

/* See clbi_policy. */
double clbi_plan_overhead(const clbi_stage *stage, const clbi_target *target);

/* The dimension along which an operand's vectors lie. Those of whole rows lie across the rows. */
static inline int clbi_plan_lane_dim(const clbi_plan *plan, size_t operand)
{
    return clbi_stage_step_of(plan->stage, operand)->per_row ? 0 : plan->lane_dim;
}

static inline bool clbi_plan_buffers_inputs(const clbi_plan *plan)
{
    for (size_t k = 0; k < plan->stage->ninputs; k++)
        if (plan->operands[k].route == CLBI_ROUTE_BUFFERED)
            return true;
    return false;
}

/* Whether a GPU's work-items share rows, as kernels/loops/gpu_rectangle.cl lays out. */
static inline bool clbi_plan_is_rectangle(const clbi_plan *plan)
{
    return plan->loop == CLBI_LOOP_GPU_REDUCE || plan->loop == CLBI_LOOP_GPU_SCAN;
}

/* Lanes that find their own elements count the points of dimensions [lane_dim, this one). */
static inline int clbi_plan_lane_end(const clbi_plan *plan)
{
    return plan->loop == CLBI_LOOP_GPU_TILES ? 2 : plan->lane_dim ? plan->rank : plan->kept;
}

/* Whether an operand of a step has one value in all the lanes that the step sees. */
static inline bool clbi_plan_is_uniform(const clbi_plan *plan, const clbi_step *step, int operand)
{
    return plan->steps[operand].uniform ||
           (plan->lane_dim > 0 && plan->stage->steps[operand].per_row && !step->per_row);
}

/* The name of a loop's file in kernels/loops/, without its ending. */
const char *clbi_loop_name(clbi_loop loop);

/* Says in indented lines what the kernel does. */
void clbi_plan_describe(clbi_text *text, const clbi_plan *plan);

#endif
