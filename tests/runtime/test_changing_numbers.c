/* Offsets and lengths that change from call to call: the values are those of a fresh context, and
 * few programs are built. See Note [Padding] in src/graph/padding.h. */
#include "support/backends.h"

#include "base/memory.h"

#include <clbroadcast/detail/bindings.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ROWS = 40, COLUMNS = 24, NUMBERS = 3 };

static bool is_one_device(const test_backend *which)
{
    return is_plain_device(which) && !which->streamed;
}

static bool is_plain_reference(const test_backend *which)
{
    return is_reference(which) && !which->streamed;
}

static clb_tensor *noise(clb_context *ctx, uint64_t seed, size_t ndim, const int64_t *shape)
{
    clb_tensor *t = NULL;
    assert_ok(clb_randn(&t, ctx, CLB_FLOAT32, ndim, shape, seed));
    return t;
}

/* Texts of `x, n, i, j`, where x has ROWS by COLUMNS elements and may be written. */

typedef struct outcome {
    clb_status status;
    char message[256];
    clb_tensor *result, *x;
} outcome;

static outcome run_text(clb_context *ctx, const clb_expr *e, const int64_t *numbers, bool gradient)
{
    double values[ROWS * COLUMNS];
    uint64_t state = 1;
    for (size_t k = 0; k < CLBI_COUNT(values); k++)
        values[k] = (double)random_below(&state, 2001) / 1000 - 1;
    clb_tensor *x =
        tensor_of(ctx, CLB_FLOAT32, CLB_DIMS(ROWS, COLUMNS), CLBI_COUNT(values), values);
    const clb_operand args[] = {gradient ? CLB_ARG(x) : CLB_INOUT(x), CLB_ARG(numbers[0]),
                                CLB_ARG(numbers[1]), CLB_ARG(numbers[2])};
    outcome o = {.x = x};
    o.status = gradient ? clb_expr_vjp(1, &o.result, e, (size_t[]){0}, 4, args, CLB_ARGS(1.0))
                        : clb_expr_eval(1, &o.result, e, 4, args);
    if (o.status != CLB_OK)
        (void)snprintf(o.message, sizeof o.message, "%s", clb_last_error());
    return o;
}

/* Whether its elements leave no gaps, in whatever order. */
static bool is_dense(const clb_tensor *t)
{
    int64_t last = 0;
    for (size_t d = 0; d < clb_tensor_ndim(t); d++)
        last += (clb_tensor_shape(t)[d] - 1) * clb_tensor_strides(t)[d];
    return clb_tensor_numel(t) == 0 || last + 1 == (int64_t)clb_tensor_numel(t);
}

/* Errors must agree too, word for word, but for what a stream cannot do. */
static bool gives_what_a_fresh_context_does(clb_context *ctx, const clb_expr *e,
                                            const int64_t *numbers, bool gradient, bool may_refuse)
{
    CLB_AUTO(clb_context) *fresh = open_engine(ENGINE_REFERENCE);
    const outcome ours = run_text(ctx, e, numbers, gradient);
    const outcome theirs = run_text(fresh, e, numbers, gradient);
    const bool agree =
        (may_refuse && ours.status == CLB_ERROR_UNSUPPORTED) ||
        (ours.status == theirs.status && strcmp(ours.message, theirs.message) == 0 &&
         tensors_agree(ours.x, theirs.x, 2e-3) &&
         (ours.status != CLB_OK ||
          (tensors_agree(ours.result, theirs.result, 2e-3) && is_dense(ours.result))));
    if (!agree)
        print_error("n=%d i=%d j=%d%s: '%s' for '%s'\n", (int)numbers[0], (int)numbers[1],
                    (int)numbers[2], gradient ? ", the gradient" : "", ours.message,
                    theirs.message);
    clb_tensor_release(ours.result);
    clb_tensor_release(theirs.result);
    clb_tensor_release(ours.x);
    clb_tensor_release(theirs.x);
    return agree;
}

static clb_expr *parse(const char *body)
{
    char source[2048];
    clb_expr *e = NULL;
    (void)snprintf(source, sizeof source, "x, n, i, j -> %s", body);
    assert_ok(clb_expr_parse(&e, source));
    return e;
}

/* Random programs. Each piece leaves a matrix in `v`, and many cannot bear padding. */

