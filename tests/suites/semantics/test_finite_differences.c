/* Every gradient against central differences, in float64 on the reference. */
#include "support/support.h"

#include "base/memory.h"
#include "lang/syntax/expr.h"
#include "ops/op.h"
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* The operands: x (2, 3), y (3), z (2, 1), and the 0-d s and t. */
enum { OPERAND_COUNT = 5, VALUE_COUNT = 13, MAX_RESULT = 64 };
static const char *const names[OPERAND_COUNT] = {"x", "y", "z", "s", "t"};
static const size_t ranks[OPERAND_COUNT] = {2, 1, 2, 0, 0};
static const int64_t shapes[OPERAND_COUNT][2] = {{2, 3}, {3}, {2, 1}};
static const size_t starts[OPERAND_COUNT + 1] = {0, 6, 9, 11, 12, VALUE_COUNT};

typedef struct point {
    double values[VALUE_COUNT];
} point;

/* None is near a kink or a tie. Between them they lie in the domain of every op, and reach each
 * piece of the piecewise ones. */
static const point points[] = {
    {{0.31, 0.83, 0.12, 0.57, 0.94, 0.43, 0.66, 0.27, 0.48, 0.73, 0.36, 0.21, 0.77}},
    {{1.31, 2.83, 1.12, 3.57, 1.94, 2.43, 1.66, 2.27, 1.48, 2.73, 1.36, 1.21, 2.77}},
    {{-0.31, 2.83, -3.12, 0.57, -1.94, 1.43, 0.66, -1.27, -0.48, -0.73, 1.36, -0.61, 1.77}},
};

static clb_context *ctx;

/* The result at `p` or, given an upstream gradient, the gradient of each operand. */
static void run(clb_tensor **outs, const clb_expr *e, const point *p, const clb_tensor *upstream)
{
    static const size_t wrt[OPERAND_COUNT] = {0, 1, 2, 3, 4};
    clb_tensor *tensors[OPERAND_COUNT];
    clb_operand args[OPERAND_COUNT];
    for (size_t i = 0; i < OPERAND_COUNT; i++) {
        tensors[i] = tensor_of(ctx, CLB_FLOAT64, ranks[i], shapes[i], starts[i + 1] - starts[i],
                               p->values + starts[i]);
        args[i] = clb_operand_tensor(tensors[i]);
    }
    if (upstream)
        assert_ok(
            clb_expr_vjp(OPERAND_COUNT, outs, e, wrt, OPERAND_COUNT, args, CLB_ARGS(upstream)));
    else
        assert_ok(clb_expr_eval(1, outs, e, OPERAND_COUNT, args));
    for (size_t i = 0; i < OPERAND_COUNT; i++)
        clb_tensor_release(tensors[i]);
}

/* Unequal, so that a gradient which lands on the wrong element shows. */
static double weight(int64_t index)
{
    return 1 + sin((double)index + 1) / 2;
}

static double loss(const clb_expr *e, point p, size_t moved, double step)
{
    p.values[moved] += step;
    CLB_AUTO(clb_tensor) *result = NULL;
    run(&result, e, &p, NULL);
    double *values = values_of(result);
    double sum = 0;
    for (int64_t i = 0; i < clb_tensor_numel(result); i++)
        sum += weight(i) * values[i];
    free(values);
    return sum;
}

static clb_tensor *weights_for(const clb_expr *e, const point *p)
{
    CLB_AUTO(clb_tensor) *result = NULL;
    run(&result, e, p, NULL);
    double weights[MAX_RESULT];
    assert_in_range(clb_tensor_numel(result), 1, MAX_RESULT);
    for (int64_t i = 0; i < MAX_RESULT; i++)
        weights[i] = weight(i);
    return tensor_of(ctx, CLB_FLOAT64, clb_tensor_ndim(result), clb_tensor_shape(result),
                     (size_t)clb_tensor_numel(result), weights);
}

static void check_point(const char *body, const clb_expr *e, const point *p)
{
    const double step = 1e-6;
    CLB_AUTO(clb_tensor) *upstream = weights_for(e, p);
    clb_tensor *grads[OPERAND_COUNT];
    run(grads, e, p, upstream);
    for (size_t i = 0; i < OPERAND_COUNT; i++) {
        check_shape(grads[i], ranks[i], shapes[i], __FILE__, __LINE__);
        double *gradient = values_of(grads[i]);
        for (size_t k = starts[i]; k < starts[i + 1]; k++) {
            const double slope = (loss(e, *p, k, step) - loss(e, *p, k, -step)) / (2 * step);
            if (!(fabs(gradient[k - starts[i]] - slope) <= 1e-6 * (1 + fabs(slope))))
                fail_msg("%s: the gradient for %s = %g is %.9g, but the slope is %.9g", body,
                         names[i], p->values[k], gradient[k - starts[i]], slope);
        }
        free(gradient);
        clb_tensor_release(grads[i]);
    }
}

