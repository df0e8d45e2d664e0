/* What work costs, roughly. The scheduler only compares costs, so a factor of two does little harm.
 *
 * Time is counted in additions of one float32 element, on a device that is fully busy. Code size
 * stands for the length of a kernel's code, which decides how long it compiles and whether it
 * spills. */
#ifndef CLBI_SCHEDULE_COST_H
#define CLBI_SCHEDULE_COST_H

#include "schedule/stage.h"

enum {
    CLBI_BYTE_TIME = 2, /* to move a byte to or from memory */
    CLBI_LAUNCH_TIME = 1 << 18,

    CLBI_FUNCTION_CODE_SIZE = 64, /* of a function such as sin; any other step has 1 */
    CLBI_MAX_CODE_SIZE = 12 * CLBI_FUNCTION_CODE_SIZE,
    /* A stage of this size spends more time on arithmetic than on memory, so that a longer one
     * would gain little. */
    CLBI_AMPLE_CODE_SIZE = CLBI_FUNCTION_CODE_SIZE
};

/* For one element. `dtype` is the op's key dtype. */
int clbi_op_time(clbi_op op, clb_dtype dtype);
int clbi_op_code_size(clbi_op op, clb_dtype dtype);

/* For one point, with its operands at hand and its memory in the cache. */
int clbi_step_time(const clbi_stage *stage, const clbi_step *step);

int clbi_stage_code_size(const clbi_stage *stage);

/* The time of a stage's launch and of its traffic to and from memory. */
double clbi_stage_traffic_time(const clbi_stage *stage);

#endif
