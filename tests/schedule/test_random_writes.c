/* Seeded random programs that write their operands and read them in turns. Each is held to the same
 * text on clones, which writes nothing in place. support/backends.h says how to choose the programs
 * and the back ends. The values are small integers, so every dtype holds them exactly. */
#include "support/backends.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT(list) ((int64_t)(sizeof(list) / sizeof *(list)))

/* `t` is x or y, which are written, and `u` is any tensor of their shape. `a` and `b` are earlier
 * values, `h` is an earlier view, and `n` and `m` are 0, 1 or 2. `i`, `j` and `k` are indices, of
 * which `k` is 0-d. `p` is an integer that has changed since an earlier call. A line that does not
 * suit the shapes is skipped. */
static const char *const lines[] = {
    "t += u",
    "t -= a",
    "t.copy_(u)",
    "t.copy_(u.flip(0))",
    "t.copy_(a)",
    "t[n] = a",
    "t[n] = u[m]",
    "t[n] += u[m]",
    "t[n, :, m] = a",
    "t[n][m] = u[m][n] + 1",
    "t[n][:, m][1:] = 3",
    "t[:, n] = u[:, m].flip(0)",
    "t[1:] = u[:-1]",
    "t[:, 1:-1] = (u[:, :-2] + u[:, 2:]) % 5",
    "t[..., ::2] += 1",
    "t[n, m] = u[m].sum(0) % 5",
    "t[n, :, :3] = u[m] @ u[n, :t.shape[2], :3] % 5",
    "t.permute(2, 0, 1)[n] = u[..., m]",
    "t.mT[n, m] *= -1",
    "t[n].unflatten(0, (2, -1))[1, m] = 4",
    "t[n].diagonal().add_(1)",
    "t[p] = a",
    "t[p, n] = u[m, p]",
    "t[n, p:p + 2] += u[m, 1:3]",
    "t[n, :p + 2] = u[m, 1:p + 3]",
    "t[p][:, m] = 1",
    "t[p][:, p][p - 1:p + 1] += 1",
    "t[p].T[m, p:p + 2] = u[n, 0, :2]",
    "t[p][:p + 2] = 2",
    "t[:, p].mul_(2)",
    "h = t[:, p:p + 3]",
    "b = a; a = u[n, :p + 2].sum(0) % 5",
    "b = a; a = u[p, m].clone()",
    "h += 1",
    "h[m] = a",
    "h[m] = h[n] - 1",
    "h = t[n]",
    "h = t[:, m]",
    "h = t.transpose(0, 1)[1:]",
    "c = u.clone()",
    "c[n] = a",
    "b = a; a = u[n].clone()",
    "b = a; a = u[n, m] - 1",
    "b = a; a = u * 2",
    "b = a; a = h % 3",
    "a = (a + b) % 5",
    "a = (a + u) % 5",
    "b = a; a = u[n, :m + 2].sum(0) % 5",
    "b = a; a = u.amax(1, keepdim=True)",
    "b = a; a = u[n].reshape(2, -1).sum(0).view(-1, u.shape[2])[0] % 5",
    "b = a; a = u.unfold(2, 2, 1).sum(-1)[n, m, 0]",
    "b = a; a = cat([u[n, 1:], u[m, :1]])",
};

static const char *const indexed_lines[] = {
    "t[j] = u[:3]",
    "t[n, i] = a",
    "t[n, i] = u[m, :3]",
    "t[n, i] += 1",
    "t[n, i] = u[m, i.flip(0)]",
    "t[:, k] = u[:, m]",
    "t[n, k] += u[m, k]",
    "t[j, i] = u[n, :3]",
    "t[j, :, j] = u[:3, :, m]",
    "t[j, i, j] = 2",
    "t.index_copy_(1, i, u[:, :3])",
    "t.index_add_(1, i, u[:, :3] % 3)",
    "t[n].index_add_(0, i, u[m, :3], alpha=2)",
    "t[n].index_fill_(0, i, 3)",
    "t.index_put_((j, i), u[n, :3] % 3, accumulate=True)",
    "t[n].scatter_(0, i[None], u[m])",
    "t.scatter_add_(1, i[None, :, None], u % 3)",
    "t[n].scatter_reduce_(0, i[:, None], u[m], 'amax', include_self=False)",
    "t[n, arange(300) * 7 % t.shape[1]] = 1",
    "t[n, u[m, :2, 0].long().abs() % 3] = 2",
    "t[p, i] = a",
    "t[p].index_add_(0, i, u[m, :3])",
    "t[:, p:p + 3][j, j] = u[m, :3]",
    "t[k].mul_(2)",
    "h = t[k]",
    "h[j] = 1",
    "b = a; a = u[n, i][m].clone()",
    "b = a; a = u[:, k] + 1",
    "b = a; a = u[n].cumsum(1) % 5",
};

enum { X, Y, Z, I, J, K, P, OPERANDS };

