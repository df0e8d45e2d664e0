/* Each view of the expression language, on an operand of known shape. */
#include "base/text.h"
#include "runtime/tensor.h"
#include "shape/shapes.h"

#include <stdlib.h>
#include <string.h>

static clb_context *ctx;

/* Each element is its own place in row-major order. */
static clb_tensor *places(clbi_shape shape)
{
    double values[120];
    size_t count = 1;
    for (int d = 0; d < shape.rank; d++)
        count *= (size_t)shape.size[d];
    for (size_t i = 0; i < count; i++)
        values[i] = (double)i;
    clb_tensor *t = tensor_of(ctx, CLB_INT32, (size_t)shape.rank, shape.size, count, values);
    t->layout.shape = shape;
    return t;
}

/* The strides and the offset at which a result has read places(); 0 where there is one element. */
static void show_strides(clbi_text *text, const clb_tensor *t)
{
    double *values = values_of(t);
    const clbi_layout dense = row_major(t->layout.shape);
    for (int d = 0; d < dense.shape.rank; d++)
        clbi_text_printf(text, " %d",
                         dense.shape.size[d] > 1 ? (int)(values[dense.stride[d]] - values[0]) : 0);
    clbi_text_printf(text, " +%d", (int)values[0]);
    free(values);
}

/* `expected` is the result's shape, perhaps with its strides and offset; or it is the error. */
static void check(clbi_shape shape, const char *source, const char *expected)
{
    CLB_AUTO(clb_tensor) *x = places(shape);
    CLB_AUTO(clb_tensor) *other = places(named(SHAPE(5, 4, 3, 2), "ZCBA"));
    CLB_AUTO(clb_tensor) *result = NULL;
    clb_expr *e;
    assert_ok(clb_expr_parse_with(&e, source, CLB_NAMES("x", "other")));
    const clb_status status = clb_expr_eval(1, &result, e, CLB_ARGS(x, other));
    clb_expr_release(e);
    if (expected[0] != '(') {
        assert_refused(status, CLB_ERROR_SHAPE, expected);
        return;
    }
    assert_ok(status);
    clbi_text text = {0};
    clbi_text_add(&text, clbi_shape_spell(&result->layout.shape).text);
    if (strchr(expected, '+'))
        show_strides(&text, result);
    assert_string_equal(text.data, expected);
    clbi_text_discard(&text);
}

#define ABC named(SHAPE(2, 3, 4), "ABC")

static void reordering_carries_names_and_takes_them(void **state)
{
    (void)state;
    check(ABC, "permute(x, (2, 0, 1))", "(C=4, A=2, B=3) 1 12 4 +0");
    check(ABC, "x.permute('B', -1, 0)", "(B=3, C=4, A=2) 4 1 12 +0");
    check(ABC, "x.permute(0, 1)", "needs 3 dimensions");
    check(ABC, "x.permute(0, 1, 'A')", "twice");
    check(ABC, "x.swapaxes('A', 'B')", "(B=3, A=2, C=4) 4 12 1 +0");
    check(ABC, "x.transpose(0, 'Q')", "no dimension named 'Q'");
    check(ABC, "x.movedim(0, -1)", "(B=3, C=4, A=2) 4 1 12 +0");
    check(ABC, "x.moveaxis(('C', 0), (1, 2))", "(B=3, C=4, A=2) 4 1 12 +0");
    check(ABC, "x.T", "(C=4, B=3, A=2) 1 4 12 +0");
    check(ABC, "x.mT", "(A=2, C=4, B=3) 12 1 4 +0");
    check(ABC, "x.t()", "at most 2");
    check(SHAPE(2, 3), "x.t()", "(3, 2) 1 3 +0");
    check(SHAPE(3), "x.mT", "needs a matrix");
    check(shape_of(0, NULL), "x.movedim(0, -1)", "() +0");
}

