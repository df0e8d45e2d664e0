/* Nodes play the same part if they, and their operands a few levels down, are alike. */
#include "schedule/repeats.h"

#include "base/hash.h"
#include "base/memory.h"

enum { LEVELS = 3, FEWEST_ITERATIONS = 4 };

static uint64_t fingerprint_of(const clbi_graph *graph, int index, int levels)
{
    const clbi_node *node = &graph->nodes[index];
    const clbi_shape *shape = &node->layout.shape;
    const int own[] = {(int)node->kind, (int)node->dtype,
                       node->kind == CLBI_NODE_OP ? node->code : 0};
    uint64_t hash = clbi_hash(CLBI_HASH_START, own, sizeof own);
    hash = clbi_hash(hash, shape->size, (size_t)shape->rank * sizeof *shape->size);
    for (int k = 0; k < node->noperands && levels > 0 && !node->in_memory; k++) {
        const uint64_t below = fingerprint_of(graph, node->operands[k], levels - 1);
        hash = clbi_hash(hash, &below, sizeof below);
    }
    return hash;
}

clb_status clbi_find_odd_repeats(bool *odd, const clbi_graph *graph, const bool *stored,
                                 const int *uses)
{
    clbi_hashed *parts = clbi_alloc(graph->nnodes, sizeof *parts);
    if (!parts)
        return CLB_ERROR_NO_MEMORY;
    size_t count = 0;
    for (int i = 0; i < (int)graph->nnodes; i++)
        if (uses[i] > 0 && graph->nodes[i].kind == CLBI_NODE_OP)
            parts[count++] = (clbi_hashed){fingerprint_of(graph, i, LEVELS), (size_t)i};
    clbi_hashed_group(parts, count);

    for (size_t first = 0, end = 0; first < count; first = end) {
        end = clbi_hashed_group_end(parts, count, first);
        size_t nstored = 0;
        for (size_t i = first; i < end; i++)
            nstored += stored[parts[i].index];
        for (size_t i = first; i < end && end - first >= FEWEST_ITERATIONS; i++)
            odd[parts[i].index] = nstored == end - first - 1 && !stored[parts[i].index];
    }
    clbi_free(parts);
    return CLB_OK;
}
