/* A program whose sizes keep changing must not keep waiting for the compiler. Nothing is compiled.
 */
#include "support/support.h"

#include "backend/opencl/opencl.h"
#include "runtime/context.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_KERNELS = 10 };

static char *kernels[MOST_KERNELS + 1];
static size_t nkernels;

static void note_kernels(const char *explanation)
{
    for (const char *at = explanation; (at = strstr(at, "/* A stage in the loop")); at++) {
        char *source = strndup(at, (size_t)(strstr(at, "__kernel") - at));
        kernels[nkernels] = source;
        size_t first = 0;
        while (strcmp(kernels[first], source) != 0)
            first++;
        if (first < nkernels)
            free(source);
        else
            assert_in_range(++nkernels, 1, MOST_KERNELS);
    }
}

static void attention_over_growing_lengths_needs_few_kernels(void **state)
{
    clbi_target *target = &clbi_opencl_of(((clb_context *)*state)->backend)->target;
    for (target->float_width = 8; target->float_width <= 16; target->float_width *= 2) {
        target->compute_units = 2;
        CLB_AUTO(clb_expr) *e = NULL;
        assert_ok(clb_expr_parse(&e, "q, k, v, m -> softmax(q @ k.mT * 0.125 + m, -1) @ v"));
        for (int64_t n = 1; n <= 300; n++) {
            CLB_AUTO(clb_tensor) *x = NULL;
            CLB_AUTO(clb_tensor) *m = NULL;
            assert_ok(clb_tensor_placeholder(&x, *state, CLB_FLOAT32, CLB_DIMS(1, 12, n, 64)));
            assert_ok(clb_tensor_placeholder(&m, *state, CLB_FLOAT32, CLB_DIMS(n)));
            char *text = NULL;
            assert_ok(clb_expr_explain(&text, e, CLB_ARGS(x, x, x, m), CLB_EXPLAIN_SOURCE));
            note_kernels(text);
            clb_text_release(text);
        }
        print_message("%zu kernels for vectors of %d\n", nkernels, target->float_width);
        assert_true(nkernels >= 3);
        while (nkernels > 0)
            free(kernels[--nkernels]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(attention_over_growing_lengths_needs_few_kernels)};
    return run_on_engine(tests, ENGINE_CPU_LOOPS);
}