static void check(const char *body)
{
    CLB_AUTO(clb_expr) *e = NULL;
    assert_ok(clbi_expr_read(&e, body, CLBI_AUTHOR_ENGINE, OPERAND_COUNT, names));
    int checked = 0;
    for (size_t i = 0; i < CLBI_COUNT(points); i++) {
        if (isfinite(loss(e, points[i], 0, 0))) {
            check_point(body, e, &points[i]);
            checked++;
        }
    }
    if (checked == 0)
        fail_msg("%s: no point lies in its domain", body);
}

static void check_op(clbi_op op)
{
    const clbi_op_info *info = clbi_op_get(op);
    char body[128];
    int length = snprintf(body, sizeof body, "%s(", info->name);
    int values = 0;
    int options = 0;
    for (int i = 0; i < clbi_op_arity(op); i++) {
        const char *operand = "x > 0.5";
        if (info->roles[i] == CLBI_ROLE_VALUE)
            operand = names[values++];
        if (info->roles[i] == CLBI_ROLE_OPTION)
            operand = names[3 + options++ % 2];
        length += snprintf(body + length, sizeof body - (size_t)length, "%s, ", operand);
    }
    snprintf(body + length - 2, 2, ")");
    check(body);
}

/* Ops without a derivative are here too: their slope must be 0. */
static void every_float_op(void **state)
{
    (void)state;
    for (clbi_op op = 0; op < CLBI_OP_COUNT; op++) {
        if (op >= CLBI_OP_PUBLIC_COUNT && op < CLBI_OP_FIRST_OF_LIBRARY)
            continue;
        const clbi_rule rule = clbi_op_get(op)->rule;
        if (rule != CLBI_RULE_BITS && rule != CLBI_RULE_INTEGER && rule != CLBI_RULE_TEST &&
            rule != CLBI_RULE_LOGICAL)
            check_op(op);
    }
}

static void check_all(size_t count, const char *const *bodies)
{
    for (size_t i = 0; i < count; i++)
        check(bodies[i]);
}

static void ops_that_typing_rewrites(void **state)
{
    (void)state;
    check_all(CLB_NAMES("x**0 + y", "x**1", "x**2", "x**3", "x**-1", "x**0.5", "x**-0.5", "x**2.5",
                        "2**x", "clamp(x, y)", "clamp(x, None, y)", "logit(x)", "softplus(x)",
                        "hardtanh(x)", "x * (y > 0.5)", "x * int32(y)", "float64(x)"));
}

static void views(void **state)
{
    (void)state;
    check_all(CLB_NAMES("x.T", "x[1]", "x[:, ::2]", "x[::-1, 1:]", "x[..., None] * y", "x[1, -1]",
                        "permute(x[None], (2, 0, 1))", "transpose(x * y, 0, 1)", "flip(x, (0, 1))",
                        "expand(z, (2, 2, 3))", "squeeze(z)", "unsqueeze(y, 1)", "select(x, 1, 2)",
                        "reshape(x.T, (2, 3))", "view(x, (3, 2))[1:]", "flatten(x * y)[1::2]",
                        "contiguous(x.T)", "expand(y, (2, 3))[1, 1:]", "x[0] * x[1] + x[0]"));
}

static void reductions(void **state)
{
    (void)state;
    static const char *const kinds[] = {"sum", "prod", "mean",      "amax",   "amin",
                                        "var", "std",  "logsumexp", "nansum", "nanmean"};
    static const char *const forms[] = {"(x, (0, 1))", "(x * y, 0)", "(x + z, -1, keepdim=True)"};
    for (size_t i = 0; i < CLBI_COUNT(kinds) * CLBI_COUNT(forms); i++) {
        char body[64];
        snprintf(body, sizeof body, "%s%s", kinds[i / CLBI_COUNT(forms)],
                 forms[i % CLBI_COUNT(forms)]);
        check(body);
    }
    check_all(CLB_NAMES("var(x, 1, correction=0)", "sum_to_size(x * z, (1, 3))", "softmax(x, 0)",
                        "log_softmax(x * y, -1)", "x - mean(x, 0)", "prod(x - x[0, 0], 1)",
                        "nanmean(where(x > 0.5, nan, x))", "sum(expand(z, (2, 3)))"));
}

static void matrix_products(void **state)
{
    (void)state;
    check_all(CLB_NAMES("x @ y", "y @ y", "y @ x.T", "x @ x.T", "mm(z.T, x)",
                        "(x * z[..., None]) @ x.T", "tanh(x @ y + s) @ z"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_float_op),  cmocka_unit_test(ops_that_typing_rewrites),
        cmocka_unit_test(views),           cmocka_unit_test(reductions),
        cmocka_unit_test(matrix_products),
    };
    ctx = open_engine(ENGINE_REFERENCE);
    const int failed = cmocka_run_group_tests(tests, NULL, NULL);
    clb_context_release(ctx);
    return failed;
}
