/* Exchanges between ranks. A rank that fails between two votes still takes part in each broadcast,
 * and keeps its failure in the pass for the next vote. */
#include "stream/exchange.h"

#include "base/memory.h"
#include "stream/partial.h"

#include <string.h>

static clb_status vote(clbi_pass *pass, int64_t value)
{
    return clbi_team_vote(&pass->stream->team, pass->status, pass->subject, value);
}

clb_status clbi_exchange_inputs(clbi_pass *pass)
{
    for (size_t i = 0; i < pass->stage->ninputs; i++) {
        clbi_store *store = clbi_pass_store(pass, i);
        if (!store || !store->unsettled)
            continue;
        pass->status = clbi_random_flush(store->file);
        CLB_TRY(vote(pass, 0));
        store->unsettled = false;
        pass->status = clbi_random_reopen(store->file);
        CLB_TRY(vote(pass, 0));
    }
    return CLB_OK;
}

static bool owns(const clbi_pass *pass, int64_t tile)
{
    const clb_ranks *ranks = &pass->stream->team.ranks;
    return clbi_grid_owner(&pass->grid, tile, ranks->count) == ranks->rank;
}

/* Moves the partial results of other ranks' tiles to `outgoing`, and counts them. */
static int64_t take_outgoing(clbi_partial **outgoing, clbi_pass *pass)
{
    int64_t count = 0;
    for (clbi_partial **link = &pass->waiting; *link;) {
        clbi_partial *partial = *link;
        if (owns(pass, partial->place.tile)) {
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
static clb_status pass_partial(clbi_pass *pass, clbi_partial *sent, size_t root, void *room)
{
    clbi_team *team = &pass->stream->team;
    const size_t bytes = clbi_grid_bytes(&pass->grid, pass->stage->ninputs);
    clbi_place place = sent ? sent->place : (clbi_place){0};
    CLB_TRY(clbi_team_broadcast(team, &place, sizeof place, root));
    CLB_TRY(clbi_team_broadcast(team, sent ? sent->data : room, bytes, root));
    if (pass->status != CLB_OK || !owns(pass, place.tile))
        return CLB_OK;
    clbi_partial *partial = clbi_partial_create(pass, place);
    if (partial)
        memcpy(partial->data, room, bytes);
    pass->status = partial ? clbi_partial_add(pass, partial) : CLB_ERROR_NO_MEMORY;
    return CLB_OK;
}

static clb_status complete_tiles(clbi_pass *pass, void *room)
{
    const clbi_team *team = &pass->stream->team;
    clbi_partial *outgoing = NULL;
    clb_status status = vote(pass, take_outgoing(&outgoing, pass));
    for (size_t root = 0; root < team->ranks.count && status == CLB_OK; root++) {
        clbi_partial *sent = root == team->ranks.rank ? outgoing : NULL;
        for (int64_t i = 0; i < team->votes[root].value && status == CLB_OK; i++) {
            status = pass_partial(pass, sent, root, room);
            sent = sent ? sent->next : NULL;
        }
    }
    clbi_partial_free_list(outgoing);
    return status;
}

static clb_status spread(clbi_pass *pass, size_t output, void *room)
{
    clbi_team *team = &pass->stream->team;
    clbi_store *store = clbi_pass_store(pass, output);
    store->unsettled = store->shared;
    const int64_t ntiles = store->shared ? 0 : pass->grid.nblocks / pass->grid.tile_blocks;
    for (int64_t tile = 0; tile < ntiles; tile++) {
        const clbi_piece piece = clbi_pass_tile(pass, output, tile);
        const size_t root = clbi_grid_owner(&pass->grid, tile, team->ranks.count);
        if (pass->status == CLB_OK && root == team->ranks.rank)
            pass->status = clbi_store_gather(room, store, &piece);
        CLB_TRY(clbi_team_broadcast(team, room, clbi_piece_bytes(&piece), root));
        if (pass->status == CLB_OK && root != team->ranks.rank)
            pass->status = clbi_store_scatter(store, &piece, room);
    }
    return CLB_OK;
}

clb_status clbi_exchange_outputs(clbi_pass *pass)
{
    const size_t first = pass->stage->ninputs;
    const size_t end = first + pass->stage->noutputs;
    size_t largest = 0;
    for (size_t i = first; i < end; i++) {
        const size_t count = (size_t)clbi_pass_tile(pass, i, 0).count;
        largest = count > largest ? count : largest;
    }
    void *room = clbi_alloc(largest, sizeof(clbi_bits));
    pass->status = room ? CLB_OK : CLB_ERROR_NO_MEMORY;
    clb_status status = room ? complete_tiles(pass, room) : vote(pass, 0);
    for (size_t i = first; i < end && status == CLB_OK; i++)
        status = spread(pass, i, room);
    clbi_free(room);
    return status == CLB_OK ? vote(pass, 0) : status;
}
