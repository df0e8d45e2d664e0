/* A context's recent programs, found by a binary key of the call. Its lock guards them. */
#ifndef CLBI_RUNTIME_PROGRAM_CACHE_H
#define CLBI_RUNTIME_PROGRAM_CACHE_H

#include "runtime/call.h"

/* A program, with what it needs to run without allocating on the host. */
typedef struct clbi_executable {
    clbi_program program;
    clbi_task **tasks;   /* one for each pass */
    clbi_binding *slots; /* each slot's buffer, and how far its offset is from the program's */
    clbi_bits *numbers;  /* room for those of any pass */
} clbi_executable;

/* Finds or builds the program of an open call. It is lent until the lock is released or the next
 * program is asked for. */
clb_status clbi_program_cache_get(clbi_executable **out, const clbi_call *call);

#endif
