/* Attention in both families: its memory, its error bound and its gradients. The reference computes
 * the plain formula in float64. */
#include "support/support.h"

#include "backend/opencl/opencl.h"
#include "loops/planner.h"
#include "runtime/call.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define HEADER "q, k, v, m, n -> "
#define ATTEND(options) HEADER "F.scaled_dot_product_attention(q, k, v" options ")"
#define GROUPED(options)                                                                           \
    HEADER "F.scaled_dot_product_attention(q, k[:, :2], v[:, :2], enable_gqa=True" options ")"
#define SCORES HEADER "s = q @ k.mT * 0.125; "

static const size_t wrt[] = {0, 1, 2};

/* Counting */

typedef struct tally {
    double bytes; /* of all temporaries */
    int stages, attending, hiding;
} tally;

static int64_t constant_of(const clbi_plan *plan, const char *name)
{
    for (size_t i = 0; i < plan->nconstants; i++)
        if (strcmp(plan->constants[i].name, name) == 0)
            return plan->constants[i].value;
    return 0;
}

/* Of a text's result or, if `nwrt` is not 0, of the gradients of the last so many of q, k and v. */
static tally tally_of(clb_context *ctx, const char *text, size_t nwrt, clb_dtype dtype,
                      int64_t length)
{
    static clbi_plan plan;
    const clb_operand one = clb_operand_int(1);
    CLB_AUTO(clb_tensor) *x = NULL, *m = NULL;
    CLB_AUTO(clb_expr) *e = NULL;
    assert_ok(clb_tensor_placeholder(&x, ctx, dtype, CLB_DIMS(2, 6, length, 40)));
    assert_ok(clb_tensor_placeholder(&m, ctx, dtype, CLB_DIMS(2, 1, 1, length)));
    assert_ok(clb_expr_parse(&e, text));
    clb_operand args[3][5]; /* of this call, and of two earlier ones in which n was less */
    for (int i = 0; i < 3; i++) {
        args[i][0] = args[i][1] = args[i][2] = clb_operand_tensor(x);
        args[i][3] = clb_operand_tensor(m);
        args[i][4] = clb_operand_int(length - 1 - i);
    }
    clb_operand earlier[2 * 6];
    bool is_fixed[6] = {false};
    const size_t count = 5 + (nwrt > 0);
    for (size_t i = 0; i < 2 * count; i++)
        earlier[i] = i % count < 5 ? args[1 + i / count][i % count] : one;
    clbi_call call = {.expr = e,
                      .nargs = 5,
                      .args = args[0],
                      .nwrt = nwrt,
                      .wrt = wrt + 3 - nwrt,
                      .nupstream = nwrt > 0,
                      .upstream = &one,
                      .gradients_only = true,
                      .nresults = CLBI_ANY_COUNT,
                      .history = {2, count, earlier, is_fixed},
                      .freedom = CLBI_FREE_LENGTHS};
    clbi_program program;
    assert_ok(clbi_call_open(&call));
    assert_ok(clbi_call_build(&program, NULL, &call));
    tally t = {.stages = (int)program.nstages};
    for (int slot = 0; slot < (int)program.nslots; slot++)
        t.bytes +=
            clbi_program_is_temporary(&program, slot) ? (double)program.slots[slot].bytes : 0;
    for (const clbi_stage *stage = program.stages; stage < program.stages + t.stages; stage++) {
        assert_ok(clbi_plan_make(&plan, stage, &clbi_opencl_of(ctx->backend)->target, false));
        t.bytes += plan.ntemporaries > 0 ? (double)plan.temporary_bytes[0] : 0;
        t.attending += stage->attends;
        t.hiding += constant_of(&plan, "HAS_MASKS_THAT_HIDE") != 0;
    }
    clbi_program_destroy(&program);
    return t;
}

