/* Keeping the constants of programs from one run to the next, within a bound on memory. See Note
 * [Constants] in schedule/constants.h. All of these need the context's lock. */
#ifndef CLBI_RUNTIME_CONSTANTS_H
#define CLBI_RUNTIME_CONSTANTS_H

#include "runtime/executable.h"

/* Each executable on a context's list of keepers has its kept slots bound between its runs. */
static inline bool clbi_keeps_constants(const clbi_executable *executable)
{
    return executable->link != NULL;
}

/* The most that one program may keep. */
uint64_t clbi_constants_limit(const clbi_backend *backend);

/* After a run that has computed them. The keepers longest unused make room. */
void clbi_constants_keep(clbi_executable **keepers, clbi_executable *executable,
                         clbi_backend *backend);

void clbi_constants_drop(clbi_executable *executable, clbi_backend *backend);

/* Says whether there were any. */
bool clbi_constants_drop_all(clbi_executable **keepers, clbi_backend *backend);

/* The memory that they take, as the back end's statistics count it. */
uint64_t clbi_constants_bytes(const clbi_executable *keepers);

#endif
