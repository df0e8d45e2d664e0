/* The ranks of `clb eval --mpi`. This is the only part of the project that knows MPI. Until
 * ranks_start, and in a build without MPI, the process is the one rank of its job. */
#ifndef CLB_TOOL_RANKS_H
#define CLB_TOOL_RANKS_H

#include <clbroadcast/stream.h>

typedef struct ranks {
    clb_ranks all;
    size_t local_rank; /* among those on this machine */
    size_t local_count;
    bool started;
} ranks;

ranks ranks_alone(void);

/* From now on, only rank 0 has a standard output. */
int ranks_start(ranks *group);

/* The highest exit status of any rank. All ranks must call it. */
int ranks_agree(const ranks *group, int status);

/* After a failure that the other ranks may not know of: ends them and this one, if there are any.
 */
void ranks_abort(const ranks *group, int status);

void ranks_finish(ranks *group);

#endif
