/* write_kernels FOLDER: writes the GPU-shaped kernels that compile.sh hands to GPU compilers.
 *
 * wide-* are the main loops, which must access memory 128 bits at a time and spill nothing. lean-*
 * must only spill nothing. ops-* hold every op and cast, many to a kernel, and must only compile.
 * The file `options` holds what the library would pass to the compiler.
 */
#include "support/scratch.h"

#include "backend/opencl/compiler.h"
#include "check/selftest.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct shape {
    size_t ndim;
    int64_t size[6];
} shape;

typedef struct loop_case {
    const char *name;
    const char *source;
    clb_dtype dtype;
    shape a, b;
} loop_case;

// clang-format off
#define SQUARE {2, {4096, 4096}}
#define ODD {2, {4093, 4093}}
#define PIXELS {2, {1 << 20, 3}}
#define ROW {1, {4096}}
#define PLANES {4, {64, 3, 256, 256}}
#define CHANNELS {3, {3, 1, 1}}

static const loop_case loop_cases[] = {
    {"wide-same", "a, b -> a + b", CLB_FLOAT32, SQUARE, SQUARE},
    {"wide-bias", "a, b -> a + b", CLB_FLOAT32, SQUARE, ROW},
    {"wide-nchw", "a, b -> a * b", CLB_FLOAT32, PLANES, CHANNELS},
    {"wide-nhwc", "a, b -> a * b", CLB_FLOAT32, {4, {64, 256, 256, 3}}, {1, {3}}},
    {"wide-sigmoid", "a, b -> sigmoid(a + b)", CLB_FLOAT32, SQUARE, ROW},
    {"wide-gelu", "a, b -> gelu(a + b)", CLB_FLOAT32, SQUARE, ROW},
    {"wide-bytes", "a, b -> a + b", CLB_UINT8, SQUARE, ROW},
    {"wide-halves", "a, b -> a + b", CLB_FLOAT16, SQUARE, ROW},
    {"wide-long-indices", "a, b -> a + b", CLB_FLOAT32, {2, {1 << 21, 4096}}, ROW},
    {"wide-transposed", "a, b -> a + b.T", CLB_FLOAT32, SQUARE, SQUARE},
    {"wide-row-sums", "a, b -> sum(a * b, -1)", CLB_FLOAT32, SQUARE, SQUARE},
    {"wide-column-sums", "a, b -> sum(a * b, 0)", CLB_FLOAT32, SQUARE, SQUARE},
    {"wide-gray", "a, b -> sum(a * b, 1)", CLB_FLOAT32, PLANES, CHANNELS},
    {"lean-product", "a, b -> relu(a @ b + b[0])", CLB_FLOAT32, SQUARE, SQUARE},
    {"lean-turned-product", "a, b -> a.T @ b.T", CLB_FLOAT32, SQUARE, SQUARE},
    {"lean-half-product", "a, b -> a @ b.T", CLB_FLOAT16, SQUARE, SQUARE},
    {"lean-odd-rows", "a, b -> a + b", CLB_UINT8, ODD, {1, {4093}}},
    {"lean-odd-transposed", "a, b -> a + b.T", CLB_FLOAT32, ODD, ODD},
    {"lean-to-planes", "a, b -> contiguous((a * b).T)", CLB_FLOAT32, PIXELS, {1, {3}}},
    {"lean-odd-softmax", "a, b -> softmax(a + b, -1)", CLB_FLOAT32, ODD, ODD},
    {"lean-short-rows", "a, b -> sum(a * b, 1)", CLB_FLOAT32, PIXELS, PIXELS},
    {"lean-few-columns", "a, b -> sum(a * b, 0)", CLB_FLOAT32, PIXELS, PIXELS},
    {"lean-softmax", "a, b -> softmax(a + b, -1)", CLB_FLOAT32, SQUARE, ROW},
    {"lean-argmax", "a, b -> argmax(a + b, 1)", CLB_FLOAT32, SQUARE, ROW},
    {"lean-rank6", "a, b -> a + b", CLB_FLOAT32, {6, {7, 1, 7, 1, 7, 1}}, {6, {1, 7, 1, 7, 1, 7}}},
    {"lean-reversed", "a, b -> a[:, ::-1] + b", CLB_FLOAT32, SQUARE, ROW},
    {"lean-gathered", "a, b -> a[:, ::5] + b[::5]", CLB_FLOAT32, SQUARE, ROW},
    {"lean-indexed", "a, b -> a[b.long()] * 2", CLB_FLOAT32, SQUARE, ROW},
    {"wide-scan", "a, b -> cumsum(a + b, 0)", CLB_FLOAT32, SQUARE, ROW},
    {"wide-row-scan", "a, b -> cumsum(a + b, 1)", CLB_FLOAT32, SQUARE, ROW},
    {"lean-odd-scan", "a, b -> cumsum(a + b, 1)", CLB_FLOAT32, ODD, ODD},
    {"lean-sort", "a, b -> argsort(a + b)", CLB_FLOAT32, SQUARE, ROW},
    {"lean-double-product", "a, b -> a @ b", CLB_FLOAT64, ODD, ODD},
};
// clang-format on

