/* A stage: one pass over memory. It is all that a back end sees of an expression.
 *
 * A stage has an index space and a list of steps, which run in order at each point of the space.
 * Some of the dimensions may be inner ones. The points that differ only in those make a row.
 *
 * Note [sweeps]
 * A reduction combines a step's values over a row, and later steps may use the outcome. A back end
 * therefore walks each row several times, and each walk is a sweep. Softmax has three: one finds
 * the maximum, one the sum of the exponentials, and one stores the quotients. Reductions that do
 * not depend on each other share a sweep. Steps that have one value for the whole row run between
 * the sweeps. Whatever is stored at each point is stored in the last sweep, so that an output may
 * take the place of an input.
 *
 * A stage may instead have scans, or a sort. Their rows are one dimension, which is walked in
 * order. They have a value at each point, and need one sweep. So does a store that accumulates.
 *
 * Note [bins]
 * A store that accumulates combines the values of a row, in order, into bins that no other row has.
 * Its index is a bin's number, and the bins of all rows fill its span. Each starts as
 * clbi_bin_identity or, with CLB_OP_COPY, as it is. A sum of float32 is taken in float64 and
 * rounded at the end, and a sum of float64 then takes in what each addition has rounded away.
 *
 * Note [sorts]
 * A sort gives the stable order of signed integer keys, which differ only in their lowest `code`
 * bits. Its stage only loads and stores, densely. A selection is a sort whose output has a span too
 * short for the whole order. It stores the first places of each row's or, if the step has a second
 * operand, the one place of that rank.
 *
 * Note [attention]
 * A stage that attends sums, over its keys, products of a weight and a value. The weights are any
 * formula of one or two dots, and a dot is itself a sum of products, over a depth of its own. The
 * last four dimensions are the columns, the keys and the two depths, and all but the first of those
 * are inner. No weight moves along the columns, and one factor of each dot stands still along the
 * keys. So a loop computes a tile of dots, and uses it for all the columns.
 *
 * It may also have a softmax: the maximum of its scores, and the sum of their powers around that,
 * in which case its one product's weights are multiples of the powers. It stores only what follows
 * from its reductions. A store that stands still along the columns happens once for all of them. */
#ifndef CLBI_SCHEDULE_STAGE_H
#define CLBI_SCHEDULE_STAGE_H

#include "ops/op.h"
#include "shape/layout.h"

enum {
    CLBI_MAX_STAGE_OPERANDS = 96, /* their pointers fit the 1,024 argument bytes of any device */
    CLBI_MAX_STAGE_INPUTS = 64,   /* the checker needs room for more operands */
    CLBI_MAX_STAGE_STEPS = 1024,
    CLBI_MAX_STAGE_REDUCTIONS = 8,
    CLBI_MAX_TERM_PRODUCTS = 8, /* see clbi_stage_find_products */
    CLBI_FEW_LINES = 8,         /* of a matrix product whose time is that of reading its matrix */
    CLBI_MAX_SWEEPS = 4,
    CLBI_MAX_DOTS = 2, /* see Note [attention] */
    CLBI_MAX_PRODUCTS = 2,
    CLBI_ATTENTION_DIMS = 2 + CLBI_MAX_DOTS,
    CLBI_OFFSET_PERIOD = 16, /* see clbi_access */
    CLBI_NO_SLOT = -1
};

/* A load or a store may have a mask, an index, or both, as its last operands. Where the mask, a
 * bool, is false, memory is not touched and a load gives 0. The index is an int64 that is added to
 * the offset. No two points of a store may reach the same element, unless it accumulates. */
