/* The reference's value of every op on every dtype, against edge cases that PyTorch computed. */
#include "support/support.h"

#include "backend/reference/reference.h"
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_ELEMENTS = 256, MAX_OPERANDS = 3 };

typedef struct fixture {
    clb_context *ctx;
    clb_dtype dtype;
    clbi_bits edges[MAX_ELEMENTS];
    int calls[CLBI_OP_PUBLIC_COUNT];
    int differences;
} fixture;

static const char *next_word(void)
{
    return strtok(NULL, " :\n");
}

static clb_dtype next_dtype(void)
{
    clb_dtype dtype = CLB_BOOL;
    assert_ok(clb_dtype_from_name(&dtype, next_word()));
    return dtype;
}

static clbi_bits bits_of(const char *word, clb_dtype dtype)
{
    return word[0] == 'n' ? clbi_number_to_bits(clb_operand_float(NAN), dtype)
                          : strtoull(word, NULL, 16);
}

/* A cast counts as a copy. */
static clbi_op op_of(const char *call)
{
    const size_t length = strcspn(call, "(");
    for (clbi_op op = 0; op < CLBI_OP_PUBLIC_COUNT; op++) {
        const char *name = clbi_op_get(op)->name;
        if (strlen(name) == length && strncmp(name, call, length) == 0)
            return op;
    }
    return CLB_OP_COPY;
}

/* The error here is mostly PyTorch's, whose float64 sqrt is not correctly rounded: so the ULP
 * allowed are always those of float32. */
static bool agree(clbi_op op, clb_dtype dtype, clbi_bits ours, clbi_bits theirs)
{
    if (ours == theirs || clbi_dtype_kind(dtype) != CLBI_KIND_FLOAT)
        return ours == theirs;
    const double a = clbi_bits_to_double(ours, dtype);
    const double b = clbi_bits_to_double(theirs, dtype);
    if (!isfinite(a) || !isfinite(b))
        return isnan(a) && isnan(b);
    const clbi_bound bound = clbi_op_bound(op, clbi_dtype_widened(dtype));
    const double ulp = clbi_op_bound(op, CLB_FLOAT32).ulp;
    if (a == b)
        return bound.absolute > 0 || (op >= CLB_OP_MAXIMUM && op <= CLB_OP_CLAMP_MAX) ||
               op == CLB_OP_RELU;
    const double steps = (double)(ours > theirs ? ours - theirs : theirs - ours);
    return steps <= (clbi_dtype_is_half(dtype) ? fmin(ulp, 1) : ulp) ||
           fabs(a - b) <= bound.absolute;
}

/* Operand `index` varies along its own dimension, so that the operands broadcast to the grid. */
static clb_operand make_operand(const fixture *f, size_t index, size_t noperands, int64_t count)
{
    const size_t size = clb_dtype_size(f->dtype);
    unsigned char data[MAX_ELEMENTS * sizeof(clbi_bits)];
    for (int64_t i = 0; i < count; i++)
        clbi_bits_store(data + (size_t)i * size, f->dtype, f->edges[i]);
    const int64_t shape[MAX_OPERANDS] = {count, 1, 1};
    clb_tensor *t = NULL;
    assert_ok(clb_tensor_from_host(&t, f->ctx, f->dtype, noperands - index, shape, data,
                                   (size_t)count * size));
    return clb_operand_tensor(t);
}

static clb_tensor *evaluate(const fixture *f, const char *call, size_t noperands, int64_t count)
{
    static const char *const names[MAX_OPERANDS] = {"a", "b", "c"};
    clb_operand operands[MAX_OPERANDS];
    for (size_t i = 0; i < noperands; i++)
        operands[i] = make_operand(f, i, noperands, count);
    CLB_AUTO(clb_expr) *e = NULL;
    clb_tensor *result = NULL;
    assert_ok(clb_expr_parse_with(&e, call, noperands, names));
    assert_ok(clb_expr_eval(1, &result, e, noperands, operands));
    for (size_t i = 0; i < noperands; i++)
        clb_tensor_release((clb_tensor *)operands[i].as.tensor);
    return result;
}

