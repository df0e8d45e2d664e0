/* Sorts, selections and scatters against plain C, and what they take on a GPU that is not there.
 * The reference shares their decompositions, so it is one of the subjects here. */
#include "support/support.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static uint64_t seed = 5;

/* Data */

typedef enum pattern { SPREAD, TIES, ALL_EQUAL } pattern;

static double random_value(clb_dtype dtype, pattern kind)
{
    static const double special[] = {NAN, -NAN, INFINITY, -INFINITY, 0.0, -0.0, 1e-3, -2};
    const bool is_float = dtype == CLB_FLOAT16 || dtype == CLB_BFLOAT16 || dtype == CLB_FLOAT32 ||
                          dtype == CLB_FLOAT64;
    if (kind == ALL_EQUAL)
        return 1;
    if (is_float && (kind == TIES || random_below(&seed, 200) == 0))
        return special[random_below(&seed, 8)];
    if (kind == TIES || dtype == CLB_BOOL)
        return (double)random_below(&seed, 2);
    const double fraction = ldexp((double)random_below(&seed, INT64_C(1) << 50), -50);
    const double range = is_float ? 100 : ldexp(1, 8 * (int)clb_dtype_size(dtype));
    const bool is_unsigned = strncmp(clb_dtype_name(dtype), "uint", 4) == 0;
    const double value = (fraction - (is_unsigned ? 0 : 0.5)) * range;
    return is_float ? value : trunc(value);
}

static clb_tensor *random_matrix(clb_context *ctx, clb_dtype dtype, int64_t rows, int64_t length,
                                 pattern first)
{
    double *values = malloc((size_t)(rows * length) * sizeof *values);
    for (int64_t i = 0; i < rows * length; i++)
        values[i] = random_value(dtype, (pattern)((first + i / length) % 3));
    clb_tensor *t = tensor_of(ctx, dtype, CLB_DIMS(rows, length), (size_t)(rows * length), values);
    free(values);
    return t;
}

static double *evaluate(const char *text, size_t nargs, const clb_operand *args)
{
    CLB_AUTO(clb_tensor) *result = NULL;
    assert_ok(clb_eval(&result, text, nargs, args));
    return values_of(result);
}

static bool has_dtype(clb_context *ctx, clb_dtype dtype)
{
    clb_device_info device = {.struct_size = sizeof device};
    assert_ok(clb_context_get_device(&device, ctx));
    if (dtype == CLB_FLOAT64 && !device.has_float64)
        print_message("skipped float64, which the device lacks\n");
    return dtype != CLB_FLOAT64 || device.has_float64;
}

/* Sorts and selections */

static const double *compared;
static int direction;

static int compare_places(const void *left, const void *right)
{
    const int64_t i = *(const int64_t *)left, j = *(const int64_t *)right;
    const double a = compared[i], b = compared[j];
    const int order = isnan(a) || isnan(b) ? !!isnan(a) - !!isnan(b) : (a > b) - (a < b);
    return order != 0 ? order * direction : (i > j) - (i < j);
}

enum { MEDIAN = -1 };

/* The text must give `count` places of each row's order, from `first` on. */
static void check_places(const char *text, const clb_tensor *x, bool descending, int64_t first,
                         int64_t count)
{
    const int64_t rows = clb_tensor_shape(x)[0], length = clb_tensor_shape(x)[1];
    double *values = values_of(x), *actual = evaluate(text, CLB_ARGS(x));
    int64_t *order = malloc((size_t)length * sizeof *order);
    direction = descending ? -1 : 1;
    for (int64_t row = 0; row < rows; row++) {
        int64_t numbers = 0;
        compared = values + row * length;
        for (int64_t i = 0; i < length; i++) {
            order[i] = i;
            numbers += !isnan(compared[i]);
        }
        qsort(order, (size_t)length, sizeof *order, compare_places);
        const int64_t start = first != MEDIAN    ? first
                              : numbers < length ? numbers
                                                 : (length - 1) / 2;
        for (int64_t i = 0; i < count; i++)
            if (actual[row * count + i] != (double)order[start + i])
                fail_msg("%s, %s rows of %d: place %d of row %d is wrong", text,
                         clb_dtype_name(clb_tensor_dtype(x)), (int)length, (int)i, (int)row);
    }
    free(order);
    free(actual);
    free(values);
}

