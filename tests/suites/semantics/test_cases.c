/* Runs the files of cases in tests/data. The first lines of cases.txt explain their format. */
#include "support/support.h"

#include "ops/dtype.h"
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_TENSORS = 4, MAX_RANK = 4, MAX_VALUES = 96, LINE_BYTES = 1024 };

typedef struct literal {
    clb_dtype dtype;
    size_t rank;
    int64_t shape[MAX_RANK];
    size_t count;
    clbi_bits values[MAX_VALUES];
} literal;

typedef struct test_case {
    char title[LINE_BYTES]; /* the name, a space, and the expression, with all its lines */
    char error[LINE_BYTES]; /* the name of a status, and any words of the message after a space */
    size_t ninputs;
    literal inputs[MAX_TENSORS];
    size_t nresults;
    literal results[MAX_TENSORS];
    size_t nwrt;
    size_t wrt[MAX_TENSORS];
    uint64_t ulp;
    double within;
} test_case;

static void parse_literal(literal *list, size_t *count, char *text)
{
    assert_true(*count < MAX_TENSORS);
    literal *x = &list[(*count)++];
    assert_ok(clb_dtype_from_name(&x->dtype, strtok(text, " ")));
    char *shape = strtok(NULL, " ") + 1;
    while (*shape != ')' && x->rank < MAX_RANK)
        x->shape[x->rank++] = strtol(shape + (*shape == ','), &shape, 10);
    for (char *word = strtok(NULL, " "); word && x->count < MAX_VALUES; word = strtok(NULL, " ")) {
        const clb_operand number = clbi_dtype_kind(x->dtype) == CLBI_KIND_FLOAT
                                       ? clb_operand_float(strtod(word, NULL))
                                       : clb_operand_int(strtoll(word, NULL, 10));
        x->values[x->count++] = clbi_number_to_bits(number, x->dtype);
    }
}

static void parse_line(test_case *c, char *line)
{
    const char *keyword = strtok(line, " ");
    char *rest = strtok(NULL, "\n");
    if (strcmp(keyword, "case") == 0) {
        snprintf(c->title, sizeof c->title, "%s", rest);
    } else if (strcmp(keyword, "|") == 0) {
        const size_t used = strlen(c->title);
        assert_true(used + strlen(rest) + 1 < sizeof c->title);
        snprintf(c->title + used, sizeof c->title - used, "\n%s", rest);
    } else if (strcmp(keyword, "within") == 0) {
        c->within = strtod(rest, NULL);
    } else if (strcmp(keyword, "in") == 0) {
        parse_literal(c->inputs, &c->ninputs, rest);
    } else if (strcmp(keyword, "out") == 0) {
        parse_literal(c->results, &c->nresults, rest);
    } else if (strcmp(keyword, "ulp") == 0) {
        c->ulp = strtoul(rest, NULL, 10);
    } else if (strcmp(keyword, "wrt") == 0) {
        while (*rest && c->nwrt < MAX_TENSORS)
            c->wrt[c->nwrt++] = strtoul(rest, &rest, 10);
    } else {
        assert_string_equal(keyword, "error");
        snprintf(c->error, sizeof c->error, "%s", rest);
    }
}

/* A case ends at a blank line. False at the end of the file. */
static bool read_case(test_case *c, FILE *file)
{
    memset(c, 0, sizeof *c);
    char line[LINE_BYTES];
    while (fgets(line, sizeof line, file) && (line[0] != '\n' || !c->title[0])) {
        if (line[0] != '#' && line[0] != '\n')
            parse_line(c, line);
    }
    return c->title[0] != '\0';
}

static clb_tensor *upload(clb_context *ctx, const literal *x)
{
    const size_t size = clb_dtype_size(x->dtype);
    unsigned char data[sizeof x->values];
    for (size_t i = 0; i < x->count; i++)
        clbi_bits_store(data + i * size, x->dtype, x->values[i]);
    clb_tensor *t = NULL;
    assert_ok(clb_tensor_from_host(&t, ctx, x->dtype, x->rank, x->shape, data, x->count * size));
    return t;
}

