/* Finding the writes that turn a tensor of the caller's into its new value. See Note [In place] in
 * schedule/in_place.h. */
#ifndef CLBI_SCHEDULE_WRITE_CHAIN_H
#define CLBI_SCHEDULE_WRITE_CHAIN_H

#include "graph/builder.h"
#include "schedule/program.h"

/* How a place moves from call to call, as one within x[n] does: by each number times its stride. */
typedef struct clbi_motion {
    int count;
    int numbers[4];
    int64_t strides[4];
    int64_t lowest, highest; /* of the offsets that it can reach */
} clbi_motion;

/* One link of a chain. */
typedef struct clbi_link {
    enum {
        CLBI_LINK_ASSIGN, /* `node` is written to `layout` */
        CLBI_LINK_PUT,    /* `node` is a put, whose base lies there */
        CLBI_LINK_FIND    /* nothing is written, but `node` now lies there */
    } kind;
    int node;
    int after;          /* the node that the link belongs to, in the graph's order */
    int slot;           /* of the tensor */
    clbi_layout layout; /* in that tensor's memory */
    int joined;         /* a put's index counts through this many leading dimensions of `layout` */
    int slice;          /* unless it is 0, the link concerns only that slice of `layout` */
    clbi_motion motion; /* of `layout`, in a link without a slice */
} clbi_link;

/* Start from {0}, and free `items` afterwards. */
typedef struct clbi_links {
    size_t count, capacity;
    clbi_link *items;
} clbi_links;

/* Adds, in order, the links that lead from node `parameter` to node `value`. If none do, it adds
 * one that assigns the whole, and sets *is_whole. */
clb_status clbi_find_write_chain(clbi_links *links, bool *is_whole, clbi_graph *graph,
                                 int parameter, int value, const clbi_policy *policy);

/* A layout that holds all that a link may write. */
clbi_layout clbi_link_reach(const clbi_link *link, const clbi_graph *graph);

/* Gives a link's place as a table of rows, and returns which of those a put's index means. A link
 * that assigns has one row, and needs no index. */
int clbi_link_table(clbi_graph_builder *s, clbi_layout *table, const clbi_link *link, int index);

#endif
