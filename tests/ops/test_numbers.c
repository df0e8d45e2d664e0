/* Dtype names, the conversion of numbers, and the classes that let calls share a program. */
#include "support/support.h"

#include "base/memory.h"
#include "ops/op.h"
#include <math.h>

static clbi_bits from_float(double value, clb_dtype dtype)
{
    return clbi_number_to_bits(clb_operand_float(value), dtype);
}

static void names_and_dtypes_are_inverses(void **state)
{
    (void)state;
    clb_dtype found = CLB_BOOL;
    for (int dtype = 0; dtype < CLBI_DTYPE_COUNT; dtype++) {
        assert_ok(clb_dtype_from_name(&found, clb_dtype_name((clb_dtype)dtype)));
        assert_int_equal(found, dtype);
    }
    assert_int_equal(clb_dtype_size(CLB_BFLOAT16), 2);
    assert_null(clb_dtype_name((clb_dtype)CLBI_DTYPE_COUNT));
    assert_int_equal(clb_dtype_size((clb_dtype)-1), 0);
    assert_refused(clb_dtype_from_name(&found, "complex32"), CLB_ERROR_DTYPE, "complex32");
    assert_refused(clb_dtype_from_name(&found, NULL), CLB_ERROR_ARGUMENT, "name");
}

static void halves_round_to_nearest_and_ties_to_even(void **state)
{
    (void)state;
    for (clb_dtype dtype = CLB_FLOAT16; dtype <= CLB_BFLOAT16; dtype++) {
        const clbi_bits last = from_float(clbi_dtype_largest(dtype), dtype);
        assert_int_equal(last + 1, from_float(INFINITY, dtype));
        for (clbi_bits bits = 0; bits <= last; bits++) {
            const double value = clbi_bits_to_double(bits, dtype);
            const double gap =
                fabs(clbi_bits_to_double(bits + (bits < last ? 1 : -1), dtype) - value);
            const double tie = value + gap / 2;
            assert_int_equal(from_float(-value, dtype), bits | 0x8000);
            assert_int_equal(from_float(nextafter(tie, 0), dtype), bits);
            assert_int_equal(from_float(tie, dtype), bits + bits % 2);
            assert_int_equal(from_float(nextafter(tie, INFINITY), dtype), bits + 1);
        }
        assert_true(isnan(clbi_bits_to_double(from_float(NAN, dtype), dtype)));
    }
}

static void long_integers_round_once(void **state)
{
    (void)state;
    const int64_t base = INT64_C(1) << 62;
    const clb_operand past_float32_tie = clb_operand_int(-(base + (base >> 24) + 1));
    const clb_operand past_bfloat16_tie = clb_operand_int(base + (base >> 8) + 1);
    assert_int_equal(clbi_number_to_bits(past_float32_tie, CLB_FLOAT32), 0xDE800001);
    assert_int_equal(clbi_number_to_bits(past_bfloat16_tie, CLB_BFLOAT16), 0x5E81);
}

static void floats_truncate_and_saturate_to_integers(void **state)
{
    (void)state;
    assert_int_equal(from_float(-1.9, CLB_INT8), 0xFF);
    assert_int_equal(from_float(-129, CLB_INT8), 0x80);
    assert_int_equal(from_float(-1, CLB_UINT32), 0);
    assert_int_equal(from_float(NAN, CLB_INT64), 0);
    assert_int_equal(from_float(0x1p63, CLB_INT64), INT64_MAX);
    assert_int_equal(from_float(0x1p63, CLB_UINT64), UINT64_C(1) << 63);
    assert_int_equal(from_float(INFINITY, CLB_UINT64), UINT64_MAX);
    assert_int_equal(from_float(NAN, CLB_BOOL), 1);
}

static void assert_typed_alike(clbi_op op, clb_dtype dtype, clb_operand a, clb_operand b)
{
    const clbi_operand_type tensor = {clb_operand_tensor(NULL), dtype, .has_dims = true};
    const clbi_operand_type with_a[] = {tensor, {.value = a}};
    const clbi_operand_type with_b[] = {tensor, {.value = b}};
    clbi_typed_call x;
    clbi_typed_call y;
    const clb_status status = clbi_op_type(&x, op, 2, with_a);
    assert_int_equal(clbi_op_type(&y, op, 2, with_b), status);
    if (status != CLB_OK)
        return;
    assert_int_equal(x.op, y.op);
    assert_int_equal(x.result, y.result);
    assert_int_equal(x.operands[0].source, y.operands[0].source);
    assert_int_equal(clbi_number_to_bits(x.operands[0].constant, CLB_FLOAT64),
                     clbi_number_to_bits(y.operands[0].constant, CLB_FLOAT64));
}

/* Otherwise a cached program would give a later call the wrong answer. */
static void numbers_of_one_class_type_alike(void **state)
{
    (void)state;
    clb_operand numbers[400] = {clb_operand_bool(false), clb_operand_bool(true)};
    size_t count = 2;
    for (int i = -8; i <= 8; i++)
        numbers[count++] = clb_operand_float(i / 2.0);
    for (int bit = 0; bit < 64; bit++) {
        for (uint64_t less = 0; less < 2; less++) {
            const uint64_t value = (UINT64_C(1) << bit) - less;
            numbers[count++] = clb_operand_uint(value);
            numbers[count++] = clb_operand_int((int64_t)~value);
        }
    }
    const clbi_op ops[] = {CLB_OP_ADD, CLB_OP_POW, CLB_OP_LT, CLB_OP_FILL};
    for (size_t i = 0; i < count * count; i++) {
        const clb_operand a = numbers[i / count];
        const clb_operand b = numbers[i % count];
        if (clbi_number_class(a) != clbi_number_class(b))
            continue;
        for (size_t k = 0; k < CLBI_COUNT(ops) * CLBI_REAL_DTYPE_COUNT; k++)
            assert_typed_alike(ops[k / CLBI_REAL_DTYPE_COUNT],
                               (clb_dtype)(k % CLBI_REAL_DTYPE_COUNT), a, b);
    }
    for (size_t i = 0; i < count; i++) {
        int examples = 0;
        for (size_t k = 0; k < CLBI_INTEGER_CLASSES; k++)
            examples += clbi_number_class(numbers[i]) ==
                        clbi_number_class(clb_operand_int(clbi_integer_classes[k]));
        assert_int_equal(examples, numbers[i].kind != CLB_OPERAND_FLOAT &&
                                       numbers[i].kind != CLB_OPERAND_BOOL &&
                                       clbi_number_fits(numbers[i], CLB_INT64));
    }
    assert_int_equal(clbi_number_class(clb_operand_float(0.01)),
                     clbi_number_class(clb_operand_float(-3e7)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_and_dtypes_are_inverses),
        cmocka_unit_test(halves_round_to_nearest_and_ties_to_even),
        cmocka_unit_test(long_integers_round_once),
        cmocka_unit_test(floats_truncate_and_saturate_to_integers),
        cmocka_unit_test(numbers_of_one_class_type_alike),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