typedef struct program {
    clb_dtype dtype;
    int64_t shape[3];
    int layouts[2];
    uint64_t seed; /* of the values */
    enum { INOUT, DESTINATIONS, OVERLAPPED, BAD_INDEX, CHECKED, GRADIENT, WAYS } way;
    char body[4096];
} program;

/* `whole` is the tensor in which the result lies, so that a write beside it would show. */
static clb_tensor *written_operand(clb_tensor **whole, clb_context *ctx, const program *p,
                                   int which)
{
    uint64_t seed = p->seed + (uint64_t)which;
    const int layout = p->layouts[which];
    const int64_t *size = p->shape;
    const size_t count = (size_t)((size[0] + 1) * (size[1] + 1) * (size[2] + 1));
    double *values = malloc(count * sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = (double)random_below(&seed, 9) - 4;
    *whole = tensor_of(ctx, p->dtype, CLB_DIMS((int64_t)count), count, values);
    free(values);
    const int64_t strides[][3] = {{size[1] * size[2], size[2], 1},
                                  {(size[1] + 1) * (size[2] + 1), size[2] + 1, 1},
                                  {1, size[0] * size[2], size[0]}};
    clb_tensor *t = NULL;
    assert_ok(clb_as_strided(&t, *whole, 3, size, strides[layout], layout == 1 ? 5 : 0));
    return t;
}

typedef struct operands {
    clb_tensor *wholes[2], *tensors[P];
    clb_operand args[OPERANDS];
} operands;

/* Where z is a view of x, the text reads it only at its start. */
static operands make_operands(clb_context *ctx, const program *p, bool in_place)
{
    operands o;
    const double last = (double)p->shape[1] - 1, bad = in_place && p->way == BAD_INDEX ? 1000 : 0;
    for (int k = X; k <= Y; k++)
        o.tensors[k] = written_operand(&o.wholes[k], ctx, p, k);
    assert_ok(p->way == OVERLAPPED ? clb_flip(&o.tensors[Z], o.tensors[X], CLB_DIMS(1))
                                   : clb_clone(&o.tensors[Z], o.tensors[Y]));
    o.tensors[I] =
        tensor_of(ctx, CLB_INT64, CLB_DIMS(3), VALUES(last, 1 + bad, p->seed % 2 ? last : 0));
    o.tensors[J] = tensor_of(ctx, CLB_INT32, CLB_DIMS(3), VALUES(2, 0, 2));
    o.tensors[K] = tensor_of(ctx, CLB_INT64, 0, NULL, VALUES(2));
    o.args[P] = clb_operand_int(2);
    for (int k = 0; k < P; k++)
        o.args[k] = k <= Y && in_place && p->way != DESTINATIONS ? CLB_INOUT(o.tensors[k])
                                                                 : clb_operand_tensor(o.tensors[k]);
    return o;
}

static void release_all(clb_tensor **tensors, size_t count)
{
    for (size_t i = 0; i < count; i++)
        clb_tensor_release(tensors[i]);
}

static void release_operands(operands *o)
{
    release_all(o->wholes, 2);
    release_all(o->tensors, P);
}

static clb_expr *parse(const program *p, const char *before, const char *results)
{
    static char source[sizeof p->body + 256];
    snprintf(source, sizeof source,
             "x, y, z, i, j, k, p -> %s\nc = z.clone(); a = b = z[0, 0] * 2; h = x[0]\n%s%s",
             before, p->body, results);
    clb_expr *e = NULL;
    assert_ok(clb_expr_parse(&e, source));
    return e;
}

static const char clones[] = "x = x.clone(); y = y.clone()";

static void generate(program *p, clb_context *reference, uint64_t seed, bool streams)
{
    static const clb_dtype dtypes[] = {CLB_FLOAT32, CLB_FLOAT16, CLB_INT64};
    static const int64_t rows[] = {6, 8, 100, 200};
    *p = (program){.way = (int)(seed % WAYS), .seed = seed / WAYS};
    p->way = streams && (p->way == BAD_INDEX || p->way == CHECKED) ? INOUT : p->way;
    p->dtype = dtypes[p->way == GRADIENT ? 0 : random_below(&seed, 3)];
    p->shape[0] = 3 + random_below(&seed, 2);
    p->shape[1] = rows[random_below(&seed, 4)];
    p->shape[2] = 3 + random_below(&seed, 4);
    p->layouts[X] = (int)random_below(&seed, 3);
    p->layouts[Y] = (int)random_below(&seed, 3);
    operands o = make_operands(reference, p, false);
    for (int64_t wanted = 1 + random_below(&seed, 14); wanted > 0;) {
        const int64_t n = random_below(&seed, COUNT(lines) + (streams ? 0 : COUNT(indexed_lines)));
        const int64_t draw = random_below(&seed, 2 * 3 * 3 * 3);
        const size_t end = strlen(p->body);
        sprintf(p->body + end, "t, u, n, m = %c, %c, %d, %d; %s\n", "xy"[draw % 2],
                "xyc"[draw / 2 % 3], (int)(draw / 6 % 3), (int)(draw / 18),
                n < COUNT(lines) ? lines[n] : indexed_lines[n - COUNT(lines)]);
        CLB_AUTO(clb_expr) *e = parse(p, clones, "a, b, x, y");
        if (clb_expr_count_results(&(size_t){0}, e, OPERANDS, o.args) == CLB_OK)
            wanted--;
        else
            p->body[end] = '\0';
    }
    if (p->way == BAD_INDEX)
        sprintf(p->body + strlen(p->body), "x[0, i] = 1\n");
    release_operands(&o);
}

/* Two results, or for GRADIENT the gradients of their sum for x and y. */
static void evaluate(clb_tensor **outs, const program *p, const clb_expr *e, const operands *o)
{
    assert_ok(p->way == GRADIENT ? clb_expr_vjp(2, outs, e, (const size_t[]){X, Y}, OPERANDS,
                                                o->args, CLB_ARGS(1, 1))
                                 : clb_expr_eval(2, outs, e, OPERANDS, o->args));
}

/* Half of the programs that write in place have run before, with another p. */
static void run(clb_tensor **outs, const program *p, const char *before, const operands *o)
{
    CLB_AUTO(clb_expr) *e = parse(p, before, p->way == GRADIENT ? "a + y.sum(), b * 1" : "a, b");
    if (!*before && p->seed / 2 % 2) {
        operands earlier = make_operands(clb_tensor_context(o->tensors[X]), p, true);
        earlier.args[P] = clb_operand_int(1);
        evaluate(outs, p, e, &earlier);
        release_all(outs, 2);
        release_operands(&earlier);
    }
    evaluate(outs, p, e, o);
}

static bool passes_check(const program *p, const operands *o)
{
    clb_check_report report = {.struct_size = sizeof report};
    CLB_AUTO(clb_expr) *e = parse(p, "", "a, b");
    assert_ok(clb_expr_check(&report, e, OPERANDS, o->args));
    return report.checked > 0 && report.mismatches == 0;
}

/* Writes the right values into x and y, by way of new tensors. */
static void write_expected(const program *p, const operands *o)
{
    clb_tensor *values[2];
    CLB_AUTO(clb_expr) *e = parse(p, clones, "x, y");
    assert_ok(clb_expr_eval(2, values, e, OPERANDS, o->args));
    for (int k = X; k <= Y; k++)
        assert_ok(clb_copy_(o->tensors[k], values[k]));
    release_all(values, 2);
}

static bool results_agree(const program *p, const operands *actual, const operands *expected)
{
    clb_tensor *got[2], *wanted[2];
    run(got, p, "", actual);
    run(wanted, p, clones, expected);
    bool passes = true;
    if (p->way == BAD_INDEX) {
        assert_refused(clb_tensor_sync(got[0]), CLB_ERROR_SHAPE, "index 1001");
        assert_refused(clb_tensor_sync(actual->tensors[X]), CLB_ERROR_SHAPE, "not written");
        (void)clb_tensor_sync(actual->tensors[Y]);
    }
    for (int k = 0; k < 2 && p->way != BAD_INDEX; k++)
        passes &= tensors_agree(got[k], wanted[k], 1e-5);
    release_all(got, 2);
    release_all(wanted, 2);
    return passes;
}

static bool program_passes(const test_backend *on, uint64_t seed)
{
    CLB_AUTO(clb_context) *reference = open_engine(ENGINE_REFERENCE);
    CLB_AUTO(clb_context) *ctx = open_backend(on, seed / WAYS % 2 ? 1000 : 0);
    static program p;
    generate(&p, reference, seed, on->streamed);
    operands actual = make_operands(ctx, &p, true), expected = make_operands(reference, &p, false);
    bool passes = p.way != CHECKED || passes_check(&p, &actual);
    if (p.way == DESTINATIONS) {
        CLB_AUTO(clb_expr) *e = parse(&p, "", "x, y");
        assert_ok(clb_expr_eval_into(2, actual.tensors, e, OPERANDS, actual.args));
    } else {
        passes &= results_agree(&p, &actual, &expected);
    }
    if (p.way != BAD_INDEX)
        write_expected(&p, &expected);
    for (int k = X; k <= Y; k++)
        passes &= tensors_agree(actual.wholes[k], expected.wholes[k], 0);
    if (!passes)
        print_error("in way %d, for %s (%d, %d, %d) in layouts %d and %d, of\n%s", (int)p.way,
                    clb_dtype_name(p.dtype), (int)p.shape[0], (int)p.shape[1], (int)p.shape[2],
                    p.layouts[X], p.layouts[Y], p.body);
    release_operands(&actual);
    release_operands(&expected);
    assert_int_equal(stats_of(ctx).live_tensors, 0);
    return passes;
}

static void writes_in_place_give_what_clones_do(void **state)
{
    const test_backend *on = *state;
    run_seeded_cases(on, is_reference(on) ? 96 : is_plain_device(on), program_passes);
}

int main(int argc, char **argv)
{
    const backend_test tests[] = {{cmocka_unit_test(writes_in_place_give_what_clones_do), NULL}};
    return run_on_backends(tests, argc, argv);
}
