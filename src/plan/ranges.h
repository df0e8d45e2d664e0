/* Ranges: a kernel with very much to do is launched several times, each for some of its
 * work-groups. A kernel learns the number of its range's first group from an argument, and not from
 * OpenCL's global offset, which `get_group_id` ignores and a device's size_t may not hold. */
#ifndef CLBI_PLAN_RANGES_H
#define CLBI_PLAN_RANGES_H

#include "plan/plan.h"

/* ROCm refuses 2^32 work-items, and other drivers count them in an int. */
enum { CLBI_MAX_LAUNCH_ITEMS = 1 << 30 };

/* How many work-groups one launch takes, of `groups` that need `time` together (schedule/cost.h).
 */
int64_t clbi_range_length(const clbi_target *target, int64_t groups, int64_t group_size,
                          double time);

int64_t clbi_plan_range_length(const clbi_plan *plan, const clbi_target *target);

#endif
