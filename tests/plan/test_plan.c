/* The planner against naive indexing, and the classes that it sorts layouts into. */
#include "support/support.h"

#include "loops/common/cpu_reduce.h"
#include "loops/planner.h"
#include "plan/divider.h"
#include "plan/ranges.h"
#include "schedule/builder.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const clbi_target cpu = {.cpu_loops = true,
                                .float_width = 8,
                                .compute_units = 4,
                                .cache_bytes = 4 << 20,
                                .max_group_size = 4096,
                                .max_launch_items = 1 << 30};
static const clbi_target gpu = {.subgroup_size = 32,
                                .compute_units = 80,
                                .max_group_size = 1024,
                                .max_launch_items = 1 << 30,
                                .local_memory_bytes = 32768};

static clbi_builder builder;
static clbi_stage stage;
static clbi_plan plan;

static int add_access(clbi_step_kind kind, int slot, const int64_t *strides, const int *value)
{
    clbi_access access = {.slot = slot, .dtype = CLB_FLOAT32};
    memcpy(access.stride, strides, (size_t)builder.rank * sizeof *strides);
    return clbi_builder_access(&builder, kind, &access, value != NULL, value);
}

static int add_step(clbi_step_kind kind, clbi_op op, int a, int b)
{
    const int count = kind == CLBI_STEP_REDUCE ? 1 : clbi_op_arity(op);
    return clbi_builder_step(&builder, kind, CLB_FLOAT32, op, count, (const int[]){a, b});
}

static void finish_and_plan(const clbi_target *target, int value, const int64_t *out)
{
    (void)add_access(CLBI_STEP_STORE, 2, out, &value);
    clbi_stage_destroy(&stage);
    assert_ok(clbi_builder_finish(&stage, &builder));
    assert_ok(clbi_plan_make(&plan, &stage, target, stage.nsweeps == 1));
}

static int64_t constant(const char *name)
{
    size_t i = 0;
    while (i < plan.nconstants && strcmp(plan.constants[i].name, name) != 0)
        i++;
    assert_true(i < plan.nconstants);
    return plan.constants[i].value;
}

static double overhead_on(const clbi_target *target)
{
    return clbi_loops_policy(target, UINT64_MAX).overhead(target, &stage);
}

/* a * b in float32, summed over `inner`. */
static void make_plan(const clbi_target *target, int rank, const int64_t *size, clbi_dims inner,
                      const int64_t *a, const int64_t *b, const int64_t *out)
{
    clbi_builder_start(&builder, rank, size, inner);
    const int left = add_access(CLBI_STEP_LOAD, 0, a, NULL);
    const int product =
        add_step(CLBI_STEP_OP, CLB_OP_MUL, left, add_access(CLBI_STEP_LOAD, 1, b, NULL));
    finish_and_plan(target, inner ? add_step(CLBI_STEP_REDUCE, CLB_OP_ADD, product, 0) : product,
                    out);
}

/* exp(a) / sum(exp(a)) of a row-major matrix. Step 1 is the exponential. */
static void plan_normalising(const clbi_target *target, int64_t rows, int64_t columns, int dim)
{
    const int64_t dense[] = {columns, 1};
    clbi_builder_start(&builder, 2, (const int64_t[]){rows, columns}, (clbi_dims)1 << dim);
    const int e = add_step(CLBI_STEP_OP, CLB_OP_EXP, add_access(CLBI_STEP_LOAD, 0, dense, NULL), 0);
    const int sum = add_step(CLBI_STEP_REDUCE, CLB_OP_ADD, e, 0);
    finish_and_plan(target, add_step(CLBI_STEP_OP, CLB_OP_DIV, e, sum), dense);
}

static uint64_t multiply_high(uint64_t a, uint64_t b)
{
    const uint64_t low = (a & UINT32_MAX) * (b & UINT32_MAX);
    const uint64_t cross = (a >> 32) * (b & UINT32_MAX) + (low >> 32);
    const uint64_t other = (a & UINT32_MAX) * (b >> 32) + (cross & UINT32_MAX);
    return (a >> 32) * (b >> 32) + (cross >> 32) + (other >> 32);
}

