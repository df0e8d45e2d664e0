/* Seeded random programs, fused, against the same ops run one by one: their values, and their work.
 * CLB_TEST_PROGRAMS multiplies the number of programs. */
#include "schedule/counts.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { PARAMETERS = 3, MOST_VALUES = 48, MOST_RESULTS = 3 };

/* `a` and `b` stand for two earlier values. A line that does not suit their shapes is skipped. */
static const char *const lines[] = {
    "a + b",
    "a - b",
    "a*b",
    "a*0.5 + 1",
    "maximum(a, b)",
    "where(a > 0.3, a, b)",
    "a/(b*b + 1)",
    "tanh(a)",
    "sin(a)",
    "sigmoid(a + b)",
    "lgamma(a*a + 1)",
    "sum(a, -1, True)",
    "mean(a, 0, True)",
    "amax(a, -1, True)",
    "amin(a, 0)",
    "mean(a, -1)",
    "mean(a)",
    "softmax(a, -1)",
    "log_softmax(a, 0)",
    "a - mean(a, -1, True)",
    "a/sqrt(var(a, -1, correction=0, keepdim=True) + 1)",
    "tanh(a @ b)",
    "a @ b.mT*0.1",
    "a.mT",
    "a.flip(-1)",
    "a[1:] - a[:-1]",
    "a[..., :1]",
    "a[0]",
    "a[..., 1:]",
    "a[..., ::2]",
    "a.reshape(-1)",
    "a.reshape(2, -1)",
    "a.reshape_as(b)",
    "contiguous(a.mT)",
    "a[None]",
};

typedef struct value {
    const char *line;
    int a, b;
    clb_tensor *tensor;
    int uses;
} value;

typedef struct program {
    int count;
    value values[MOST_VALUES];
    size_t nresults;
    int results[MOST_RESULTS];
    char source[8192];
} program;

static clb_tensor *operand(clb_context *ctx, uint64_t *seed, bool hollow, size_t ndim,
                           const int64_t *shape)
{
    if (hollow)
        return placeholder(ctx, ndim, shape);
    static double values[1 << 14];
    size_t count = 1;
    for (size_t d = 0; d < ndim; d++)
        count *= (size_t)shape[d];
    for (size_t i = 0; i < count; i++)
        values[i] = (double)random_below(seed, 1 << 20) / (1 << 19) - 1;
    return tensor_of(ctx, CLB_FLOAT64, ndim, shape, count, values);
}

static void spell_alone(char *source, size_t size, const value *v)
{
    snprintf(source, size, "a, b -> %s", v->line);
}

/* Runs the line alone or, on placeholders, finds its shape. */
static bool try_line(value *v, const program *p, bool hollow, int64_t most_elements)
{
    char source[128];
    spell_alone(source, sizeof source, v);
    CLB_AUTO(clb_expr) *e = NULL;
    assert_ok(clb_expr_parse(&e, source));
    const clb_tensor *a = p->values[v->a].tensor;
    const clb_tensor *b = p->values[v->b].tensor;
    CLB_AUTO(clb_tensor) *shape = NULL;
    if (clb_expr_infer(1, &shape, e, CLB_ARGS(a, b)) != CLB_OK || clb_tensor_numel(shape) == 0 ||
        clb_tensor_numel(shape) > most_elements)
        return false;
    if (hollow)
        v->tensor = clb_tensor_retain(shape);
    else
        assert_ok(clb_expr_eval(1, &v->tensor, e, CLB_ARGS(a, b)));
    return true;
}

static int pick_recent(uint64_t *seed, int count)
{
    const int64_t reach = random_below(seed, 3) == 0 || count < 3 ? count : 3;
    return count - 1 - (int)random_below(seed, reach);
}

static void write_source(program *p)
{
    char *at = p->source + sprintf(p->source, "v0, v1, v2 ->");
    for (int i = PARAMETERS; i < p->count; i++)
        at += sprintf(at, " a = v%d; b = v%d; v%d = %s;\n", p->values[i].a, p->values[i].b, i,
                      p->values[i].line);
    for (size_t i = 0; i < p->nresults; i++)
        at += sprintf(at, "%s v%d", i ? "," : "", p->results[i]);
}

