/* A temporary working folder, and whole files in it. */
#ifndef TESTS_SCRATCH_H
#define TESTS_SCRATCH_H

#include "support/support.h"

/* A test that runs in a new, empty folder. It leaves *state alone. */
#define scratch_test(function)                                                                     \
    cmocka_unit_test_setup_teardown(function, enter_scratch, leave_scratch)

int enter_scratch(void **state);
int leave_scratch(void **state);

void put_file(const char *path, const char *text);

/* The file's first kilobyte, until the next call. */
const char *text_in(const char *path);

/* In the working folder, hidden ones included. */
size_t count_files(void);

#endif