typedef enum clbi_step_kind {
    CLBI_STEP_NUMBER,   /* `code` is an index into the stage's numbers */
    CLBI_STEP_POSITION, /* the offset that input `code`, which has no memory, gives the point */
    CLBI_STEP_LOAD,     /* from input `code` */
    CLBI_STEP_CAST,     /* between two different dtypes; a half type is only ever cast to float32 */
    CLBI_STEP_OP,       /* `code` is a clbi_op, typed as in clbi_typed_call */
    CLBI_STEP_REDUCE,   /* `code` is CLB_OP_ADD, _MUL, _MAXIMUM or _MINIMUM; never in a half type */
    CLBI_STEP_SCAN,     /* likewise; it starts afresh where its second operand, if any, is true */
    CLBI_STEP_SORT,     /* see Note [sorts] */
    CLBI_STEP_DOT,      /* the sum of a term over depth number `code`: see Note [attention] */
    CLBI_STEP_STORE     /* of its first operand, to output `code`; stores are the last steps */
} clbi_step_kind;

/* It has no padding and its unused operands are 0, so that steps can be compared as bytes. */
typedef struct clbi_step {
    uint8_t kind;
    uint8_t dtype;
    uint8_t noperands;
    bool per_row;  /* it has one value for each row; never in a stage without inner dimensions */
    bool masked;   /* of a load or a store */
    uint8_t after; /* how many sweeps must have ended before it has a value */
    uint16_t code;
    uint16_t operands[CLBI_MAX_ARITY]; /* earlier steps */
} clbi_step;

/* How one step reaches memory: the element for point i is at offset + sum(i_d * stride[d]). Each
 * run gives its own buffer and offset, with the same remainder modulo CLBI_OFFSET_PERIOD as
 * `offset` here, so that a back end can plan for alignment. */
typedef struct clbi_access {
    int slot; /* which tensor of the program it is in; negative for a position */
    clb_dtype dtype;
    bool unaligned;   /* the buffer's start is aligned only for one element */
    bool accumulates; /* see Note [bins] */
    clbi_op combine;
    int64_t bin_stride;
    uint16_t step;
    int64_t offset;
    int64_t stride[CLBI_MAX_RANK];
    /* With a mask or an index, the strides do not tell which elements it touches. They are then
     * among the `span` that start at offset + `span_start`. Otherwise both are 0. */
    int64_t span_start, span;
} clbi_access;

/* A plain number that each run passes in. */
typedef struct clbi_number {
    int source; /* its place among the call's numbers, or negative for `constant` */
    clb_operand constant;
    clb_dtype dtype;
} clbi_number;

typedef struct clbi_stage {
    int rank;
    int64_t size[CLBI_MAX_RANK]; /* none is 0 */
    clbi_dims inner;             /* empty unless it has reductions */
    clbi_dims ordered;           /* empty unless it has scans, a sort or a store that accumulates */
    bool attends;                /* it has a dot */

    int nreductions; /* or scans */
    int nreducing;   /* the sweeps that end in reductions */
    int nsweeps;     /* those, and one more if what is stored at each point needs their outcome */

    size_t nsteps;
    clbi_step *steps;
    size_t nnumbers;
    clbi_number *numbers;
    size_t ninputs, noperands;
    clbi_access *operands; /* the inputs, then the outputs; see clbi_stage_may_replace_input */
} clbi_stage;

/* For a stage that a builder made. It accepts one of zeros. */
void clbi_stage_destroy(clbi_stage *stage);

/* The number of points in the given dimensions, and in all. The points of attention are its terms.
 */
int64_t clbi_stage_count(const clbi_stage *stage, clbi_dims dims);
int64_t clbi_stage_points(const clbi_stage *stage);

/* The elements that an operand may touch, with its access's offset. */
void clbi_stage_region(clbi_layout *region, const clbi_stage *stage, size_t operand);

/* How many elements that is, at most. */
int64_t clbi_stage_footprint(const clbi_stage *stage, size_t operand);

/* The first input with the largest footprint; 0 if there is none. */
size_t clbi_stage_largest_input(const clbi_stage *stage);

/* An output overlaps no other operand, except that these may be identical to regular inputs. */
bool clbi_stage_may_replace_input(const clbi_stage *stage, size_t output);