/* With a `scale` above 1, the operands are placeholders. */
static void generate(program *p, clb_context *ctx, uint64_t seed, int64_t scale)
{
    static const int64_t sizes[] = {2, 3, 6, 16, 34, 70};
    const int64_t rows = sizes[random_below(&seed, 6)] * scale;
    const int64_t columns = random_below(&seed, 3) ? sizes[random_below(&seed, 6)] * scale : rows;
    const bool hollow = scale > 1;
    *p = (program){.count = PARAMETERS};
    p->values[0].tensor = operand(ctx, &seed, hollow, CLB_DIMS(rows, columns));
    p->values[1].tensor = operand(ctx, &seed, hollow, CLB_DIMS(columns));
    p->values[2].tensor = operand(ctx, &seed, hollow, CLB_DIMS(rows, columns));
    const int64_t longest = rows > columns ? rows : columns;
    const int length = PARAMETERS + 2 + (int)random_below(&seed, MOST_VALUES - PARAMETERS - 2);
    while (p->count < length) {
        value *v = &p->values[p->count];
        v->line = lines[random_below(&seed, sizeof lines / sizeof *lines)];
        v->a = pick_recent(&seed, p->count);
        v->b = pick_recent(&seed, p->count);
        p->count += try_line(v, p, hollow, longest * longest);
    }
    p->nresults = 1 + (size_t)random_below(&seed, MOST_RESULTS);
    for (size_t i = 0; i < p->nresults; i++)
        p->results[i] = i == 0 ? p->count - 1 : pick_recent(&seed, p->count);
    write_source(p);
}

static void destroy(program *p)
{
    for (int i = 0; i < p->count; i++)
        clb_tensor_release(p->values[i].tensor);
}

#define ARGUMENTS(p) CLB_ARGS((p).values[0].tensor, (p).values[1].tensor, (p).values[2].tensor)

static uint64_t programs(uint64_t usual)
{
    const char *factor = getenv("CLB_TEST_PROGRAMS");
    return usual * (factor ? strtoull(factor, NULL, 10) : 1);
}

/* Only the order of a sum may differ, and float64 leaves that far below any mistake. */
static void assert_close(const clb_tensor *actual, const clb_tensor *expected, const program *p)
{
    assert_int_equal(clb_tensor_numel(actual), clb_tensor_numel(expected));
    double *got = values_of(actual);
    double *want = values_of(expected);
    for (int64_t i = 0; i < clb_tensor_numel(expected); i++)
        if (!(fabs(got[i] - want[i]) <= 1e-7 * (1 + fabs(want[i]))) && isfinite(want[i]))
            fail_msg("element %lld is %g, not %g, in\n%s", (long long)i, got[i], want[i],
                     p->source);
    free(got);
    free(want);
}

static void evaluate(clb_tensor **outs, const program *p, const clb_operand *args)
{
    CLB_AUTO(clb_expr) *e = NULL;
    assert_ok(clb_expr_parse(&e, p->source));
    assert_ok(clb_expr_eval(p->nresults, outs, e, PARAMETERS, args));
}

static void differentiate(clb_tensor **gradients, const program *p, const clb_operand *args)
{
    const clb_operand ones[] = {clb_operand_int(1), clb_operand_int(1), clb_operand_int(1)};
    CLB_AUTO(clb_expr) *e = NULL;
    assert_ok(clb_expr_parse(&e, p->source));
    assert_ok(clb_expr_vjp(PARAMETERS, gradients, e, (const size_t[]){0, 1, 2}, PARAMETERS, args,
                           p->nresults, ones));
}

static void copy_arguments(clb_tensor **copies, clb_operand *args, clb_context *ctx,
                           const program *p)
{
    for (int i = 0; i < PARAMETERS; i++) {
        const clb_tensor *t = p->values[i].tensor;
        double *values = values_of(t);
        copies[i] = tensor_of(ctx, CLB_FLOAT64, clb_tensor_ndim(t), clb_tensor_shape(t),
                              (size_t)clb_tensor_numel(t), values);
        args[i] = clb_operand_tensor(copies[i]);
        free(values);
    }
}

static void release_all(clb_tensor **tensors, size_t count)
{
    for (size_t i = 0; i < count; i++)
        clb_tensor_release(tensors[i]);
}

static bool is_reference(const clb_context *ctx)
{
    return !clbi_opencl_of(ctx->backend);
}

