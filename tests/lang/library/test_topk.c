/* topk sorts only parts of a long row, and must give the start of the whole stable sort. */
#include "support/support.h"

/* The rows have many ties. One is half NaN, one nearly all NaN, and one ends in its largest. */
static const char differences[] =
    "one, k, dim, largest, like ->\n"
    "x = (torch.arange(3 * 20011).reshape(3, -1) * 7919 % 1009 * one).to(like.dtype)\n"
    "x[2, -1] = 2000\n"
    "if x.is_floating_point():\n"
    "    x[0, ::2], x[1, 5:], x[1, 700] = math.nan, math.nan, math.inf\n"
    "x = x.movedim(1, dim)\n"
    "(x.topk(k, dim, largest).indices != x.argsort(dim, largest).narrow(dim, 0, k)).sum()";

static void it_agrees_with_sorting(void **state)
{
    CLB_AUTO(clb_tensor) *one = tensor_of(*state, CLB_INT64, 0, NULL, VALUES(1));
    for (int i = 0; i < 8; i++) {
        CLB_AUTO(clb_tensor) *like =
            tensor_of(*state, i & 4 ? CLB_INT32 : CLB_FLOAT32, 0, NULL, VALUES(0));
        CLB_AUTO(clb_tensor) *count = NULL;
        assert_ok(clb_eval(&count, differences,
                           CLB_ARGS(one, i & 1 ? 7 : 300, i & 1, (bool)(i & 2), like)));
        assert_values(count, 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(it_agrees_with_sorting)};
    return run_on_engine(tests, ENGINE_REFERENCE);
}
