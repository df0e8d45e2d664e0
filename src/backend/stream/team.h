/* A team is the set of processes that share the work. They succeed or fail together.
 *
 * A vote is an allgather of each process's status, a hash of its work, and one number. Every phase
 * of work ends in a vote, and the next phase runs in all processes or in none. So a process that
 * fails never leaves the others waiting in a collective.
 *
 * All votes have the same size. A process that fails early can therefore skip to its last vote,
 * which matches whichever vote the others have reached.
 *
 * The public interface and the messages use MPI's word, rank, for the number of a process. */
#ifndef CLBI_BACKEND_STREAM_TEAM_H
#define CLBI_BACKEND_STREAM_TEAM_H

#include "base/error.h"
#include <clbroadcast/stream.h>

typedef struct clbi_vote {
    int64_t status;
    uint64_t subject; /* a hash of what the process is working on */
    int64_t value;
} clbi_vote;

typedef struct clbi_team {
    size_t self; /* the number of this process */
    size_t size;
    clb_ranks collectives;  /* the caller's; a team of one has none */
    clbi_vote *votes;       /* each process's latest */
    bool failure_is_shared; /* all know of a failure, so no process waits for another vote */
} clbi_team;

/* If `ranks` is NULL, the team is this process alone. */
clb_status clbi_team_init(clbi_team *team, const clb_ranks *ranks);
void clbi_team_destroy(clbi_team *team);

/* If any process gives a failure as `status`, all return that of the lowest-numbered one, with its
 * message. The vote also fails if the processes differ in `subject`. */
clb_status clbi_team_vote(clbi_team *team, clb_status status, uint64_t subject, int64_t value);

/* The sum and the least of the values in the latest vote. */
int64_t clbi_team_sum(const clbi_team *team);
int64_t clbi_team_least(const clbi_team *team);

/* Whether all processes gave the same value in the latest vote. */
bool clbi_team_agrees(const clbi_team *team);

clb_status clbi_team_broadcast(clbi_team *team, void *data, size_t bytes, size_t root);

#endif
