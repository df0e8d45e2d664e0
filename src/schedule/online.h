/* Sums that need not wait for the sweep before them.
 *
 * Note [online sums]
 * A softmax sums exp(x - c), where c is the row's maximum. A layer norm sums x - c and its square,
 * where c is the mean. Both could start only once a sweep has found c. But such a sum can be taken
 * around any base, and moved to another base afterwards:
 *
 *     sum(exp(x - c))  = sum(exp(x - b)) * exp(b - c)
 *     sum((x - c)**2)  = sum((x - b)**2) + 2 * (b - c) * sum(x - b) + n * (b - c)**2
 *
 * So each work-item takes it during the sweep that finds c, around a base that follows the maximum
 * or the mean of what it has seen. That saves one reading of the row. In the same way each part of
 * a split row takes it around its own maximum or mean: see split.h. */
#ifndef CLBI_SCHEDULE_ONLINE_H
#define CLBI_SCHEDULE_ONLINE_H

#include "schedule/stage.h"

/* Its members but `kind` are steps. */
typedef struct clbi_online_sum {
    enum { CLBI_SUM_OF_EXPONENTIALS, CLBI_SUM_OF_DEVIATIONS, CLBI_SUM_OF_SQUARES } kind;
    int sum, value, shift;
    int scale; /* of each deviation, or -1 */
} clbi_online_sum;

/* Whether the reduction at step `s` is such a sum. */
bool clbi_stage_find_online_sum(clbi_online_sum *found, const clbi_stage *stage, int s);

#endif
