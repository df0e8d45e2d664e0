/* Giving a run's draws their numbers, from the context's generator or from the thread's log. See
 * Note [Draws] in lang/builtins/random.c. Both of these need the context's lock. */
#ifndef CLBI_RUNTIME_DRAWS_H
#define CLBI_RUNTIME_DRAWS_H

#include "lang/interpreter/guards.h"

#include <clbroadcast/context.h>

/* Before the run. It uses no number up. */
clb_status clbi_draws_number(clbi_guards *guards, const clb_generator *generator);

/* After the run, if it has succeeded. */
void clbi_draws_use_up(const clbi_guards *guards, clb_generator *generator);

#endif
