/* The parser: what text means, shown as a tree, and how bad text is refused. */
#include "base/memory.h"
#include "base/text.h"
#include "support/support.h"
#include "syntax/expr.h"

#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#define PARAMETERS CLB_NAMES("a", "b", "c")

static void show_number(clbi_text *text, clb_operand number)
{
    if (number.kind == CLB_OPERAND_NONE)
        clbi_text_add(text, "None");
    else if (number.kind == CLB_OPERAND_BOOL)
        clbi_text_add(text, number.as.b ? "True" : "False");
    else if (number.kind == CLB_OPERAND_INT)
        clbi_text_printf(text, "%" PRId64, number.as.i);
    else if (number.kind == CLB_OPERAND_UINT)
        clbi_text_printf(text, "%" PRIu64 "u", number.as.u);
    else
        clbi_text_printf(text, "%gf", number.as.f);
}

static const char *head_of(const clbi_expr_node *node)
{
    static const char *const reductions[] = {"sum",    "prod",      "mean",   "amax",   "amin",
                                             "argmax", "argmin",    "any",    "all",    "var",
                                             "std",    "logsumexp", "nansum", "nanmean"};
    static const char *const others[] = {[CLBI_SYNTAX_SCALED_SUM] = "scaled_sum",
                                         [CLBI_SYNTAX_SOFTMAX] = "softmax",
                                         [CLBI_SYNTAX_LOG_SOFTMAX] = "log_softmax",
                                         [CLBI_SYNTAX_SUM_TO_SIZE] = "sum_to_size",
                                         [CLBI_SYNTAX_VIEW] = "view",
                                         [CLBI_SYNTAX_RESHAPE] = "reshape",
                                         [CLBI_SYNTAX_CONTIGUOUS] = "contiguous",
                                         [CLBI_SYNTAX_DETACH] = "detach",
                                         [CLBI_SYNTAX_POSITION] = "position"};
    switch (node->syntax) {
    case CLBI_SYNTAX_OP:
        return clbi_op_get(node->code)->name;
    case CLBI_SYNTAX_CAST:
        return clb_dtype_name((clb_dtype)node->code);
    case CLBI_SYNTAX_REDUCE:
        return reductions[node->code];
    case CLBI_SYNTAX_MATMUL:
        return node->code ? "mm" : "matmul";
    default:
        return others[node->syntax];
    }
}

static void show_list(clbi_text *text, const clb_expr *e, const clbi_expr_node *node)
{
    if (node->nitems == CLB_ALL_DIMS)
        clbi_text_add(text, " *");
    for (size_t i = 0; node->nitems != CLB_ALL_DIMS && i < node->nitems; i++) {
        const clbi_item item = e->items[node->first_item + i];
        if (item.name)
            clbi_text_printf(text, " :%s", clbi_name_text(item.name));
        else
            clbi_text_printf(text, " :%" PRId64, item.value);
    }
    clbi_text_add(text, node->keepdim ? " keep" : "");
}

static void show_node(clbi_text *text, const clb_expr *e, int index)
{
    const clbi_expr_node *node = &e->nodes[index];
    if (node->syntax == CLBI_SYNTAX_PARAMETER) {
        clbi_text_add(text, e->parameter_names[node->code]);
    } else if (node->syntax == CLBI_SYNTAX_NUMBER) {
        show_number(text, node->number);
    } else {
        clbi_text_printf(text, "(%s", head_of(node));
        for (int i = 0; i < node->noperands; i++) {
            assert_true(node->operands[i] < index);
            clbi_text_add(text, " ");
            show_node(text, e, node->operands[i]);
        }
        show_list(text, e, node);
        clbi_text_add(text, ")");
    }
}

static void means(const char *source, const char *tree)
{
    clb_expr *e;
    assert_ok(clb_expr_parse_with(&e, source, PARAMETERS));
    clbi_text text = {0};
    for (size_t i = 0; i < e->nresults; i++) {
        clbi_text_add(&text, i ? ", " : "");
        show_node(&text, e, e->results[i]);
    }
    assert_string_equal(text.data, tree);
    clbi_text_discard(&text);
    clb_expr_release(e);
}

static void fails(const char *source, clb_status status, const char *words)
{
    clb_expr *e = (clb_expr *)&status;
    assert_refused(clb_expr_parse_with(&e, source, PARAMETERS), status, words);
    assert_null(e);
}

static void is_malformed(const char *source, const char *words)
{
    fails(source, CLB_ERROR_SYNTAX, words);
}

