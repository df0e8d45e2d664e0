/* Running a loop case on a device and on the reference. */
#include "report/loops.h"

#include "clb/message.h"

#include <clbroadcast/clbroadcast.h>

#include <stdlib.h>
#include <string.h>

static size_t rank_of(const int64_t *shape)
{
    size_t rank = 0;
    while (shape[rank])
        rank++;
    return rank;
}

static int parse(clb_expr **out, const loop_case *c)
{
    return checked(clb_expr_parse_with(out, c->formula, 2, (const char *[]){"a", "b"}));
}

static void list_loops(loop_names *names, const char *explanation)
{
    static const char mark[] = "kernel loops/";
    *names = (loop_names){0};
    for (const char *at = strstr(explanation, mark); at; at = strstr(at, mark)) {
        at += strlen(mark);
        char name[32];
        (void)snprintf(name, sizeof name, "%.*s", (int)strcspn(at, "."), at);
        const size_t length = strlen(names->text);
        if (!strstr(names->text, name))
            (void)snprintf(names->text + length, sizeof names->text - length, "%s%s",
                           length ? " " : "", name);
    }
    if (!*names->text)
        *names = (loop_names){"no kernel"};
}

int find_loops(loop_names *names, clb_context *ctx, const loop_case *c, clb_dtype dtype)
{
    CLB_AUTO(clb_expr) *e = NULL;
    CLB_AUTO(clb_tensor) *a = NULL;
    CLB_AUTO(clb_tensor) *b = NULL;
    TRY(parse(&e, c));
    TRY(checked(clb_tensor_placeholder(&a, ctx, dtype, rank_of(c->shapes[0]), c->shapes[0])));
    TRY(checked(clb_tensor_placeholder(&b, ctx, dtype, rank_of(c->shapes[1]), c->shapes[1])));
    char *explanation;
    TRY(checked(clb_expr_explain(&explanation, e, CLB_ARGS(a, b), CLB_EXPLAIN_PLAN)));
    list_loops(names, explanation);
    clb_text_release(explanation);
    return STATUS_DONE;
}

static int copy_to(clb_tensor **out, clb_context *ctx, const clb_tensor *t)
{
    const size_t bytes = clb_tensor_nbytes(t);
    void *data = malloc(bytes);
    if (!data)
        return FAIL(STATUS_FAILED, "out of memory");
    clb_status status = clb_tensor_read(data, bytes, t);
    if (status == CLB_OK)
        status = clb_tensor_from_host(out, ctx, clb_tensor_dtype(t), clb_tensor_ndim(t),
                                      clb_tensor_shape(t), data, bytes);
    free(data);
    return checked(status);
}

/* Whole numbers from 0 to 10. */
static int make_operand(clb_tensor **out, clb_context *reference, clb_dtype dtype,
                        const loop_case *c, size_t which)
{
    const int64_t *shape = c->shapes[which];
    CLB_AUTO(clb_tensor) *uniform = NULL;
    TRY(checked(clb_rand(&uniform, reference, CLB_FLOAT32, rank_of(shape), shape, which)));
    char formula[64];
    (void)snprintf(formula, sizeof formula, "x -> %s(floor(x*10.9))", clb_dtype_name(dtype));
    return checked(clb_eval(out, formula, CLB_ARGS(uniform)));
}

/* The operands and the result are the reference's. */
static int evaluate_on(clb_tensor **out, clb_context *ctx, const clb_expr *e, const clb_tensor *a,
                       const clb_tensor *b)
{
    CLB_AUTO(clb_tensor) *its_a = NULL;
    CLB_AUTO(clb_tensor) *its_b = NULL;
    CLB_AUTO(clb_tensor) *result = NULL;
    TRY(copy_to(&its_a, ctx, a));
    TRY(copy_to(&its_b, ctx, b));
    TRY(checked(clb_expr_eval(1, &result, e, CLB_ARGS(its_a, its_b))));
    return copy_to(out, clb_tensor_context(a), result);
}

static int count_wrong(double *wrong, clb_context *ctx, const loop_case *c, clb_dtype dtype)
{
    CLB_AUTO(clb_context) *reference = NULL;
    CLB_AUTO(clb_expr) *e = NULL;
    CLB_AUTO(clb_tensor) *a = NULL;
    CLB_AUTO(clb_tensor) *b = NULL;
    CLB_AUTO(clb_tensor) *actual = NULL;
    CLB_AUTO(clb_tensor) *expected = NULL;
    CLB_AUTO(clb_tensor) *count = NULL;
    TRY(checked(clb_context_create(&reference, "ref", NULL)));
    TRY(parse(&e, c));
    TRY(make_operand(&a, reference, dtype, c, 0));
    TRY(make_operand(&b, reference, dtype, c, 1));
    TRY(evaluate_on(&actual, ctx, e, a, b));
    TRY(checked(clb_expr_eval(1, &expected, e, CLB_ARGS(a, b))));
    TRY(checked(clb_eval(&count, "x, y -> sum(x != y)", CLB_ARGS(actual, expected))));
    return checked(clb_tensor_item(wrong, count));
}

typedef struct variant {
    clb_dtype dtype;
    bool wide_indices;
} variant;

static int check_variant(const loop_case *c, variant v)
{
    if (v.wide_indices && setenv("CLB_INDEX", "64", 1) != 0)
        return FAIL(STATUS_FAILED, "out of memory");
    CLB_AUTO(clb_context) *ctx = NULL;
    clb_device_info device = {.struct_size = sizeof device};
    TRY(checked(clb_context_create(&ctx, NULL, NULL)));
    TRY(checked(clb_context_get_device(&device, ctx)));
    char label[64];
    (void)snprintf(label, sizeof label, "%-20s %s%s", c->name, clb_dtype_name(v.dtype),
                   v.wide_indices ? ", 64-bit indices" : "");
    if (v.dtype == CLB_FLOAT64 && !device.has_float64) {
        printf("%-45s skipped: the device has no float64\n", label);
        return STATUS_DONE;
    }
    loop_names loops;
    double wrong = 0;
    TRY(find_loops(&loops, ctx, c, v.dtype));
    if (count_wrong(&wrong, ctx, c, v.dtype) != STATUS_DONE) {
        printf("%-45s FAILED in %s\n", label, loops.text);
        return STATUS_FAILED;
    }
    printf("%-45s %s in %s\n", label, wrong > 0 ? "WRONG" : "right", loops.text);
    if (wrong > 0)
        printf("    %.0f elements of '%s' differ from the reference\n", wrong, c->formula);
    return wrong > 0 ? STATUS_MISMATCH : STATUS_DONE;
}

int check_loop_case(const loop_case *c, bool quick)
{
    /* CLB_INDEX stays set, so that variant is the last. */
    static const variant variants[] = {
        {CLB_FLOAT32, false}, {CLB_UINT8, false},   {CLB_FLOAT16, false},
        {CLB_INT64, false},   {CLB_FLOAT64, false}, {CLB_FLOAT32, true},
    };
    int status = STATUS_DONE;
    for (size_t i = 0; i < (quick ? 1 : sizeof variants / sizeof *variants); i++)
        status = worse_status(status, check_variant(c, variants[i]));
    return status;
}
