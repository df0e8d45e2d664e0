/* What a text does to its operands, as PyTorch would have it: which results share their memory, and
 * which operands are written. See Note [Effects] in lang/effects.h. */
#ifndef CLBI_GRAPH_EFFECT_H
#define CLBI_GRAPH_EFFECT_H

#include "ops/dtype.h"
#include "shape/layout.h"

typedef enum clbi_effect_kind {
    CLBI_EFFECT_NEW,      /* a result with memory of its own */
    CLBI_EFFECT_SAME,     /* a result that is the operand itself */
    CLBI_EFFECT_VIEW,     /* a result that lies in the operand's memory */
    CLBI_EFFECT_BAD_VIEW, /* one that must lie there, but which no strides describe */
    CLBI_EFFECT_WRITE     /* no result, but the operand's new value */
} clbi_effect_kind;

enum { CLBI_NO_OPERAND = -1 };

typedef struct clbi_effect {
    clbi_effect_kind kind;
    int operand; /* or CLBI_NO_OPERAND */
    clb_dtype dtype;
    clbi_layout layout; /* the offset of a view counts from that of its operand */
    clbi_padding padding;
    bool moves; /* the call's number at place `shift` adds to the offset */
    int shift;
} clbi_effect;

/* One for each result, and then one for each write. Start from {0}, and free `items` afterwards. */
typedef struct clbi_effects {
    size_t count, capacity;
    clbi_effect *items;
} clbi_effects;

/* When a text used an operand, as counts of the writes that it had made to any tensor by then. */
typedef struct clbi_access_times {
    size_t first_write; /* which that write is part of; 0 if there was none */
    size_t last_read;
} clbi_access_times;

#endif
