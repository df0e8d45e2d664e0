/* Python's statements and containers, what a write shows through other names, and the limits that
 * end every text. Whole programs, with PyTorch's results, are in tests/data. */
#include "base/memory.h"
#include "support/texts.h"

#include <stdio.h>

static void lambdas_are_functions_that_see_their_surroundings(void **state)
{
    (void)state;
    assert_same("f = lambda x, k=2: x * k + c; f(b), f(b, k=3), (lambda: b)()",
                "b*2 + c, b*3 + c, b");
    assert_same("k = 1\nf = lambda: k\nk = 5\nb * f()", "b * 5");
    assert_same("p, q = map(lambda x, y: x - y, (a, b), (1, 2)); p, q", "a - 1, b - 2");
    assert_same("b * sum(filter(lambda n: n % 2, range(6)))", "b * 9");
    assert_same("functools.reduce(functools.partial(torch.add, alpha=2), [a, b], 1)",
                "1 + 2*a + 2*b");
    assert_same("lambda, with -> lambda - with", "a - b");
    assert_same("[lambda: i for i in range(3)][0]() * b", "2 * b");
    assert_fails("(lambda x: x)(a, b)", CLB_ERROR_SYNTAX, "lambda() takes at most 1");
}

static void dicts_keep_their_order_and_pass_keywords(void **state)
{
    (void)state;
    assert_same("d = {'x': a, 2: b, 'x': c}\nd[2] = d[2] + 1\nd[2], d['x'], len(d), d.get(0, 7)",
                "b + 1, c, 2, 7");
    assert_same("d = {n: b * n for n in (3, 1)}\nd.update({0: a})\nd[1] += 1\n[*d.values()]",
                "b * 3, b + 1, a");
    assert_same("d = dict(x=1); 'x' in d, 1 in d, bool({}), len({**d, 'y': 2}), b",
                "True, False, False, 2, b");
    assert_same("def f(x, **more):\n    return x.sum(**more)\nf(a, **{'dim': 1}, keepdim=True)",
                "a.sum(1, True)");
    assert_fails("{'x': a}['y']", CLB_ERROR_SHAPE, "no key 'y'");
    assert_fails("{a: 1}[a]", CLB_ERROR_SYNTAX, "cannot be the key");
    assert_fails("{'x': a}", CLB_ERROR_SYNTAX, "not a dict");
    assert_fails("a.sum(**[1])", CLB_ERROR_SYNTAX, "a dict after '**'");
    assert_fails("c in {1, 2}", CLB_ERROR_SYNTAX, "no sets");
}

static void the_habits_of_scripts_are_harmless(void **state)
{
    (void)state;
    assert_same("@torch.jit.script\ndef f(x):\n    y: Tensor\n"
                "    with torch.autocast('cuda', enabled=False):\n        return x + 1\nf(b)",
                "b + 1");
    assert_same("b.to('cuda' if torch.cuda.is_available() else 'cpu') * np.sqrt(np.prod(a.shape))",
                "b * math.sqrt(6)");
    assert_same("y = b.clone()\ntorch.mul(y, 2, out=y)\ny", "b * 2");
    assert_same("max(b[0], b[2], b[1])", "b[2]");
    assert_fails("with torch.autocast('cuda'):\n    y = a @ b\ny", CLB_ERROR_SYNTAX, "only");
    assert_fails("with torch.inference_mode(False):\n    y = b\ny", CLB_ERROR_SYNTAX, "only");
    assert_fails("@cache\ndef f(x):\n    return x\nf(b)", CLB_ERROR_SYNTAX, "only");
}

static void a_selection_can_be_changed_stored_and_summed(void **state)
{
    (void)state;
    assert_same("a[a < 0] *= 0.5\na", "where(a < 0, a * 0.5, a)");
    assert_same("m = a > 0\ny = torch.zeros_like(a)\ny[m] = a[m].log() + a[m]\ny",
                "where(a > 0, a.log() + a, 0)");
    assert_gives("m = a[:, 1] > 0\na[m] = a[m] * b\na", "float32(2, 3)=1 -2 3 2 10 -24");
    assert_gives("a[a > 0].sum(), torch.mean(a[a[:, 1] > 0]), (a[a > 0] > 3).float().mean()",
                 "float32()=13; float32()=1; float32()=0.5");
    assert_fails("y = a.long()\ny[a > 0] *= 0.5\ny", CLB_ERROR_DTYPE, "does not fit");
}