static void fused_programs_give_the_values_of_their_ops(void **state)
{
    CLB_AUTO(clb_context) *reference = open_engine(ENGINE_REFERENCE);
    static program p;
    for (uint64_t seed = 1; seed <= programs(is_reference(*state) ? 200 : 3); seed++) {
        generate(&p, reference, seed, 1);
        clb_tensor *copies[PARAMETERS], *outs[MOST_RESULTS];
        clb_operand args[PARAMETERS];
        copy_arguments(copies, args, *state, &p);
        evaluate(outs, &p, args);
        for (size_t i = 0; i < p.nresults; i++)
            assert_close(outs[i], p.values[p.results[i]].tensor, &p);
        release_all(outs, p.nresults);
        release_all(copies, PARAMETERS);
        destroy(&p);
    }
}

/* A streaming context gets neither masks nor joined reductions, so its schedule is quite another.
 */
static void gradients_do_not_depend_on_the_schedule(void **state)
{
    CLB_AUTO(clb_context) *reference = open_engine(ENGINE_REFERENCE);
    CLB_AUTO(clb_context) *plain = NULL;
    assert_ok(clb_stream_context_create(&plain, 1, &reference, NULL));
    static program p;
    for (uint64_t seed = 1; seed <= programs(is_reference(*state) ? 100 : 1); seed++) {
        generate(&p, reference, seed, 1);
        clb_tensor *copies[2][PARAMETERS], *gradients[2][PARAMETERS];
        for (int i = 0; i < 2; i++) {
            clb_operand args[PARAMETERS];
            copy_arguments(copies[i], args, i ? plain : *state, &p);
            differentiate(gradients[i], &p, args);
        }
        for (int k = 0; k < PARAMETERS; k++)
            assert_close(gradients[0][k], gradients[1][k], &p);
        for (int i = 0; i < 2; i++) {
            release_all(gradients[i], PARAMETERS);
            release_all(copies[i], PARAMETERS);
        }
        destroy(&p);
    }
}

/* A yardstick of the test's own, apart from the scheduler's costs. */
static double work_of(const counts *c)
{
    const double functions = c->ops[CLB_OP_TANH] + c->ops[CLB_OP_SIN] + c->ops[CLB_OP_SIGMOID] +
                             c->ops[CLB_OP_EXP] + c->ops[CLB_OP_LOG] + 5 * c->ops[CLB_OP_LGAMMA];
    return c->all_ops + 20 * functions + 2 * c->bytes;
}

/* Only the lines that a result needs count. */
static counts count_one_by_one(program *p)
{
    counts alone = {0};
    for (size_t i = 0; i < p->nresults; i++)
        p->values[p->results[i]].uses++;
    for (int i = p->count - 1; i >= PARAMETERS; i--) {
        const value *v = &p->values[i];
        if (v->uses == 0)
            continue;
        char source[128];
        spell_alone(source, sizeof source, v);
        add_counts(&alone, source, 0, CLB_ARGS(p->values[v->a].tensor, p->values[v->b].tensor));
        p->values[v->a].uses++;
        p->values[v->b].uses +=
            strstr(v->line, " b") || strstr(v->line, "b)") || strstr(v->line, "*b");
    }
    return alone;
}

static void fusing_never_adds_much_work(void **state)
{
    static program p;
    double log_ratios = 0;
    const uint64_t count = programs(300);
    for (uint64_t seed = 1; seed <= count; seed++) {
        generate(&p, *state, seed, 64);
        const counts fused = counts_of(p.source, 0, ARGUMENTS(p));
        const counts alone = count_one_by_one(&p);
        const double copies = 16.0 * (double)clb_tensor_numel(p.values[0].tensor);
        const double ratio =
            work_of(&fused) / (work_of(&alone) + (double)(p.nresults - 1) * copies);
        if (ratio > 1.5 || fused.stages > alone.stages + p.nresults)
            fail_msg("seed %llu: %.2f times the work, in %zu stages against %zu, in\n%s",
                     (unsigned long long)seed, ratio, fused.stages, alone.stages, p.source);
        log_ratios += log(ratio);
        destroy(&p);
    }
    assert_true(exp(log_ratios / (double)count) < 0.7);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fusing_never_adds_much_work),
        cmocka_unit_test(fused_programs_give_the_values_of_their_ops),
        cmocka_unit_test(gradients_do_not_depend_on_the_schedule),
    };
    return run_on_every_engine(tests);
}