/* Whether it has no rows, or only stores the outcome of one reduction. */
bool clbi_stage_is_plain(const clbi_stage *stage);

/* Marks every step that a marked one needs. */
void clbi_stage_mark_operands(bool *marked, const clbi_stage *stage);

/* The term of a matrix product's sum is one CLBI_OP_TERM or, once it is unrolled, the sum of a few.
 * This lists their steps, and returns how many there are: 0 if `total` is no such sum. */
int clbi_stage_find_products(int products[CLBI_MAX_TERM_PRODUCTS], const clbi_stage *stage,
                             const clbi_step *total);

/* Whether it has a running product of floats. That must take its terms one after another: a product
 * of neighbours can overflow where the running one does not. */
bool clbi_stage_scans_sequentially(const clbi_stage *stage);

/* How many outputs in a row, this one among them, put their elements side by side. */
int clbi_stage_adjoining_outputs(size_t *first, const clbi_stage *stage, size_t output);

/* The first output that accumulates, or `noperands`. */
size_t clbi_stage_find_bins(const clbi_stage *stage);

bool clbi_stage_sorts(const clbi_stage *stage);
bool clbi_stage_selects(const clbi_stage *stage);

/* How many places of each row's order a stage that sorts stores. */
int64_t clbi_stage_sorted_places(const clbi_stage *stage);

bool clbi_stage_uses_dtype(const clbi_stage *stage, clb_dtype dtype);

/* Of a stage that attends: two of its dimensions, and its steps that sum weighted values. */
static inline int clbi_stage_columns(const clbi_stage *stage)
{
    return stage->rank - CLBI_ATTENTION_DIMS;
}

static inline int clbi_stage_keys(const clbi_stage *stage)
{
    return clbi_stage_columns(stage) + 1;
}

bool clbi_step_is_product(const clbi_stage *stage, const clbi_step *step);
int clbi_stage_count_products(const clbi_stage *stage);

static inline const clbi_step *clbi_stage_step_of(const clbi_stage *stage, size_t operand)
{
    return &stage->steps[stage->operands[operand].step];
}

static inline bool clbi_access_is_position(const clbi_access *access)
{
    return access->slot < 0;
}

static inline bool clbi_access_is_irregular(const clbi_access *access)
{
    return access->span > 0;
}

static inline bool clbi_step_has_access(const clbi_step *step)
{
    return step->kind == CLBI_STEP_POSITION || step->kind == CLBI_STEP_LOAD ||
           step->kind == CLBI_STEP_STORE;
}

static inline bool clbi_step_combines(const clbi_step *step)
{
    return step->kind == CLBI_STEP_REDUCE || step->kind == CLBI_STEP_SCAN;
}

/* Of a step that combines. */
static inline bool clbi_step_is_float_sum(const clbi_step *step)
{
    return step->code == CLB_OP_ADD && clbi_dtype_kind((clb_dtype)step->dtype) == CLBI_KIND_FLOAT;
}

static inline bool clbi_step_is_arithmetic(const clbi_step *step)
{
    return step->kind == CLBI_STEP_CAST || step->kind == CLBI_STEP_OP;
}

/* The mask and the index of a load or a store; -1 if it has none. */
static inline int clbi_step_mask(const clbi_step *step)
{
    return step->masked ? step->operands[step->kind == CLBI_STEP_STORE] : -1;
}

static inline int clbi_step_index(const clbi_step *step)
{
    const int at = step->masked + (step->kind == CLBI_STEP_STORE);
    return at < step->noperands ? step->operands[at] : -1;
}

/* The dtype by which back ends know an op or a cast: see clbi_op_key_operand. */
static inline clb_dtype clbi_step_key_dtype(const clbi_stage *stage, const clbi_step *step)
{
    const int key = step->kind == CLBI_STEP_OP ? clbi_op_key_operand(step->code) : 0;
    return (clb_dtype)stage->steps[step->operands[key]].dtype;
}

#endif