static const struct {
    const char *text;
    bool hides;
} forms[] = {
    {ATTEND(""), false},
    {ATTEND(", is_causal=True"), true},
    {ATTEND(", m"), false},
    {ATTEND(", m > 0"), true},
    {ATTEND(", dropout_p=0.1, is_causal=True"), true},
    {GROUPED(", attn_mask=m > 0"), true},
    /* Only the padding of a length that changes hides anything in these two. */
    {HEADER "F.scaled_dot_product_attention(q, k[:, :, :n], v[:, :, :n])", true},
    {HEADER "softmax(q @ k[:, :, :n].mT, -1) @ v[:, :, :n]", true},
    {SCORES "softmax(s + m, -1) @ v", false},
    {SCORES "F.dropout(s.float().softmax(-1).to(v.dtype), 0.1) @ v", false},
    {SCORES "s.masked_fill(torch.ones(s.shape[-2:]).tril() == 0, float('-inf')).softmax(-1) @ v",
     true},
    {SCORES "i = torch.arange(len(q[0, 0])); near = (i - i[:, None]).abs() < 99; "
            "softmax(torch.where(near, 30 * tanh(s / 30), -math.inf) / 2, -1) @ v",
     true},
    {SCORES "e = exp(s.float() - s.float().amax(-1, True)); e / e.sum(-1, True) @ v.float()",
     false},
    {HEADER "s = torch.einsum('bhid,bhjd->bhij', q, k); "
            "torch.einsum('bhij,bhjd->bhid', s.softmax(-1), v)",
     false},
};

/* The scores would take 50 and then 400 times the bytes of an operand in float32. */
static void memory_grows_linearly_with_length(void **state)
{
    static const size_t counts[] = {0, 1, 3};
    for (size_t i = 0; i < 2 * CLBI_COUNT(forms); i++) {
        const char *text = forms[i / 2].text;
        for (int n = 0; n < 6; n++) {
            const int64_t length = n % 2 ? 16000 : 2000;
            const size_t nwrt = counts[n / 2];
            const tally t = tally_of(*state, text, nwrt, i % 2 ? CLB_FLOAT16 : CLB_FLOAT32, length);
            const double operands = t.bytes / (2 * 6 * 40 * 4 * (double)length);
            if (operands > (nwrt > 0 ? 8 : 2) || t.attending == 0 ||
                (forms[i / 2].hides && t.hiding != t.attending))
                fail_msg(
                    "%s, %zu gradients: temporaries of %.1f operands; %d stages attend, %d hide",
                    text, nwrt, operands, t.attending, t.hiding);
        }
    }
}

static void the_work_around_it_shares_its_stage(void **state)
{
    static const char *const texts[] = {
        ATTEND(", is_causal=True"), GROUPED("") ".transpose(1, 2).flatten(2)",
        HEADER "s = torch.bmm(q.flatten(0, 1), k.flatten(0, 1).mT).unflatten(0, (2, 6)) + m; "
               "torch.bmm(s.softmax(-1).flatten(0, 1), v.flatten(0, 1))",
        HEADER "q + tanh(softmax((q + 1) @ torch.cat([k, q], 2).mT, -1) @ torch.cat([v, q], 2))"};
    for (size_t i = 0; i < 2 * CLBI_COUNT(texts); i++) {
        const tally t = tally_of(*state, texts[i / 2], 0, i % 2 ? CLB_BFLOAT16 : CLB_FLOAT32, 300);
        if (t.stages != 1 || t.attending != 1 || t.bytes != 0)
            fail_msg("%s: %d stages, %.0f bytes", texts[i / 2], t.stages, t.bytes);
    }
}

static void scores_that_something_else_needs_are_stored(void **state)
{
    static const char *const texts[] = {SCORES "p = softmax(s, -1); p @ v, p",
                                        SCORES "softmax(s, -1) @ v, s.amin(-1)",
                                        SCORES "top = s.amax(-1, True); softmax(s, -1) @ (v + top)",
                                        SCORES "softmax(s, -2) @ v",
                                        SCORES "softmax(s + s.mT, -1) @ v",
                                        SCORES "torch.where(m > 0, softmax(s, -1), 0) @ v",
                                        SCORES "gelu(s) @ v"};
    for (size_t i = 0; i < CLBI_COUNT(texts); i++)
        if (tally_of(*state, texts[i], 0, CLB_FLOAT32, 300).attending != 0)
            fail_msg("%s", texts[i]);
}

/* No loop could take these scores a tile at a time. */
static void scores_that_are_no_tiles_are_stored(void **state)
{
    static const char *const texts[] = {
        HEADER "exp((q @ k.mT).diagonal(0, -2, -1) - m[..., 0, :1]) @ v[0, 0]",
        HEADER "e = q[..., None, :].expand(2, 6, 30, 30, 40).sin(); "
               "torch.einsum('bhijd,bhjd->bhij', e, k).softmax(-1) @ v, e"};
    for (size_t i = 0; i < CLBI_COUNT(texts); i++)
        if (tally_of(*state, texts[i], 0, CLB_FLOAT32, 30).attending != 0)
            fail_msg("%s", texts[i]);
}

