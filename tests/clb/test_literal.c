/* Values that are spelt out on the command line. */
#include "clb/literal.h"
#include "support/support.h"

#include <math.h>
#include <string.h>

static clb_tensor *tensor_from(const char *text, clb_dtype dtype)
{
    literal value;
    assert_true(is_literal(text) || resembles_literal(text));
    if (!literal_parse(&value, text))
        fail_msg("%s: %s", text, value.problem);
    assert_int_equal(value.dtype, dtype);
    CLB_AUTO(clb_context) *ctx = open_engine(ENGINE_REFERENCE);
    clb_tensor *t = NULL;
    assert_ok(literal_to_tensor(&t, ctx, &value));
    literal_release(&value);
    return t;
}

#define assert_literal(text, dtype, ...)                                                           \
    do {                                                                                           \
        CLB_AUTO(clb_tensor) *t = tensor_from(text, dtype);                                        \
        assert_values(t, __VA_ARGS__);                                                             \
    } while (0)

static clb_operand number_from(const char *text)
{
    literal value;
    assert_true(literal_parse(&value, text));
    literal_release(&value);
    return value.number;
}

static void a_list_takes_the_dtype_that_pytorch_gives_it(void **state)
{
    (void)state;
    assert_literal("[True, false]", CLB_BOOL, 1, 0);
    assert_literal("[True, -2, +010, 0x10,]", CLB_INT64, 1, -2, 10, 16);
    assert_literal(" [[1, .5], [-inf, nan]] ", CLB_FLOAT32, 1, 0.5, -INFINITY, NAN);
    CLB_AUTO(clb_tensor) *empty = tensor_from("[[], []]", CLB_FLOAT32);
    assert_shape(empty, 2, 0);
}

static void a_prefix_sets_the_dtype(void **state)
{
    (void)state;
    assert_literal("uint8:[0, 255, 1e2]", CLB_UINT8, 0, 255, 100);
    assert_literal("int16:[-32768, 32767]", CLB_INT16, -32768, 32767);
    assert_literal("uint32:4294967295", CLB_UINT32, 4294967295.0);
    assert_literal("bool:[0, 2, 0.5]", CLB_BOOL, 0, 1, 1);
    assert_literal("float64:[0.1, 100000000000000000000]", CLB_FLOAT64, 0.1, 1e20);
    assert_literal("float16:[0.1, 65520]", CLB_FLOAT16, 0.0999755859375, INFINITY);
    assert_literal("bfloat16:[257, 259]", CLB_BFLOAT16, 256, 260);
}

static void a_plain_number_keeps_every_bit(void **state)
{
    (void)state;
    assert_int_equal(number_from("9007199254740993").as.i, 9007199254740993);
    assert_int_equal(number_from("-9223372036854775808").as.i, INT64_MIN);
    assert_int_equal(number_from("18446744073709551615").kind, CLB_OPERAND_UINT);
    assert_true(number_from("0.1").as.f == 0.1);
    assert_true(signbit(number_from("-0.0").as.f));
    assert_int_equal(number_from("True").kind, CLB_OPERAND_BOOL);
    assert_int_equal(number_from("int8:3").kind, CLB_OPERAND_NONE);
}

static void digits_may_be_grouped_as_in_python(void **state)
{
    (void)state;
    assert_int_equal(number_from("9_007_199_254_740_993").as.i, 9007199254740993);
    assert_literal("[-1_000, 0xf_f,1_0 ]", CLB_INT64, -1000, 255, 10);
    assert_literal("float64:[1_0.2_5 .0_1e0_2 2_0.]", CLB_FLOAT64, 10.25, 1, 20);
}

static void what_pytorch_prints_is_read(void **state)
{
    (void)state;
    assert_literal("tensor([9, 8], dtype=torch.int8)", CLB_INT8, 9, 8);
    assert_literal("tensor([1., 2.], device='cuda:0',\n       grad_fn=<AddBackward0>)\n",
                   CLB_FLOAT32, 1, 2);
    assert_literal("tensor(2., dtype=torch.float64, grad_fn=<CppNode<Fn>>)", CLB_FLOAT64, 2);
    assert_literal("Parameter containing:\r\ntensor([2.5000e-01], requires_grad=True)", CLB_FLOAT32,
                   0.25);
    assert_literal("[tensor(1), tensor(2)]", CLB_INT64, 1, 2);
    assert_literal("torch.tensor([1, 2], dtype=torch.float)", CLB_FLOAT32, 1, 2);
    assert_int_equal(number_from("tensor(3)").kind, CLB_OPERAND_NONE);
}

