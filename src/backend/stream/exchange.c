/* Exchanges between ranks. A rank that fails between two votes still takes part in each broadcast,
 * and keeps its failure in the sweep for the next vote. */
#include "backend/stream/exchange.h"

#include "backend/stream/partial.h"
#include "base/memory.h"

#include <string.h>

static clb_status vote(clbi_sweep *sweep, int64_t value)
{
    return clbi_team_vote(&sweep->stream->team, sweep->status, sweep->subject, value);
}

static bool owns(const clbi_sweep *sweep, int64_t tile)
{
    const clb_ranks *ranks = &sweep->stream->team.ranks;
    return clbi_grid_owner(&sweep->grid, tile, ranks->count) == ranks->rank;
}

/* Moves the partial results of other ranks' tiles to `outgoing`, and counts them. */
static int64_t take_outgoing(clbi_partial **outgoing, clbi_sweep *sweep)
{
    int64_t count = 0;
    for (clbi_partial **link = &sweep->waiting; *link;) {
        clbi_partial *partial = *link;
        if (owns(sweep, partial->place.tile)) {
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

/* `sent` is NULL on every rank but the root. */
static clb_status relay_partial(clbi_sweep *sweep, clbi_partial *sent, size_t root, void *room)
{
    clbi_team *team = &sweep->stream->team;
    const size_t bytes = clbi_grid_bytes(&sweep->grid, sweep->stage->ninputs);
    clbi_tree_place place = sent ? sent->place : (clbi_tree_place){0};
    CLB_TRY(clbi_team_broadcast(team, &place, sizeof place, root));
    CLB_TRY(clbi_team_broadcast(team, sent ? sent->data : room, bytes, root));
    if (sweep->status != CLB_OK || !owns(sweep, place.tile))
        return CLB_OK;
    clbi_partial *partial = clbi_partial_create(sweep, place);
    if (partial)
        memcpy(partial->data, room, bytes);
    sweep->status = partial ? clbi_partial_add(sweep, partial) : CLB_ERROR_NO_MEMORY;
    return CLB_OK;
}

static clb_status complete_tiles(clbi_sweep *sweep, void *room)
{
    const clbi_team *team = &sweep->stream->team;
    clbi_partial *outgoing = NULL;
    clb_status status = vote(sweep, take_outgoing(&outgoing, sweep));
    for (size_t root = 0; root < team->ranks.count && status == CLB_OK; root++) {
        clbi_partial *sent = root == team->ranks.rank ? outgoing : NULL;
        for (int64_t i = 0; i < team->votes[root].value && status == CLB_OK; i++) {
            status = relay_partial(sweep, sent, root, room);
            sent = sent ? sent->next : NULL;
        }
    }
    clbi_partial_free_list(outgoing);
    return status;
}

static clb_status spread(clbi_sweep *sweep, size_t output, void *room)
{
    clbi_team *team = &sweep->stream->team;
    clbi_store *store = clbi_sweep_store(sweep, output);
    const int64_t ntiles = store->shared ? 0 : sweep->grid.nblocks / sweep->grid.tile_blocks;
    for (int64_t tile = 0; tile < ntiles; tile++) {
        const clbi_piece piece = clbi_sweep_tile(sweep, output, tile);
        const size_t root = clbi_grid_owner(&sweep->grid, tile, team->ranks.count);
        if (sweep->status == CLB_OK && root == team->ranks.rank)
            sweep->status = clbi_store_gather(room, store, &piece);
        CLB_TRY(clbi_team_broadcast(team, room, clbi_piece_bytes(&piece), root));
        if (sweep->status == CLB_OK && root != team->ranks.rank)
            sweep->status = clbi_store_scatter(store, &piece, room);
    }
    return CLB_OK;
}

clb_status clbi_exchange_outputs(clbi_sweep *sweep)
{
    const size_t first = sweep->stage->ninputs;
    const size_t end = first + sweep->stage->noutputs;
    size_t largest = 0;
    for (size_t i = first; i < end; i++) {
        const size_t count = (size_t)clbi_sweep_tile(sweep, i, 0).count;
        largest = count > largest ? count : largest;
    }
    void *room = clbi_alloc(largest, sizeof(clbi_bits));
    sweep->status = room ? CLB_OK : CLB_ERROR_NO_MEMORY;
    clb_status status = room ? complete_tiles(sweep, room) : vote(sweep, 0);
    for (size_t i = first; i < end && status == CLB_OK; i++)
        status = spread(sweep, i, room);
    clbi_free(room);
    return status == CLB_OK ? vote(sweep, 0) : status;
}
