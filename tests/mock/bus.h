/* What driver.c needs of the mock's bus. */
#ifndef TESTS_MOCK_BUS_H
#define TESTS_MOCK_BUS_H

#include "mock/mock.h"

/* The device of the latest context. */
extern const mock_device *mock_current;

/* Whether the driver has promised more buffers than it can now provide. */
bool mock_is_overcommitted(void);

/* Lets the copies that are held back run, up to that of `event`. NULL or a kernel's lets all run.
 */
void mock_let_copies_run(cl_event event);

#endif
