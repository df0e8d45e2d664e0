/* Which configuration each loop takes, and the file that remembers the best ones for a device.
 *
 * A loop is known by its place in the table. Its configurations are numbered from 0 among those
 * that suit the target, so no number can pick one that does not. */
#ifndef CLBI_LOOPS_TUNING_H
#define CLBI_LOOPS_TUNING_H

#include "loops/loop.h"

/* The configuration that the target asks for, or else the first. NULL if none suits the target. */
const void *clbi_loop_choose_config(int *chosen, int *count, size_t place,
                                    const clbi_target *target);

/* `identity` is text that changes with the device and its driver. */

/* Sets target->tuned. A file that is missing, damaged or outdated gives the defaults. */
void clbi_tuning_load(clbi_target *target, const char *identity);

clb_status clbi_tuning_save(const clbi_target *target, const char *identity);
clb_status clbi_tuning_forget(const char *identity);

#endif
