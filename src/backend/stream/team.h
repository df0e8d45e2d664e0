/* The ranks of a job, and how they come to fail together.
 *
 * A rank that fails must not leave the others waiting in a collective. So every stretch of work
 * ends in a vote, and whatever follows a vote is done by all ranks or by none. All votes are alike:
 * a rank that fails early goes to its last vote, which meets whichever the others have reached. */
#ifndef CLBI_BACKEND_STREAM_TEAM_H
#define CLBI_BACKEND_STREAM_TEAM_H

#include "base/error.h"
#include <clbroadcast/stream.h>

typedef struct clbi_vote {
    int64_t status;
    uint64_t subject; /* a hash of what the rank is working on */
    int64_t value;
} clbi_vote;

typedef struct clbi_team {
    clb_ranks ranks;
    clbi_vote *votes; /* the latest, by rank */
    bool all_know;    /* the latest vote or collective failed, and so no further vote is due */
} clbi_team;

/* NULL `ranks` makes a team of one. */
clb_status clbi_team_init(clbi_team *team, const clb_ranks *ranks);
void clbi_team_destroy(clbi_team *team);

/* Returns on all ranks the failure of the first that has one, with its message. Ranks that differ
 * in `subject` have failed too. */
clb_status clbi_team_vote(clbi_team *team, clb_status status, uint64_t subject, int64_t value);

/* Of the values in the latest vote. */
int64_t clbi_team_sum(const clbi_team *team);
int64_t clbi_team_least(const clbi_team *team);

clb_status clbi_team_broadcast(clbi_team *team, void *data, size_t bytes, size_t root);

#endif