static const char *const beginnings[] = {"x[:n]",
                                         "x[:, :n]",
                                         "x[i:i + 3]",
                                         "x[i:]",
                                         "x[-n:]",
                                         "x[i:i + n, j:j + 4]",
                                         "x[:n, :n]",
                                         "x[i][None]",
                                         "x[:, j, None]",
                                         "x[i:n:3]",
                                         "x.T[:n + 1]",
                                         "x.sin()[i:n]",
                                         "x.narrow(0, i, n)",
                                         "x.narrow(1, -j, 2)",
                                         "x.select(1, j)[:n, None]",
                                         "torch.cat([x, -x])[i:i + n]",
                                         "x.roll(i, 0)",
                                         "x.roll((n, j), (1, 0))",
                                         "x.flip(0)[i:i + 5, :n]",
                                         "x[n::-1]",
                                         "x.half()[:n].float()",
                                         "x[torch.arange(40) * 7 % 40][i:i + n]",
                                         "x[:1].expand(40, 24)[i:n]",
                                         "x.unfold(0, 4, 2)[j]"};

static const char *const steps[] = {
    "v = v.T",
    "v = torch.complex(v, v.cos()).exp()[j:].sum(0, True).abs()",
    "v = v.abs() ** (j % 5)",
    "v = v + ((v > 0).byte() + 5 * n) % 3",
    "v = v + ((v > 0).char() < 9 * i)",
    "v = v.tanh() + v",
    "v = v * n / 20",
    "v = v.softmax(0)",
    "v = v.log_softmax(1)",
    "v = v - v.mean(0)",
    "v = v.amax(1, keepdim=True) - v",
    "v = v + v.var(0, False)",
    "v = v * v.argmax(0)",
    "v = v + v.argmin()",
    "v = v.cos().prod(0)[None]",
    "v = v @ v.T / 8",
    "v = v.T @ v / 8",
    "v = v.cumsum(0) / 4",
    "v = v.cummax(1).values",
    "v = v.sort(1).values",
    "v = v.flip(0)",
    "v = v[:2]",
    "v = v[-1:]",
    "v = v[1:]",
    "v = v[:, -1, None]",
    "v = v[j:]",
    "v = v[:, :i]",
    "v = v[j % 3][None]",
    "v = v.reshape(-1, 1)",
    "v = v[None].flatten(0, 1)",
    "v = v.reshape(v.shape[0], -1)",
    "v = v.reshape(-1, v.shape[1])",
    "v = v.reshape(v.T.shape)",
    "v = v.T.contiguous().T",
    "v = v.squeeze()[None].flatten(0, -2)",
    "v = v / len(v)",
    "v = v + v.numel() % 7",
    "v = v if v.shape[0] % 2 else -v",
    "v = v + x[:v.shape[0], :1]",
    "v = v + x[:n, :1]",
    "v = v + x[:16, :1]",
    "v = v + torch.arange(v.shape[1]) / 9",
    "v = v + torch.arange(n)[:, None]",
    "v = v + torch.ones(v.shape)",
    "v = torch.zeros_like(v) - v",
    "v = torch.cat([v, v[:1]])",
    "v = torch.cat([v, 2 * v], 1)",
    "v = torch.stack([v, -v]).amin(0)",
    "v = v.tril()",
    "v = F.pad(v, (1, 2))",
    "v = v.roll(1, 0)",
    "v = v.roll(j, 1)",
    "v = v.repeat(2, 1)",
    "v = v.diagonal()[None]",
    "v = F.layer_norm(v, v.shape[1:], eps=0.1)",
    "v = F.scaled_dot_product_attention(v[:1], v, v)",
    "v = sum(v[:3].unbind())[None]",
    "v = F.scaled_dot_product_attention(v, v, v, is_causal=True)",
    "v = x[(v[:, 0] > 0).long()]",
    "v = v[:, torch.tensor([0, -1])]",
    "v = v + v.is_contiguous()",
    "v = v + (v > 0).any(0)",
    "v = v.clone(); v[j % 2] = 5",
    "v = v.clone(); v[:, -1] += 1",
    "v = v.clone(); v[1:j] *= 2",
    "v = v.clone(); v[v > 0] = 2",
    "y = x.clone(); y[:v.shape[0], :1] = v[:, :1]; v = y",
    "y = x.clone(); r = y[i]; y[j] = v.sum(); v = y[:n] + r",
    "y = x * 2; y[i:i + 2][:, j] = v.mean(); y[n % 40] -= y[0]; v = y",
    "x[i] = v.mean()",
    "x[:n] *= 2",
    "x[j:j + 2, i] += 1",
    "x[:n] = x[i:i + n].clone()",
    "x[i:][:, j] = 3",
    "v = v * 1; x[:, j] = x[:, i]; v = v + x[i, j]",
    "x[2, j] = x[(v > 0).sum() % 40, 0]",
    "x.T[j, :n:2] = 7",
    "x.view(-1)[i:i + n] -= 1; v = x[:n]"};