/* A device compiles a kernel for each width of key. The other dtypes differ only in the graph. */
static const clb_dtype widths[] = {CLB_UINT8, CLB_FLOAT16, CLB_FLOAT32, CLB_INT64};

static void every_dtype_sorts_by_its_values(void **state)
{
    static const clb_dtype dtypes[] = {
        CLB_BOOL,  CLB_INT8,   CLB_UINT8,   CLB_INT16,    CLB_UINT16,  CLB_INT32,  CLB_UINT32,
        CLB_INT64, CLB_UINT64, CLB_FLOAT16, CLB_BFLOAT16, CLB_FLOAT32, CLB_FLOAT64};
    for (size_t i = 0; i < sizeof dtypes / sizeof *dtypes; i++) {
        if (!has_dtype(*state, dtypes[i]))
            continue;
        CLB_AUTO(clb_tensor) *x = random_matrix(*state, dtypes[i], 3, 301, SPREAD);
        check_places("x -> argsort(x, 1)", x, false, 0, 301);
        check_places("x -> argsort(x, 1, True)", x, true, 0, 301);
    }
}

static void selections_are_stable_at_every_width(void **state)
{
    for (size_t i = 0; i < sizeof widths / sizeof *widths; i++) {
        CLB_AUTO(clb_tensor) *x = random_matrix(*state, widths[i], 3, 3001, SPREAD);
        check_places("x -> topk(x, 40).indices", x, true, 0, 40);
        check_places("x -> topk(x, 1024).indices", x, true, 0, 1024);
    }
}

static void a_rank_may_be_a_number_or_differ_by_row(void **state)
{
    for (int64_t length = 131; length < 4000; length *= 23) {
        CLB_AUTO(clb_tensor) *x = random_matrix(*state, CLB_FLOAT32, 3, length, SPREAD);
        check_places("x -> kthvalue(x, 1).indices", x, false, 0, 1);
        check_places("x -> kthvalue(x, 77).indices", x, false, 76, 1);
        check_places("x -> kthvalue(x, x.shape[1]).indices", x, false, length - 1, 1);
        check_places("x -> median(x, 1).indices", x, false, MEDIAN, 1);
    }
}

static void long_rows_are_shared_or_narrowed(void **state)
{
    CLB_AUTO(clb_tensor) *x = random_matrix(*state, CLB_FLOAT32, 3, 70001, SPREAD);
    check_places("x -> kthvalue(x, 66000).indices", x, false, 65999, 1);
    check_places("x -> topk(x, 9).indices", x, true, 0, 9);
}

/* A GPU merges the first length, and takes radix passes over the second unless its keys are wide.
 */
static void long_rows_sort_at_every_width(void **state)
{
    for (size_t i = 0; i < sizeof widths / sizeof *widths; i++) {
        for (int64_t length = 2501; length < 20000; length *= 7) {
            CLB_AUTO(clb_tensor) *x = random_matrix(*state, widths[i], 3, length, SPREAD);
            check_places("x -> argsort(x, 1, True)", x, true, 0, length);
        }
    }
}

/* Each work-group then takes several tiles, too. */
static void wide_keys_take_radix_passes_in_a_very_long_row(void **state)
{
    enum { LENGTH = (1 << 20) + 77 };
    CLB_AUTO(clb_tensor) *x = random_matrix(*state, CLB_INT64, 1, LENGTH, SPREAD);
    check_places("x -> argsort(x, 1)", x, false, 0, LENGTH);
}

/* Keys of one cluster tie in their top bits, and again in the next ones, so a radix sort takes
 * several rounds. Each length is at or past one of a CPU's limits. */
