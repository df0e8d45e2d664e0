/* A context's recent programs, found by a binary key of the call. */
#ifndef CLBI_RUNTIME_PROGRAM_CACHE_H
#define CLBI_RUNTIME_PROGRAM_CACHE_H

#include "runtime/call.h"
#include "runtime/executable.h"

/* Finds or builds the program of an open call. The caller holds the context's lock, and may use the
 * program until it releases that. Building lets the lock go for a while, so that other threads'
 * calls do not wait for the compiler. */
clb_status clbi_program_cache_get(clbi_executable **out, const clbi_call *call);

#endif