static void operators_bind_as_in_python(void **state)
{
    (void)state;
    means("a + b*c", "(add a (mul b c))");
    means("a - b - c", "(sub (sub a b) c)");
    means("a / b // c % a @ b", "(matmul (remainder (floor_divide (div a b) c) a) b)");
    means("a ** b ** c", "(pow a (pow b c))");
    means("-2**2", "(neg (pow 2 2))");
    means("(-2)**2", "(pow -2 2)");
    means("a**-b*c", "(mul (pow a (neg b)) c)");
    means("~a**2 + +b", "(add (bitwise_not (pow a 2)) (copy b b))");
    means("-a.abs()", "(neg (abs a))");
    means("a | b ^ c & a << b + c",
          "(bitwise_or a (bitwise_xor b (bitwise_and c (bitwise_left_shift a (add b c)))))");
    means("a >> 1 <= b | c", "(le (bitwise_right_shift a 1) (bitwise_or b c))");
    means("(a < b) != (a >= b), a == b, a>-b", "(ne (lt a b) (ge a b)), (eq a b), (gt a (neg b))");
    means("2*3 + a", "(add (mul 2 3) a)");
}

static void headers_locals_and_results(void **state)
{
    (void)state;
    means("x, y -> r = hypot(x, y); x/r, y/r", "(div x (hypot x y)), (div y (hypot x y))");
    means("x -> x = x + 1; x = x*x; (x, 0)", "(mul (add x 1) (add x 1)), 0");
    means("dims = 0, -1; # the outer ones\n sum(a, dims),", "(sum a :0 :-1)");
    means("mean, pi, F -> mean(F.exp()) - mean*pi", "(sub (mean (exp F) *) (mul mean pi))");

    clb_expr *e;
    assert_ok(clb_expr_parse(&e, "x, unused, y -> waste = exp(x)*2; x + y"));
    assert_int_equal(e->nnodes, 4);
    assert_int_equal(clb_expr_parameter_count(e), 3);
    assert_int_equal(clb_expr_result_count(e), 1);
    assert_string_equal(clb_expr_parameter_name(e, 1), "unused");
    assert_null(clb_expr_parameter_name(e, 3));
    clb_expr_release(clb_expr_retain(e));
    clb_expr_release(e);
}

static void integers_reach_both_ends_of_64_bits(void **state)
{
    (void)state;
    means("-9223372036854775808, 9223372036854775807", "-9223372036854775808, 9223372036854775807");
    means("18446744073709551615, --9223372036854775808",
          "18446744073709551615u, 9223372036854775808u");
    means("0xFF, 0b101, 0o17, 1_000, 00, -True, false", "255, 5, 15, 1000, 0, -1, False");
    is_malformed("18446744073709551616", "64 bits");
    is_malformed("-9223372036854775809", "64 bits");
    is_malformed("017", "octal");
    const char *const malformed[] = {"2a", "1e", "1e+", "0x", "0b12", "1__0", "1_", "1.5f"};
    for (size_t i = 0; i < CLBI_COUNT(malformed); i++)
        is_malformed(malformed[i], "malformed number");
}

static void is_float(const char *source, double expected)
{
    clb_expr *e;
    assert_ok(clb_expr_parse(&e, source));
    assert_int_equal(e->nodes[0].number.kind, CLB_OPERAND_FLOAT);
    assert_memory_equal(&e->nodes[0].number.as.f, &expected, sizeof expected);
    clb_expr_release(e);
}

static void floats_round_correctly(void **state)
{
    (void)state;
    is_float("1.", 1);
    is_float(".5e+1", 5);
    is_float("0_1.2_5E-2", 0.0125);
    is_float("-0.0", -0.0);
    is_float("4.9e-324", 4.9e-324);
    is_float("1e99999999999999999999999", INFINITY);
    is_float("1e-99999999999999999999999", 0);
    is_float("float('-inf')", -INFINITY);
    is_float("math.pi", acos(-1));

    /* Halfway between two doubles, until a digit far to the right tips it. */
    char text[2048];
    (void)snprintf(text, sizeof text, "9007199254740993.%01500d", 0);
    is_float(text, 9007199254740992.0);
    (void)snprintf(text, sizeof text, "9007199254740993.%01500d", 1);
    is_float(text, 9007199254740994.0);
    (void)snprintf(text, sizeof text, "0.%01500de1500", 3);
    is_float(text, 3);

    uint64_t seed = 3;
    for (int i = 0; i < 2000; i++) {
        const double value =
            ldexp((double)(random_next(&seed) >> 11), (int)random_below(&seed, 2000) - 1100);
        (void)snprintf(text, sizeof text, "%.17e", value);
        is_float(text, value);
    }
}