static void check_call(fixture *f, char *line)
{
    const char *call = strtok(line, ":");
    const size_t noperands = strtoul(next_word(), NULL, 10);
    const int64_t count = strtol(next_word(), NULL, 10);
    const clb_dtype dtype = next_dtype();
    const clbi_op op = op_of(call);
    f->calls[op]++;

    CLB_AUTO(clb_tensor) *result = evaluate(f, call, noperands, count);
    assert_int_equal(clb_tensor_dtype(result), dtype);
    unsigned char data[MAX_ELEMENTS * sizeof(clbi_bits)];
    assert_in_range(clb_tensor_numel(result), 1, MAX_ELEMENTS);
    assert_ok(clb_tensor_read(data, clb_tensor_nbytes(result), result));
    for (size_t i = 0; i < (size_t)clb_tensor_numel(result); i++) {
        const char *word = next_word();
        const clbi_bits ours = clbi_bits_load(data + i * clb_dtype_size(dtype), dtype);
        const clbi_bits theirs = bits_of(word, dtype);
        if (word[0] != '*' && !agree(op, dtype, ours, theirs)) {
            print_error("%s in %s, element %zu: %.17g, where PyTorch has %.17g\n", call,
                        clb_dtype_name(f->dtype), i, clbi_bits_to_double(ours, dtype),
                        clbi_bits_to_double(theirs, dtype));
            f->differences++;
        }
    }
    assert_null(next_word());
}

static void read_edges(fixture *f, char *line)
{
    assert_string_equal(strtok(line, " "), "dtype");
    f->dtype = next_dtype();
    size_t count = 0;
    for (const char *word = next_word(); word; word = next_word())
        f->edges[count++] = bits_of(word, f->dtype);
}

static void every_op_has_the_values_that_pytorch_gives(void **state)
{
    (void)state;
    fixture f = {.ctx = open_engine(ENGINE_REFERENCE)};
    FILE *file = fopen(TEST_DATA "/torch_values.txt", "r");
    assert_non_null(file);
    char line[8192];
    while (fgets(line, sizeof line, file)) {
        if (strncmp(line, "dtype ", 6) == 0)
            read_edges(&f, line);
        else if (line[0] != '#')
            check_call(&f, line);
    }
    fclose(file);
    clb_context_release(f.ctx);
    assert_int_equal(f.differences, 0);
    for (clbi_op op = 0; op < CLBI_OP_PUBLIC_COUNT; op++) {
        if (f.calls[op] == 0)
            fail_msg("%s has no fixture; see tests/suites/pytorch/oracle.py",
                     clbi_op_get(op)->name);
    }
}

/* Two of the generator's published known answers. */
static void random_bits_are_philox(void **state)
{
    (void)state;
    assert_int_equal(clbi_reference_op(CLBI_OP_RANDOM_BITS, CLB_UINT64, (clbi_bits[]){0, 0, 0}),
                     UINT64_C(0xE169C58D6627E8D5));
    const clbi_bits digits_of_pi[] = {0x85A308D3243F6A88, 0x0370734413198A2E, 0x299F31D0A4093822};
    assert_int_equal(clbi_reference_op(CLBI_OP_RANDOM_BITS, CLB_UINT64, digits_of_pi),
                     UINT64_C(0x94FDCCEBD16CFE09));
    const uint32_t words[] = {0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8};
    for (clbi_bits i = 0; i < 4; i++)
        assert_int_equal(clbi_reference_op(CLBI_OP_RANDOM_WORD, CLB_UINT64, (clbi_bits[]){i, 0, 0}),
                         words[i]);
}

static double of_float(clbi_op op, clb_dtype dtype, clb_dtype result, double x)
{
    const clbi_bits operand = clbi_number_to_bits(clb_operand_float(x), dtype);
    return clbi_bits_to_double(clbi_reference_op(op, dtype, &operand), result);
}

