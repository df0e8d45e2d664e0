/* Convolutions, their transposes and the gradients of both, against plain loops. Values are small
 * integers, so every result is exact whatever the order of a sum. */
#include "support/backends.h"

#include "base/text.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

typedef struct axis {
    int64_t size, taps, stride, dilation, padding;
} axis;

typedef struct convolution {
    int rank;
    axis axes[3];
    int64_t batch, groups, channels, filters; /* the last two are those of a group */
    bool is_transposed, is_channels_last;
    clb_dtype dtype;
} convolution;

/* The input, the weights and the output. A transposed convolution goes from Y to X. */
enum { X, W, Y };

typedef struct array {
    int64_t shape[5], count;
    double *values;
    double *sums; /* of the products of the other two */
} array;

static int64_t room_of(const axis *a)
{
    return a->size + 2 * a->padding - (a->taps - 1) * a->dilation - 1;
}

static void make_arrays(array arrays[3], const convolution *c, uint64_t seed)
{
    arrays[X] = (array){.shape = {c->batch, c->groups * c->channels}};
    arrays[W] = (array){.shape = {c->groups * c->filters, c->channels}};
    arrays[Y] = (array){.shape = {c->batch, c->groups * c->filters}};
    for (int d = 0; d < c->rank; d++) {
        arrays[X].shape[2 + d] = c->axes[d].size;
        arrays[W].shape[2 + d] = c->axes[d].taps;
        arrays[Y].shape[2 + d] = room_of(&c->axes[d]) / c->axes[d].stride + 1;
    }
    for (array *a = arrays; a < arrays + 3; a++) {
        a->count = 1;
        for (int d = 0; d < 2 + c->rank; d++)
            a->count *= a->shape[d];
        a->values = test_calloc((size_t)a->count, sizeof *a->values);
        a->sums = test_calloc((size_t)a->count, sizeof *a->sums);
        for (int64_t i = 0; i < a->count; i++)
            a->values[i] = (double)random_below(&seed, 5) - 2;
    }
}

/* Goes through all places and taps of the axes from `d` on. `at` is the index so far in each array.
 */
static void add_products(array arrays[3], const convolution *c, int d, const int64_t at[3])
{
    for (int i = 0; i < 3 && d == c->rank; i++)
        arrays[i].sums[at[i]] += arrays[(i + 1) % 3].values[at[(i + 1) % 3]] *
                                 arrays[(i + 2) % 3].values[at[(i + 2) % 3]];
    if (d == c->rank || d == 3) /* which tells the compiler where the recursion ends */
        return;
    const axis *a = &c->axes[d];
    const int64_t places = arrays[Y].shape[2 + d];
    for (int64_t place = 0; place < places; place++) {
        for (int64_t tap = 0; tap < a->taps; tap++) {
            const int64_t i = place * a->stride + tap * a->dilation - a->padding;
            const int64_t next[] = {at[X] * a->size + i, at[W] * a->taps + tap,
                                    at[Y] * places + place};
            if (i >= 0 && i < a->size)
                add_products(arrays, c, d + 1, next);
        }
    }
}

static void find_sums(array arrays[3], const convolution *c)
{
    for (int64_t y = 0; y < c->batch * c->groups * c->filters; y++)
        for (int64_t channel = 0; channel < c->channels; channel++)
            add_products(arrays, c, 0,
                         (const int64_t[]){y / c->filters * c->channels + channel,
                                           y % (c->groups * c->filters) * c->channels + channel,
                                           y});
}

static void spell(clbi_text *text, const convolution *c)
{
    static const char *const options[] = {"stride", "dilation", "padding", "output_padding"};
    clbi_text_printf(text, "x, w -> F.conv%s%dd(x%s, w, groups=%d",
                     c->is_transposed ? "_transpose" : "", c->rank,
                     c->is_channels_last ? ".movedim(1, -1).contiguous().movedim(-1, 1)" : "",
                     (int)c->groups);
    for (int n = 0; n < 3 + c->is_transposed; n++) {
        clbi_text_printf(text, ", %s=[", options[n]);
        for (const axis *a = c->axes; a < c->axes + c->rank; a++) {
            const int64_t values[] = {a->stride, a->dilation, a->padding, room_of(a) % a->stride};
            clbi_text_printf(text, "%d,", (int)values[n]);
        }
        clbi_text_add(text, "]");
    }
    clbi_text_add(text, ")");
}