static const char *const endings[] = {"v", "v", "v.T * 2", "v.sum(0)", "v.mean()", "v.norm(dim=1)"};

#define ANY(list) (list)[random_below(&state, CLBI_COUNT(list))]

static bool a_random_program_passes(const test_backend *which, uint64_t seed)
{
    uint64_t state = seed;
    char text[1024];
    int length = snprintf(text, sizeof text, "v = %s; ", ANY(beginnings));
    for (int64_t k = random_below(&state, 4); k > 0; k--)
        length += snprintf(text + length, sizeof text - (size_t)length, "%s; ", ANY(steps));
    (void)snprintf(text + length, sizeof text - (size_t)length, "%s", ANY(endings));
    CLB_AUTO(clb_context) *ctx = open_backend(which, 1 << 16);
    CLB_AUTO(clb_expr) *e = parse(text);
    const bool gradient = random_below(&state, 4) == 0;
    int64_t numbers[NUMBERS] = {9, 5, 4};
    for (int call = 0; call < (is_reference(which) ? 12 : 4); call++) {
        if (!gives_what_a_fresh_context_does(ctx, e, numbers, gradient, which->streamed > 0)) {
            print_error("%s\n", text);
            return false;
        }
        for (int k = 0; k < NUMBERS; k++) {
            const int64_t way = random_below(&state, 8);
            numbers[k] = way == 0  ? random_below(&state, 90) - 45
                         : way < 4 ? random_below(&state, k == 0 ? 41 : 12)
                                   : numbers[k] + way % 2;
        }
    }
    return true;
}

static void random_programs_give_what_a_fresh_context_does(void **state)
{
    const test_backend *which = *state;
    run_seeded_cases(which, is_reference(which) ? 60 : is_one_device(which),
                     a_random_program_passes);
}

/* Counts */

static void offsets_and_lengths_build_few_programs(void **state)
{
    static const struct {
        const char *text;
        uint64_t programs; /* the first, and then one for each bound and each class that is typed */
    } cases[] = {{"x[i] + 1", 2},
                 {"x[i:i + 3].sum(0)", 2},
                 {"x[2 * j:2 * (j + 1), -j - 1] * 2", 2},
                 {"x.exp()[i:i + 8, j:j + 8] * 2", 2},
                 {"x.narrow(0, i, 4) + x.select(0, j)", 2},
                 {"x.roll(n, 1)", 2},
                 {"x * i + (torch.arange(24) <= i)", 1},
                 {"v = x[:, j][1:] * 1; x[:, j] = x[:, 0]; v.cumsum(0)", 2},
                 {"x.roll((i, j), (0, 1))", 2},
                 {"y = x.clone(); y[:, j] = x[:, 0]; y[i] += 1; y", 2},
                 {"x * (1 - 0.9 ** n) / (1 - 0.999 ** n) ** 0.5", 1},
                 {"x[:n].mean(0)", 4},
                 {"x[:n] * 2", 4},
                 {"x.T[:, :n] * 2", 4},
                 {"x.T.contiguous()[:, :n] * 2", 4},
                 {"x[i:].amax()", 4},
                 {"x[:n].softmax(0)[-1]", 4},
                 {"(x[:n] + torch.arange(n)[:, None]).argmax(0) * 1.0 + x[0]", 4},
                 {"(x[:n] @ x[:n].T).tril().sum(1)", 4},
                 {"torch.cat([x[:n], x[None, i]]).sum(0)", 6},
                 {"y = x.clone(); y[:n] = y[:n] * 2; y", 4}};
    for (size_t k = 0; k < 2 * CLBI_COUNT(cases); k++) {
        CLB_AUTO(clb_context) *ctx = open_backend(*state, 0);
        CLB_AUTO(clb_expr) *e = parse(cases[k / 2].text);
        for (int64_t step = 0; step < 30; step++)
            assert_true(gives_what_a_fresh_context_does(
                ctx, e, (int64_t[]){step + 8, step, step % 12}, k % 2, false));
        const uint64_t built = stats_of(ctx).programs_built;
        if (built > cases[k / 2].programs)
            fail_msg("%s built %d programs", cases[k / 2].text, (int)built);
    }
}

