/* A program: the stages that evaluate an expression for operands of given dtypes and layouts.
 *
 * It names tensors by slot and numbers by their place in the call, so it serves every later call
 * that differs only in those. */
#ifndef CLBI_SCHEDULE_PROGRAM_H
#define CLBI_SCHEDULE_PROGRAM_H

#include "base/error.h"
#include "graph/effect.h"
#include "schedule/stage.h"

/* A tensor that the program reads or writes. */
typedef struct clbi_slot {
    clb_dtype dtype;
    bool unaligned;       /* see clbi_access */
    bool optional;        /* a temporary that is there only to save time */
    bool is_constant;     /* see Note [Constants] in schedule/constants.h */
    bool is_kept;         /* a constant that outlasts a run */
    clbi_layout layout;   /* a call's tensor may have another offset, by a multiple of the period */
    size_t bytes;         /* of a result or a temporary that the run allocates; else 0 */
    int64_t index_size;   /* of an index check: the size that its indices are for */
    clbi_padding padding; /* of a new result, whose real elements lie densely, in the same order */
    size_t last_stage;    /* after which a temporary can go */

    /* A result may go into a tensor of the caller's. That is its own slot, or an argument's. */
    bool is_given;
    int target;
    bool is_overwritten;     /* of a target: all of it is written at once */
    clbi_access_times times; /* of an argument */
} clbi_slot;

typedef struct clbi_program {
    /* The slots are the arguments (a number's is unused), the results, the index checks
     * (runtime/index_error.h), then the temporaries. */
    size_t narguments, nresults, nchecks, nslots, slot_capacity;
    size_t nwrites; /* the last results, which are only the new values of operands */
    clbi_slot *slots;
    size_t nstages, stage_capacity;
    size_t nconstant_stages; /* they come first */
    clbi_stage *stages;
    bool has_padding;     /* see Note [Padding] in graph/padding.h */
    clbi_effects effects; /* see clbi_calling */
} clbi_program;

/* What the scheduler must know of the back end and of the call. */
typedef struct clbi_policy {
    /* The time that the back end would lose on a stage, as by leaving cores idle; infinite if it
     * cannot run the stage. It runs every plain one. NULL if it never loses any. */
    double (*overhead)(const void *backend, const clbi_stage *stage);
    const void *backend;
    bool takes_masks;
    bool ignores_alignment; /* of its operands, when it plans */
    bool stores_pairs;      /* see schedule/interleave.h */
    bool has_quick_exp;     /* an exponential takes it less time than a store and a load */
    /* For how many points of a matrix product it computes each element of a factor just once; 0 if
     * it computes it at every point. */
    int factor_reuse;
    /* Into how many parts to cut a scatter that walks its indices in order, or 0 if it must sort
     * them. See Note [put] in schedule/scatters.c. */
    int scatter_parts;
    /* Into how many bins it adds integers in any order: a power of two, or 0. And how many parts of
     * such a scatter fill the device. */
    int64_t most_counters, counting_parts;
    /* How many places of a row's order it finds without a sort, if any; and the longest row that
     * takes it just one launch. */
    int64_t most_selected, longest_selection;
    int64_t widest_head;         /* of attention that it runs with no stored scores; 0 for none */
    bool fuses_scans;            /* with the loads and the scatter around them */
    int64_t longest_scan;        /* the most points in a row that it scans whole; 0 for any */
    uint64_t max_optional_bytes; /* of one temporary */
    uint64_t max_constant_bytes; /* that the program may keep between runs */
    bool keeps_reductions;       /* every reduction and scan is stored, for the checker to see */
    bool defers_writes;          /* see Note [In place] in schedule/in_place.h */
    bool rounding_varies;        /* from stage to stage: see Note [mixed devices] in storage.c */
} clbi_policy;

/* Some drivers end longer loops, and a streamed row must fit in a block. */
enum { CLBI_LONGEST_SCAN = 32768 };

/* An optional temporary of up to this size is too small to be why memory runs out. */
enum { CLBI_SMALL_TEMPORARY_BYTES = 1 << 20 };

void clbi_program_destroy(clbi_program *program);

/* The bytes of a dense slot; SIZE_MAX if they are too many to count. */
size_t clbi_slot_bytes(const clbi_slot *slot);

/* Whether any result `is_given`. Those come last. */
bool clbi_program_writes(const clbi_program *program);

/* Drops the temporaries that no stage touches, and finds the last stage of the others. */
clb_status clbi_program_settle_slots(clbi_program *program);

/* The results and the index checks. */
static inline size_t clbi_program_outputs(const clbi_program *program)
{
    return program->nresults + program->nchecks;
}

static inline bool clbi_program_is_temporary(const clbi_program *program, int slot)
{
    return slot >= (int)(program->narguments + clbi_program_outputs(program));
}

/* Whether a stage's store to this slot changes a tensor of the caller's. */
static inline bool clbi_program_is_target(const clbi_program *program, int slot)
{
    return slot < (int)program->narguments || program->slots[slot].is_given;
}

static inline bool clbi_program_is_result(const clbi_program *program, int slot)
{
    return slot >= (int)program->narguments &&
           slot < (int)(program->narguments + program->nresults);
}

#endif