static void subscripts_follow_python(void **state)
{
    (void)state;
    check(ABC, "x[1]", "(B=3, C=4) 4 1 +12");
    check(ABC, "x[:, None]", "(A=2, 1, B=3, C=4) 12 0 4 1 +0");
    check(ABC, "x[..., ::-1]", "(A=2, B=3, C=4) 12 4 -1 +3");
    check(ABC, "x[-1, ..., None, 1:None:2,]", "(B=3, 1, C=2) 4 0 2 +13");
    check(ABC, "x[:, 2:0:-1, :18446744073709551615]", "(A=2, B=2, C=4) 12 -4 1 +8");
    check(ABC, "x[0, 0, 0, ...]", "() +0");
    check(ABC, "x[2]", "index 2 is out of range for dimension 0");
    check(ABC, "x[0, 0, 0, 0]", "too many indices");
    check(ABC, "x[..., ...]", "only one");
    check(ABC, "x.select('B', -1)", "(A=2, C=4) 12 1 +8");
    check(ABC, "x.narrow(2, -3, 2)", "(A=2, B=3, C=2) 12 4 1 +1");
    check(ABC, "x.narrow(2, 3, 2)", "do not fit");
    check(ABC, "x.flip(0, 'C')", "(A=2, B=3, C=4) -12 4 -1 +15");
    check(shape_of(0, NULL), "x.select(0, 0)", "0-d");
}

static void dimensions_of_size_one_come_go_and_stretch(void **state)
{
    (void)state;
    check(SHAPE(3), "x.unsqueeze(-1)", "(3, 1) 1 0 +0");
    check(SHAPE(1, 3, 1), "x.squeeze()", "(3,) 1 +0");
    check(SHAPE(1, 3, 1), "x.squeeze((0, 1))", "(3, 1) 1 0 +0");
    check(named(SHAPE(3, 1), "HW"), "x.expand(2, -1, 4)", "(2, H=3, W=4) 0 1 0 +0");
    check(SHAPE(3, 1), "x.expand_as(other)", "(5, 4, 3, 2) 0 0 1 0 +0");
    check(SHAPE(3, 1), "x.expand(4, 4)", "size 3 cannot become 4");
    check(SHAPE(3, 1), "x.expand(3)", "fewer");
    check(SHAPE(3), "x.broadcast_to((-1, 3))", "negative");
}

static void names_are_given_and_aligned(void **state)
{
    (void)state;
    check(ABC, "x.rename(None)", "(2, 3, 4) 12 4 1 +0");
    check(ABC, "x.rename('N', ..., None)", "(N=2, B=3, 4) 12 4 1 +0");
    check(SHAPE(3), "x.refine_names('C')", "(C=3,) 1 +0");
    check(ABC, "x.align_to('C', '...', 'Z')", "(C=4, A=2, B=3, Z=1) 1 12 4 0 +0");
    check(ABC, "x.align_as(other)", "(Z=1, C=4, B=3, A=2) 0 1 4 12 +0");
}

static void reshapes_resolve_their_sizes(void **state)
{
    (void)state;
    check(ABC, "x.view(-1, 2*2)", "(6, C=4)");
    check(SHAPE(120), "x.view_as(other)", "(5, 4, 3, 2)");
    check(SHAPE(1), "x.reshape(())", "()");
    check(ABC, "x.flatten()", "(24,)");
    check(ABC, "flatten(x, 'B')", "(A=2, 12)");
    check(ABC, "x.flatten(end_dim=1)", "(6, C=4)");
    check(ABC, "x.flatten(2, 1)", "back to");
    check(shape_of(0, NULL), "x.ravel()", "(1,)");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reordering_carries_names_and_takes_them),
        cmocka_unit_test(subscripts_follow_python),
        cmocka_unit_test(dimensions_of_size_one_come_go_and_stretch),
        cmocka_unit_test(names_are_given_and_aligned),
        cmocka_unit_test(reshapes_resolve_their_sizes),
    };
    ctx = open_engine(ENGINE_REFERENCE);
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    clb_context_release(ctx);
    return failures;
}