static void a_padded_result_takes_at_most_twice_its_memory(void **state)
{
    CLB_AUTO(clb_context) *ctx = open_backend(*state, 0);
    CLB_AUTO(clb_tensor) *x = noise(ctx, 1, CLB_DIMS(64, 5000));
    for (int n = 2; n <= 64; n += 1 + n / 4) {
        CLB_AUTO(clb_tensor) *part = NULL, *zeros = NULL;
        assert_ok(clb_eval(&part, "x, n -> x[:n] + 1", CLB_ARGS(x, n)));
        assert_true(clb_tensor_storage_nbytes(part) < 2 * clb_tensor_nbytes(part));
        assert_ok(clb_eval(&zeros, "x, n -> torch.zeros(n)", CLB_ARGS(x, n)));
        assert_int_equal(clb_tensor_storage_nbytes(zeros), clb_tensor_nbytes(zeros));
    }
}

/* The loop needs a program for each length in any case. */
static void a_length_that_cannot_stay_free_is_not_padded(void **state)
{
    CLB_AUTO(clb_context) *ctx = open_backend(*state, 0);
    CLB_AUTO(clb_tensor) *x = noise(ctx, 1, CLB_DIMS(64));
    for (int n = 3; n < 12; n++) {
        CLB_AUTO(clb_tensor) *y = NULL, *refused = NULL, *flipped = NULL;
        assert_ok(clb_eval(&y, "x, n -> x[:n] * len(range(n + 1))", CLB_ARGS(x, n)));
        assert_int_equal(clb_tensor_storage_nbytes(y), clb_tensor_nbytes(y));
        assert_refused(clb_eval(&refused, "x -> x[64]", CLB_ARGS(x)), CLB_ERROR_SHAPE, "index 64");
        assert_ok(clb_eval(&flipped, "x, n -> x[:n].flip(0)", CLB_ARGS(x, n)));
        assert_non_null(strstr(clb_last_error(), "index 64")); /* not the failed attempt's */
    }
}

static void a_write_that_moves_costs_what_it_touches(void **state)
{
    static const char *const texts[] = {
        "x, k, i -> x[i] = k", "x, k, i -> x[i:i + 3] += x[k.long() * 0, 0]",
        "x, k, i -> old = x[i] * 1; x[i] = k; x[i + 1] = old; x[0] = 0", "x, k, i -> x[:i] *= k"};
    for (size_t t = 0; t < CLBI_COUNT(texts); t++) {
        CLB_AUTO(clb_context) *ctx = open_backend(*state, 0);
        CLB_AUTO(clb_tensor) *x = noise(ctx, 1, CLB_DIMS(20000, 4));
        CLB_AUTO(clb_tensor) *k = noise(ctx, 2, CLB_DIMS(4));
        const clb_context_stats before = stats_of(ctx);
        for (int i = 5; i < 15; i++)
            assert_ok(clb_eval(NULL, texts[t], CLB_ARGS(CLB_INOUT(x), k, i)));
        assert_int_equal(stats_of(ctx).programs_built - before.programs_built, 2);
        assert_true(stats_of(ctx).peak_bytes < before.peak_bytes + 4096);
    }
}

/* A decoder. Its cache holds NaN wherever it has not been written. */

enum { LAYERS = 2, HEADS = 2, WIDTH = 4, TOKENS = 500 };
enum { STATE, WEIGHTS, KEYS, CACHED_VALUES, TABLE, TENSORS };

static const char decoder[] =
    "def step(x, W, K, V, table, n, by_hand):\n"
    "    angles = n * table[0] if by_hand else table[n]\n"
    "    for layer in range(len(K)):\n"
    "        q, k, v = (x @ W[layer]).view(3, -1, 1, K.shape[-1])\n"
    "        K[layer, :, n] = (k * angles.cos())[:, 0]\n"
    "        V[layer, :, n:n + 1] = v\n"
    "        keys, values = K[layer, :, :n + 1], V[layer, :, :n + 1]\n"
    "        if by_hand:\n"
    "            y = (q @ keys.mT / keys.shape[-1] ** 0.5).softmax(-1) @ values\n"
    "        else:\n"
    "            y = F.scaled_dot_product_attention(q, keys, values)\n"
    "        x = (x + y.flatten()).sin()\n"
    "    return x\n";

static clb_tensor *next_state(clb_tensor *const *t, size_t n, bool by_hand)
{
    clb_tensor *x = NULL;
    assert_ok(clb_eval(&x, decoder,
                       CLB_ARGS(t[STATE], t[WEIGHTS], CLB_INOUT(t[KEYS]),
                                CLB_INOUT(t[CACHED_VALUES]), t[TABLE], n, by_hand)));
    return x;
}

