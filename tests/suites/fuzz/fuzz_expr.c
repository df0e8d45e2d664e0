/* Any text is refused, or evaluates on the reference to what inference promised, passes the check,
 * can be explained and differentiated, and leaks no tensor. */
#include "fuzz.h"

enum { MOST = 64, MAX_RESULT_ELEMENTS = 4096 };

static const char *const names[] = {"x", "y", "d", "h", "i", "u", "m", "z", "e", "s", "n"};

enum { NAME_COUNT = sizeof names / sizeof *names, FLOAT_COUNT = 4 };

static clb_operand tensor(clb_dtype dtype, size_t ndim, const int64_t *shape)
{
    static const float values[] = {-2.5F, 0, 1, 3, 0.25F, 100};
    int64_t count = 1;
    for (size_t i = 0; i < ndim; i++)
        count *= shape[i];
    CLB_AUTO(clb_tensor) *source = NULL;
    clb_tensor *t = NULL;
    EXPECT(clb_tensor_from_host(&source, small_context(), CLB_FLOAT32, ndim, shape, values,
                                (size_t)count * sizeof *values) == CLB_OK);
    EXPECT(clb_cast(&t, source, dtype) == CLB_OK);
    return clb_operand_tensor(t);
}

/* One for each of `names`. */
static const clb_operand *operands(void)
{
    static clb_operand made[NAME_COUNT];
    if (made[0].kind == CLB_OPERAND_NONE) {
        const clb_operand fresh[NAME_COUNT] = {
            tensor(CLB_FLOAT32, CLB_DIMS(2, 3)),
            tensor(CLB_FLOAT32, CLB_DIMS(3)),
            tensor(CLB_FLOAT64, CLB_DIMS(2, 1, 1)),
            tensor(CLB_FLOAT16, CLB_DIMS(3, 2)),
            tensor(CLB_INT64, CLB_DIMS(2, 1)),
            tensor(CLB_UINT8, CLB_DIMS(3)),
            tensor(CLB_BOOL, CLB_DIMS(2, 3)),
            tensor(CLB_INT32, 0, NULL),
            tensor(CLB_FLOAT32, CLB_DIMS(0, 3)),
            clb_operand_float(0.5),
            clb_operand_int(-3),
        };
        memcpy(made, fresh, sizeof made);
    }
    return made;
}

static void release_all(clb_tensor **tensors)
{
    for (size_t i = 0; i < MOST; i++)
        clb_tensor_release(tensors[i]);
}

static bool ran_out(clb_status status)
{
    return status == CLB_ERROR_NO_MEMORY || status == CLB_ERROR_LIMIT;
}

/* The one failure that only running can find. */
static bool met_bad_index(void)
{
    return clb_context_sync(small_context()) == CLB_ERROR_SHAPE;
}

static void differentiate(const clb_expr *e, size_t nresults, size_t nargs, const clb_operand *args)
{
    static const size_t wrt[FLOAT_COUNT] = {0, 1, 2, 3};
    const size_t count = nargs < FLOAT_COUNT ? nargs : FLOAT_COUNT;
    clb_operand ones[MOST];
    for (size_t i = 0; i < MOST; i++)
        ones[i] = clb_operand_float(1);
    clb_tensor *grads[MOST] = {NULL};
    if (clb_expr_vjp(count, grads, e, wrt, nargs, args, nresults, ones) == CLB_OK)
        for (size_t i = 0; i < count; i++)
            EXPECT(same_type(grads[i], args[i].as.tensor));
    release_all(grads);
    (void)met_bad_index();
}

static void evaluate(const clb_expr *e, size_t count, size_t nargs, const clb_operand *args,
                     clb_tensor *const *promised)
{
    for (size_t i = 0; i < count; i++)
        if (clb_tensor_numel(promised[i]) > MAX_RESULT_ELEMENTS)
            return;
    clb_tensor *results[MOST] = {NULL};
    const clb_status status = clb_expr_eval(count, results, e, nargs, args);
    EXPECT(status == CLB_OK || ran_out(status));
    for (size_t i = 0; i < count; i++)
        EXPECT(status == CLB_OK ? same_type(results[i], promised[i]) : !results[i]);
    release_all(results);
    if (met_bad_index() || status != CLB_OK)
        return;
    clb_check_report report = {.struct_size = sizeof report};
    const clb_status checked = clb_expr_check(&report, e, nargs, args);
    EXPECT(checked == CLB_OK ? report.mismatches == 0 : ran_out(checked));
    differentiate(e, count, nargs, args);
}

static void run(const clb_expr *e)
{
    const size_t nargs = clb_expr_parameter_count(e);
    if (nargs > MOST)
        return;
    clb_operand args[MOST];
    for (size_t i = 0; i < nargs; i++)
        args[i] = operands()[i % NAME_COUNT];

    size_t count;
    if (clb_expr_count_results(&count, e, nargs, args) != CLB_OK || count > MOST)
        return;
    char *text;
    (void)clb_expr_explain(&text, e, nargs, args, CLB_EXPLAIN_PLAN);
    clb_text_release(text);
    clb_tensor *promised[MOST] = {NULL};
    if (clb_expr_infer(count, promised, e, nargs, args) == CLB_OK)
        evaluate(e, count, nargs, args, promised);
    release_all(promised);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    (void)operands();
    const uint64_t before = live_tensors();
    char *text = text_of(data, size);
    clb_expr *e;
    if (clb_expr_parse_with(&e, text, NAME_COUNT, names) == CLB_OK)
        run(e);
    else
        EXPECT(!e && *clb_last_error());
    clb_expr_release(e);
    free(text);
    EXPECT(live_tensors() == before);
    return 0;
}