static bool passes(const test_backend *on, const convolution *c, uint64_t seed)
{
    array arrays[3];
    make_arrays(arrays, c, seed);
    find_sums(arrays, c);
    CLB_AUTO(clb_context) *ctx = open_backend(on, 4096 + 2 * (uint64_t)arrays[X].count);
    const clb_dtype dtype = c->dtype == CLB_FLOAT64 && !has_float64(ctx) ? CLB_FLOAT32 : c->dtype;
    clb_tensor *given[3], *found[3] = {NULL};
    for (int i = 0; i < 3; i++)
        given[i] = tensor_of(ctx, dtype, 2 + (size_t)c->rank, arrays[i].shape,
                             (size_t)arrays[i].count, arrays[i].values);

    const int from = c->is_transposed ? Y : X, to = X + Y - from;
    clbi_text text = {0};
    spell(&text, c);
    CLB_AUTO(clb_expr) *e = NULL;
    assert_ok(clb_expr_parse(&e, text.data));
    clb_tensor *gradients[2] = {NULL};
    assert_ok(clb_expr_eval_vjp(1, &found[to], 2, gradients, e, (const size_t[]){0, 1},
                                CLB_ARGS(given[from], given[W]), CLB_ARGS(given[to])));
    found[from] = gradients[0];
    found[W] = gradients[1];

    bool agree = true;
    for (int i = 0; i < 3; i++) {
        CLB_AUTO(clb_tensor) *right = tensor_of(ctx, dtype, 2 + (size_t)c->rank, arrays[i].shape,
                                                (size_t)arrays[i].count, arrays[i].sums);
        if (!tensors_agree(found[i], right, 0)) {
            print_error("in array %d of %s\n", i, text.data);
            agree = false;
        }
        clb_tensor_release(given[i]);
        clb_tensor_release(found[i]);
        test_free(arrays[i].values);
        test_free(arrays[i].sums);
    }
    clbi_text_discard(&text);
    return agree;
}

#define DRAW(state, ...)                                                                           \
    ((const int64_t[]){                                                                            \
        __VA_ARGS__}[random_below(state, sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t))])

/* A device gets sizes that fill tiles and vectors, and leave parts of them. */
static bool random_case_passes(const test_backend *on, uint64_t seed)
{
    uint64_t state = seed, *s = &state;
    const bool is_large = !is_reference(on);
    convolution c = {.rank = (int)DRAW(s, 1, 2, 2, 3)};
    c.batch = DRAW(s, 1, 2, 3);
    c.groups = DRAW(s, 1, 1, 2, 5);
    c.channels = is_large ? DRAW(s, 1, 3, 16, 21, 70) : DRAW(s, 1, 2, 3);
    c.filters = is_large ? DRAW(s, 1, 3, 16, 45, 64) : DRAW(s, 1, 2, 3);
    if (c.groups == 5)
        c.channels = c.filters = 1;
    c.is_transposed = DRAW(s, 0, 0, 1);
    c.is_channels_last = DRAW(s, 0, 0, 0, 1);
    c.dtype = (clb_dtype)DRAW(s, CLB_FLOAT32, CLB_FLOAT32, CLB_FLOAT32, CLB_FLOAT16, CLB_FLOAT64);
    static const int64_t longest[2][3] = {{12, 8, 4}, {300, 40, 11}};
    for (axis *a = c.axes; a < c.axes + c.rank; a++) {
        a->taps = 1 + random_below(s, 9 / c.rank);
        a->stride = DRAW(s, 1, 1, 1, 2, 2, 3, 4);
        a->dilation = DRAW(s, 1, 1, 1, 2, 3);
        a->padding = DRAW(s, 0, 0, 1, 1, 2, 4);
        a->size = 1 + random_below(s, longest[is_large][c.rank - 1]);
        a->size -= room_of(a) < 0 ? room_of(a) : 0;
    }
    return passes(on, &c, seed);
}

/* A case takes a device several new kernels, so there they run only if CLB_TEST_CASES is set. */
static void random_cases_match_plain_loops(void **state)
{
    const test_backend *on = *state;
    run_seeded_cases(on, !is_reference(on) ? 0 : on->streamed ? 20 : 150, random_case_passes);
}

static void a_strided_convolution_and_its_gradients_are_right(void **state)
{
    const convolution c = {.rank = 2,
                           .axes = {{14, 4, 2, 1, 1}, {22, 4, 2, 1, 1}},
                           .batch = 2,
                           .groups = 1,
                           .channels = 29,
                           .filters = 61,
                           .dtype = CLB_FLOAT32};
    assert_true(passes(*state, &c, 0));
}

/* Equal terms round the same way again and again. These are more than a CPU may add plainly. */
static void a_deep_convolution_keeps_its_bound(void **state)
{
    CLB_AUTO(clb_context) *ctx = open_backend(*state, 0);
    CLB_AUTO(clb_tensor) *tenth = tensor_of(ctx, CLB_FLOAT32, CLB_DIMS(1), VALUES(0.1));
    CLB_AUTO(clb_tensor) *y = NULL;
    assert_ok(clb_eval(&y, "t -> F.conv1d(t.expand(1, 20000, 34), t.expand(12, 20000, 3))",
                       CLB_ARGS(tenth)));
    const double right = 60000 * (double)0.1F * (double)0.1F;
    double *found = values_of(y), worst = 0;
    for (int64_t i = 0; i < clb_tensor_numel(y); i++)
        worst = fabs(found[i] - right) <= worst ? worst : fabs(found[i] - right);
    free(found);
    assert_true(worst <= 232 * FLT_EPSILON * right);
}

int main(int argc, char **argv)
{
    const backend_test tests[] = {
        {cmocka_unit_test(a_strided_convolution_and_its_gradients_are_right), is_plain_device},
        {cmocka_unit_test(a_deep_convolution_keeps_its_bound), is_plain_device},
        {cmocka_unit_test(random_cases_match_plain_loops), NULL},
    };
    return run_on_backends(tests, argc, argv);
}