static void take_checked_step(clb_tensor **t, size_t n, bool by_hand)
{
    CLB_AUTO(clb_context) *fresh = open_engine(ENGINE_REFERENCE);
    clb_tensor *copies[TENSORS];
    for (int k = 0; k < TENSORS; k++) {
        double *values = values_of(t[k]);
        copies[k] = tensor_of(fresh, CLB_FLOAT32, clb_tensor_ndim(t[k]), clb_tensor_shape(t[k]),
                              (size_t)clb_tensor_numel(t[k]), values);
        free(values);
    }
    CLB_AUTO(clb_tensor) *expected = next_state(copies, n, by_hand);
    CLB_AUTO(clb_tensor) *actual = next_state(t, n, by_hand);
    double *values = values_of(actual);
    assert_false(isnan(values[0]));
    free(values);
    assert_true(tensors_agree(actual, expected, 1e-3));
    for (int k = 0; k < TENSORS; k++) {
        assert_true(tensors_agree(t[k], copies[k], 1e-3));
        clb_tensor_release(copies[k]);
    }
}

static void decode(clb_context *ctx, bool by_hand)
{
    clb_tensor *t[TENSORS] = {[STATE] = noise(ctx, 1, CLB_DIMS(HEADS * WIDTH)),
                              [WEIGHTS] =
                                  noise(ctx, 2, CLB_DIMS(LAYERS, HEADS * WIDTH, 3 * HEADS * WIDTH)),
                              [TABLE] = noise(ctx, 3, CLB_DIMS(TOKENS, WIDTH))};
    for (int k = KEYS; k <= CACHED_VALUES; k++)
        assert_ok(clb_full(&t[k], ctx, CLB_FLOAT32, CLB_DIMS(LAYERS, HEADS, TOKENS, WIDTH),
                           CLB_ARG(NAN)));
    const uint64_t before = stats_of(ctx).programs_built;
    for (size_t n = 0; n < TOKENS; n++) {
        if (n % 61 < 2 || (n & (n - 1)) == 0 || n == TOKENS - 1)
            take_checked_step(t, n, by_hand);
        clb_tensor *x = next_state(t, n, by_hand);
        clb_tensor_release(t[STATE]);
        t[STATE] = x;
    }
    assert_in_range(stats_of(ctx).programs_built - before, 1, 12);
    for (int k = 0; k < TENSORS; k++)
        clb_tensor_release(t[k]);
}

/* Programs are counted above the back end, so each family has one of the two forms. */
static void five_hundred_tokens_build_at_most_twelve_programs(void **state)
{
    const test_backend *which = *state;
    CLB_AUTO(clb_context) *ctx = open_backend(which, 0);
    decode(ctx, which->engine == ENGINE_CPU_LOOPS);
}

/* Only a GPU plans for alignment: see Note [Alignment] in src/runtime/program_cache.c. */
static void alignment_that_varies_builds_few_programs(void **state)
{
    const test_backend *which = *state;
    CLB_AUTO(clb_context) *ctx = open_backend(which, 0);
    CLB_AUTO(clb_tensor) *x = noise(ctx, 1, CLB_DIMS(600));
    double *values = values_of(x);
    const uint64_t before = stats_of(ctx).programs_built;
    for (int k = 0; k < 40; k++) {
        const int starts[] = {k * 4 % 32, k * k % 29};
        CLB_AUTO(clb_tensor) *a = NULL, *b = NULL, *sum = NULL;
        assert_ok(clb_slice(&a, x, 0, starts[0], starts[0] + 512, 1));
        assert_ok(clb_slice(&b, x, 0, starts[1], starts[1] + 512, 1));
        assert_ok(clb_add(&sum, a, b));
        double *sums = values_of(sum);
        for (int i = 0; i < 512; i++)
            assert_true(sums[i] == (float)(values[starts[0] + i] + values[starts[1] + i]));
        free(sums);
    }
    assert_int_equal(stats_of(ctx).programs_built - before,
                     which->engine == ENGINE_GPU_LOOPS ? 3 : 1);
    free(values);
}

int main(int argc, char **argv)
{
    const backend_test tests[] = {
        {cmocka_unit_test(random_programs_give_what_a_fresh_context_does), NULL},
        {cmocka_unit_test(offsets_and_lengths_build_few_programs), is_plain_reference},
        {cmocka_unit_test(a_padded_result_takes_at_most_twice_its_memory), is_plain_reference},
        {cmocka_unit_test(a_length_that_cannot_stay_free_is_not_padded), is_plain_reference},
        {cmocka_unit_test(a_write_that_moves_costs_what_it_touches), is_plain_reference},
        {cmocka_unit_test(five_hundred_tokens_build_at_most_twelve_programs), is_one_device},
        {cmocka_unit_test(alignment_that_varies_builds_few_programs), is_one_device},
    };
    return run_on_backends(tests, argc, argv);
}
