/* Ranges: a kernel with very much to do is launched several times, each for some of its
 * work-groups. A kernel learns the number of its range's first group from an argument, and not from
 * OpenCL's global offset, which `get_group_id` ignores and a device's size_t may not hold. */
#ifndef CLBI_PLAN_RANGES_H
#define CLBI_PLAN_RANGES_H

#include "plan/plan.h"

/* How many of a launch's work-groups go into one range. */
int64_t clbi_plan_range_length(const clbi_plan *plan, int64_t groups);

#endif
