/* Pairing the points of two stages, so that one stage can do the work of both.
 *
 * The two need not have the same shape. One may see a tensor reshaped or transposed, or have a
 * point for each row of the other. Their common space is found from a tensor that both walk. */
#ifndef CLBI_SCHEDULE_PAIRING_H
#define CLBI_SCHEDULE_PAIRING_H

#include "schedule/stage.h"

/* Where one dimension of the common space lies in one of the stages: a move of 1 along it is a move
 * of `scale` along `dim`. The scale is 0 if the stage has no such dimension. */
typedef struct clbi_origin {
    int dim;
    int64_t scale;
} clbi_origin;

typedef struct clbi_pairing {
    int rank;
    int64_t size[CLBI_MAX_RANK];
    clbi_dims inner;
    /* For how many rows of stage 1 each point of stage 0 would be computed again, as the weights of
     * a product are for its lines. It is 1 unless stage 0 has no rows. */
    int64_t repeats;
    clbi_origin origins[2][CLBI_MAX_RANK];
} clbi_pairing;

/* Pairs the points at which two accesses, one of each stage, reach the same element. False if they
 * do not walk the same elements, or if the stages' rows would then differ. */
bool clbi_pairing_find(clbi_pairing *pairing, const clbi_stage *const stages[2],
                       const clbi_access *const accesses[2]);

/* If either stage attends, the space must be the first one's. The second may be arithmetic on its
 * results, if the first feeds it, or else another product over the same space. */
bool clbi_pairing_of_attention(clbi_pairing *pairing, const clbi_stage *const stages[2], bool fed);

/* An access of stage 0 or 1, in the common space. */
clbi_access clbi_pairing_apply(const clbi_pairing *pairing, int side, const clbi_access *access);

/* Whether each element that one stage writes and the other reads is touched at paired points alone,
 * and no slot is written by both. Only then can the two run point by point. */
bool clbi_pairing_is_sound(const clbi_pairing *pairing, const clbi_stage *const stages[2]);

#endif