static void floats_ignore_a_locale_with_a_decimal_comma(void **state)
{
    (void)state;
    if (!setlocale(LC_NUMERIC, "comma"))
        skip();
    assert_string_equal(localeconv()->decimal_point, ",");
    is_float("1.5e-1", 0.15);
    assert_non_null(setlocale(LC_NUMERIC, "C"));
}

static void pytorch_spellings_are_accepted(void **state)
{
    (void)state;
    means("torch.nn.functional.relu(torch.special.expit(F.silu(a)))", "(relu (sigmoid (silu a)))");
    means("a.clip(max=b).absolute().arcsin()", "(asin (abs (clamp a None b)))");
    means("true_divide(other=a, input=b)", "(div b a)");
    means("a.float().half().to(torch.int32).type(dtype=long)",
          "(int64 (int32 (float16 (float32 a))))");
    means("uint8(a), a.bool()", "(uint8 a), (bool a)");
    means("add(a, b, alpha=2), a.sub(b, alpha=c), a.sub(b, alpha=1)",
          "(scaled_sum a b 2), (scaled_sum a b (neg c)), (sub a b)");
    means("div(a, b, rounding_mode='trunc'), div(a, b, rounding_mode=\"floor\")",
          "(trunc_divide a b), (floor_divide a b)");
    means("gelu(a, approximate='tanh'), gelu(a, approximate='none')", "(gelu_tanh a), (gelu a)");
    means("a.where(b, c), where(a, b, c)", "(where b a c), (where a b c)");
    means("max(a, b), min(a, 0.5), a.max()", "(maximum a b), (minimum a 0.5f), (amax a *)");
    means("ones_like(a), zeros_like(a, dtype=int8), full_like(a, 3)",
          "(fill a 1), (fill (int8 a) 0), (fill a 3)");
    means("a.clone().detach().contiguous(), mm(a, b)", "(contiguous (detach a)), (mm a b)");
    means("a / math.sqrt(torch.e)", "(div a (sqrt 2.71828f))");
}

static void reductions_take_pytorch_and_numpy_keywords(void **state)
{
    (void)state;
    means("sum(a), sum(a, None), sum(a, ())", "(sum a *), (sum a *), (sum a)");
    means("a.mean([0, -1], True)", "(mean a :0 :-1 keep)");
    means("amax(a, axis=('H', 1), keepdims=True)", "(amax a :H :1 keep)");
    means("sum(a, 1, dtype=torch.int16)", "(int16 (sum (int16 a) :1))");
    means("var(a, False), std(a, 0, True, True)", "(var a 0 *), (std a 1 :0 keep)");
    means("var(a, dim=1, correction=b), var(a, correction=None)", "(var a b :1), (var a *)");
    means("softmax(a, dim='C'), a.log_softmax(-1)", "(softmax a :C), (log_softmax a :-1)");
    means("a.sum_to_size(28*28, 4 - 3, -(1 + -3))", "(sum_to_size a :784 :1 :2)");
}

static void every_op_and_derivative_of_the_table_parses(void **state)
{
    (void)state;
    for (clbi_op op = 0; op < CLBI_OP_COUNT; op++) {
        const clbi_op_info *info = clbi_op_get(op);
        clbi_text call = {0};
        clbi_text_printf(&call, "x -> %s(", info->name);
        for (int i = clbi_op_arity(op) - 1; i >= 0; i--)
            clbi_text_printf(&call, "%s=%d, ", info->parameters[i], i);
        clbi_text_add(&call, ")");
        clb_expr *e;
        assert_int_equal(clb_expr_parse(&e, call.data) == CLB_OK, op < CLBI_OP_PUBLIC_COUNT);
        clb_expr_release(e);
        assert_ok(clbi_expr_parse_internal(&e, call.data, 0, NULL));
        const clbi_expr_node *node = &e->nodes[e->results[0]];
        assert_true(node->code == op && node->noperands == clbi_op_arity(op));
        for (int i = 0; i < node->noperands; i++)
            assert_int_equal(e->nodes[node->operands[i]].number.as.i, i);
        clb_expr_release(e);
        clbi_text_discard(&call);
        if (!info->derivative)
            continue;
        assert_ok(clbi_expr_parse_internal(&e, info->derivative,
                                           CLB_NAMES("a", "b", "c", "d", "e", "y", "g")));
        assert_in_range(e->nresults, 1, clbi_op_arity(op));
        clb_expr_release(e);
    }
    is_malformed("position(a)", "unknown function");
}

