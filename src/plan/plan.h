/* The plan: how a kernel walks a stage. A loop (src/loops) fills it in on the host, with no device.
 *
 * Part of a plan is compiled into the kernel, and names a class of layouts. The rest is the
 * metadata, a kernel argument, so that other sizes of the same class compile nothing. */
#ifndef CLBI_PLAN_PLAN_H
#define CLBI_PLAN_PLAN_H

#include "schedule/online.h"
#include "tune/target.h"

enum {
    /* A stage with reductions may get one more kept and one more inner dimension. */
    CLBI_PLAN_MAX_RANK = CLBI_MAX_RANK + 2,
    CLBI_MAX_CONSTANTS = 40,
    CLBI_MAX_FRAGMENTS = 16,
    CLBI_MAX_INTERLEAVED = 4, /* up to this stride, elements are picked out of whole vectors */
    CLBI_ANY_STRIDE = 99      /* one that is not compiled in */
};

/* How an operand's vectors are reached. */
typedef enum clbi_route {
    CLBI_ROUTE_DIRECT,   /* along the vectors' dimension, at its stride there */
    CLBI_ROUTE_BUFFERED, /* through a copy in the loop's scratch memory */
    CLBI_ROUTE_FLAT,     /* it is dense, so its offset is the position in the walk */
    CLBI_ROUTE_SCATTERED /* each element has an offset of its own */
} clbi_route;

typedef struct clbi_operand_plan {
    clbi_route route;
    int vector_stride; /* between a vector's elements: -1 to CLBI_MAX_INTERLEAVED, or any */
    bool aligned;      /* every vector starts at a multiple of its size */
    bool is_cached;    /* a CPU will have read it a moment ago, and need not prefetch it */
    bool is_restrict;  /* no output can take its place, so its loads may move out of loops */
} clbi_operand_plan;

enum { CLBI_HIDES_NOTHING, CLBI_HIDES_WHERE_FALSE, CLBI_HIDES_WHERE_TRUE };

/* When a step runs. Bit k stands for sweep k or, in a step that has one value for each row, for the
 * gap before sweep k. */
typedef struct clbi_step_plan {
    uint16_t runs;
    uint16_t used;
    uint8_t sweep; /* of a reduction or a scan: the one that computes its terms */
    bool kept;    /* for later sweeps: in the `row` if it has one value for each, else in scratch */
    bool uniform; /* all the elements of its vector have one value */
    uint8_t hides; /* of a mask on attention's scores: see loops/common/hiding.h */
} clbi_step_plan;

/* See plan/fragment.h. */
typedef struct clbi_fragment {
    int outcome; /* the step whose value it gives, or -1 */
    int vector_dim;
} clbi_fragment;

/* One of the two factors of a contraction (plan/contraction.h). */
typedef struct clbi_factor {
    int step;
    int first_dim, end_dim; /* the group along which only it moves */
    int vector_dim;         /* along which its vectors are computed: `first_dim` or `kept` */
    int scattered_end;      /* if not 0, each element finds its own place in [vector_dim, this) */
    int entry;        /* the step that a GPU's panel holds: `step`, or the half that it widens */
    bool is_aligned;  /* so are the vectors of all its inputs that are dense along them */
    bool is_in_place; /* the loop reads it where it lies, an element at a time */
    double cost;      /* roughly, the instructions to fetch an element for a tile */
} clbi_factor;

/* The same members, in the same order, as in `metadata` in kernels/loops/common/metadata.cl. Each
 * loop says what its unit of work is. */
typedef struct clbi_work {
    int64_t count;       /* units of work in the kept dimensions */
    int64_t chunk;       /* how many of them a work-item or a work-group takes */
    int64_t batch;       /* and how many of those it works on at once */
    int64_t depth;       /* units of work in the inner dimensions */
    int64_t part_depth;  /* how many of them one part of a split row has */
    int64_t parts;       /* 1 unless the rows are split */
    int64_t part_stride; /* between one row's partial results */
    int64_t extent[2];   /* the true sizes of dimensions whose `size` counts vectors or tiles */
    int64_t tile[2];     /* the columns and the lines of a contraction's tiles */
    int64_t bypass;      /* whether stores should bypass the cache */
    int64_t first_group; /* of the range that a launch runs: see plan/ranges.h */
    int64_t shares;      /* the address of those in backend/opencl/shares.h, or 0 */
} clbi_work;

