/* Printing. The expected texts are PyTorch 2.10's; test_pytorch.py compares many more, live. */
#include "support/support.h"

#include <locale.h>
#include <math.h>

static void assert_prints(clb_tensor *t, const char *expected)
{
    char *text;
    assert_ok(clb_tensor_format(&text, t));
    clb_tensor_release(t);
    assert_string_equal(text, expected);
    clb_text_release(text);
}

static clb_tensor *vector(clb_context *ctx, clb_dtype dtype, size_t count, const double *values)
{
    return tensor_of(ctx, dtype, CLB_DIMS((int64_t)count), count, values);
}

static void floats_share_one_notation(void **state)
{
    assert_prints(vector(*state, CLB_FLOAT32, VALUES(1, -20, -0.0, NAN)),
                  "tensor([  1., -20.,  -0.,  nan])");
    assert_prints(vector(*state, CLB_FLOAT16, VALUES(0.1, 12.5, -INFINITY, NAN)),
                  "tensor([ 0.1000, 12.5000,    -inf,     nan], dtype=torch.float16)");
    if (has_float64(*state))
        assert_prints(vector(*state, CLB_FLOAT64, VALUES(1, 1001, 0)),
                      "tensor([1.0000e+00, 1.0010e+03, 0.0000e+00], dtype=torch.float64)");
    assert_prints(vector(*state, CLB_BFLOAT16, VALUES(0x1p-20)),
                  "tensor([9.5367e-07], dtype=torch.bfloat16)");
}

static void integers_show_a_dtype_that_is_not_the_default(void **state)
{
    assert_prints(vector(*state, CLB_BOOL, VALUES(1, 0)), "tensor([ True, False])");
    assert_prints(vector(*state, CLB_INT64, VALUES(-0x1p63)), "tensor([-9223372036854775808])");
    assert_prints(vector(*state, CLB_INT8, VALUES(-128, 5)),
                  "tensor([-128,    5], dtype=torch.int8)");
    assert_prints(tensor_of(*state, CLB_UINT32, 0, NULL, VALUES(4294967295.0)),
                  "tensor(4294967295, dtype=torch.uint32)");
}

static void an_empty_tensor_shows_its_shape(void **state)
{
    clb_tensor *t;
    assert_ok(clb_tensor_empty(&t, *state, CLB_FLOAT32, CLB_DIMS(0)));
    assert_prints(t, "tensor([])");
    assert_ok(clb_tensor_empty(&t, *state, CLB_INT64, CLB_DIMS(2, 0)));
    assert_prints(t, "tensor([], size=(2, 0), dtype=torch.int64)");
}

static void long_lines_and_suffixes_wrap(void **state)
{
    CLB_AUTO(clb_tensor) *t = vector(*state, CLB_INT32, VALUES(1e9, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10));
    clb_tensor *named;
    assert_ok(clb_rename(&named, t, CLB_NAMES("N")));
    assert_prints(
        named, "tensor([1000000000,          1,          2,          3,          4,          5,\n"
               "                 6,          7,          8,          9,         10],\n"
               "       dtype=torch.int32, names=('N',))");
}

static void a_large_tensor_shows_its_edges_and_launches_nothing(void **state)
{
    static double counting[1001];
    for (size_t i = 0; i < 1001; i++)
        counting[i] = (double)i;
    clb_tensor *t = tensor_of(*state, CLB_INT64, CLB_DIMS(1, 7, 143), 1001, counting);
    const uint64_t launched = stats_of(*state).kernels_launched;
    assert_prints(t, "tensor([[[   0,    1,    2,  ...,  140,  141,  142],\n"
                     "         [ 143,  144,  145,  ...,  283,  284,  285],\n"
                     "         [ 286,  287,  288,  ...,  426,  427,  428],\n"
                     "         ...,\n"
                     "         [ 572,  573,  574,  ...,  712,  713,  714],\n"
                     "         [ 715,  716,  717,  ...,  855,  856,  857],\n"
                     "         [ 858,  859,  860,  ...,  998,  999, 1000]]])");
    assert_int_equal(stats_of(*state).kernels_launched, launched);
}

static void what_cannot_be_shortened_enough_is_refused(void **state)
{
    CLB_AUTO(clb_tensor) *t = NULL;
    assert_ok(clb_tensor_placeholder(&t, *state, CLB_BOOL, CLB_DIMS(9, 9, 9, 9, 9, 9, 9, 9, 9, 9)));
    char *text;
    assert_refused(clb_tensor_format(&text, t), CLB_ERROR_LIMIT, "even shortened");
}

static void the_point_is_a_point_in_every_locale(void **state)
{
    if (!setlocale(LC_NUMERIC, "de_DE"))
        skip();
    assert_prints(vector(*state, CLB_FLOAT32, VALUES(-1.5)), "tensor([-1.5000])");
    assert_prints(vector(*state, CLB_FLOAT32, VALUES(2)), "tensor([2.])");
    setlocale(LC_NUMERIC, "C");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(floats_share_one_notation),
        cmocka_unit_test(integers_show_a_dtype_that_is_not_the_default),
        cmocka_unit_test(an_empty_tensor_shows_its_shape),
        cmocka_unit_test(long_lines_and_suffixes_wrap),
        cmocka_unit_test(a_large_tensor_shows_its_edges_and_launches_nothing),
        cmocka_unit_test(what_cannot_be_shortened_enough_is_refused),
        cmocka_unit_test(the_point_is_a_point_in_every_locale),
    };
    return run_on_every_engine(tests);
}
