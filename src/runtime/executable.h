/* An executable: a program, with all that it needs to run without allocating on the host. */
#ifndef CLBI_RUNTIME_EXECUTABLE_H
#define CLBI_RUNTIME_EXECUTABLE_H

#include "backend/backend.h"
#include "base/cache.h"
#include "lang/interpreter/guards.h"

typedef struct clbi_executable {
    clbi_cache_entry entry; /* in its context's programs */
    clbi_program program;
    clbi_guards guards;  /* holds the plain numbers of the call in hand */
    clbi_task **tasks;   /* one for each stage */
    clbi_binding *slots; /* each slot's buffer, and how far its offset is from the program's */
    bool *is_read;       /* for each slot: whether any stage loads from it */
    clbi_bits *numbers;  /* room for those of any stage */
} clbi_executable;

/* Prepares every stage of executable->program, and so compiles every kernel before any runs: a
 * refusal then leaves the destinations untouched. It needs no lock. */
clb_status clbi_executable_prepare(clbi_executable *executable, clbi_backend *backend);

/* It copes with one that was only partly prepared. */
void clbi_executable_destroy(clbi_executable *executable, clbi_backend *backend);

/* Destroys the executables longest unused until no more than `limit` are in the cache. */
void clbi_executables_shrink(clbi_cache *cache, size_t limit, clbi_backend *backend);

#endif
