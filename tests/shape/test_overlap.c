/* Overlap, against marking every byte. */
#include "shape/overlap.h"
#include "shape/shapes.h"

enum { MIDDLE = 2048 };

static clbi_region region_of(const clbi_layout *layout, int64_t element_bytes, int64_t origin)
{
    return (clbi_region){layout->shape.rank, layout->shape.size, layout->stride, element_bytes,
                         origin + layout->offset * element_bytes};
}

/* Marks the layout's bytes, and says whether one of them was marked already. */
static bool mark(bool *bytes, const clbi_layout *layout, int64_t element_bytes, int64_t origin,
                 bool value)
{
    bool met = false;
    for (int64_t i = 0; i < clbi_shape_count(&layout->shape); i++) {
        for (int64_t k = 0; k < element_bytes; k++) {
            bool *byte = &bytes[origin + offset_at(layout, i) * element_bytes + k];
            met |= *byte;
            *byte |= value;
        }
    }
    return met;
}

static clbi_layout random_layout(uint64_t *seed)
{
    clbi_layout layout = {.shape.rank = (int)random_below(seed, 4)};
    for (int d = 0; d < layout.shape.rank; d++) {
        layout.shape.size[d] = random_below(seed, 5);
        layout.stride[d] = random_below(seed, 25) - 12;
    }
    return layout;
}

static void overlap_is_exact_for_small_regions_of_any_width(void **state)
{
    (void)state;
    uint64_t seed = 2;
    int overlapping = 0;
    for (int trial = 0; trial < 200000; trial++) {
        const clbi_layout a = random_layout(&seed);
        const clbi_layout b = random_layout(&seed);
        const int64_t a_bytes = INT64_C(1) << random_below(&seed, 4);
        const int64_t b_bytes = INT64_C(1) << random_below(&seed, 4);
        const int64_t b_origin = MIDDLE + random_below(&seed, 81) - 40;
        bool bytes[2 * MIDDLE] = {false};
        mark(bytes, &a, a_bytes, MIDDLE, true);
        const bool expected = mark(bytes, &b, b_bytes, b_origin, false);
        const clbi_region first = region_of(&a, a_bytes, MIDDLE);
        const clbi_region second = region_of(&b, b_bytes, b_origin);
        assert_int_equal(clbi_regions_overlap(&first, &second), expected);
        overlapping += expected;
    }
    assert_in_range(overlapping, 10000, 190000);
}

static void self_overlap_is_exact_for_every_small_layout(void **state)
{
    (void)state;
    clbi_layout layout = {.offset = 0};
    do {
        for (int d = 0; d < layout.shape.rank; d++)
            layout.stride[d] = -3;
        do {
            bool bytes[256] = {false};
            assert_int_equal(clbi_layout_overlaps_itself(&layout),
                             mark(bytes, &layout, 1, 128, true));
        } while (next_values(layout.stride, layout.shape.rank, -3, 9));
    } while (next_shape(&layout.shape, 3, 0, 4));
}

static bool overlap(clbi_layout a, clbi_layout b)
{
    const clbi_region first = region_of(&a, 4, 0);
    const clbi_region second = region_of(&b, 4, 0);
    assert_int_equal(clbi_regions_overlap(&first, &second), clbi_regions_overlap(&second, &first));
    return clbi_regions_overlap(&first, &second);
}

static void large_interleaved_and_side_by_side_views_are_seen_apart(void **state)
{
    (void)state;
    const int64_t n = 1000000;
    const clbi_layout red = {SHAPE(64, n, n), {3 * n * n + 192, 3 * n, 3}, 0};
    const clbi_layout blue = {red.shape, {3 * n * n + 192, 3 * n, 3}, 2};
    assert_false(overlap(red, blue));

    const clbi_layout pitched_red = {SHAPE(n, n), {3 * n + 1, 3}, 0};
    const clbi_layout pitched_green = {SHAPE(n, n), {3 * n + 1, 3}, 1};
    assert_false(overlap(pitched_red, pitched_green));

    const clbi_layout left = {SHAPE(n, n), {2 * n, 1}, 0};
    assert_false(overlap(left, (clbi_layout){SHAPE(n, n), {1, 2 * n}, n}));
    assert_true(overlap(left, (clbi_layout){SHAPE(n, n), {1, 2 * n}, n - 1}));
    assert_false(overlap(left, (clbi_layout){SHAPE(n / 3, n / 2), {6 * n, -2}, 2 * n - 1}));
}

/* Each weight is 1 more than a multiple of 64, and no 31 of them add up to a multiple of 64. */
static void a_search_that_gives_up_says_overlap(void **state)
{
    (void)state;
    clbi_layout hard = {.shape.rank = 31};
    int64_t total = 0;
    for (int d = 0; d < hard.shape.rank; d++) {
        hard.shape.size[d] = 2;
        hard.stride[d] = 64 * (1000 + 3 * (int64_t)d * d) + 1;
        total += hard.stride[d];
    }
    assert_true(overlap(hard, (clbi_layout){.offset = total / 128 * 64}));
    assert_true(clbi_layout_overlaps_itself(&(clbi_layout){SHAPE(3, 3), {INT64_MAX, 1}, 0}));
}

static void identical_regions_may_differ_only_where_no_step_is_taken(void **state)
{
    (void)state;
    const clbi_layout layout = {SHAPE(2, 1, 2), {2, 2, 1}, 0};
    const clbi_layout same = {layout.shape, {2, 0, 1}, 0};
    const clbi_layout turned = {layout.shape, {1, 2, 2}, 0};
    const clbi_region region = region_of(&layout, 4, 0);
    const clbi_region others[] = {region_of(&same, 4, 0), region_of(&turned, 4, 0),
                                  region_of(&layout, 2, 0), region_of(&layout, 4, 4)};
    for (int i = 0; i < 4; i++)
        assert_int_equal(clbi_regions_identical(&region, &others[i]), i == 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(overlap_is_exact_for_small_regions_of_any_width),
        cmocka_unit_test(self_overlap_is_exact_for_every_small_layout),
        cmocka_unit_test(large_interleaved_and_side_by_side_views_are_seen_apart),
        cmocka_unit_test(a_search_that_gives_up_says_overlap),
        cmocka_unit_test(identical_regions_may_differ_only_where_no_step_is_taken),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