/* Values */

/* The operands on a device in float32, and on the reference in float64. */
typedef struct operands {
    clb_context *reference;
    clb_tensor *tensors[2][4];
    clb_operand args[2][5];
} operands;

static void make_operands(operands *o, clb_context *ctx, int64_t shapes[4][4],
                          double (*value_at)(int operand, int64_t row, int64_t column,
                                             double noise))
{
    uint64_t seed = 1;
    o->reference = open_engine(ENGINE_REFERENCE);
    o->args[0][4] = o->args[1][4] = clb_operand_int(0);
    for (int k = 0; k < 4; k++) {
        const int64_t *shape = shapes[k], count = shape[0] * shape[1] * shape[2] * shape[3];
        double *values = malloc((size_t)count * sizeof *values);
        assert_non_null(values);
        for (int64_t i = 0; i < count; i++)
            values[i] = (float)value_at(k, i / shape[3] % shape[2], i % shape[3],
                                        (double)random_below(&seed, 64) / 32 - 1);
        for (int side = 0; side < 2; side++) {
            o->tensors[side][k] =
                tensor_of(side ? o->reference : ctx, side ? CLB_FLOAT64 : CLB_FLOAT32, 4, shape,
                          (size_t)count, values);
            o->args[side][k] = clb_operand_tensor(o->tensors[side][k]);
        }
        free(values);
    }
}

static void release_operands(operands *o)
{
    for (int i = 0; i < 8; i++)
        clb_tensor_release(o->tensors[i / 4][i % 4]);
    clb_context_release(o->reference);
}

/* It releases both. */
static void assert_near(clb_tensor *const tensors[2], double absolute, double relative)
{
    double *actual = values_of(tensors[0]), *expected = values_of(tensors[1]);
    for (int64_t i = 0; i < clb_tensor_numel(tensors[1]); i++) {
        const double a = actual[i], b = expected[i];
        if (!(isnan(a) && isnan(b)) && !(fabs(a - b) <= absolute + relative * fabs(b)))
            fail_msg("element %d is %.9g for %.9g", (int)i, a, b);
    }
    free(actual);
    free(expected);
    clb_tensor_release(tensors[0]);
    clb_tensor_release(tensors[1]);
}

enum { LONG = 70001, HARD_ROWS = 8 };

/* The dots are 0, so the mask alone gives the scores. The values are positive, and two columns of
 * them round the same way in every addition. */
static double hard_value(int operand, int64_t row, int64_t column, double noise)
{
    if (operand < 3)
        return operand == 0 ? 0 : column == 0 ? 0.1 : column == 1 ? (double)row / 3 : 2 + noise;
    const double scores[HARD_ROWS] = {
        0,
        (double)column * 0x1p-18, /* the maximum rises in every step, but hardly */
        (double)column * 0x1p-8,
        column < LONG - 9 ? -INFINITY : noise,
        -FLT_MAX,
        -INFINITY,
        column == 77 ? INFINITY : noise,
        column == LONG - 77 ? NAN : noise,
    };
    return scores[row];
}

/* With many compute units the keys are split. */
static void long_rows_keep_the_bound_of_a_product(void **state)
{
    clbi_target *target = &clbi_opencl_of(((clb_context *)*state)->backend)->target;
    const int64_t usual = target->compute_units;
    operands o;
    make_operands(
        &o, *state,
        (int64_t[4][4]){
            {1, 1, HARD_ROWS, 2}, {1, 1, LONG, 2}, {1, 1, LONG, 3}, {1, 1, HARD_ROWS, LONG}},
        hard_value);
    for (target->compute_units = 1; target->compute_units <= 8; target->compute_units += 7) {
        CLB_AUTO(clb_expr) *e = NULL;
        clb_tensor *results[2];
        assert_ok(clb_expr_parse(&e, target->compute_units > 1 ? ATTEND(", m") : ATTEND(", m, 0")));
        for (int side = 0; side < 2; side++)
            assert_ok(clb_expr_eval(1, &results[side], e, 5, o.args[side]));
        assert_near(results, 0, 232 * FLT_EPSILON);
    }
    target->compute_units = usual;
    release_operands(&o);
}

/* No query may see the last keys. A loop that did not skip them would make NaN of their values. */
static double hidden_value(int operand, int64_t row, int64_t column, double noise)
{
    (void)column;
    return operand == 2 && row >= 128 ? NAN : noise;
}