static void what_numpy_prints_is_read(void **state)
{
    (void)state;
    assert_literal("array([0.1, 2. ])", CLB_FLOAT64, 0.1, 2);
    assert_literal("array([1, 2], dtype='>u2')", CLB_UINT16, 1, 2);
    assert_literal("np.array([1, np.inf], dtype=float)", CLB_FLOAT64, 1, INFINITY);
    assert_literal("np.float32(1.5)", CLB_FLOAT32, 1.5);
    assert_literal("[np.int8(1), np.int8(-2)]", CLB_INT8, 1, -2);
    assert_literal("[np.True_, np.False_]", CLB_BOOL, 1, 0);
    assert_literal("[[1 -2]\n [3  4]]", CLB_INT64, 1, -2, 3, 4);
    assert_literal("[[1 2]\\n [3 4]]", CLB_INT64, 1, 2, 3, 4);
    assert_literal("float16:[array([1., 2.]), [3, 4]]", CLB_FLOAT16, 1, 2, 3, 4);
}

static void a_shape_has_no_elements(void **state)
{
    (void)state;
    literal value;
    assert_true(literal_parse(&value, "int8:(64, 0,)"));
    assert_true(value.dtype == CLB_INT8 && value.ndim == 2 && !value.data);
    assert_true(value.shape[0] == 64 && value.shape[1] == 0);
}

static void a_mistake_is_named_with_its_column(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"[[1,2],[3]]", "ragged: this one has another length, at column 8"},
        {"[1,[2]]", "different depths"},
        {"[[],[[]]]", "different depths"},
        {"[[[]],[]]", "different depths"},
        {"[1, 2 3]", "expected ',' or ']', at column 7"},
        {"[1 2, 3]", "both by spaces and by commas, at column 5"},
        {"[1-2]", "expected ',' or ']'"},
        {"[1 - 2]", "expected a number"},
        {"1,5", "one number such as 1000.5"},
        {"1 2 3", "a list in brackets"},
        {"1__0", "expected the end"},
        {"[1_.5]", "expected ',' or ']'"},
        {"\u22121", "U+2212 (a Unicode minus: write '-'), at column 1"},
        {"1e\u22125", "U+2212 (a Unicode minus: write '-'), at column 3"},
        {"[1,\u00a02]", "U+00A0 (a no-break space)"},
        {"\ufeff[1]", "U+FEFF (a byte order mark)"},
        {"\u221e", "U+221E ('\u221e')"},
        {"[1;2]", "U+003B (';')"},
        {"[1\xe2]", "0xE2 (a byte that is not UTF-8)"},
        {"[1, \u2026, 9]", "shortened"},
        {"tensor([1, 2", "expected ',' or ']'"},
        {"float32:[1.+2.j]", "does not fit float32"},
        {"tensor([1], dtype=torch.qint8)", "dtype is not supported"},
        {"tensor([300], dtype=torch.int8)", "does not fit int8"},
        {"tensor([1], size=(0, 3))", "do not have this shape"},
        {"tensor([], size=(2, 3))", "do not have this shape"},
        {"tensor([1], names=('A', 'B'))", "for each dimension"},
        {"tensor([1], layout=torch.sparse_coo)", "expected dtype="},
        {"[np.int8(1), np.uint8(2)]", "differ in dtype"},
        {"[np.int8(1), 2.5]", "only some items"},
        {"<b>tensor([1])</b>", "U+002F ('/')"},
        {"ones(3)", "expected tensor("},
        {"[1,", "expected a number"},
        {"[1]]", "expected the end"},
        {"uint8:[1,256]", "does not fit uint8, at column 10"},
        {"uint64:[-1]", "does not fit uint64"},
        {"int8:[-129]", "does not fit int8"},
        {"int32:[1.5]", "does not fit int32"},
        {"[9223372036854775808]", "does not fit int64"},
        {"18446744073709551616", "does not fit"},
        {"float:[1]", "expected a dtype"},
        {"float32:(2,-1)", "expected a size"},
        {"float32:(2 3)", "expected ',' or ')'"},
        {"[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[", "more than 32 dimensions"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        literal value;
        if (!is_literal(cases[i][0]) && !resembles_literal(cases[i][0]))
            fail_msg("%s is taken for a file", cases[i][0]);
        assert_false(literal_parse(&value, cases[i][0]));
        if (!strstr(value.problem, cases[i][1]))
            fail_msg("%s: %s", cases[i][0], value.problem);
    }
}

static void a_file_name_is_no_literal(void **state)
{
    (void)state;
    static const char *const names[] = {"1.npy",      "info",     "[1].npy",    "a.npz:1", "./3",
                                        "nanny",      "c:/x",     "/dev/stdin", "x1",      "3.dat",
                                        "DATA.NPZ:1", "a(1).npy", "e"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        assert_false(is_literal(names[i]) || resembles_literal(names[i]));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_list_takes_the_dtype_that_pytorch_gives_it),
        cmocka_unit_test(a_prefix_sets_the_dtype),
        cmocka_unit_test(a_plain_number_keeps_every_bit),
        cmocka_unit_test(digits_may_be_grouped_as_in_python),
        cmocka_unit_test(what_pytorch_prints_is_read),
        cmocka_unit_test(what_numpy_prints_is_read),
        cmocka_unit_test(a_shape_has_no_elements),
        cmocka_unit_test(a_mistake_is_named_with_its_column),
        cmocka_unit_test(a_file_name_is_no_literal),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
