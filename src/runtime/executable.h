/* An executable: a program, with all that it needs to run without allocating on the host. */
#ifndef CLBI_RUNTIME_EXECUTABLE_H
#define CLBI_RUNTIME_EXECUTABLE_H

#include "backend/backend.h"
#include "base/cache.h"
#include "base/span.h"
#include "lang/interpreter/guards.h"

/* What the stages do with one slot. */
typedef struct clbi_slot_use {
    bool is_read;
    bool is_written;    /* it is a tensor of the caller's, and the target of a result */
    bool is_overlapped; /* by an operand of the call in hand */
    bool is_heir;       /* see Note [Heirs] in executable.c */
    int heir;           /* or 0 */
} clbi_slot_use;

/* A tensor that is written, and where it lies in the call in hand; for runtime/hazard.c. */
typedef struct clbi_written {
    int slot;
    uintptr_t space;
    clbi_span span;
    int64_t reach; /* the highest end of this span and those before it in its space */
} clbi_written;

typedef struct clbi_executable {
    clbi_cache_entry entry; /* in its context's programs */
    clbi_program program;
    clbi_guards guards;  /* holds the plain numbers of the call in hand */
    clbi_task **tasks;   /* one for each stage */
    clbi_binding *slots; /* each slot's buffer, and how far its offset is from the program's */
    clbi_slot_use *uses;
    size_t nwritten;
    clbi_written *written;
    size_t first_write;  /* the first stage that changes one of those, or the number of stages */
    clbi_bits *numbers;  /* room for those of any stage */
    uint64_t kept_bytes; /* these are runtime/constants.c's */
    struct clbi_executable *next, **link;
} clbi_executable;

/* Prepares every stage of executable->program, and so compiles every kernel before any runs: a
 * refusal then leaves the destinations untouched. It needs no lock. */
clb_status clbi_executable_prepare(clbi_executable *executable, clbi_backend *backend);

/* The layout of a new result in the call in hand, without its padding. */
void clbi_executable_layout(clbi_layout *layout, const clbi_executable *executable, size_t slot);

/* The program's effects in the call in hand. The caller frees their items. */
clb_status clbi_executable_effects(clbi_effects *copy, const clbi_executable *executable);

/* It copes with one that was only partly prepared. */
void clbi_executable_destroy(clbi_executable *executable, clbi_backend *backend);

/* Destroys the executables longest unused until no more than `limit` are in the cache. */
void clbi_executables_shrink(clbi_cache *cache, size_t limit, clbi_backend *backend);

#endif
