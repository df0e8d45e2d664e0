/* Guards: the conditions on the plain numbers among the operands under which a program is valid.
 *
 * Note [Guards]
 * A compiled program serves every call whose numbers lead to the same graph, so that changing a
 * learning rate builds nothing. While a text runs, each calculation on such a number is recorded,
 * and so is what the graph has come to rely on: the kind of every value, the class (see
 * clbi_number_class) of all but the integers whose typing it does not affect, and the exact value
 * of one that became a dimension, say. A later call replays the calculations, and may use the
 * program if all of that still holds.
 *
 * An offset or a length is at first relied on too, which gives the best kernels. But it is pinned
 * only for now: a call with another value leads to one more program, for all other values. That is
 * built with the operands of the earlier calls at hand, and leaves free what differs from theirs.
 * They only guide this choice, and no value depends on them.
 */
#ifndef CLBI_LANG_INTERPRETER_GUARDS_H
#define CLBI_LANG_INTERPRETER_GUARDS_H

#include "base/hash_index.h"
#include "ops/bigint.h"

/* What a function means in a call where all of its operands are plain numbers. */
typedef enum clbi_on_numbers {
    CLBI_ON_NUMBERS_OP,         /* the op, in float64 or in exact integers */
    CLBI_ON_NUMBERS_NO_BOOLS,   /* the op, with a bool taken for an integer: ~True is -2 */
    CLBI_ON_NUMBERS_FLOAT_OP,   /* the op, with every number taken for a float: math.pow */
    CLBI_ON_NUMBERS_TO_INTEGER, /* the op rounds, and the result is an integer: math.floor */
    CLBI_ON_NUMBERS_TO_DIGITS,  /* round(number, digits) */
    CLBI_ON_NUMBERS_CHOOSE,     /* one of the two operands, unchanged: max and min */
    CLBI_ON_NUMBERS_CONVERT,    /* the code is a dtype, and the result has its kind: int, float */
    CLBI_ON_NUMBERS_BOUND, /* the size to pad a length to, if each place has so many elements */
    CLBI_ON_NUMBERS_TENSOR /* there is no calculation, as even numbers give a tensor */
} clbi_on_numbers;

typedef struct clbi_calculation {
    int code; /* a clbi_op */
    clbi_on_numbers rule;
    int noperands;
} clbi_calculation;

/* A clb_operand cannot hold an integer of more than 64 bits. It then holds the nearest float, and
 * `wide` has the exact value. Only other plain numbers may use such a value. */
typedef struct clbi_plain {
    clb_operand number;
    const clbi_bigint *wide;
} clbi_plain;

/* A wide result is put in `room`. */
typedef clb_status (*clbi_calculator)(clbi_plain *result, clbi_bigint *room,
                                      clbi_calculation calculation, const clbi_plain *operands);

typedef enum clbi_pinning { CLBI_UNPINNED, CLBI_PINNED_FOR_NOW, CLBI_PINNED } clbi_pinning;

typedef struct clbi_guard {
    clbi_plain value;             /* in the call in hand */
    clbi_calculation calculation; /* without operands for a constant, or an operand of the call */
    int operands[CLBI_MAX_ARITY]; /* earlier entries */
    clbi_bigint *room;
    uint32_t class;
    bool needs_class; /* even if it is an integer */
    clbi_pinning pinning;
    clb_operand recorded; /* in the call that the program was built for */
} clbi_guard;

/* Which of the numbers that change a program leaves free. Each takes in those before it. */
typedef enum clbi_freedom { CLBI_NO_FREEDOM, CLBI_FREE_OFFSETS, CLBI_FREE_LENGTHS } clbi_freedom;

enum { CLBI_MAX_EARLIER_CALLS = 6 };

/* The calls whose programs did not suit this one. */
typedef struct clbi_history {
    size_t ncalls, noperands;
    clb_operand *operands; /* those of each call in turn */
    bool *is_fixed;        /* for each operand: each of its values is known to need a program */
} clbi_history;

/* The first entries are the operands of the call, and then the parts of those that are complex. */
typedef struct clbi_guards {
    clbi_calculator calculate;
    size_t count, capacity;
    clbi_guard *entries;
    /* The entries that hold the seed and each draw's number. No guard looks at their values. */
    int seed;
    size_t ndraws, draw_capacity;
    int *draws;
    clbi_freedom freedom;

    /* Only while they are recorded. */
    clbi_history history;
    size_t earlier_capacity;
    clb_operand *earlier; /* for each entry, its value in each of the history's calls */
    clbi_hash_index index;
} clbi_guards;

void clbi_guards_destroy(clbi_guards *guards);

/* Frees what only recording needs. */
void clbi_guards_finish(clbi_guards *guards);

/* Adds an entry with a value, and how that was calculated. */
clb_status clbi_guards_add(int *index, clbi_guards *guards, clbi_plain value,
                           clbi_calculation calculation, const int *operands);

/* The same for a constant or a calculation, which may have an entry already. */
clb_status clbi_guards_record(int *index, clbi_guards *guards, clbi_plain value,
                              clbi_calculation calculation, const int *operands);

/* Gives the entries for one more draw, which runtime/draws.h sets before each run. */
clb_status clbi_guards_add_draw(int *draw, int *seed, clbi_guards *guards);

/* These note that the graph relies on this exact value, or on its class. */
void clbi_guards_pin(clbi_guards *guards, int index);
void clbi_guards_pin_for_now(clbi_guards *guards, int index);
void clbi_guards_pin_class(clbi_guards *guards, int index);

/* Whether an entry may stay free, and had another value in the history. */
bool clbi_guards_changes(const clbi_guards *guards, int index);

/* Marks as fixed the operands that change, but whose values follow from the pinned ones. Returns
 * whether there were any: a program that left nothing to them would then be better. */
bool clbi_guards_find_fixed(clbi_guards *guards);

/* Whether two entries are equal in this call, and in all of the history. */
bool clbi_guards_agree(const clbi_guards *guards, int a, int b);

static inline bool clbi_is_int64(clb_operand number)
{
    return number.kind == CLB_OPERAND_INT || (number.kind == CLB_OPERAND_UINT && number.as.i >= 0);
}

/* What every program relies on of an operand that is a number. */
uint32_t clbi_guards_least_class(clb_operand number);

/* Recalculates the entries, once the caller has set those of the operands. If the program does not
 * suit them it returns false, and `difference` says where and how they first depart. */
bool clbi_guards_replay(uint64_t difference[2], clbi_guards *guards);

#endif