static void float_order_sorts_with_nan_on_top(void **state)
{
    (void)state;
    const double rising[] = {-INFINITY, -1, -FLT_TRUE_MIN, 0, FLT_TRUE_MIN, 1, INFINITY, -NAN};
    const clb_dtype dtypes[][2] = {{CLB_FLOAT32, CLB_INT32}, {CLB_FLOAT64, CLB_INT64}};
    for (size_t d = 0; d < sizeof dtypes / sizeof *dtypes; d++) {
        const clb_dtype from = dtypes[d][0];
        const clb_dtype to = dtypes[d][1];
        double previous = -INFINITY;
        for (size_t i = 0; i < sizeof rising / sizeof *rising; i++) {
            const double order = of_float(CLBI_OP_FLOAT_ORDER, from, to, rising[i]);
            assert_true(order > previous);
            previous = order;
        }
        assert_true(of_float(CLBI_OP_FLOAT_ORDER, from, to, -0.0) == 0);
    }
}

static void digamma_has_its_closed_forms(void **state)
{
    (void)state;
    const double euler = 0.5772156649015329;
    const double forms[][2] = {{1, -euler}, {0.5, -euler - log(4)}, {-0.5, 2 - euler - log(4)}};
    for (size_t i = 0; i < sizeof forms / sizeof *forms; i++) {
        const double value = of_float(CLBI_OP_DIGAMMA, CLB_FLOAT64, CLB_FLOAT64, forms[i][0]);
        assert_true(fabs(value - forms[i][1]) < 2 * DBL_EPSILON);
    }
    assert_true(isnan(of_float(CLBI_OP_DIGAMMA, CLB_FLOAT64, CLB_FLOAT64, -2)));
}

/* The values are mpmath's, on both sides of each change of method. */
static void special_functions_match_arbitrary_precision(void **state)
{
    (void)state;
    static const struct {
        clbi_op op;
        double x, y;
    } known[] = {
        {CLBI_OP_TRIGAMMA, 0.001, 1000001.6425331958},
        {CLBI_OP_TRIGAMMA, 1, 1.6449340668482264},
        {CLBI_OP_TRIGAMMA, 250.5, 0.003999994666696533},
        {CLBI_OP_TRIGAMMA, -2.25, 19.37941051186914},
        {CLBI_OP_ERFCX, -26, 7.657724931490568e+293},
        {CLBI_OP_ERFCX, 0.5, 0.6156903441929259},
        {CLBI_OP_ERFCX, 10.5, 0.05349189974656412},
        {CLBI_OP_ERFCX, 1000000000.0, 5.641895835477563e-10},
        {CLBI_OP_ERFINV, 1e-09, 8.86226925452758e-10},
        {CLBI_OP_ERFINV, -0.3, -0.2724627147267543},
        {CLBI_OP_ERFINV, 0.9, 1.1630871536766743},
        {CLBI_OP_ERFINV, 0.9999999999999999, 5.8635847487551676},
        {CLBI_OP_NDTRI, 1e-300, -37.0470962993612},
        {CLBI_OP_NDTRI, 0.025, -1.9599639845400543},
        {CLBI_OP_NDTRI, 0.6, 0.2533471031357997},
        {CLBI_OP_I0, -3, 4.8807925858650245},
        {CLBI_OP_I0, 712, 2.4684110577627523e+307},
        {CLBI_OP_I0E, 39, 0.06408967575058333},
        {CLBI_OP_I0E, 41, 0.06249694375681889},
        {CLBI_OP_I0E, 1e+30, 3.989422804014327e-16},
        {CLBI_OP_I1, 1e-09, 5e-10},
        {CLBI_OP_I1, -50, -2.903078590103557e+20},
        {CLBI_OP_I1E, -3, -0.19682671329730086},
        {CLBI_OP_I1E, 39, 0.06326260540048712},
        {CLBI_OP_I1E, 41, 0.06173002069951816},
    };
    for (size_t i = 0; i < sizeof known / sizeof *known; i++) {
        const double y = of_float(known[i].op, CLB_FLOAT64, CLB_FLOAT64, known[i].x);
        if (!(fabs(y - known[i].y) <= DBL_EPSILON * fabs(known[i].y)))
            fail_msg("%s(%g) is %.17g, not %.17g", clbi_op_get(known[i].op)->name, known[i].x, y,
                     known[i].y);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_op_has_the_values_that_pytorch_gives),
        cmocka_unit_test(random_bits_are_philox),
        cmocka_unit_test(float_order_sorts_with_nan_on_top),
        cmocka_unit_test(digamma_has_its_closed_forms),
        cmocka_unit_test(special_functions_match_arbitrary_precision),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