static void errors_point_at_their_column_and_suggest_a_name(void **state)
{
    (void)state;
    is_malformed("x -> 2*sigmod(x)",
                 "column 8: unknown function 'sigmod'; did you mean 'sigmoid'?\n"
                 "    x -> 2*sigmod(x)\n"
                 "           ^");
    is_malformed("r = a;\n\tr + $", "line 2, column 6: unexpected '$'\n     r + $\n         ^");
    is_malformed("weight -> wieght", "did you mean 'weight'?");
    is_malformed("a.add_(b)", "did you mean 'add'?");
    is_malformed("a.to(torch.flaot32)", "did you mean 'float32'?");
    is_malformed("sum(a, keepdin=True)", "did you mean 'keepdim'?");
    is_malformed("x", "neither a parameter");
    is_malformed("a and b", "use &");
    is_malformed("a.view(a.shape)", "view_as");
}

static void stray_characters_are_named(void **state)
{
    (void)state;
    is_malformed("a \xe2\x88\x92 1", "column 3: unexpected U+2212, a Unicode minus; write -");
    is_malformed("1e\xe2\x88\x92"
                 "5",
                 "U+2212");
    is_malformed("a\xc2\xa0+ 1", "column 2: unexpected U+00A0, a non-breaking space");
    is_malformed("sum(a, \xe2\x80\x9cN\xe2\x80\x9d)", "column 8: unexpected U+201C, a curly quote");
    is_malformed("sum(a, 'N\xe2\x80\x99)", "column 10: unexpected U+2019, a curly quote");
    is_malformed("\xef\xbb\xbf-a", "byte order mark");
    is_malformed("a \xc3\x97 b", "a multiplication sign; write *\n    a ?? b");
    is_malformed("\xf0\x9d\x91\xa5", "U+1D465; an expression is plain ASCII");
    is_malformed("a \xd7 b", "byte 0xd7; an expression is plain ASCII");
    is_malformed("a \xe2\x88", "byte 0xe2");
    is_malformed("a \x01", "byte 0x01");
    means("a # \xe2\x88\x92 is harmless in a comment", "a");
}

static void malformed_text_is_refused_with_its_cause(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"", "expected a value, but the text ends"},
        {"a +", "column 4"},
        {"(a", "expected ',' or ')'"},
        {"a b", "expected an operator"},
        {"a;", "not ';'"},
        {"()", "needs a result"},
        {"r = a", "';' and then a result"},
        {"x y -> x", "',' or '->'"},
        {"x, 1 -> x", "a parameter's name"},
        {"x, x -> x", "column 4: two parameters are named 'x'"},
        {"None -> 1", "cannot name a parameter"},
        {"True = 1; a", "cannot name a local"},
        {"a < b < c", "chained"},
        {"a > 0 & b < 1", "chained"},
        {"a + None", "not None"},
        {"+None", "not None"},
        {"a + [1, 2]", "not a list"},
        {"a.", "expected a name"},
        {"a.sum", "unknown attribute"},
        {"sum(a, 'C)", "not closed"},
        {"sum(a, 'a b')", "cannot name a dimension"},
        {"sum(a, b)", "only at run time"},
        {"sum(a, 1.0)", "not a float"},
        {"sum(a, True)", "not a bool"},
        {"sum(a, 0, 1)", "True or False"},
        {"sum(a, 0, axis=1)", "'axis' twice"},
        {"sum(dim=0, a)", "cannot follow a keyword"},
        {"sum(a, dtype=3)", "a dtype"},
        {"exp(a, b)", "at most 1 positional argument"},
        {"add(a, b, 2)", "at most 2 positional arguments"},
        {"softmax(a)", "needs its argument 'dim'"},
        {"a.max(0)", "ambiguous"},
        {"torch.max(a, 0)", "ambiguous"},
        {"max(a, 'C')", "ambiguous"},
        {"max([])", "at least two values"},
        {"float('')", "not this string"},
        {"float('-')", "not this string"},
        {"min(a, dim=0)", "ambiguous"},
        {"var(a, unbiased=True, correction=0)", "not both"},
        {"gelu(a, approximate='fast')", "\"tanh\""},
        {"div(a, b, rounding_mode='up')", "\"floor\""},
        {"round(a, decimals=2)", "round(x*100)/100"},
        {"math.remainder(a, b)", "not available"},
        {"a[b]", "a slice"},
        {"a[]", "not nothing"},
        {"a[::0]", "cannot be 0"},
        {"a[1:2:3:4]", "expected ',' or ']'"},
        {"a.rename(..., '...')", "only one"},
        {"a.movedim((0, 1), 2)", "one destination"},
    };
    for (size_t i = 0; i < CLBI_COUNT(cases); i++)
        is_malformed(cases[i][0], cases[i][1]);

    clb_expr *e;
    assert_refused(clb_expr_parse(&e, NULL), CLB_ERROR_ARGUMENT, "source");
    assert_refused(clb_expr_parse(NULL, "1"), CLB_ERROR_ARGUMENT, "out");
    assert_refused(clb_expr_parse_with(&e, "1", 1, NULL), CLB_ERROR_ARGUMENT, "NULL");
    assert_refused(clb_expr_parse_with(&e, "1", CLB_NAMES("a-b")), CLB_ERROR_SYNTAX, "'a-b'");
}

