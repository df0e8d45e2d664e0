/* The plan: how a kernel walks a strided index space. It is made on the host and needs no device.
 *
 * The `form` is compiled into the kernel, and names a class of layouts. The `metadata` is a kernel
 * argument, so that other sizes of the same class compile nothing. */
#ifndef CLBI_PLAN_PLAN_H
#define CLBI_PLAN_PLAN_H

#include "plan/divider.h"
#include "shape/shape.h"

enum {
    CLBI_PLAN_MAX_RANK = CLBI_MAX_RANK + 2, /* a reduction may add a kept and a reduced dimension */
    CLBI_PLAN_MAX_OPERANDS = 96
};

typedef struct clbi_plan_operand {
    const int64_t *stride;
    int element_bytes;
    bool is_position; /* it is computed, so it has no say in the order of the walk */
    bool is_total; /* an input that is first reduced, over the dimensions where its stride is 0 */
    bool aligned;  /* its first element is at a multiple of the problem's `lanes` */
} clbi_plan_operand;

typedef struct clbi_problem {
    int rank;
    const int64_t *size;
    bool reduces;
    clbi_dims reduced;
    int lanes; /* elements in a vector */
    size_t ninputs;
    size_t noutputs;
    const clbi_plan_operand *operands; /* the inputs, then the outputs */
} clbi_problem;

typedef struct clbi_target {
    bool cpu_loops;
    bool wide_indices;
    int64_t compute_units;
    int64_t max_group_size;
    int64_t local_memory_bytes;
    int64_t cache_bytes;
} clbi_target;

/* Each is a file in kernels/loops/, which describes it. */
typedef enum clbi_loop {
    CLBI_LOOP_CPU_RUNS,
    CLBI_LOOP_CPU_TILES,
    CLBI_LOOP_CPU_ROWS,
    CLBI_LOOP_CPU_COLUMNS,
    CLBI_LOOP_CPU_SWEEPS, /* the only one that takes totals */
    CLBI_LOOP_GPU_FLAT,
    CLBI_LOOP_GPU_TILES,
    CLBI_LOOP_GPU_REDUCE
} clbi_loop;

/* How an operand's vectors are reached. */
typedef enum clbi_route {
    CLBI_ROUTE_DIRECT,   /* along the lane dimension, at its step */
    CLBI_ROUTE_STAGED,   /* through a copy in private or local memory */
    CLBI_ROUTE_FLAT,     /* it is dense, so its offset is the position in the walk */
    CLBI_ROUTE_SCATTERED /* each lane finds its own element */
} clbi_route;

/* A stride that is not compiled in. */
enum { CLBI_ANY_STEP = 99 };

typedef struct clbi_operand_form {
    uint8_t route;
    int8_t step;  /* its stride in the lane dimension, from -1 to 4, or CLBI_ANY_STEP */
    bool aligned; /* every vector starts at a multiple of its size */
} clbi_operand_form;

/* Only bytes, so that it can be compared as bytes. */
typedef struct clbi_form {
    uint8_t loop;
    uint8_t lanes;
    uint8_t rank;
    uint8_t kept;     /* the dimensions from this one on are reduced */
    uint8_t lane_dim; /* the dimension along which a vector lies: 0 or `kept` */
    uint8_t folded;   /* how many inner dimensions a CPU-shaped run spans whole */
    uint8_t period;   /* the size of a very short inner or reduced dimension, or 0 */
    bool brief;       /* a reduction so short that plain adds are accurate */
    bool wide;        /* 64-bit indices */
    clbi_operand_form operands[CLBI_PLAN_MAX_OPERANDS];
} clbi_form;

/* The same members, in the same order, as `schedule` in kernels/loops/metadata.cl. */
typedef struct clbi_work {
    int64_t count;        /* units of work in the kept dimensions */
    int64_t chunk;        /* how many of them a work-item or a work-group takes */
    int64_t depth;        /* units of work in the reduced dimensions */
    int64_t span;         /* how many of them one split takes */
    int64_t splits;       /* partial results for each output */
    int64_t split_stride; /* between one output's partial results */
    int64_t block;        /* steps of a folded run that fit its staging buffers */
    int64_t extent[2];    /* the true sizes of dimensions whose `size` counts vectors or tiles */
    int64_t stream;       /* whether stores should bypass the cache */
} clbi_work;

/* Dimensions are merged, and ordered from the fastest-varying to the slowest: first the kept ones,
 * then the reduced ones. */
typedef struct clbi_plan {
    clbi_form form;
    clbi_work work;
    size_t ninputs, noperands;
    int64_t size[CLBI_PLAN_MAX_RANK];
    int64_t stride[CLBI_PLAN_MAX_OPERANDS][CLBI_PLAN_MAX_RANK];
    int64_t groups;
    int64_t group_size;

    /* With more than one split, the output above is a dense buffer of partial results, and a second
     * reduction takes them to the real output, whose strides and sizes are these. */
    int64_t final_stride[CLBI_PLAN_MAX_RANK];
    int64_t final_size[CLBI_PLAN_MAX_RANK];
} clbi_plan;

/* The sizes of what the loops keep in private or local memory. */
enum {
    CLBI_CPU_BLOCK = 4096,   /* elements of a staged operand */
    CLBI_CPU_COLUMNS = 2048, /* outputs that accumulate together */
    CLBI_CPU_LONGEST_SWEEP = 16384,
    CLBI_CPU_TILE_ROWS = 128,
    CLBI_CPU_TILE_COLUMNS = 256,
    CLBI_GPU_TILE = 32,
    CLBI_GPU_GROUP = 256
};

void clbi_plan_make(clbi_plan *plan, const clbi_problem *problem, const clbi_target *target);

#endif
