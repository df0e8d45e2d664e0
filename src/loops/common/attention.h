/* What the loops for attention share. See Note [attention] in schedule/stage.h, and
 * kernels/loops/common/attention.cl for the dimensions and the fragments. */
#ifndef CLBI_LOOPS_COMMON_ATTENTION_H
#define CLBI_LOOPS_COMMON_ATTENTION_H

#include "loops/loop.h"

enum { CLBI_MOST_KEY_PARTS = 64 }; /* that are worth joining, one after another */

typedef struct clbi_attention {
    int ndots, nproducts;
    int64_t planes, rows, keys, columns;
    int64_t depths;     /* of all dots together */
    int64_t bytes;      /* of a score */
    bool has_deep_keys; /* each right factor lies along its depth in memory */
    /* The half type of all three factors, if the weights are a softmax's and the result is rounded
     * to that type at once. The weights may then be too. Otherwise it is the scores' dtype. */
    clb_dtype narrowest;
} clbi_attention;

/* Orders the dimensions, and plans the fragments and the masks that hide scores. */
void clbi_attention_plan(clbi_attention *a, clbi_plan *plan);

/* Cuts the keys into at most `wanted` parts, each of whole tiles of `tile_keys`. */
void clbi_attention_split(clbi_plan *plan, const clbi_attention *a, int64_t wanted,
                          int64_t tile_keys);

/* The second launch, if there is one, has no keys. It joins the parts. */
void clbi_attention_launch(clbi_launch *launch, const clbi_plan *plan, int nth);

#endif
