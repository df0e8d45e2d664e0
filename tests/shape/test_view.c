/* Views as index maps. */
#include "shape/shapes.h"
#include "shape/view.h"

/* Python's rule, by walking: a bound that is past an end stands just outside the elements. */
static int64_t python_slice(int64_t *picked, int64_t size, clbi_subscript range)
{
    const int64_t start = range.start < 0 ? range.start + size : range.start;
    const int64_t stop = range.stop < 0 ? range.stop + size : range.stop;
    int64_t count = 0;
    for (int64_t k = 0; k < size; k++) {
        const int64_t i = range.step > 0 ? k : size - 1 - k;
        const bool inside = range.step > 0 ? i >= start && i < stop : i <= start && i > stop;
        if (inside && (count == 0 || i - picked[count - 1] == range.step))
            picked[count++] = i;
    }
    return count;
}

static void slices_follow_python_for_every_bound_and_step(void **state)
{
    (void)state;
    const int64_t values[] = {INT64_MIN, -7, -5, -3, -2, -1, 0, 1, 2, 3, 4, 5, 7, INT64_MAX};
    for (int64_t size = 0; size <= 5; size++) {
        const clbi_layout source = {SHAPE(size), {-3}, 50};
        int64_t choice[3] = {0};
        do {
            const clbi_subscript range = {CLBI_RANGE, values[choice[0]], values[choice[1]],
                                          values[choice[2]]};
            clbi_view view;
            assert_int_equal(clbi_view_index(&view, &source.shape, 0, range),
                             range.step ? CLB_OK : CLB_ERROR_ARGUMENT);
            if (range.step == 0)
                continue;
            int64_t picked[5];
            clbi_layout result;
            clbi_view_apply(&result, &view, &source);
            const int64_t count = python_slice(picked, size, range);
            assert_int_equal(result.shape.size[0], count);
            for (int64_t i = 0; i < count; i++)
                assert_int_equal(offset_at(&result, i), offset_at(&source, picked[i]));
        } while (next_values(choice, 3, 0, 13));
    }
}

static clb_status try_random_view(clbi_view *view, const clbi_shape *source, uint64_t *seed)
{
    const int64_t a = random_below(seed, 9) - 4;
    const int64_t b = random_below(seed, 9) - 4;
    const int64_t dim = random_below(seed, 4);
    clbi_shape wider = *source;
    switch (random_below(seed, 6)) {
    case 0:
        return clbi_view_unsqueeze(view, source, dim);
    case 1:
        return clbi_view_transpose(view, source, a, b);
    case 2:
        return clbi_view_index(view, source, dim, (clbi_subscript){.kind = CLBI_AT, .start = a});
    case 3:
        return clbi_view_index(view, source, dim, (clbi_subscript){CLBI_RANGE, a, b * 9, b});
    case 4:
        wider.size[dim] = 3;
        return clbi_view_expand(view, source, (size_t)wider.rank, wider.size);
    default:
        clbi_view_flip(view, source, (clbi_dims)random_below(seed, 16));
        return CLB_OK;
    }
}

static bool repeats_an_element(const clbi_layout *layout)
{
    bool seen[5 * 6 * 7] = {false};
    for (int64_t i = 0; i < clbi_shape_count(&layout->shape); i++) {
        assert_in_range(offset_at(layout, i), 0, sizeof seen - 1);
        if (seen[offset_at(layout, i)])
            return true;
        seen[offset_at(layout, i)] = true;
    }
    return false;
}

static void a_composed_view_equals_its_steps(void **state)
{
    (void)state;
    const clbi_layout source = row_major(SHAPE(5, 6, 7));
    uint64_t seed = 1;
    for (int trial = 0; trial < 3000; trial++) {
        clbi_layout stepwise = source;
        clbi_view whole;
        clbi_view_identity(&whole, &source.shape);
        for (int step = 0; step < 8; step++) {
            clbi_view next;
            if (try_random_view(&next, &stepwise.shape, &seed) != CLB_OK)
                continue;
            clbi_view_apply(&stepwise, &next, &stepwise);
            clbi_view_compose(&whole, &next, &whole);
        }
        clbi_layout at_once;
        clbi_view_apply(&at_once, &whole, &source);
        assert_true(clbi_shape_same_sizes(&at_once.shape, &stepwise.shape));
        for (int64_t i = 0; i < clbi_shape_count(&at_once.shape); i++)
            assert_int_equal(offset_at(&at_once, i), offset_at(&stepwise, i));
        assert_int_equal(clbi_view_stretches(&whole), repeats_an_element(&at_once));
    }
}

static void the_wild_strides_of_an_empty_tensor_overflow_nothing(void **state)
{
    (void)state;
    clbi_layout layout = {SHAPE(0, 1 << 20), {INT64_MIN, INT64_MAX}, 7};
    const clbi_subscript items[] = {{CLBI_RANGE, INT64_MAX, INT64_MIN, INT64_MIN},
                                    {CLBI_RANGE, -1, INT64_MIN, -1000}};
    clbi_view view;
    assert_ok(clbi_view_subscript(&view, &layout.shape, 2, items));
    clbi_view_apply(&layout, &view, &layout);
    assert_spelt(&layout.shape, "(0, 1049)");
    assert_true(layout.offset == 7 && layout.stride[1] == 0);
}

static void no_view_passes_the_limit_on_rank(void **state)
{
    (void)state;
    const clbi_shape full = {.rank = CLBI_MAX_RANK};
    const clbi_subscript new_axis = {.kind = CLBI_NEW_AXIS};
    clbi_view view;
    assert_refused(clbi_view_unsqueeze(&view, &full, 0), CLB_ERROR_LIMIT, "33");
    assert_refused(clbi_view_subscript(&view, &full, 1, &new_axis), CLB_ERROR_LIMIT, "33");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(slices_follow_python_for_every_bound_and_step),
        cmocka_unit_test(a_composed_view_equals_its_steps),
        cmocka_unit_test(the_wild_strides_of_an_empty_tensor_overflow_nothing),
        cmocka_unit_test(no_view_passes_the_limit_on_rank),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