static void clusters_within_clusters_are_told_apart(void **state)
{
    static const int64_t lengths[] = {40, 41, 3001, 140001};
    for (size_t k = 0; k < sizeof lengths / sizeof *lengths; k++) {
        const int64_t length = lengths[k];
        double *values = calloc((size_t)length, sizeof *values);
        for (int64_t i = 0; i < length; i++)
            for (int bit = 0; bit <= 48; bit += 16)
                values[i] += ldexp((double)random_below(&seed, 3) - 1, i % 9 ? bit : bit + 14);
        CLB_AUTO(clb_tensor) *x =
            tensor_of(*state, CLB_INT64, CLB_DIMS(1, length), (size_t)length, values);
        free(values);
        check_places("x -> argsort(x, 1)", x, false, 0, length);
        if (length > 128)
            check_places("x -> kthvalue(x, x.shape[1] // 2 + 1).indices", x, false, length / 2, 1);
    }
}

/* Scatters */

/* Long runs and short ones, or a single run. */
static clb_tensor *random_indices(clb_context *ctx, int64_t count, int64_t size, pattern kind)
{
    double *values = malloc((size_t)count * sizeof *values);
    for (int64_t i = 0; i < count; i++)
        values[i] = (double)(kind == ALL_EQUAL ? size - 1
                             : i % 3 == 0      ? random_below(&seed, 3)
                                               : random_below(&seed, size));
    clb_tensor *t = tensor_of(ctx, CLB_INT64, CLB_DIMS(count), (size_t)count, values);
    free(values);
    return t;
}

/* The terms are whole numbers, so every sum is exact. */
static void check_sums(clb_context *ctx, clb_dtype dtype, int64_t size, int64_t count,
                       int64_t columns, int64_t largest, pattern kind)
{
    const size_t rank = columns > 1 ? 2 : 1, nsums = (size_t)(size * columns);
    double *terms = malloc((size_t)(count * columns) * sizeof *terms);
    double *sums = malloc(nsums * sizeof *sums);
    for (int64_t i = 0; i < count * columns; i++)
        terms[i] = (double)(random_below(&seed, 2 * largest + 1) - largest);
    for (size_t i = 0; i < nsums; i++)
        sums[i] = (double)(i % 7);
    CLB_AUTO(clb_tensor) *index = random_indices(ctx, count, size, kind);
    CLB_AUTO(clb_tensor) *base =
        tensor_of(ctx, dtype, rank, (int64_t[]){size, columns}, nsums, sums);
    CLB_AUTO(clb_tensor) *source =
        tensor_of(ctx, dtype, rank, (int64_t[]){count, columns}, (size_t)(count * columns), terms);
    double *at = values_of(index);
    for (int64_t i = 0; i < count * columns; i++)
        sums[(int64_t)at[i / columns] * columns + i % columns] += terms[i];
    CLB_AUTO(clb_tensor) *result = NULL;
    assert_ok(clb_eval(&result, "a, i, b -> index_add(a, 0, i, b)", CLB_ARGS(base, index, source)));
    check_values(result, nsums, sums, __FILE__, __LINE__);
    free(at);
    free(sums);
    free(terms);
}

static void integers_add_into_bins_with_their_carries(void **state)
{
    check_sums(*state, CLB_INT64, 200, 9001, 1, INT64_C(1) << 36, SPREAD);
    check_sums(*state, CLB_INT64, 200, 9001, 1, INT64_C(1) << 36, ALL_EQUAL);
    check_sums(*state, CLB_INT16, 3, 77, 1, 100, SPREAD);
}

static void runs_of_rows_cross_segments(void **state)
{
    check_sums(*state, CLB_FLOAT32, 300, 9001, 5, 100, SPREAD);
    check_sums(*state, CLB_FLOAT32, 300, 9001, 5, 100, ALL_EQUAL);
}

static void rows_are_scaled_where_they_are_read(void **state)
{
    CLB_AUTO(clb_tensor) *b =
        tensor_of(*state, CLB_FLOAT16, CLB_DIMS(2, 3), 6, (double[]){1, 2, 4, 8, 16, 32});
    CLB_AUTO(clb_tensor) *i = tensor_of(*state, CLB_INT64, CLB_DIMS(3), 3, (double[]){2, 0, 2});
    CLB_AUTO(clb_tensor) *result = NULL;
    assert_ok(clb_eval(&result, "b, i -> index_add(b, 1, i, b, alpha=-3)", CLB_ARGS(b, i)));
    check_values(result, 6, (double[]){-5, 2, -11, -40, 16, -88}, __FILE__, __LINE__);
}

