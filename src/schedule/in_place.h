/* Writing into the caller's tensors.
 *
 * Note [In place]
 * To the graph, a written tensor has a new value: a chain of updates and puts that starts at its
 * parameter. Computing that value would copy the tensor. So each link of the chain becomes a write
 * node, which stores only the elements that change, and the nodes of the chain become layouts over
 * the memory as that write leaves it. A cache can then be written and read in turns, with no copy.
 * A value that is no such chain, as that of `x += 1`, is one write of the whole.
 *
 * A stage may still need elements that a write has replaced since. schedule/stale_reads.h finds
 * those loads once the stages are known, and copies just what they read. It knows only the
 * program's own slots. If the tensors of a call turn out to share memory in a harmful way
 * (runtime/hazard.h), the call is scheduled again with its writes deferred: all that they store is
 * first computed into temporaries.
 *
 * Every write is under a gate, which is shut once an index has been found out of range. The indices
 * are checked before the first write, unless they are computed from what the writes leave. */
#ifndef CLBI_SCHEDULE_IN_PLACE_H
#define CLBI_SCHEDULE_IN_PLACE_H

#include "graph/graph.h"
#include "schedule/program.h"

/* Builds the graph again with write nodes, if any of the program's results `is_given`. Such a
 * result becomes the last write to its tensor. */
clb_status clbi_write_in_place(clbi_program *program, clbi_graph *graph, int *results,
                               const clbi_policy *policy);

#endif
