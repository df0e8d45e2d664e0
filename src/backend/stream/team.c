/* Votes and broadcasts over the caller's collectives. */
#include "backend/stream/team.h"

#include "base/arithmetic.h"
#include "base/memory.h"
#include "base/versioned.h"

clb_status clbi_team_init(clbi_team *team, const clb_ranks *ranks)
{
    *team = (clbi_team){.size = 1};
    if (ranks) {
        CLB_TRY(clbi_versioned_read(&team->collectives, sizeof team->collectives, ranks));
        team->self = team->collectives.rank;
        team->size = team->collectives.count;
        if (team->self >= team->size)
            return CLBI_FAIL(CLB_ERROR_ARGUMENT, "there is no rank %zu among %zu", team->self,
                             team->size);
        if (!team->collectives.broadcast || !team->collectives.allgather)
            return CLBI_FAIL(CLB_ERROR_ARGUMENT, "ranks need both `broadcast` and `allgather`");
    }
    team->votes = clbi_alloc(team->size, sizeof *team->votes);
    return team->votes ? CLB_OK : CLB_ERROR_NO_MEMORY;
}

void clbi_team_destroy(clbi_team *team)
{
    clbi_free(team->votes);
}

static clb_status fail_to_communicate(clbi_team *team)
{
    team->failure_is_shared = true;
    return CLBI_FAIL(CLB_ERROR_IO, "rank %zu cannot reach the other ranks", team->self);
}

clb_status clbi_team_broadcast(clbi_team *team, void *data, size_t bytes, size_t root)
{
    const clb_ranks *calls = &team->collectives;
    const bool sent = team->size == 1 || calls->broadcast(calls->user, data, bytes, root);
    return sent ? CLB_OK : fail_to_communicate(team);
}

static clb_status adopt_failure(clbi_team *team, size_t process)
{
    clbi_saved_error error = {0};
    clbi_error_save(&error);
    CLB_TRY(clbi_team_broadcast(team, &error, sizeof error, process));
    return CLBI_FAIL((clb_status)team->votes[process].status, "rank %zu: %s", process,
                     error.message);
}

clb_status clbi_team_vote(clbi_team *team, clb_status status, uint64_t subject, int64_t value)
{
    const clb_ranks *calls = &team->collectives;
    const clbi_vote mine = {status, subject, value};
    if (team->size == 1) {
        team->votes[0] = mine;
        return status;
    }
    if (!calls->allgather(calls->user, team->votes, &mine, sizeof mine))
        return fail_to_communicate(team);
    team->failure_is_shared = true;
    for (size_t process = 0; process < team->size; process++)
        if (team->votes[process].status != CLB_OK)
            return adopt_failure(team, process);
    for (size_t process = 1; process < team->size; process++)
        if (team->votes[process].subject != team->votes[0].subject)
            return CLBI_FAIL(CLB_ERROR_ARGUMENT,
                             "ranks 0 and %zu were given different work: the expression, the "
                             "numbers, or the operands' shapes, dtypes or orders differ",
                             process);
    team->failure_is_shared = false;
    return status;
}

int64_t clbi_team_sum(const clbi_team *team)
{
    int64_t sum = 0;
    for (size_t process = 0; process < team->size; process++)
        sum += team->votes[process].value;
    return sum;
}

int64_t clbi_team_least(const clbi_team *team)
{
    int64_t least = INT64_MAX;
    for (size_t process = 0; process < team->size; process++)
        least = clbi_min(least, team->votes[process].value);
    return least;
}

bool clbi_team_agrees(const clbi_team *team)
{
    for (size_t process = 1; process < team->size; process++)
        if (team->votes[process].value != team->votes[0].value)
            return false;
    return true;
}
