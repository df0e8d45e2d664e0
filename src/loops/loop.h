/* A loop: one way for a kernel to walk a stage. Each is a module of two files with one name, a .c
 * here and a .cl in kernels/loops/, and a line in table.c. docs/adding-a-loop.md shows how. */
#ifndef CLBI_LOOPS_LOOP_H
#define CLBI_LOOPS_LOOP_H

#include "base/memory.h"
#include "plan/dims.h"
#include "plan/sweeps.h"
#include "schedule/program.h"

/* One launch of a plan's kernel. */
typedef struct clbi_launch {
    clbi_work work;
    int64_t groups;
    /* The kernel's pointers: the numbers of the stage's operands, and after those of the plan's
     * temporaries. The metadata follows them as the last argument. */
    size_t nbuffers;
    uint8_t buffers[CLBI_MAX_STAGE_OPERANDS];
} clbi_launch;

/* Only `plan` is required of the functions. A `config` is one of the loop's own structs. */
typedef struct clbi_loop {
    const char *name;
    bool for_cpu;       /* its family */
    bool for_attention; /* it gets all the stages that attend, and no others */

    /* Its configurations, the default first: see CLBI_CONFIGS. They hold no pointers. */
    const void *configs;
    size_t config_size, nconfigs;
    /* Whether a target can use one. */
    bool (*suits)(const void *config, const clbi_target *target);

    /* Fills in a plan whose dimensions are in order. If the loop does not take the stage, it
     * returns false before it has moved a dimension, planned a sweep or defined a constant. */
    bool (*plan)(clbi_plan *plan, const void *config);

    /* The time that it would lose on the stage, beyond what any loop would (see planner.c). It is
     * infinite if the stage must not be formed; a plain one always may. */
    double (*overhead)(const clbi_plan *plan);

    /* Changes the nth launch, which comes filled in for a kernel that is launched once. */
    void (*launch)(clbi_launch *launch, const clbi_plan *plan, int nth);

    /* Tells the scheduler what it must know before there are stages. */
    void (*advise)(clbi_policy *policy, const clbi_target *target, const void *config);

    /* Work to tune it on, if none of that in tuner/samples.c reaches it. */
    const char *sample;
} clbi_loop;

#define CLBI_CONFIGS(array)                                                                        \
    .configs = (array), .config_size = sizeof *(array), .nconfigs = CLBI_COUNT(array)

/* A stage goes to the first of its family that takes it. The list ends with NULL. */
extern const clbi_loop *const clbi_loops[];

#endif
