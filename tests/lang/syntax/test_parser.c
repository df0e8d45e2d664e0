/* The parser: what text means, shown as a tree, and how bad text is refused. */
#include "base/memory.h"
#include "base/text.h"
#include "lang/syntax/expr.h"
#include "support/texts.h"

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

static const char *name_of(int code)
{
    static const char *const others[] = {"",   "matmul", "plus", "not",
                                         "is", "is_not", "in",   "not_in"};
    return code < 0 ? others[-code] : clbi_op_get(code)->name;
}

static void show(clbi_text *text, const clbi_ast *node);

static void show_parts(clbi_text *text, const clbi_ast *node)
{
    CLBI_EACH_PART (part, node) {
        clbi_text_add(text, " ");
        show(text, part);
    }
    clbi_text_add(text, ")");
}

/* Shows a chain up to `last`, with each link as a function of what precedes it. */
static void show_chain(clbi_text *text, const clbi_ast *first, const clbi_ast *last)
{
    if (first == last) {
        show(text, first);
        return;
    }
    const clbi_ast *before = first;
    while (before->next != last)
        before = before->next;
    if (last->kind == CLBI_AST_OPERATOR)
        clbi_text_printf(text, "(%s ", name_of(last->code));
    else if (last->kind == CLBI_AST_METHOD || last->kind == CLBI_AST_ATTRIBUTE)
        clbi_text_printf(text, "(%.*s ", CLBI_SHOW(last->word));
    else
        clbi_text_add(text, "(");
    show_chain(text, first, before);
    show_parts(text, last);
}

static void show(clbi_text *text, const clbi_ast *node)
{
    static const char *const heads[] = {[CLBI_AST_TUPLE] = "tuple",
                                        [CLBI_AST_AND] = "and",
                                        [CLBI_AST_OR] = "or",
                                        [CLBI_AST_CONDITIONAL] = "if"};
    if (node->kind == CLBI_AST_NAME) {
        clbi_text_printf(text, "%.*s", CLBI_SHOW(node->variable->name));
    } else if (node->kind == CLBI_AST_NUMBER) {
        show_number(text, node->number);
    } else if (node->kind == CLBI_AST_CHAIN || node->kind == CLBI_AST_COMPARISON) {
        show_chain(text, node->first, node->last);
    } else {
        clbi_text_printf(text, "(%s",
                         node->kind == CLBI_AST_PREFIX ? name_of(node->code) : heads[node->kind]);
        show_parts(text, node);
    }
}

static const clbi_ast *result_of(const clb_expr *e)
{
    return e->body->last->first;
}

static void means(const char *source, const char *tree)
{
    clb_expr *e;
    assert_ok(clb_expr_parse_with(&e, source, PARAMETERS));
    clbi_text text = {0};
    const bool is_tuple = result_of(e)->kind == CLBI_AST_TUPLE;
    for (const clbi_ast *part = is_tuple ? result_of(e)->first : result_of(e); part;
         part = part->next) {
        show(&text, part);
        clbi_text_add(&text, part->next ? ", " : "");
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
    means("~a**2 + +b", "(add (bitwise_not (pow a 2)) (plus b))");
    means("-a.abs()", "(neg (abs a))");
    means("a | b ^ c & a << b + c",
          "(bitwise_or a (bitwise_xor b (bitwise_and c (bitwise_left_shift a (add b c)))))");
    means("a >> 1 <= b | c", "(le (bitwise_right_shift a 1) (bitwise_or b c))");
    means("(a < b) != (a >= b), a == b, a>-b", "(ne (lt a b) (ge a b)), (eq a b), (gt a (neg b))");
    means("not a in b or a is not b and c", "(or (not (in a b)) (and (is_not a b) c))");
    means("a if b else b if c else a", "(if b a (if c b a))");
    means("2*3 + a", "(add (mul 2 3) a)");
}

static void headers_locals_and_results(void **state)
{
    (void)state;
    assert_same("x, y -> r = hypot(x, y); x/r, y/r", "a/hypot(a, b), b/hypot(a, b)");
    assert_same("x -> x = x + 1; x = x*x; (x, 0)", "(a + 1)*(a + 1), 0");
    assert_same("dims = 0, -1; # the outer ones\n sum(a, dims),", "a.sum()");
    assert_same("mean, pi, F -> mean(exp(mean)) - pi*F", "a.exp().mean() - b*c");

    clb_expr *e;
    assert_ok(clb_expr_parse(&e, "x, unused, y -> waste = exp(x)*2; x + y"));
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
    means("18446744073709551615", "18446744073709551615u");
    assert_same("--9223372036854775808 == 2**63, -True, false", "True, -1, False");
    means("0xFF, 0b101, 0o17, 1_000, 00, False", "255, 5, 15, 1000, 0, False");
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
    assert_int_equal(result_of(e)->number.kind, CLB_OPERAND_FLOAT);
    assert_memory_equal(&result_of(e)->number.as.f, &expected, sizeof expected);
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

static void errors_point_at_their_column_and_suggest_a_name(void **state)
{
    (void)state;
    is_malformed("x -> 2*sigmod(x)",
                 "column 8: unknown function 'sigmod'; did you mean 'sigmoid'?\n"
                 "    x -> 2*sigmod(x)\n"
                 "           ^");
    is_malformed("r = a;\n\tr + $", "line 2, column 6: unexpected '$'\n     r + $\n         ^");
    is_malformed("weight -> wieght", "did you mean 'weight'?");
    is_malformed("a.to(torch.flaot32)", "did you mean 'float32'?");
    is_malformed("x", "neither a parameter");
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
    is_malformed("-\xef\xbb\xbf-a", "byte order mark");
    means("\xef\xbb\xbf-a", "(neg a)");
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
        {"r = a", "needs a result"},
        {"x y -> x", "',' or '->'"},
        {"x, 1 -> x", "a parameter's name"},
        {"x, x -> x", "column 4: two parameters are named 'x'"},
        {"None -> 1", "cannot name a parameter"},
        {"True = 1; a", "cannot name a local"},
        {"a.", "expected a name"},
        {"sum(a, 'C)", "not closed"},
        {"sum(dim=0, a)", "cannot follow a keyword"},
        {"math.remainder(a, b)", "not available"},
        {"a[]", "expected a value"},
        {"a[1:2:3:4]", "expected ',' or ']'"},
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
    has_limit(CLBI_MAX_RESULTS, "", "a,", "", "");
    has_limit(CLBI_MAX_SOURCE_BYTES - 1, "a", " ", "", "");

    clbi_text header = {0};
    for (int i = 0; i <= CLBI_MAX_PARAMETERS; i++)
        clbi_text_printf(&header, "p%04d,", i);
    clbi_text_add(&header, "-> p0001");
    means(header.data + strlen("p0000,"), "p0001");
    fails(header.data, CLB_ERROR_LIMIT, "4096 parameters");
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
        cmocka_unit_test(errors_point_at_their_column_and_suggest_a_name),
        cmocka_unit_test(stray_characters_are_named),
        cmocka_unit_test(malformed_text_is_refused_with_its_cause),
        cmocka_unit_test(each_limit_can_be_reached_and_not_passed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