static void any_other_use_of_a_selection_is_refused(void **state)
{
    (void)state;
    static const char *const texts[] = {
        "a[a > 0]",
        "a[a > 0] + a[a > 1]",
        "(a[a > 0] + b).sum()",
        "a[a > 0].amax()",
        "a[a > 0].sum(0)",
        "a[a > 0].softmax(0).sum()",
        "a[a > 0][0]",
        "len(a[a > 0])",
        "a[a > 0].shape[0]",
        "torch.cat([a[a > 0]]).sum()",
        "a[a > 1] = a[a > 0]\na",
        "b[:] = a[a > 0]\nb",
        "y = a[a > 0]\ny += 1\ny.sum()",
        "a[a > 0].mul_(2).sum()",
    };
    for (size_t i = 0; i < CLBI_COUNT(texts); i++)
        assert_fails(texts[i], CLB_ERROR_UNSUPPORTED, "torch.where(mask, x, 0)");
    assert_fails("a if b[b > 1] else b", CLB_ERROR_SYNTAX, "nothing can branch");
}

static void iterators_are_lazy_and_are_used_up(void **state)
{
    (void)state;
    assert_same("ys = [b, b, b]\nfor i, y in zip((1, 2), ys):\n    ys[i] = y * 2\nys[2]", "b * 4");
    assert_same("def rows(k):\n    return (row * k for row in a)\ng = rows(3)\nnext(g), list(g)",
                "a[0] * 3, a[1] * 3");
    assert_same("d = {'x': a}\nvs = d.values()\nd['x'] = b\nvs", "b");
    assert_same("b * {'w007': 1, '0.50|\\t': 2}[f'{0.5:.2f}|\\x09']", "b * 2");
}

static void a_write_shows_through_every_view(void **state)
{
    (void)state;
    assert_gives("row, same = a[1], a\na.T[0] = 9\nrow[1:] += 1\nsame",
                 "float32(2, 3)=9 -2 3 9 6 -5");
    assert_gives("b = b.clone()\ny = b.clone()\nb.zero_()\ny", "float32(3,)=0.5 2 4");
    assert_same("b.detach().reshape(3, 1).contiguous().add_(1)\nb", "b + 1");
    assert_same("a.T.reshape(-1).add_(1)\na.T.contiguous().add_(1)\na", "a");
    assert_same("k = a[0, 0].long()\ny = a[k]\nk -= 1\ny += 1\na *= 2\ny, a",
                "y = a[1]*2 + 2; y, stack([a[0]*2, y])");
    assert_fails("z = b*2\ny = z.reshape(-1, 1)\ny += 1\nz", CLB_ERROR_UNSUPPORTED, "clone()");
    assert_fails("y = b.expand(2, 3)\ny += a\ny", CLB_ERROR_OVERLAP, "expanded");
}

static size_t evident_count(const char *source)
{
    CLB_AUTO(clb_expr) *e = NULL;
    assert_ok(clb_expr_parse(&e, source));
    return clb_expr_result_count(e);
}

static void results_are_counted_without_operands_where_they_are_evident(void **state)
{
    (void)state;
    assert_int_equal(evident_count("x, y -> r = hypot(x, y); x/r, (y*r, torch.exp(r).sum(0))"), 3);
    assert_int_equal(evident_count("x -> F.linear(x, x) + x, max(x, x.T)[0]"), 2);
    assert_int_equal(evident_count("@torch.no_grad()\ndef f(x, eps=0.1):\n    return x, x * eps"),
                     2);
    static const char *const unknown[] = {
        "x -> x.topk(2)",
        "x -> x.unbind()",
        "x, n -> x.max(n)",
        "x -> max(x, dim=0)",
        "x, n -> x.sort() * n",
        "x -> x.shape[1:]",
        "x -> sum([(x, x)], ())",
        "x -> ys = [x]; ys.append(x); ys",
        "x -> exp = lambda y: (y, y); exp(x)",
        "x -> from torch import sort as abs; abs(x)",
        "x, n -> n *= (x, x); n",
        "x -> y = z = x\nfor i in range(2):\n    z = y\n    y = x, x\nz",
        "def f(x, more=(1, 2)):\n    return more",
        "def f(x):\n    if x.ndim:\n        return x\n    return x, x",
    };
    for (size_t i = 0; i < CLBI_COUNT(unknown); i++)
        assert_int_equal(evident_count(unknown[i]), 0);
    assert_gives("b.topk(2)", "float32(2,)=4 2; int64(2,)=2 1");
}

