/* The back ends on which the cross test and the random programs run, and the choice of cases.
 *
 * A program's arguments name the back ends; with none, it runs on all. CLB_TEST_SEED is the seed of
 * the first case, and CLB_TEST_CASES is the number of cases for each back end. If that is set, the
 * tests without seeds are left out. */
#ifndef TESTS_BACKENDS_H
#define TESTS_BACKENDS_H

#include "support/support.h"

typedef struct test_backend {
    const char *name;
    engine engine;
    bool general;    /* small stages share kernels, as by default; see Note [general plans] */
    bool card;       /* it poses as a graphics card, with memory of its own and 132 compute units */
    size_t streamed; /* through so many devices, or 0 */
} test_backend;

/* If the back end streams, a block has at most `block_bytes`. CLB_TEST_SECOND_DEVICE selects the
 * second of its OpenCL devices, which is otherwise another context on the first. */
clb_context *open_backend(const test_backend *which, uint64_t block_bytes);

typedef struct backend_test {
    struct CMUnitTest test;               /* its *state is the test_backend */
    bool (*is_for)(const test_backend *); /* NULL for a test of seeded cases, which is for all */
} backend_test;

static inline bool is_reference(const test_backend *which)
{
    return which->engine == ENGINE_REFERENCE;
}

/* One of the two that have a device to themselves, and a kernel for each class of size. */
static inline bool is_plain_device(const test_backend *which)
{
    return !is_reference(which) && !which->general && !which->card;
}

/* Runs the tests on each back end that the arguments name. */
#define run_on_backends(tests, argc, argv)                                                         \
    run_on_named_backends(tests, sizeof(tests) / sizeof *(tests), argc, argv)
int run_on_named_backends(const backend_test *tests, size_t count, int argc, char **argv);

/* The number in an environment variable, or `usual` if it is not set. */
uint64_t setting(const char *variable, uint64_t usual);

/* Runs the seeded cases, `usual` of them by default. `passes` says what was wrong with a case; this
 * adds the command that repeats it, and fails the test after the last case. */
void run_seeded_cases(const test_backend *which, uint64_t usual,
                      bool (*passes)(const test_backend *which, uint64_t seed));

/* Whether the tensors have one dtype and shape, and each element is within `tolerance` times
 * 1 + |expected|. If not, it prints the first difference. */
bool tensors_agree(const clb_tensor *actual, const clb_tensor *expected, double tolerance);

#endif
