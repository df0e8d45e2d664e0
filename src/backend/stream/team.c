/* Votes and broadcasts over the caller's collectives. */
#include "backend/stream/team.h"

#include "base/arithmetic.h"
#include "base/memory.h"
#include "base/versioned.h"

clb_status clbi_team_init(clbi_team *team, const clb_ranks *ranks)
{
    *team = (clbi_team){.ranks.count = 1};
    if (ranks) {
        CLB_TRY(clbi_versioned_read(&team->ranks, sizeof team->ranks, ranks));
        if (team->ranks.rank >= team->ranks.count)
            return CLBI_FAIL(CLB_ERROR_ARGUMENT, "there is no rank %zu among %zu", team->ranks.rank,
                             team->ranks.count);
        if (!team->ranks.broadcast || !team->ranks.allgather)
            return CLBI_FAIL(CLB_ERROR_ARGUMENT, "ranks need both `broadcast` and `allgather`");
    }
    team->votes = clbi_alloc(team->ranks.count, sizeof *team->votes);
    return team->votes ? CLB_OK : CLB_ERROR_NO_MEMORY;
}

void clbi_team_destroy(clbi_team *team)
{
    clbi_free(team->votes);
}

static clb_status lose_touch(clbi_team *team)
{
    team->all_know = true;
    return CLBI_FAIL(CLB_ERROR_IO, "rank %zu cannot reach the other ranks", team->ranks.rank);
}

clb_status clbi_team_broadcast(clbi_team *team, void *data, size_t bytes, size_t root)
{
    const clb_ranks *ranks = &team->ranks;
    const bool sent = ranks->count == 1 || ranks->broadcast(ranks->user, data, bytes, root);
    return sent ? CLB_OK : lose_touch(team);
}

static clb_status take_on_failure(clbi_team *team, size_t rank)
{
    clbi_saved_error error = {0};
    clbi_error_save(&error);
    CLB_TRY(clbi_team_broadcast(team, &error, sizeof error, rank));
    return CLBI_FAIL((clb_status)team->votes[rank].status, "rank %zu: %s", rank, error.message);
}

clb_status clbi_team_vote(clbi_team *team, clb_status status, uint64_t subject, int64_t value)
{
    const clb_ranks *ranks = &team->ranks;
    const clbi_vote mine = {status, subject, value};
    if (ranks->count == 1) {
        team->votes[0] = mine;
        return status;
    }
    if (!ranks->allgather(ranks->user, team->votes, &mine, sizeof mine))
        return lose_touch(team);
    team->all_know = true;
    for (size_t rank = 0; rank < ranks->count; rank++)
        if (team->votes[rank].status != CLB_OK)
            return take_on_failure(team, rank);
    for (size_t rank = 1; rank < ranks->count; rank++)
        if (team->votes[rank].subject != team->votes[0].subject)
            return CLBI_FAIL(CLB_ERROR_ARGUMENT,
                             "ranks 0 and %zu were given different work: the expression, the "
                             "numbers, or the operands' shapes, dtypes or orders differ",
                             rank);
    team->all_know = false;
    return status;
}

int64_t clbi_team_sum(const clbi_team *team)
{
    int64_t sum = 0;
    for (size_t rank = 0; rank < team->ranks.count; rank++)
        sum += team->votes[rank].value;
    return sum;
}

int64_t clbi_team_least(const clbi_team *team)
{
    int64_t least = INT64_MAX;
    for (size_t rank = 0; rank < team->ranks.count; rank++)
        least = clbi_min(least, team->votes[rank].value);
    return least;
}
