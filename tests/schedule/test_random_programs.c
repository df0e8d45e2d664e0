/* Seeded random programs, fused, against the same ops run one by one: their values, and their work.
 * support/backends.h says how to choose the programs and the back ends. */
#include "schedule/counts.h"
#include "support/backends.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { PARAMETERS = 3, MOST_VALUES = 48, MOST_RESULTS = PARAMETERS };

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

static const char *const masked_and_positional_lines[] = {
    "F.pad(a[..., 1:], (0, 1))",
    "F.pad(a[1:], (0, 0, 1, 0), value=0.5)",
    "cat([a[1:], b[:1]])",
    "a.roll(1, -1)",
    "a.tril(1)",
    "a*(arange(a.shape[-1]) % 3)",
    "a.unfold(-1, 2, 1).sum(-1)",
    "a*cos(arange(a.shape[-1]).double()).softmax(0)",
    "a + rand_like(b)",
    "F.dropout(a, 0.25)",
};

static const char *const unstreamable_lines[] = {
    "a[arange(a.shape[0])*5 % a.shape[0]]",
    "a[..., arange(a.shape[-1])*3 % a.shape[-1]]",
    "a.index_add(0, arange(b.shape[0]) % a.shape[0] // 2, b)",
    "cumsum(a, -1)*0.1",
    "cumsum(a, 0)*0.1",
};

/* Each has the lines of those before it too. */
typedef enum vocabulary { BASIC, STREAMABLE, COMPLETE } vocabulary;

#define COUNT(list) ((int64_t)(sizeof(list) / sizeof *(list)))

static const char *draw_line(uint64_t *seed, vocabulary allowed)
{
    const int64_t basic = COUNT(lines);
    const int64_t streamable = basic + COUNT(masked_and_positional_lines);
    const int64_t ends[] = {basic, streamable, streamable + COUNT(unstreamable_lines)};
    const int64_t n = random_below(seed, ends[allowed]);
    if (n < basic)
        return lines[n];
    return n < streamable ? masked_and_positional_lines[n - basic]
                          : unstreamable_lines[n - streamable];
}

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

/* The write to the first operand that follows a line, if any, in a program that has writes. The
 * lines go on reading that operand's old values. schedule_random_writes reads the new ones. */
static const char *write_after(int line)
{
    static const char *const writes[] = {"w[0] = a.mean()", "w[:, 1:] += w[:, :-1]", "w *= 0.5",
                                         "w[1:, ::2] = a.amax()", "w.copy_(w.flip(0) + a.mean())"};
    return line % 4 == 3 ? writes[line / 4 % COUNT(writes)] : "pass";
}

static void write_source(program *p, bool writes)
{
    char *at =
        p->source + sprintf(p->source, writes ? "w, v1, v2 -> v0 = w.clone();" : "v0, v1, v2 ->");
    for (int i = PARAMETERS; i < p->count; i++)
        at += sprintf(at, " a = v%d; b = v%d; v%d = %s; %s;\n", p->values[i].a, p->values[i].b, i,
                      p->values[i].line, writes ? write_after(i) : "pass");
    for (size_t i = 0; i < p->nresults; i++)
        at += sprintf(at, "%s v%d", i ? "," : "", p->results[i]);
}

/* With a `scale` above 1, the operands are placeholders. */
static void generate(program *p, clb_context *ctx, uint64_t seed, int64_t scale, vocabulary allowed)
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
        v->line = draw_line(&seed, allowed);
        v->a = pick_recent(&seed, p->count);
        v->b = pick_recent(&seed, p->count);
        p->count += try_line(v, p, hollow, longest * longest);
    }
    p->nresults = 1 + (size_t)random_below(&seed, MOST_RESULTS);
    for (size_t i = 0; i < p->nresults; i++)
        p->results[i] = i == 0 ? p->count - 1 : pick_recent(&seed, p->count);
    write_source(p, false);
}

static void destroy(program *p)
{
    for (int i = 0; i < p->count; i++)
        clb_tensor_release(p->values[i].tensor);
}

#define ARGUMENTS(p) CLB_ARGS((p).values[0].tensor, (p).values[1].tensor, (p).values[2].tensor)

static void release_all(clb_tensor **tensors, size_t count)
{
    for (size_t i = 0; i < count; i++)
        clb_tensor_release(tensors[i]);
}

static clb_tensor *copy_to(clb_context *ctx, const clb_tensor *t)
{
    double *values = values_of(t);
    clb_tensor *copy = tensor_of(ctx, CLB_FLOAT64, clb_tensor_ndim(t), clb_tensor_shape(t),
                                 (size_t)clb_tensor_numel(t), values);
    free(values);
    return copy;
}

/* Gives the program's results, or else the gradient of their sum for each parameter. It draws
 * what the ops drew one by one, on a context that was new. Returns the first operand. */