/* As `divide` in kernels/loops/common/gpu.cl does it. */
static uint64_t divide(uint64_t n, uint64_t divisor, int bits)
{
    const clbi_divider divider = clbi_divider_make(divisor, bits);
    if (bits == 64)
        return (multiply_high(n, divider.magic) + n) >> divider.shift;
    return (uint32_t)((n * (uint32_t)divider.magic >> 32) + n) >> divider.shift;
}

static void dividers_are_exact(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (int bits = 32; bits <= 64; bits += 32) {
        const uint64_t largest = (UINT64_C(1) << (bits - 1)) - 1;
        for (uint64_t i = 1; i < 20000; i++) {
            const uint64_t d =
                i < 2000 ? i
                         : 1 + ((random_next(&seed) & largest) >> random_below(&seed, bits - 1));
            const uint64_t top = largest / d * d;
            const uint64_t numerators[] = {0,
                                           d - 1,
                                           d & largest,
                                           largest,
                                           top,
                                           (top - 1) & largest,
                                           random_next(&seed) & largest};
            for (size_t k = 0; k < sizeof numerators / sizeof *numerators; k++)
                assert_int_equal(divide(numerators[k], d, bits), numerators[k] / d);
        }
    }
}

enum { RANK = 3, MOST_POINTS = 27 };