static const char *folder;

/* A kernel after the first of an expression only combines partial results. */
static void write_kernels(const char *name, const clb_expr *e, size_t nargs,
                          const clb_operand *args)
{
    static const char start[] = "/* ---- kernel source ---- */";
    char *text = NULL;
    assert_ok(clb_expr_explain(&text, e, nargs, args, CLB_EXPLAIN_SOURCE));
    int count = 0;
    for (const char *at = strstr(text, start); at; at = strstr(at + 1, start), count++) {
        const char *end = strstr(at, "/* ---- end of kernel source ---- */");
        const bool demoted = count > 0 && strncmp(name, "wide", 4) == 0;
        char path[4096];
        snprintf(path, sizeof path, "%s/%s%s-%d.cl", folder, demoted ? "lean" : "",
                 demoted ? name + 4 : name, count);
        FILE *file = fopen(path, "w");
        assert_true(file && end);
        assert_int_equal(fwrite(at, (size_t)(end - at), 1, file), 1);
        assert_int_equal(fclose(file), 0);
    }
    assert_true(count > 0);
    clb_text_release(text);
}

static void writes_every_loop(void **state)
{
    (void)state;
    CLB_AUTO(clb_context) *ctx = open_engine(ENGINE_GPU_LOOPS);
    for (size_t i = 0; i < sizeof loop_cases / sizeof *loop_cases; i++) {
        const loop_case *c = &loop_cases[i];
        CLB_AUTO(clb_tensor) *a = NULL;
        CLB_AUTO(clb_tensor) *b = NULL;
        CLB_AUTO(clb_expr) *e = NULL;
        assert_ok(clb_tensor_placeholder(&a, ctx, c->dtype, c->a.ndim, c->a.size));
        assert_ok(clb_tensor_placeholder(&b, ctx, c->dtype, c->b.ndim, c->b.size));
        assert_ok(clb_expr_parse(&e, c->source));
        write_kernels(c->name, e, CLB_ARGS(a, b));
    }
}

static void write_calls(clb_context *ctx, clb_dtype dtype)
{
    static clbi_selftest_calls calls;
    clb_operand operands[CLBI_SELFTEST_OPERANDS];
    clbi_selftest_list(&calls, dtype, true);
    assert_ok(clbi_selftest_operands(operands, ctx, dtype, 0));
    for (size_t first = 0; first < calls.count; first += CLBI_SELFTEST_BATCH) {
        const size_t count = clbi_selftest_batch_size(&calls, first);
        CLB_AUTO(clb_expr) *e = NULL;
        char name[64];
        snprintf(name, sizeof name, "ops-%s-%zu", clb_dtype_name(dtype), first);
        assert_ok(clbi_selftest_parse(&e, &calls.items[first], count));
        write_kernels(name, e, CLBI_SELFTEST_OPERANDS, operands);
    }
    clbi_selftest_release(operands);
}

static void writes_every_op(void **state)
{
    (void)state;
    CLB_AUTO(clb_context) *ctx = open_engine(ENGINE_GPU_LOOPS);
    for (clb_dtype dtype = CLB_BOOL; dtype <= CLB_FLOAT64; dtype++)
        write_calls(ctx, dtype);
}

/* They are those of a device that has `fma` and can round a division correctly. */
static void writes_the_options(void **state)
{
    (void)state;
    char path[4096];
    snprintf(path, sizeof path, "%s/options", folder);
    put_file(path, clbi_compiler_options(CL_FP_FMA | CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT, 0).text);
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fputs("usage: write_kernels FOLDER\n", stderr);
        return 2;
    }
    folder = argv[1];
    const struct CMUnitTest tests[] = {cmocka_unit_test(writes_the_options),
                                       cmocka_unit_test(writes_every_loop),
                                       cmocka_unit_test(writes_every_op)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