static void nonzero_writes_each_segment_after_the_last(void **state)
{
    enum { LENGTH = 1667, COUNT = 3 * LENGTH };
    CLB_AUTO(clb_tensor) *x = random_matrix(*state, CLB_BOOL, 3, LENGTH, SPREAD);
    double *mask = values_of(x);
    for (int64_t size = 1500; size < 2 * COUNT; size *= 4) { /* too few, and too many */
        double *found =
            evaluate("x, size -> nonzero_static(x.flatten(), size=size)", CLB_ARGS(x, size));
        int64_t count = 0;
        for (int64_t i = 0; i < COUNT && count < size; i++)
            assert_true(mask[i] == 0 || found[count++] == (double)i);
        while (count < size)
            assert_true(found[count++] == -1);
        free(found);
    }
    free(mask);
}

/* What a GPU would be asked */

typedef struct demands {
    int launches;
    int64_t largest_temporary; /* in elements */
    bool sorts;
} demands;

static int64_t count_elements(const char *sizes)
{
    int64_t count = 1;
    for (char *end = NULL; *sizes != ')' && sizes[1] != ')'; sizes = end)
        count *= strtoll(sizes + 1, &end, 10);
    return count;
}

static demands demands_of(const char *formula, size_t nargs, const clb_operand *args)
{
    CLB_AUTO(clb_expr) *e = NULL;
    char *text = NULL;
    assert_ok(clb_expr_parse(&e, formula));
    assert_ok(clb_expr_explain(&text, e, nargs, args, CLB_EXPLAIN_PLAN));
    demands d = {.sorts = strstr(text, "sorts each row") != NULL};
    for (const char *at = text; (at = strstr(at, "kernel loops/")); at++)
        d.launches++;
    for (const char *at = text; (at = strstr(at, "launched ")); at++)
        d.launches += (int)strtol(at + strlen("launched "), NULL, 10) - 1;
    for (const char *at = text; (at = strstr(at, "\n  temporary ")); at++)
        if (count_elements(strchr(at, '(')) > d.largest_temporary)
            d.largest_temporary = count_elements(strchr(at, '('));
    clb_text_release(text);
    return d;
}

static clb_tensor *placeholder(clb_context *ctx, clb_dtype dtype, size_t ndim, const int64_t *shape)
{
    clb_tensor *t = NULL;
    assert_ok(clb_tensor_placeholder(&t, ctx, dtype, ndim, shape));
    return t;
}

static void a_histogram_takes_four_launches(void **state)
{
    for (int64_t count = 50001; count < 1 << 26; count *= 32) {
        CLB_AUTO(clb_tensor) *x = placeholder(*state, CLB_FLOAT32, CLB_DIMS(count));
        CLB_AUTO(clb_tensor) *i = placeholder(*state, CLB_INT64, CLB_DIMS(count));
        static const char *const counts[] = {
            "x, i -> histc(x, 200)", "x, i -> histc(x, 200, -3, 3)",
            "x, i -> torch.zeros(200, dtype=i.dtype).index_add(0, i, torch.ones_like(i))",
            "x, i -> torch.zeros(200, dtype=torch.int32).scatter_add(0, i, x.int())"};
        for (size_t k = 0; k < sizeof counts / sizeof *counts; k++) {
            const demands d = demands_of(counts[k], CLB_ARGS(x, i));
            if (d.launches < 1 || d.launches > 4 || d.largest_temporary > count / 4)
                fail_msg("%s of %d: %d launches, and a temporary of %d", counts[k], (int)count,
                         d.launches, (int)d.largest_temporary);
        }
    }
}

static void selections_do_not_sort(void **state)
{
    CLB_AUTO(clb_tensor) *x = placeholder(*state, CLB_FLOAT32, CLB_DIMS(50000));
    CLB_AUTO(clb_tensor) *image = placeholder(*state, CLB_FLOAT32, CLB_DIMS(4000, 3000));
    const demands top = demands_of("x -> v, i = topk(x, 40); v, i", CLB_ARGS(x));
    assert_in_range(top.launches, 1, 4);
    assert_false(top.sorts);
    const demands whole = demands_of("x -> argsort(x)", CLB_ARGS(x));
    assert_true(whole.sorts && whole.launches > 4);
    assert_false(demands_of("x -> kthvalue(x, 7, 0).values", CLB_ARGS(image)).sorts);
    assert_false(demands_of("x -> median(x)", CLB_ARGS(image)).sorts);
}