/* Dimensions are merged, and ordered from the fastest-varying to the slowest: first the kept ones,
 * then the inner ones. */
typedef struct clbi_plan {
    const clbi_stage *stage;
    const clbi_target *target;
    bool may_split;  /* its rows into parts, which needs the head of a split stage to run */
    bool is_general; /* the stage is too small to be worth a kernel that suits its sizes */
    double cost;     /* roughly, the instructions for each point; 0 if the loop has no estimate */

    /* Who made it. */
    const struct clbi_loop *loop;
    const char *loop_name; /* its file in kernels/loops/, without the ending */
    int configuration, nconfigurations;

    /* What is compiled in. */
    int width; /* the elements of a vector */
    int rank;
    int kept;           /* the dimensions from this one on are inner */
    int vector_dim;     /* the dimension along which a vector lies: 0, `kept`, or 1 in a tile */
    int vector_end;     /* scattered elements may lie anywhere in [vector_dim, vector_end) */
    int row_vector_dim; /* that of the values of whole rows: 0, except in a contraction */
    int item_dim;       /* that along which neighbouring work-items of a GPU lie */
    bool striped;       /* a vector's points are not adjacent: see Note [coalescing] */
    bool wide;          /* 64-bit indices */
    bool metadata_in_buffer;
    int nsweeps, nreducing; /* as in the stage, except that a scan ends a sweep too */
    bool is_contraction;
    bool uses_matrix_unit;
    clbi_factor factors[2];
    int nfragments;
    clbi_fragment fragments[CLBI_MAX_FRAGMENTS];
    bool has_workspace; /* the kernel takes one more buffer, which its launches supply */
    int nonline;
    clbi_online_sum online[CLBI_MAX_STAGE_REDUCTIONS];
    size_t nconstants;
    clbi_constant constants[CLBI_MAX_CONSTANTS];
    clbi_operand_plan operands[CLBI_MAX_STAGE_OPERANDS];
    clbi_step_plan steps[CLBI_MAX_STAGE_STEPS];

    /* The metadata, and the launches. */
    clbi_work work;
    int64_t size[CLBI_PLAN_MAX_RANK];
    int64_t stride[CLBI_MAX_STAGE_OPERANDS][CLBI_PLAN_MAX_RANK];
    int64_t groups;
    int64_t group_size;
    int nlaunches;
    size_t ntemporaries; /* buffers in global memory, which follow the operands as slots */
    size_t temporary_bytes[CLBI_MAX_STAGE_REDUCTIONS];
} clbi_plan;

static inline void clbi_plan_define(clbi_plan *plan, const char *name, int64_t value)
{
    if (plan->nconstants < CLBI_MAX_CONSTANTS) /* or the kernel fails to compile for lack of it */
        plan->constants[plan->nconstants++] = (clbi_constant){name, value};
}

static inline int64_t clbi_plan_element_bytes(const clbi_plan *plan, size_t operand)
{
    return (int64_t)clb_dtype_size(plan->stage->operands[operand].dtype);
}

/* The dimension along which an operand's vectors lie. Those of whole rows lie across the rows. */
static inline int clbi_plan_vector_dim(const clbi_plan *plan, size_t operand)
{
    return clbi_stage_step_of(plan->stage, operand)->per_row ? plan->row_vector_dim
                                                             : plan->vector_dim;
}

/* The bytes that each point takes in the buffers of all buffered inputs. */
static inline int64_t clbi_plan_buffered_bytes(const clbi_plan *plan)
{
    int64_t bytes = 0;
    for (size_t k = 0; k < plan->stage->ninputs; k++)
        if (plan->operands[k].route == CLBI_ROUTE_BUFFERED)
            bytes += clbi_plan_element_bytes(plan, k);
    return bytes;
}

/* Whether an operand of a step has one value in all the elements that the step sees. */
static inline bool clbi_plan_is_uniform(const clbi_plan *plan, const clbi_step *step, int operand)
{
    return plan->steps[operand].uniform ||
           (plan->vector_dim > 0 && plan->stage->steps[operand].per_row && !step->per_row);
}

#endif