static clb_tensor *run_fused(clb_tensor **outs, clb_context *ctx, const program *p,
                             bool differentiates)
{
    CLB_AUTO(clb_expr) *e = NULL;
    assert_ok(clb_expr_parse(&e, p->source));
    clb_tensor *v0 = copy_to(ctx, p->values[0].tensor);
    CLB_AUTO(clb_tensor) *v1 = copy_to(ctx, p->values[1].tensor);
    CLB_AUTO(clb_tensor) *v2 = copy_to(ctx, p->values[2].tensor);
    const clb_operand ones[] = {clb_operand_int(1), clb_operand_int(1), clb_operand_int(1)};
    /* A second call finds the program's constants kept. */
    for (int call = 0; call < 1 + (p->count % 2 && strstr(p->source, "arange")); call++) {
        release_all(outs, call == 0 ? 0 : differentiates ? PARAMETERS : p->nresults);
        if (call > 0) {
            clb_tensor_release(v0);
            v0 = copy_to(ctx, p->values[0].tensor);
        }
        assert_ok(clb_context_seed(ctx, 0));
        if (differentiates)
            assert_ok(clb_expr_vjp(PARAMETERS, outs, e, (const size_t[]){0, 1, 2},
                                   CLB_ARGS(CLB_INOUT(v0), v1, v2), p->nresults, ones));
        else
            assert_ok(clb_expr_eval(p->nresults, outs, e, CLB_ARGS(CLB_INOUT(v0), v1, v2)));
    }
    return v0;
}

/* The same writes one by one, each into a new tensor. */
static bool is_written_rightly(const clb_tensor *actual, const program *p, bool writes)
{
    CLB_AUTO(clb_tensor) *w = clb_tensor_retain(p->values[0].tensor);
    for (int i = PARAMETERS; i < p->count && writes; i++) {
        char source[128];
        CLB_AUTO(clb_tensor) *before = w;
        snprintf(source, sizeof source, "w, a -> %s; w", write_after(i));
        assert_ok(clb_eval(&w, source, CLB_ARGS(before, p->values[p->values[i].a].tensor)));
    }
    return tensors_agree(actual, w, 1e-7);
}

/* The values are those of the ops one by one. The gradients come from another schedule: the
 * reference's or, to judge that itself, a stream's, which has neither masks nor joined reductions.
 */
static void find_right_answers(clb_tensor **outs, const test_backend *on, const program *p,
                               bool differentiates)
{
    clb_context *reference = clb_tensor_context(p->values[0].tensor);
    CLB_AUTO(clb_context) *stream = NULL;
    if (is_reference(on) && !on->streamed)
        assert_ok(clb_stream_context_create(&stream, 1, &reference, NULL));
    if (differentiates)
        clb_tensor_release(run_fused(outs, stream ? stream : reference, p, true));
    for (size_t i = 0; i < p->nresults && !differentiates; i++)
        outs[i] = clb_tensor_retain(p->values[p->results[i]].tensor);
}

/* An odd seed tests the gradients, and every third has writes. Only the order of a sum may differ,
 * and float64 leaves that far below any mistake. */
static bool program_passes(const test_backend *on, uint64_t seed)
{
    static const uint64_t block_bytes[] = {1000, 4000, 30000, 0};
    const bool differentiates = seed % 2;
    const bool streams = on->streamed || (differentiates && is_reference(on));
    CLB_AUTO(clb_context) *reference = open_engine(ENGINE_REFERENCE);
    CLB_AUTO(clb_context) *ctx = open_backend(on, block_bytes[seed / 2 % 4]);
    static program p;
    generate(&p, reference, seed, 1, streams ? STREAMABLE : COMPLETE);
    clb_tensor *actual[PARAMETERS], *expected[PARAMETERS];
    const bool writes = seed % 3 == 0;
    write_source(&p, writes);
    clb_tensor *first = run_fused(actual, ctx, &p, differentiates);
    bool passes = is_written_rightly(first, &p, writes);
    clb_tensor_release(first);
    write_source(&p, false);
    find_right_answers(expected, on, &p, differentiates);
    const size_t count = differentiates ? PARAMETERS : p.nresults;
    for (size_t i = 0; i < count; i++)
        passes &= tensors_agree(actual[i], expected[i], 1e-7);
    write_source(&p, writes);
    if (!passes)
        print_error("in the %s of\n%s\n", differentiates ? "gradients" : "values", p.source);
    release_all(actual, count);
    release_all(expected, count);
    destroy(&p);
    assert_int_equal(stats_of(ctx).live_tensors, 0);
    return passes;
}

static void fused_programs_have_the_right_values_and_gradients(void **state)
{
    const test_backend *on = *state;
    clb_context *device = open_engine(on->engine);
    const bool can_run = has_float64(device);
    clb_context_release(device);
    if (!can_run)
        skip();
    const uint64_t usual = is_reference(on) ? 150 : is_plain_device(on) ? 2 : 1;
    run_seeded_cases(on, usual, program_passes);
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
    CLB_AUTO(clb_context) *ctx = open_engine(((const test_backend *)*state)->engine);
    static program p;
    double log_ratios = 0;
    const uint64_t count = 300;
    for (uint64_t seed = 1; seed <= count; seed++) {
        generate(&p, ctx, seed, 64, BASIC);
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

static bool is_one_for_each_engine(const test_backend *on)
{
    return is_plain_device(on) || (is_reference(on) && !on->streamed);
}

int main(int argc, char **argv)
{
    const backend_test tests[] = {
        {cmocka_unit_test(fusing_never_adds_much_work), is_one_for_each_engine},
        {cmocka_unit_test(fused_programs_have_the_right_values_and_gradients), NULL},
    };
    return run_on_backends(tests, argc, argv);
}