/* The text head, opener x n, middle, closer x n must parse for n = `most`, and not for one more. */
static void has_limit(int most, const char *head, const char *opener, const char *middle,
                      const char *closer)
{
    for (int count = most; count <= most + 1; count++) {
        clbi_text text = {0};
        clbi_text_add(&text, head);
        for (int i = 0; i < 2 * count; i++) {
            clbi_text_add(&text, i == count ? middle : "");
            clbi_text_add(&text, i < count ? opener : closer);
        }
        clb_expr *e;
        assert_refused(clb_expr_parse_with(&e, text.data, PARAMETERS),
                       count == most ? CLB_OK : CLB_ERROR_LIMIT, "");
        clb_expr_release(e);
        clbi_text_discard(&text);
    }
}

static void each_limit_can_be_reached_and_not_passed(void **state)
{
    (void)state;
    has_limit(CLBI_MAX_NESTING, "", "(", "a", ")");
    has_limit(CLBI_MAX_NESTING, "", "-", "a", "");
    has_limit(CLBI_MAX_NESTING, "", "a**", "a", "");
    has_limit(CLBI_MAX_NESTING, "", "a<a|a^a&a<<a+a*exp(", "a", ")");
    has_limit(CLBI_MAX_NODES - 3, "a", "+b", "", "");
    has_limit(CLBI_MAX_NODES - 3, "a", ".exp()", "", "");
    has_limit(CLBI_MAX_NODES - 3, "a", "[:]", "", "");
    has_limit(CLBI_MAX_NODES - 3, "", "r = a;", "r", "");
    has_limit(CLBI_MAX_RESULTS, "", "a,", "", "");
    has_limit(CLBI_MAX_RANK, "a.view(", "1,", ")", "");
    has_limit(CLBI_MAX_RANK, "a.rename(...,", "None,", ")", "");
    has_limit(2 * CLBI_MAX_RANK + 1, "a[", "None,", "]", "");
    has_limit(CLBI_MAX_NAME_BYTES, "sum(a, '", "n", "')", "");
    has_limit(CLBI_MAX_SOURCE_BYTES - 1, "a", " ", "", "");

    clbi_text header = {0};
    for (int i = 0; i <= CLBI_MAX_PARAMETERS; i++)
        clbi_text_printf(&header, "p%02d,", i);
    clbi_text_add(&header, "-> p01");
    means(header.data + strlen("p00,"), "p01");
    fails(header.data, CLB_ERROR_LIMIT, "64 parameters");
    clbi_text_discard(&header);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(operators_bind_as_in_python),
        cmocka_unit_test(headers_locals_and_results),
        cmocka_unit_test(integers_reach_both_ends_of_64_bits),
        cmocka_unit_test(floats_round_correctly),
        cmocka_unit_test(floats_ignore_a_locale_with_a_decimal_comma),
        cmocka_unit_test(pytorch_spellings_are_accepted),
        cmocka_unit_test(reductions_take_pytorch_and_numpy_keywords),
        cmocka_unit_test(every_op_and_derivative_of_the_table_parses),
        cmocka_unit_test(errors_point_at_their_column_and_suggest_a_name),
        cmocka_unit_test(stray_characters_are_named),
        cmocka_unit_test(malformed_text_is_refused_with_its_cause),
        cmocka_unit_test(each_limit_can_be_reached_and_not_passed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
