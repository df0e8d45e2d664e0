/* workloads [WORD]: runs the GPU-shaped loops on Oclgrind under counter.cpp, prints the table of
 * docs/gpu-traffic.md, and holds each row to its bounds. WORD picks the rows that contain it. */
#include "support/support.h"

#include "backend/opencl/opencl.h"
#include "counts.h"
#include "runtime/context.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The columns of the table. The least is each input read once, and the result written once. */
typedef struct ratios {
    double moved;     /* over the least */
    double used;      /* of each sector requested */
    double requested; /* over the least */
    double passes;    /* over those without bank conflicts */
} ratios;

typedef struct shape {
    size_t ndim;
    int64_t size[4];
} shape;

typedef struct workload {
    const char *name;
    const char *formula; /* of a, and of b and c if they have shapes */
    clb_dtype dtype;
    shape shapes[3];
    const ratios *bounds;  /* if not the usual ones */
    int64_t compute_units; /* if more than 1, for which even these inputs are planned as large */
} workload;

static const ratios usual = {1.15, 0.5, 4, 1.1};

/* What is known to fall short is held to what it gets now. docs/gpu-traffic.md gives the causes. */
static const ratios wide_sums = {1.15, 0.5, 4, 1.75};
static const ratios odd_tiles = {1.15, 0.45, 4, 1.1};
static const ratios sorted = {2.35, 0.5, 4, 2.2};

#define F32 CLB_FLOAT32
#define S(...)                                                                                     \
    {                                                                                              \
        sizeof((int[]){__VA_ARGS__}) / sizeof(int),                                                \
        {                                                                                          \
            __VA_ARGS__                                                                            \
        }                                                                                          \
    }
#define ROW(name_, formula_, dtype_, ...)                                                          \
    .name = (name_), .formula = (formula_), .dtype = (dtype_), .shapes = {__VA_ARGS__}

static const workload workloads[] = {
    {ROW("aligned rows", "a + b", F32, S(32, 256), S(256))},
    {ROW("odd rows", "a + b", F32, S(33, 251), S(251))},
    {ROW("odd rows", "a + b", CLB_UINT8, S(33, 251), S(251))},
    {ROW("odd rows", "a + b", CLB_FLOAT16, S(33, 251), S(251))},
    {ROW("aligned rows", "a + b", CLB_FLOAT64, S(32, 256), S(256))},
    {ROW("3 channels", "a * b", F32, S(2001, 3), S(3))},
    {ROW("shifted slices", "a[:, 1:] - a[:, :-1]", F32, S(32, 256))},
    {ROW("reversed", "a[:, ::-1] + b", F32, S(32, 256), S(256))},
    {ROW("joined", "cat((a, b), 1)", F32, S(33, 101), S(33, 150))},
    {ROW("aligned tiles", "a + b.T", F32, S(64, 96), S(96, 64))},
    {ROW("odd sizes", "a + b.T", F32, S(93, 125), S(125, 93))},
    {ROW("aligned tiles", "contiguous(a.T)", CLB_UINT8, S(128, 128))},
    {ROW("odd sizes", "contiguous(a.T)", CLB_UINT8, S(93, 125))},
    {ROW("pixels to planes", "contiguous(a.T)", F32, S(2001, 3))},
    {ROW("planes to pixels", "contiguous(a.T)", CLB_UINT8, S(3, 2001))},
    {ROW("aligned rows", "sum(a, 1)", F32, S(32, 512))},
    {ROW("odd rows", "sum(a, 1)", F32, S(33, 501))},
    {ROW("short rows", "sum(a, 1)", F32, S(201, 37))},
    {ROW("3 columns", "sum(a, 1)", F32, S(2001, 3))},
    {ROW("7 columns", "sum(a, 0)", F32, S(2001, 7))},
    {ROW("aligned columns", "sum(a, 0)", F32, S(256, 128))},
    {ROW("aligned columns, 132 units", "sum(a, 0)", F32, S(512, 64)), .compute_units = 132},
    {ROW("odd columns", "amax(a, 0)", CLB_UINT8, S(101, 151))},
    {ROW("3 planes", "sum(a * b, 1)", F32, S(2, 3, 1001), S(3, 1))},
    {ROW("small planes", "sum(a, (0, 2, 3))", F32, S(16, 9, 7, 7))},
    {ROW("split, 132 units", "sum(a)", F32, S(20001)), .compute_units = 132},
    {ROW("aligned rows", "softmax(a, 1)", F32, S(16, 256))},
    {ROW("odd rows", "softmax(a, 1)", F32, S(17, 251))},
    {ROW("columns", "softmax(a, 0)", F32, S(64, 64))},
    {ROW("aligned rows", "F.layer_norm(a, (256,), b, c)", F32, S(32, 256), S(256), S(256))},
    {ROW("odd rows", "F.layer_norm(a, (251,), b, c)", F32, S(33, 251), S(251), S(251))},
    {ROW("rows by index", "a[long(b) % 33]", F32, S(33, 251), S(330))},
    {ROW("aligned tiles", "relu(a @ b + c)", F32, S(128, 64), S(64, 128), S(128))},
    {ROW("aligned tiles", "a @ b.T", F32, S(64, 64), S(64, 64))},
    {ROW("aligned tiles", "a.T @ b", F32, S(64, 64), S(64, 64))},
    {ROW("aligned tiles", "a @ b.T", CLB_FLOAT16, S(64, 64), S(64, 64))},
    {ROW("aligned tiles", "a @ b.T", CLB_FLOAT64, S(64, 64), S(64, 64)), .bounds = &wide_sums},
    {ROW("odd sizes", "a @ b", F32, S(61, 63), S(63, 59)), .bounds = &odd_tiles},
    {ROW("by a vector", "a @ b", F32, S(33, 251), S(251))},
    {ROW("aligned rows", "cumsum(a, 1)", F32, S(64, 128))},
    {ROW("odd rows", "cumsum(a, 1)", F32, S(65, 125))},
    {ROW("aligned columns", "cumsum(a, 0)", F32, S(32, 256))},
    {ROW("odd columns", "cumsum(a, 0)", F32, S(33, 251))},
    {ROW("rows", "argsort(a, 1)", F32, S(8, 256)), .bounds = &sorted},
};

