/* Stacks and padding that are large enough to take other ways than small ones do. */
#include "support/support.h"

#include <stdlib.h>

enum { LENGTH = 9001 };

/* The text gives so many pieces of LENGTH, whose elements count up in row-major order. */
static void check_counts_up(clb_context *ctx, const char *text, clb_dtype dtype, size_t pieces)
{
    double *expected = malloc(pieces * LENGTH * sizeof *expected);
    assert_non_null(expected);
    for (size_t i = 0; i < pieces * LENGTH; i++)
        expected[i] = (double)i;
    CLB_AUTO(clb_tensor) *x = tensor_of(ctx, dtype, CLB_DIMS(LENGTH), LENGTH, expected);
    CLB_AUTO(clb_tensor) *joined = NULL;
    assert_ok(clb_eval(&joined, text, CLB_ARGS(x)));
    check_values(joined, pieces * LENGTH, expected, __FILE__, __LINE__);
    free(expected);
}

static void each_piece_of_a_short_dimension_goes_to_its_place(void **state)
{
    check_counts_up(*state, "x -> stack((x, x + len(x)))", CLB_FLOAT32, 2);
    check_counts_up(*state, "x -> stack([3*x + k for k in range(3)], -1)", CLB_FLOAT32, 3);
    check_counts_up(*state, "x -> stack([4*x + k for k in range(4)], -1)", CLB_UINT16, 4);
}

static void a_large_image_is_padded_as_its_channels_are(void **state)
{
    CLB_AUTO(clb_tensor) *like = tensor_of(*state, CLB_FLOAT32, CLB_DIMS(1), VALUES(0));
    CLB_AUTO(clb_tensor) *wrong = NULL;
    assert_ok(clb_eval(&wrong,
                       "like -> x = arange(4*130*131).to(like.dtype).view(4, 130, 131)\n"
                       "def count_wrong(pad, mode):\n"
                       "    channels = cat([F.pad(one, pad, mode) for one in x.split(1)])\n"
                       "    return (F.pad(x, pad, mode) != channels).sum()\n"
                       "stack([count_wrong((1, 2, 3, 1), 'reflect'),\n"
                       "       count_wrong((-1, 2, 0, 2), 'replicate'),\n"
                       "       count_wrong((2, -1, 1, 0), 'circular')])",
                       CLB_ARGS(like)));
    assert_values(wrong, 0, 0, 0);
}

int main(void)
{
    const struct CMUnitTest stacks[] = {
        cmocka_unit_test(each_piece_of_a_short_dimension_goes_to_its_place)};
    const struct CMUnitTest padding[] = {
        cmocka_unit_test(a_large_image_is_padded_as_its_channels_are)};
    const int failed = run_on_engine(padding, ENGINE_REFERENCE);
    return run_on_engine(stacks, ENGINE_CPU_LOOPS) || failed;
}