static void causal_gradients_are_right_and_skip_what_is_hidden(void **state)
{
    operands o;
    make_operands(&o, *state,
                  (int64_t[4][4]){{1, 4, 45, 20}, {1, 2, 150, 20}, {1, 2, 150, 20}, {1, 4, 45, 20}},
                  hidden_value);
    CLB_AUTO(clb_expr) *e = NULL, *plain = NULL;
    assert_ok(clb_expr_parse(&e, GROUPED(", is_causal=True")));
    assert_ok(clb_expr_parse(&plain, HEADER "F.scaled_dot_product_attention(q, k[:, :, :45], v[:, "
                                            ":, :45], enable_gqa=True, is_causal=True)"));
    clb_tensor *results[2][4];
    for (int side = 0; side < 2; side++)
        assert_ok(clb_expr_eval_vjp(1, results[side], 3, results[side] + 1, side ? plain : e, wrt,
                                    5, o.args[side], 1, &o.args[side][3]));
    for (int i = 0; i < 4; i++)
        assert_near((clb_tensor *const[]){results[0][i], results[1][i]}, 2e-6, 2e-6);
    release_operands(&o);
}

static bool is_on_unit(const char *text, const operands *o)
{
    CLB_AUTO(clb_expr) *e = NULL;
    char *plan = NULL;
    assert_ok(clb_expr_parse(&e, text));
    assert_ok(clb_expr_explain(&plan, e, 5, o->args[0], CLB_EXPLAIN_PLAN));
    const bool found = strstr(plan, "MATRIX_UNIT=") != NULL;
    clb_text_release(plan);
    return found;
}

/* NVIDIA's twin or, with TEST_EVERY_CONFIGURATION=1, each unit's. The values are at most 1, and the
 * weights and the result are each rounded by half an epsilon. */
static void halves_go_to_a_matrix_unit(void **state)
{
    static const char *const texts[] = {
        HEADER "F.scaled_dot_product_attention(q.half(), k.half(), v.half(), m > -1)",
        HEADER "F.scaled_dot_product_attention(q.bfloat16(), k.bfloat16(), v.bfloat16(), m > -1)"};
    clbi_target *target = &clbi_opencl_of(((clb_context *)*state)->backend)->target;
    if (target->cpu_loops)
        skip();
    const clbi_target usual = *target;
    const int last = getenv("TEST_EVERY_CONFIGURATION") ? CLBI_UNIT_XE2 : CLBI_UNIT_NVIDIA;
    operands o;
    make_operands(&o, *state,
                  (int64_t[4][4]){{1, 1, 19, 24}, {1, 1, 70, 24}, {1, 1, 70, 72}, {1, 1, 19, 70}},
                  hidden_value);
    for (int kind = CLBI_UNIT_NVIDIA; kind <= last; kind++) {
        target->matrix_unit = clbi_matrix_unit_of_kind((clbi_unit_kind)kind);
        target->matrix_unit.is_twin = true;
        target->registers = kind <= CLBI_UNIT_CDNA ? 256 : 128;
        assert_true(is_on_unit(texts[kind % 2], &o));
        assert_false(is_on_unit(
            HEADER "q, k, v = [x.half().float() for x in (q, k, v)]; softmax(q @ k.mT, -1) @ v",
            &o));
        CLB_AUTO(clb_expr) *e = NULL, *exact = NULL;
        clb_tensor *results[2];
        assert_ok(clb_expr_parse(&e, texts[kind % 2]));
        assert_ok(clb_expr_parse(&exact, ATTEND(", m > -1")));
        for (int side = 0; side < 2; side++)
            assert_ok(clb_expr_eval(1, &results[side], side ? exact : e, 5, o.args[side]));
        assert_near(results, kind % 2 ? 0x1p-7 : 0x1p-10, 0);
    }
    *target = usual;
    release_operands(&o);
}

int main(int argc, char **argv)
{
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(memory_grows_linearly_with_length),
        cmocka_unit_test(the_work_around_it_shares_its_stage),
        cmocka_unit_test(scores_that_something_else_needs_are_stored),
        cmocka_unit_test(scores_that_are_no_tiles_are_stored),
        cmocka_unit_test(long_rows_keep_the_bound_of_a_product),
        cmocka_unit_test(causal_gradients_are_right_and_skip_what_is_hidden),
        cmocka_unit_test(halves_go_to_a_matrix_unit)};
    return run_on_engines(tests, CLBI_COUNT(tests), ENGINE_CPU_LOOPS, ENGINE_COUNT);
}
