/* Exchanges between processes. A process that fails between two votes still takes part in every
 * broadcast, so that the others do not wait for ever, and reports its failure at the next vote. */
#include "backend/stream/exchange.h"

#include "base/memory.h"

#include <string.h>

typedef struct exchange {
    clbi_team *team;
    clbi_combiner *combiner;
    const clbi_job *job;
    clb_status status; /* this process's first failure */
} exchange;

static clb_status vote(const exchange *ex, int64_t value)
{
    return clbi_team_vote(ex->team, ex->status, clbi_job_hash(ex->job), value);
}

static bool owns(const exchange *ex, int64_t group)
{
    return clbi_grid_owner(&ex->job->grid, group, ex->team->size) == ex->team->self;
}

/* Moves the partial results of other processes' groups to `outgoing`, and counts them. */
static int64_t take_outgoing(clbi_partial **outgoing, exchange *ex)
{
    int64_t count = 0;
    for (clbi_partial **link = &ex->combiner->waiting; *link;) {
        clbi_partial *partial = *link;
        if (owns(ex, partial->place.group)) {
            link = &partial->next;
        } else {
            *link = partial->next;
            partial->next = *outgoing;
            *outgoing = partial;
            count++;
        }
    }
    return count;
}

/* Broadcasts one partial result, which its owner then combines. Only `root` has a `sent`. */
static clb_status broadcast_partial(exchange *ex, clbi_partial *sent, size_t root, void *buffer)
{
    clbi_team *team = ex->team;
    const size_t bytes = clbi_grid_bytes(&ex->job->grid, ex->job->stage->ninputs);
    clbi_tree_place place = sent ? sent->place : (clbi_tree_place){0};
    CLB_TRY(clbi_team_broadcast(team, &place, sizeof place, root));
    CLB_TRY(clbi_team_broadcast(team, sent ? sent->data : buffer, bytes, root));
    if (ex->status != CLB_OK || !owns(ex, place.group))
        return CLB_OK;
    clbi_partial *partial = clbi_partial_create(ex->job, place);
    if (partial)
        memcpy(partial->data, buffer, bytes);
    ex->status = partial ? clbi_combiner_add(ex->combiner, partial) : CLB_ERROR_NO_MEMORY;
    return CLB_OK;
}

static clb_status complete_groups(exchange *ex, void *buffer)
{
    const clbi_team *team = ex->team;
    clbi_partial *outgoing = NULL;
    clb_status status = vote(ex, take_outgoing(&outgoing, ex));
    for (size_t root = 0; root < team->size && status == CLB_OK; root++) {
        clbi_partial *sent = root == team->self ? outgoing : NULL;
        for (int64_t i = 0; i < team->votes[root].value && status == CLB_OK; i++) {
            status = broadcast_partial(ex, sent, root, buffer);
            sent = sent ? sent->next : NULL;
        }
    }
    clbi_partial_free_list(outgoing);
    return status;
}

/* Broadcasts each group's piece of an output from the process that stored it. */
static clb_status broadcast_output(exchange *ex, size_t output, void *buffer)
{
    clbi_team *team = ex->team;
    clbi_store *store = clbi_job_store(ex->job, output);
    const int64_t ngroups = store->shared ? 0 : ex->job->grid.nblocks / ex->job->grid.group_blocks;
    for (int64_t group = 0; group < ngroups; group++) {
        const clbi_piece piece = clbi_job_group_piece(ex->job, output, group);
        const size_t root = clbi_grid_owner(&ex->job->grid, group, team->size);
        if (ex->status == CLB_OK && root == team->self)
            ex->status = clbi_store_gather(buffer, store, &piece);
        CLB_TRY(clbi_team_broadcast(team, buffer, clbi_piece_bytes(&piece), root));
        if (ex->status == CLB_OK && root != team->self)
            ex->status = clbi_store_scatter(store, &piece, buffer);
    }
    return CLB_OK;
}

clb_status clbi_exchange_outputs(clbi_team *team, clbi_combiner *combiner)
{
    exchange ex = {.team = team, .combiner = combiner, .job = combiner->job};
    const size_t first = ex.job->stage->ninputs;
    const size_t end = ex.job->stage->noperands;
    size_t largest = 0;
    for (size_t i = first; i < end; i++) {
        const size_t count = (size_t)clbi_job_group_piece(ex.job, i, 0).count;
        largest = count > largest ? count : largest;
    }
    void *buffer = clbi_alloc(largest, sizeof(clbi_bits));
    ex.status = buffer ? CLB_OK : CLB_ERROR_NO_MEMORY;
    clb_status status = buffer ? complete_groups(&ex, buffer) : vote(&ex, 0);
    for (size_t i = first; i < end && status == CLB_OK; i++)
        status = broadcast_output(&ex, i, buffer);
    clbi_free(buffer);
    return status == CLB_OK ? vote(&ex, 0) : status;
}