static void check_result(const test_case *c, const clb_tensor *t, const literal *expected)
{
    const clb_dtype dtype = expected->dtype;
    const size_t size = clb_dtype_size(dtype);
    assert_int_equal(clb_tensor_dtype(t), dtype);
    check_shape(t, expected->rank, expected->shape, __FILE__, __LINE__);
    unsigned char data[sizeof expected->values];
    assert_ok(clb_tensor_read(data, expected->count * size, t));
    for (size_t i = 0; i < expected->count; i++) {
        const clbi_bits a = clbi_bits_load(data + i * size, dtype);
        const clbi_bits b = expected->values[i];
        const double actual = clbi_bits_to_double(a, dtype);
        const double wanted = clbi_bits_to_double(b, dtype);
        const uint64_t allowed = isfinite(wanted) ? c->ulp : 0;
        const bool is_near = fabs(actual - wanted) < c->within;
        if ((a > b ? a - b : b - a) > allowed && !is_near && !(isnan(actual) && isnan(wanted)))
            fail_msg("element %zu is %.17g, not %.17g", i, actual, wanted);
    }
}

/* An index out of range fails only when the results are waited for. */
static void check_error(clb_context *ctx, const test_case *c, clb_status status)
{
    if (status == CLB_OK)
        status = clb_context_sync(ctx);
    const size_t length = strcspn(c->error, " ");
    const char *words = c->error + length + (c->error[length] == ' ');
    const char *name = clb_status_name(status);
    if (strlen(name) != length || strncmp(name, c->error, length) != 0 ||
        !strstr(clb_last_error(), words))
        fail_msg("got %s (%s), not %s", name, clb_last_error(), c->error);
}

static void run_case(clb_context *ctx, const test_case *c)
{
    clb_tensor *inputs[MAX_TENSORS] = {0};
    clb_tensor *results[MAX_TENSORS] = {0};
    clb_operand args[MAX_TENSORS];
    for (size_t i = 0; i < c->ninputs; i++) {
        inputs[i] = upload(ctx, &c->inputs[i]);
        args[i] = clb_operand_tensor(inputs[i]);
    }
    CLB_AUTO(clb_expr) *e = NULL;
    assert_ok(clb_expr_parse(&e, strchr(c->title, ' ')));
    const size_t nresults = c->error[0] ? 1 : c->nresults;
    const clb_status status =
        c->nwrt > 0 ? clb_expr_vjp(c->nwrt, results, e, c->wrt, c->ninputs, args, CLB_ARGS(1))
                    : clb_expr_eval(nresults, results, e, c->ninputs, args);
    if (c->error[0])
        check_error(ctx, c, status);
    else
        assert_ok(status);
    for (size_t i = 0; i < c->nresults; i++)
        check_result(c, results[i], &c->results[i]);
    for (size_t i = 0; i < MAX_TENSORS; i++) {
        clb_tensor_release(inputs[i]);
        clb_tensor_release(results[i]);
    }
}

static bool uses_float64(const test_case *c)
{
    bool uses = strstr(c->title, "float64") || strstr(c->title, "double");
    for (size_t i = 0; i < c->ninputs; i++)
        uses |= c->inputs[i].dtype == CLB_FLOAT64;
    for (size_t i = 0; i < c->nresults; i++)
        uses |= c->results[i].dtype == CLB_FLOAT64;
    return uses;
}

static void run_file(clb_context *ctx, const char *path)
{
    FILE *file = fopen(path, "r");
    assert_non_null(file);
    test_case c;
    int count = 0;
    for (; read_case(&c, file); count++) {
        print_message("%s\n", c.title);
        if (!uses_float64(&c) || has_float64(ctx))
            run_case(ctx, &c);
    }
    fclose(file);
    assert_true(count > 0);
}

static void every_case_has_its_result(void **state)
{
    run_file(*state, TEST_DATA "/cases.txt");
}

static void programs_run_as_pasted(void **state)
{
    run_file(*state, TEST_DATA "/programs.txt");
}

static void snippets_of_models_and_simulations_run_as_pasted(void **state)
{
    run_file(*state, TEST_DATA "/snippets.txt");
}

static void tensor_functions_give_their_results_or_say_why_not(void **state)
{
    run_file(*state, TEST_DATA "/tensor_functions.txt");
}

int main(void)
{
    const struct CMUnitTest everywhere[] = {
        cmocka_unit_test(every_case_has_its_result),
        cmocka_unit_test(programs_run_as_pasted),
    };
    /* The library's functions are formulas, which no engine treats in a way of its own. */
    const struct CMUnitTest once[] = {
        cmocka_unit_test(snippets_of_models_and_simulations_run_as_pasted),
        cmocka_unit_test(tensor_functions_give_their_results_or_say_why_not),
    };
    const int failed = run_on_engine(once, ENGINE_REFERENCE);
    return run_on_every_engine(everywhere) || failed;
}