static take_counts_function *take_counts;

static double sectors_of(const clb_tensor *t)
{
    return (double)clb_tensor_nbytes(t) / SECTOR_BYTES;
}

static ratios count(const workload *w)
{
    static const char *const parameters[] = {"a", "a, b", "a, b, c"};
    CLB_AUTO(clb_context) *ctx = open_engine(ENGINE_GPU_LOOPS);
    clbi_opencl_of(ctx->backend)->target.compute_units = w->compute_units ? w->compute_units : 1;
    clb_tensor *inputs[3];
    clb_operand operands[3];
    size_t n = 0;
    double least = 0;
    for (; n < 3 && w->shapes[n].ndim > 0; n++) {
        size_t elements = 1;
        for (size_t d = 0; d < w->shapes[n].ndim; d++)
            elements *= (size_t)w->shapes[n].size[d];
        double *values = test_calloc(elements, sizeof *values);
        uint64_t seed = n;
        for (size_t i = 0; i < elements; i++)
            values[i] = (double)random_below(&seed, 100);
        inputs[n] =
            tensor_of(ctx, w->dtype, w->shapes[n].ndim, w->shapes[n].size, elements, values);
        test_free(values);
        operands[n] = CLB_ARG(inputs[n]);
        least += sectors_of(inputs[n]);
    }

    char source[256];
    snprintf(source, sizeof source, "%s -> %s", parameters[n - 1], w->formula);
    CLB_AUTO(clb_tensor) *result = NULL;
    traffic_counts c;
    assert_ok(clb_context_sync(ctx));
    take_counts(&c);
    assert_ok(clb_eval(&result, source, n, operands));
    assert_ok(clb_context_sync(ctx));
    take_counts(&c);
    least += sectors_of(result);
    while (n > 0)
        clb_tensor_release(inputs[--n]);
    return (ratios){(double)c.moved / least, (double)c.needed / (double)c.requested,
                    (double)c.requested / least,
                    c.passes ? (double)c.passes / (double)c.needed_passes : 1};
}

static void every_workload_keeps_to_its_bounds(void **state)
{
    size_t counted = 0, failures = 0;
    for (const workload *w = workloads; w < workloads + sizeof workloads / sizeof *w; w++) {
        char label[256];
        snprintf(label, sizeof label, "`%s` | `%s`, %s%s", w->formula, clb_dtype_name(w->dtype),
                 w->name, w->bounds ? " (falls short)" : "");
        if (!strstr(label, *state))
            continue;
        const ratios r = count(w), *bounds = w->bounds ? w->bounds : &usual;
        /* Less than the least would mean that the plugin has missed accesses. */
        const bool kept = r.moved >= 1 && r.moved <= bounds->moved && r.used >= bounds->used &&
                          r.requested <= bounds->requested && r.passes <= bounds->passes;
        print_message("| %s | %.2f | %.0f%% | %.1f | %.1f |%s\n", label, r.moved, 100 * r.used,
                      r.requested, r.passes, kept ? "" : " OUT OF BOUNDS");
        counted++;
        failures += !kept;
    }
    assert_true(counted > 0);
    assert_int_equal(failures, 0);
}

int main(int argc, char **argv)
{
    const char *path = getenv("OCLGRIND_PLUGINS");
    void *plugin = path ? dlopen(path, RTLD_NOW) : NULL;
    void *symbol = plugin ? dlsym(plugin, "take_counts") : NULL;
    if (!symbol) {
        fprintf(stderr, "%s\n", path ? dlerror() : "run this through tools/gpu-traffic.sh");
        return 2;
    }
    memcpy(&take_counts, &symbol, sizeof symbol);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(every_workload_keeps_to_its_bounds, argc > 1 ? argv[1] : "")};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
