/* Calls of the built-in functions: their spellings, their keywords, and how bad ones are refused.
 */
#include "base/memory.h"
#include "base/text.h"
#include "lang/syntax/expr.h"
#include "support/texts.h"

static void pytorch_spellings_are_accepted(void **state)
{
    (void)state;
    assert_same("torch.nn.functional.relu(torch.special.expit(F.silu(a)))",
                "relu(sigmoid(silu(a)))");
    assert_same("(a/9).clip(max=b/9).absolute().arcsin()", "asin(abs(minimum(a/9, b/9)))");
    assert_same("true_divide(other=a, input=b)", "b / a");
    assert_gives("b.float().half().to(torch.int32).type(dtype=long)", "int64(3,)=0 2 4");
    assert_gives("uint8(b), b.bool()", "uint8(3,)=0 2 4; bool(3,)=1 1 1");
    assert_same("add(a, b, alpha=2), a.sub(b, alpha=c), a.sub(b, alpha=1)",
                "a + 2*b, a - c*b, a - b");
    assert_same("div(a, b, rounding_mode='trunc'), div(a, b, rounding_mode=\"floor\")",
                "trunc(a/b), a // b");
    assert_gives("gelu(b, approximate='tanh')[0], gelu(b, approximate='none')[0]",
                 "float32()=0.345714; float32()=0.345731");
    assert_same("a.where(a > 0, c)", "where(a > 0, a, c)");
    assert_same("max(a, b), min(a, 0.5), a.max()", "maximum(a, b), minimum(a, 0.5), amax(a)");
    assert_gives("ones_like(b), zeros_like(b, dtype=int8), full_like(b, 3)",
                 "float32(3,)=1 1 1; int8(3,)=0 0 0; float32(3,)=3 3 3");
    assert_same("a.clone().detach().contiguous(), mm(a, a.T)", "a, a @ a.T");
    assert_same("a / math.sqrt(torch.e), float('-inf'), math.pi",
                "a / 1.6487212707, -1e999, 3.14159265");
}

static void reductions_take_pytorch_and_numpy_keywords(void **state)
{
    (void)state;
    assert_gives("sum(a), sum(a, None)", "float32()=5; float32()=5");
    assert_gives("a.mean([0, -1], True)", "float32(1, 1)=0.833333");
    assert_gives("amax(a.rename('H', 'W'), axis=('H',), keepdims=True)", "float32(H=1, W=3)=4 5 3");
    assert_gives("sum(a, 1, dtype=torch.int16)", "int16(2,)=2 3");
    assert_same("var(a, False), std(a, 0, True, True)",
                "var(a, correction=0), sqrt(var(a, 0))[None]");
    assert_same("var(a, dim=1, correction=c), var(a, correction=None)", "2*var(a, 1), var(a)");
    assert_same("softmax(a.rename('H', 'W'), dim='W').rename(None)", "exp(a.log_softmax(-1))");
    assert_gives("a.sum_to_size(4 - 3, -(1 + -2*2))", "float32(1, 3)=5 3 -3");
}

static void only_public_ops_can_be_named(void **state)
{
    (void)state;
    for (clbi_op op = 0; op < CLBI_OP_PUBLIC_COUNT; op++) {
        const clbi_op_info *info = clbi_op_get(op);
        clbi_text call = {0};
        clbi_text_printf(&call, "x -> %s(", info->name);
        for (int i = clbi_op_arity(op) - 1; i >= 0; i--)
            clbi_text_printf(&call, "%s=x, ", info->parameters[i]);
        clbi_text_add(&call, ")");
        CLB_AUTO(clb_expr) *e = NULL;
        assert_ok(clb_expr_parse(&e, call.data));
        clbi_text_discard(&call);
    }
    assert_fails("position(a)", CLB_ERROR_SYNTAX, "unknown function");
    assert_fails("prim.position(a)", CLB_ERROR_SYNTAX, "unknown name 'prim'");
}

static void bad_calls_are_refused_with_their_cause(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"sum(a, keepdin=True)", "did you mean 'keepdim'?"},
        {"a and b", "use &"},
        {"a < b < c", "chained"},
        {"a > 0 & b < 1", "chained"},
        {"+None", "not None"},
        {"()", "needs a result"},
        {"a + [1, 2]", "not a list"},
        {"a.sum", "unknown attribute"},
        {"sum(a, 'a b')", "cannot name a dimension"},
        {"sum(a, b)", "only at run time"},
        {"sum(a, 1.0)", "not a float"},
        {"sum(a, True)", "not a bool"},
        {"sum(a, 0, 1)", "True or False"},
        {"sum(a, 0, axis=1)", "'axis' twice"},
        {"sum(a, dtype=3)", "a dtype"},
        {"exp(a, b)", "at most 1 positional argument"},
        {"add(a, b, 2)", "at most 2 positional arguments"},
        {"softmax(a)", "needs its argument 'dim'"},
        {"max(a, 'C')", "not this string"},
        {"max(a, 0)", "ambiguous"},
        {"float('')", "not this string"},
        {"float('-')", "not this string"},
        {"var(a, unbiased=True, correction=0)", "not both"},
        {"gelu(a, approximate='fast')", "\"tanh\""},
        {"div(a, b, rounding_mode='up')", "\"floor\""},
        {"a[::0]", "cannot be 0"},
        {"a.rename(..., '...')", "only one"},
        {"a.movedim((0, 1), 2)", "one destination"},
    };
    for (size_t i = 0; i < CLBI_COUNT(cases); i++)
        assert_fails(cases[i][0], CLB_ERROR_SYNTAX, cases[i][1]);
}

#define VJP "torch.autograd.functional.vjp"

static void a_text_takes_gradients_of_its_functions(void **state)
{
    (void)state;
    assert_same(VJP "(lambda x: (x * x).sum(1), a, b[:2])", "(a * a).sum(1), 2 * a * b[:2, None]");
    /* An input is apart from an equal one, and from the same tensor outside the function. */
    assert_same(VJP "(lambda x, y: (x * b, y * y), (b, b), (b, b))[1]", "b * b, 2 * b * b");
    assert_same(VJP "(lambda x: x.detach() * x, b, b)[1]", "b * b");
    assert_gives(VJP "(lambda x: x[1:], zeros(3), b[:2])[1]", "float32(3,)=0 0.5 2");
    assert_gives("def f(x):\n"
                 "    with torch.no_grad():\n"
                 "        y = x * 2\n"
                 "    return y\n" VJP "(f, b, b)[1]",
                 "float32(3,)=0 0 0");
    assert_fails(VJP "(lambda x: " VJP "(torch.sin, x, x)[1], b, b)", CLB_ERROR_UNSUPPORTED,
                 "no gradient of its own");
    assert_fails(VJP "(torch.sin, b.long(), b)", CLB_ERROR_DTYPE, "only a float tensor");
    assert_fails(VJP "(torch.sin, b, (b, b))", CLB_ERROR_SHAPE, "1 results, but v has 2");
    assert_fails(VJP "(torch.sin, b, a)", CLB_ERROR_SHAPE, "does not broadcast");
    assert_fails(VJP "(torch.sin, 2.0, b)", CLB_ERROR_SYNTAX, "a tensor");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pytorch_spellings_are_accepted),
        cmocka_unit_test(reductions_take_pytorch_and_numpy_keywords),
        cmocka_unit_test(only_public_ops_can_be_named),
        cmocka_unit_test(bad_calls_are_refused_with_their_cause),
        cmocka_unit_test(a_text_takes_gradients_of_its_functions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