static int compare_points(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

/* Each point's three offsets as one number, sorted: a plan may visit the points in any order. */
static int64_t list_points(int64_t *points, int rank, const int64_t *size, const int64_t *a,
                           const int64_t *b, const int64_t *out)
{
    int64_t count = 1;
    for (int d = 0; d < rank; d++)
        count *= size[d];
    assert_true(count <= MOST_POINTS);
    for (int64_t i = 0; i < count; i++) {
        points[i] = 0;
        int64_t rest = i;
        for (int d = 0; d < rank; rest /= size[d++])
            points[i] += rest % size[d] * (a[d] * 1000000 + b[d] * 1000 + out[d]);
    }
    qsort(points, (size_t)count, sizeof *points, compare_points);
    return count;
}

static void compare_with_naive(const clbi_target *target, const int64_t *size, clbi_dims reduced,
                               const int64_t *a, const int64_t *b)
{
    int64_t out[RANK];
    for (int64_t d = RANK - 1, stride = 1; d >= 0; d--) {
        out[d] = clbi_dims_has(reduced, (int)d) ? 0 : stride;
        stride *= out[d] ? size[d] : 1;
    }
    make_plan(target, RANK, size, reduced, a, b, out);
    if (plan.work.extent[0])
        plan.size[plan.work.extent[1] ? 0 : plan.vector_dim] = plan.work.extent[0];
    if (plan.work.extent[1])
        plan.size[1] = plan.work.extent[1];
    for (int d = plan.kept; d < plan.rank; d++)
        assert_int_equal(plan.stride[2][d], 0);

    int64_t naive[MOST_POINTS];
    int64_t planned[MOST_POINTS];
    const int64_t count = list_points(naive, RANK, size, a, b, out);
    assert_int_equal(
        list_points(planned, plan.rank, plan.size, plan.stride[0], plan.stride[1], plan.stride[2]),
        count);
    assert_memory_equal(planned, naive, (size_t)count * sizeof *naive);
}

/* Every shape up to (3, 3, 3), every stride of one input from a set, every way for the other input
 * to broadcast, and every set of reduced dimensions. */
static void plans_reach_the_offsets_that_naive_indexing_does(void **state)
{
    (void)state;
    static const int64_t strides[] = {-1, 0, 1, 2, 3, 6, 9};
    for (int shape = 0; shape < 27; shape++) {
        const int64_t size[] = {1 + shape / 9, 1 + shape / 3 % 3, 1 + shape % 3};
        for (int s = 0; s < 7 * 7 * 7; s++) {
            const int64_t a[] = {strides[s / 49], strides[s / 7 % 7], strides[s % 7]};
            for (clbi_dims sets = 0; sets < 64; sets++) {
                const int64_t b[] = {sets & 8 ? size[1] * size[2] : 0, sets & 16 ? size[2] : 0,
                                     (sets & 32) != 0};
                compare_with_naive(&cpu, size, sets & 7, a, b);
                compare_with_naive(&gpu, size, sets & 7, a, b);
            }
        }
    }
}

#define LIST(...) ((const int64_t[]){__VA_ARGS__})

static void dense_dimensions_merge(void **state)
{
    (void)state;
    const int64_t *dense = LIST(196608, 65536, 256, 1);
    make_plan(&cpu, 4, LIST(64, 3, 256, 256), 0, dense, dense, dense);
    assert_int_equal(plan.rank, 1);
    make_plan(&cpu, 4, LIST(64, 3, 256, 256), 0, dense, LIST(0, 1, 0, 0), dense);
    assert_int_equal(plan.rank, 3);
    assert_int_equal(plan.size[0], 65536);
    assert_int_equal(plan.operands[1].vector_stride, 0);
}

static void short_rows_fold_into_runs(void **state)
{
    (void)state;
    make_plan(&cpu, 2, LIST(100000, 3), 0, LIST(3, 1), LIST(0, 1), LIST(3, 1));
    assert_int_equal(constant("FOLDED"), 1);
    assert_int_equal(plan.operands[0].route, CLBI_ROUTE_DIRECT);
    assert_int_equal(plan.operands[1].route, CLBI_ROUTE_BUFFERED);
}

static void lines_that_would_have_to_be_copied_are_taken_whole(void **state)
{
    (void)state;
    make_plan(&cpu, 2, LIST(9000, 161), 0, LIST(163, 1), LIST(163, 1), LIST(161, 1));
    assert_true(constant("SHORT_LINES") && constant("FOLDED") == 0 &&
                clbi_plan_buffered_bytes(&plan) == 0);
}

static void stores_bypass_the_cache_only_if_the_pass_floods_it(void **state)
{
    (void)state;
    clbi_target target = cpu;
    target.cache_bytes = 32 << 20;
    make_plan(&target, 1, LIST(4 << 20), 0, LIST(1), LIST(0), LIST(1));
    assert_false(plan.work.bypass);
    make_plan(&target, 1, LIST(4 << 20), 0, LIST(1), LIST(1), LIST(1));
    assert_true(plan.work.bypass);
}

/* Every column's offset must have a place, and every line too, with room for a vector's end. */
static void tiles_fit_their_buffers(void **state)
{
    (void)state;
    uint64_t seed = 1;
    int tiled = 0;
    for (int i = 0; i < 20000; i++) {
        int64_t n[4];
        for (int d = 0; d < 4; d++)
            n[d] = 2 + random_below(&seed, (int64_t)4 << random_below(&seed, 10));
        const int64_t *dense = LIST(n[1] * n[2] * n[3], n[2] * n[3], n[3], 1);
        make_plan(&cpu, 4, n, 0, dense, LIST(1, n[0], n[0] * n[1], n[0] * n[1] * n[2]), dense);
        if (strcmp(plan.loop_name, "cpu_tiles") != 0)
            continue;
        int64_t columns = plan.work.batch < plan.size[constant("FOLDED")]
                              ? plan.work.batch
                              : plan.size[constant("FOLDED")];
        for (int d = 0; d < constant("FOLDED"); d++)
            columns *= plan.size[d];
        assert_in_range(columns, 1, constant("MOST_COLUMNS"));
        assert_true(((columns + 15) / 16 | 1) * 16 * ((plan.work.depth + 7) / 8 * 8) <=
                    constant("BUFFER_LENGTH"));
        tiled++;
    }
    assert_true(tiled > 10000);
}

static void transposed_inputs_get_tiles(void **state)
{
    (void)state;
    make_plan(&cpu, 2, LIST(500, 500), 0, LIST(500, 1), LIST(1, 500), LIST(500, 1));
    assert_string_equal(plan.loop_name, "cpu_tiles");
    make_plan(&gpu, 2, LIST(500, 500), 0, LIST(500, 1), LIST(1, 500), LIST(500, 1));
    assert_string_equal(plan.loop_name, "gpu_tiles");
    assert_int_equal(plan.operands[1].route, CLBI_ROUTE_BUFFERED);
}

static void a_costly_value_is_kept_between_sweeps_if_its_row_fits(void **state)
{
    (void)state;
    plan_normalising(&cpu, 9, CLBI_CPU_SWEEP_BUFFER, 1);
    assert_int_equal(plan.steps[1].runs, 1);
    assert_true(plan.steps[1].kept);
    plan_normalising(&cpu, 9, CLBI_CPU_SWEEP_BUFFER + 1, 1);
    assert_int_equal(plan.steps[1].runs, 3);
    assert_false(plan.steps[1].kept);
    for (int64_t depth = 2; depth < 2000; depth += 37) {
        plan_normalising(&cpu, depth, 5000, 0);
        assert_true(!plan.steps[1].kept || depth * plan.work.batch <= CLBI_CPU_SWEEP_BUFFER);
        assert_true(plan.steps[1].kept || depth > 500);
    }
}

static void sweeping_again_costs_only_where_it_leaves_the_device_idle(void **state)
{
    (void)state;
    const clbi_target *const targets[] = {&cpu, &gpu};
    for (int i = 0; i < 2; i++) {
        plan_normalising(targets[i], 4096, 4096, 1);
        assert_true(overhead_on(targets[i]) == 0);
        plan_normalising(targets[i], 1, 4096, 1);
        assert_true(overhead_on(targets[i]) == 0);
        plan_normalising(targets[i], 1, 1 << 20, 1);
        assert_true(overhead_on(targets[i]) > 1 << 20);
    }
    plan_normalising(&gpu, 1000, 1 << 22, 1);
    assert_true(isinf(overhead_on(&gpu)));
}

static void only_rows_that_stay_aligned_get_aligned_accesses(void **state)
{
    (void)state;
    make_plan(&gpu, 2, LIST(9, 64), 0, LIST(68, 1), LIST(72, 1), LIST(64, 1));
    assert_true(plan.operands[0].aligned && plan.operands[1].aligned && !plan.striped);
    make_plan(&gpu, 2, LIST(9, 64), 0, LIST(68, 1), LIST(66, 1), LIST(64, 1));
    assert_true(!plan.operands[1].aligned && plan.striped);
    make_plan(&gpu, 2, LIST(900, 3), 0, LIST(3, 1), LIST(0, 1), LIST(3, 1));
    assert_true(plan.operands[0].aligned && !plan.operands[1].aligned);
}

static void indices_widen_when_a_count_or_an_offset_needs_it(void **state)
{
    (void)state;
    make_plan(&gpu, 1, LIST(1 << 30), 0, LIST(1), LIST(1), LIST(1));
    assert_false(plan.wide);
    make_plan(&gpu, 1, LIST(1 << 30), 0, LIST(1), LIST(-2), LIST(1));
    assert_true(plan.wide);
    make_plan(&gpu, 2, LIST(1 << 16, 1 << 16), 3, LIST(1, 0), LIST(0, 1), LIST(0, 0));
    assert_true(plan.wide);
    make_plan(&gpu, 3, LIST(1 << 15, 1 << 15, 1 << 20), 4, LIST(1, 0, 1), LIST(0, 1, 1),
              LIST(1 << 15, 1, 0));
    assert_int_equal(plan.wide, plan.work.parts > 1); /* the partial results are addressed too */
}

/* The products of all pairs of 13,000 points of 128 values. */
static void plan_pairs(const clbi_target *target)
{
    make_plan(target, 3, LIST(13000, 13000, 128), 4, LIST(128, 0, 1), LIST(0, 128, 1),
              LIST(13000, 1, 0));
}

static void many_points_in_small_tensors_keep_narrow_indices(void **state)
{
    (void)state;
    plan_pairs(&gpu);
    assert_false(plan.wide);
}

static void no_launch_reaches_two_to_the_31_work_items(void **state)
{
    (void)state;
    clbi_target vast = gpu; /* so that time cuts nothing */
    vast.compute_units = 1 << 20;
    make_plan(&vast, 2, LIST(1 << 18, 1 << 18), 0, LIST(1, 0), LIST(0, 1), LIST(1 << 18, 1));
    assert_true(plan.groups * plan.group_size > UINT32_MAX);
    assert_true(clbi_plan_range_length(&plan, plan.groups) * plan.group_size <= INT32_MAX);
}

static void long_work_is_cut_the_finer_the_smaller_the_gpu(void **state)
{
    (void)state;
    clbi_target small = gpu;
    small.compute_units = 4;
    plan_pairs(&gpu);
    const int64_t launches = plan.groups / clbi_plan_range_length(&plan, plan.groups);
    assert_in_range(launches, 2, 20);
    plan_pairs(&small);
    assert_in_range(plan.groups / clbi_plan_range_length(&plan, plan.groups), 15 * launches, 400);
    plan_pairs(&cpu); /* which has no watchdog */
    assert_int_equal(clbi_plan_range_length(&plan, plan.groups), plan.groups);
    make_plan(&small, 1, LIST(1 << 24), 0, LIST(1), LIST(1), LIST(1));
    assert_int_equal(clbi_plan_range_length(&plan, plan.groups), plan.groups);
}

/* Inner, outer, mixed and full. */
static void every_kind_of_reduction_fills_the_device(void **state)
{
    (void)state;
    static const clbi_dims kinds[] = {6, 3, 5, 7};
    static const int64_t outputs[][3] = {{1, 0, 0}, {0, 0, 1}, {0, 1, 0}, {0, 0, 0}};
    const int64_t *dense = LIST(1 << 22, 1 << 10, 1);
    for (int i = 0; i < 4; i++) {
        make_plan(&cpu, 3, LIST(2, 1 << 12, 1 << 10), kinds[i], dense, dense, outputs[i]);
        assert_true(plan.groups >= cpu.compute_units);
        make_plan(&gpu, 3, LIST(2, 1 << 12, 1 << 10), kinds[i], dense, dense, outputs[i]);
        assert_true(plan.groups >= gpu.compute_units);
    }
}

static void assert_fills(const clbi_target *target, int64_t rows, int64_t columns)
{
    for (int dim = 0; dim < 2; dim++) {
        make_plan(target, 2, LIST(rows, columns), (clbi_dims)1 << dim, LIST(columns, 1),
                  LIST(columns, 1), LIST(dim, !dim));
        if (plan.groups < target->compute_units)
            fail_msg("%lld x %lld along %d: %lld groups", (long long)rows, (long long)columns, dim,
                     (long long)plan.groups);
    }
}

/* Matrices of a million elements and up, of every proportion, with even and odd sides. */
static void middling_reductions_fill_a_large_gpu(void **state)
{
    (void)state;
    clbi_target large = gpu;
    large.compute_units = 132;
    for (int64_t points = 1 << 20; points <= 1 << 23; points += points / 2) {
        for (int64_t rows = 1; rows <= points; rows *= 2) {
            assert_fills(&large, rows, points / rows);
            assert_fills(&large, rows + 1, points / rows + 1);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(dividers_are_exact),
        cmocka_unit_test(plans_reach_the_offsets_that_naive_indexing_does),
        cmocka_unit_test(dense_dimensions_merge),
        cmocka_unit_test(short_rows_fold_into_runs),
        cmocka_unit_test(lines_that_would_have_to_be_copied_are_taken_whole),
        cmocka_unit_test(stores_bypass_the_cache_only_if_the_pass_floods_it),
        cmocka_unit_test(tiles_fit_their_buffers),
        cmocka_unit_test(transposed_inputs_get_tiles),
        cmocka_unit_test(a_costly_value_is_kept_between_sweeps_if_its_row_fits),
        cmocka_unit_test(sweeping_again_costs_only_where_it_leaves_the_device_idle),
        cmocka_unit_test(only_rows_that_stay_aligned_get_aligned_accesses),
        cmocka_unit_test(indices_widen_when_a_count_or_an_offset_needs_it),
        cmocka_unit_test(many_points_in_small_tensors_keep_narrow_indices),
        cmocka_unit_test(no_launch_reaches_two_to_the_31_work_items),
        cmocka_unit_test(long_work_is_cut_the_finer_the_smaller_the_gpu),
        cmocka_unit_test(every_kind_of_reduction_fills_the_device),
        cmocka_unit_test(middling_reductions_fill_a_large_gpu),
    };
    const int failed = cmocka_run_group_tests(tests, NULL, NULL);
    clbi_stage_destroy(&stage);
    return failed;
}