static void adding_rows_keeps_no_copy_of_them(void **state)
{
    static const int64_t shapes[][2] = {{1000, 64}, {40001, 768}, {1 << 20, 16}, {100000, 63}};
    for (size_t k = 0; k < 2 * sizeof shapes / sizeof *shapes; k++) {
        const int64_t count = shapes[k / 2][0], columns = shapes[k / 2][1];
        const clb_dtype dtype = k % 2 ? CLB_FLOAT16 : CLB_FLOAT32;
        CLB_AUTO(clb_tensor) *base = placeholder(*state, dtype, CLB_DIMS(100, columns));
        CLB_AUTO(clb_tensor) *i = placeholder(*state, CLB_INT64, CLB_DIMS(count));
        CLB_AUTO(clb_tensor) *rows = placeholder(*state, dtype, CLB_DIMS(count, columns));
        static const char *const sums[] = {"a, i, b -> index_add(a, 0, i, b)",
                                           "a, i, b -> index_add(a.T, 1, i, b.T, alpha=-2)"};
        for (size_t s = 0; s < sizeof sums / sizeof *sums; s++) {
            const demands d = demands_of(sums[s], CLB_ARGS(base, i, rows));
            assert_in_range(d.largest_temporary, 1, count * columns / 8);
        }
    }
}

static void nonzero_keeps_no_running_count(void **state)
{
    CLB_AUTO(clb_tensor) *mask = placeholder(*state, CLB_BOOL, CLB_DIMS(1 << 24));
    const demands d = demands_of("m -> nonzero_static(m, size=9000)", CLB_ARGS(mask));
    assert_in_range(d.largest_temporary, 1, 9000);
}

static int open_target(void **state)
{
    const clb_context_options options = {.struct_size = sizeof options, .target = "nvidia"};
    return clb_context_create((clb_context **)state, NULL, &options) != CLB_OK;
}

static int close_target(void **state)
{
    clb_context_release(*state);
    return 0;
}

/* An argument picks the tests. */
int main(int argc, char **argv)
{
    const struct CMUnitTest planned[] = {cmocka_unit_test(a_histogram_takes_four_launches),
                                         cmocka_unit_test(selections_do_not_sort),
                                         cmocka_unit_test(nonzero_keeps_no_running_count),
                                         cmocka_unit_test(adding_rows_keeps_no_copy_of_them)};
    const struct CMUnitTest values[] = {
        cmocka_unit_test(selections_are_stable_at_every_width),
        cmocka_unit_test(a_rank_may_be_a_number_or_differ_by_row),
        cmocka_unit_test(long_rows_are_shared_or_narrowed),
        cmocka_unit_test(long_rows_sort_at_every_width),
        cmocka_unit_test(integers_add_into_bins_with_their_carries),
        cmocka_unit_test(runs_of_rows_cross_segments),
        cmocka_unit_test(rows_are_scaled_where_they_are_read),
        cmocka_unit_test(nonzero_writes_each_segment_after_the_last)};
    const struct CMUnitTest on_cpu[] = {cmocka_unit_test(a_rank_may_be_a_number_or_differ_by_row),
                                        cmocka_unit_test(long_rows_are_shared_or_narrowed),
                                        cmocka_unit_test(clusters_within_clusters_are_told_apart)};
    const struct CMUnitTest graphs[] = {cmocka_unit_test(every_dtype_sorts_by_its_values)};
    const struct CMUnitTest large[] = {
        cmocka_unit_test(wide_keys_take_radix_passes_in_a_very_long_row)};
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    int failed = cmocka_run_group_tests(planned, open_target, close_target);
    failed += run_on_engine(graphs, ENGINE_REFERENCE);
    failed += run_on_engine(values, ENGINE_REFERENCE);
    failed += run_on_engine(on_cpu, ENGINE_CPU_LOOPS);
    failed += run_on_engine(values, ENGINE_GPU_LOOPS);
    failed += run_on_engine(large, ENGINE_GPU_LOOPS);
    return failed != 0;
}