static void an_unrelated_line_changes_no_meaning(void **state)
{
    (void)state;
    assert_same("a.max(c - 1)", "a.amax(1), a.argmax(1)");
    assert_same("unrelated = a.shape; a.max(c - 1)", "a.amax(1), a.argmax(1)");
    assert_fails("max(a, c)", CLB_ERROR_SYNTAX, "ambiguous");
    assert_same("max(b[0], 1)", "maximum(b[0], 1)");
    assert_fails("unused = a @ a; a", CLB_ERROR_SHAPE, "");
}

static void a_line_break_ends_a_statement(void **state)
{
    (void)state;
    assert_same("y = b * 2\n-y", "-2 * b");
    assert_same("y = b * 2; y.add_(1)\n-y", "-2 * b - 1");
    assert_same("y = (b\n  - c); y \\\n * 2", "(b - c) * 2");
    static const char *const continued[] = {
        "y = b * 2; y\n-b", "exp(b)\n- c",        "y = b\n  - c",
        "y = b\n  + c;\ny", "y = b\n  .exp()\ny", "y = b\n/ c\ny",
    };
    for (size_t i = 0; i < CLBI_COUNT(continued); i++)
        assert_fails(continued[i], CLB_ERROR_SYNTAX, "a line break ends a statement");
    assert_fails("y = b\n- c\ny", CLB_ERROR_SYNTAX, "this value is not used");
    assert_fails("y = b\n  * c\ny", CLB_ERROR_SYNTAX, "this value is not used");
}

static void a_text_without_an_end_meets_a_limit(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"while True:\n    pass\na", "does a loop never end?"},
        {"while True:\n    a = a + 1\na", "100000 operations"},
        {"def f(x):\n    return f(x)\nf(a)", "call itself without end?"},
        {"f = lambda g: g(g); f(f)", "call itself without end?"},
        {"def f(n):\n    return f(n - 1) + f(n - 1) if n else 1\na * f(99)", "steps"},
        {"for i in range(10**12):\n    pass\na", "at most 1048576 items"},
        {"s = [1]\nfor i in s:\n    s.append(i)\na", "at most 1048576 items"},
        {"d = {}\nwhile True:\n    d[len(d)] = 1\na", "at most 1048576 items"},
        {"s = []\ns.append(s)\ns", "nest"},
    };
    for (size_t i = 0; i < CLBI_COUNT(cases); i++)
        assert_fails(cases[i][0], CLB_ERROR_LIMIT, cases[i][1]);
}

static void a_loop_may_assign_thousands_of_rows(void **state)
{
    (void)state;
    assert_gives("y = torch.zeros(8001, 3)\nfor i in range(1, len(y)):\n    y[i] = b * i\n"
                 "y[:, 1].amax()",
                 "float32()=16000");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lambdas_are_functions_that_see_their_surroundings),
        cmocka_unit_test(dicts_keep_their_order_and_pass_keywords),
        cmocka_unit_test(the_habits_of_scripts_are_harmless),
        cmocka_unit_test(a_selection_can_be_changed_stored_and_summed),
        cmocka_unit_test(any_other_use_of_a_selection_is_refused),
        cmocka_unit_test(iterators_are_lazy_and_are_used_up),
        cmocka_unit_test(a_write_shows_through_every_view),
        cmocka_unit_test(results_are_counted_without_operands_where_they_are_evident),
        cmocka_unit_test(an_unrelated_line_changes_no_meaning),
        cmocka_unit_test(a_line_break_ends_a_statement),
        cmocka_unit_test(a_text_without_an_end_meets_a_limit),
        cmocka_unit_test(a_loop_may_assign_thousands_of_rows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
