/* Shapes, broadcasting, and the rules for dimension names. */
#include "shape/names.h"
#include "shape/shapes.h"

#include <stdio.h>
#include <string.h>

static void refuses_negative_and_huge_sizes(void **state)
{
    (void)state;
    clbi_shape shape;
    const int64_t zeros[CLBI_MAX_RANK + 1] = {0};
    assert_ok(clbi_shape_make(&shape, CLBI_MAX_RANK, zeros));
    assert_ok(clbi_shape_make(&shape, CLB_DIMS(CLBI_MAX_ELEMENTS, 1)));
    assert_refused(clbi_shape_make(&shape, CLBI_MAX_RANK + 1, zeros), CLB_ERROR_LIMIT, "32");
    assert_refused(clbi_shape_make(&shape, 2, NULL), CLB_ERROR_ARGUMENT, "NULL");
    assert_refused(clbi_shape_make(&shape, CLB_DIMS(2, -3)), CLB_ERROR_SHAPE, "(2, -3)");
    assert_refused(clbi_shape_make(&shape, CLB_DIMS(1 << 30, 1 << 29)), CLB_ERROR_LIMIT, "large");
    assert_refused(clbi_shape_make(&shape, CLB_DIMS(0, INT64_MAX)), CLB_ERROR_LIMIT, "large");
    const clbi_shape column = SHAPE(INT64_C(1) << 40, 1);
    const clbi_shape row = SHAPE(INT64_C(1) << 40);
    assert_refused(clbi_shape_broadcast(&shape, &column, &row), CLB_ERROR_LIMIT, "large");
}

static bool expands_to(const clbi_shape *source, const clbi_shape *target)
{
    for (int i = 1; i <= source->rank; i++) {
        const int64_t size = source->size[source->rank - i];
        if (i > target->rank || (size != 1 && size != target->size[target->rank - i]))
            return false;
    }
    return true;
}

/* The broadcast is the common expansion that every other common expansion is an expansion of. */
static void check_least_common_expansion(const clbi_shape *a, const clbi_shape *b)
{
    clbi_shape result = *a;
    const bool fits = clbi_shape_broadcast(&result, &result, b) == CLB_OK;
    assert_true(!fits || (expands_to(a, &result) && expands_to(b, &result)));
    clbi_shape common = {0};
    do {
        if (expands_to(a, &common) && expands_to(b, &common))
            assert_true(fits && expands_to(&result, &common));
    } while (next_shape(&common, 3, 0, 3));
}

static void broadcasts_every_small_pair_to_its_least_common_expansion(void **state)
{
    (void)state;
    clbi_shape a = {0};
    do {
        clbi_shape b = {0};
        do
            check_least_common_expansion(&a, &b);
        while (next_shape(&b, 3, 0, 3));
    } while (next_shape(&a, 3, 0, 3));
}

static clb_status broadcast(clbi_shape *result, clbi_shape a, clbi_shape b)
{
    return clbi_shape_broadcast(result, &a, &b);
}

static void a_clash_names_both_shapes_the_dimension_and_the_sizes(void **state)
{
    (void)state;
    clbi_shape result;
    assert_refused(broadcast(&result, SHAPE(3, 2), SHAPE(4, 3)), CLB_ERROR_SHAPE,
                   "cannot broadcast (3, 2) with (4, 3): sizes 2 and 3 differ at dimension 1, and "
                   "neither is 1");
}

static void names_unify_from_the_right(void **state)
{
    (void)state;
    clbi_shape result;
    assert_ok(broadcast(&result, named(SHAPE(2, 1, 4), "N_W"), named(SHAPE(3, 1), "C_")));
    assert_spelt(&result, "(N=2, C=3, W=4)");
    assert_refused(broadcast(&result, named(SHAPE(2, 5), "HW"), named(SHAPE(3), "C")),
                   CLB_ERROR_SHAPE, "'W' and 'C' clash");
    assert_refused(broadcast(&result, named(SHAPE(2, 2), "N_"), named(SHAPE(2), "N")),
                   CLB_ERROR_SHAPE, "'N' is at different positions");
}

static void dimensions_wrap_and_may_not_repeat(void **state)
{
    (void)state;
    clbi_dims dims;
    assert_ok(clbi_dims_resolve(&dims, CLB_DIMS(-1, 0), CLBI_MAX_RANK));
    assert_int_equal(dims, 0x80000001U);
    assert_ok(clbi_dims_resolve(&dims, CLB_ALL_DIMS, NULL, CLBI_MAX_RANK));
    assert_int_equal(dims, UINT32_MAX);
    assert_ok(clbi_dims_resolve(&dims, CLB_DIMS(-1), 0));
    assert_int_equal(dims, 0);
    assert_refused(clbi_dims_resolve(&dims, CLB_DIMS(2, -1), 3), CLB_ERROR_SHAPE, "twice");
    assert_refused(clbi_dims_resolve(&dims, CLB_DIMS(3), 3), CLB_ERROR_SHAPE, "from -3 to 2");
    assert_refused(clbi_dims_resolve(&dims, CLB_DIMS(INT64_MIN), 3), CLB_ERROR_SHAPE, "range");
}

static void long_shapes_are_spelt_short(void **state)
{
    (void)state;
    char text[CLBI_MAX_NAME_BYTES + 1] = "";
    clbi_shape shape = {.rank = CLBI_MAX_RANK};
    assert_ok(clbi_name_intern(&shape.name[0], memset(text, 'n', CLBI_MAX_NAME_BYTES)));
    for (int d = 0; d < CLBI_MAX_RANK; d++) {
        shape.name[d] = shape.name[0];
        shape.size[d] = INT64_MIN;
    }
    assert_non_null(strstr(clbi_shape_spell(&shape).text, "808, ...)"));
}

static const char *outcome(clbi_naming_view build, clbi_shape source, size_t count,
                           const char *const *texts)
{
    static clbi_spelling spelling;
    clbi_name_list list;
    clbi_view view;
    if (clbi_name_list_make(&list, count, texts) != CLB_OK ||
        build(&view, &source, &list) != CLB_OK)
        return clb_last_error();
    spelling = clbi_shape_spell(&view.shape);
    return spelling.text;
}

#define assert_naming(view, source, words, ...)                                                    \
    assert_non_null(strstr(outcome(clbi_view_##view, source, CLB_NAMES(__VA_ARGS__)), words))

static void renaming_replaces_and_refining_only_adds(void **state)
{
    (void)state;
    const clbi_shape shape = named(SHAPE(2, 3, 4), "A__");
    assert_string_equal(outcome(clbi_view_rename, shape, 0, NULL), "(2, 3, 4)");
    assert_naming(rename, shape, "(2, A=3, C=4)", NULL, "A", "C");
    assert_naming(rename, shape, "(A=2, 3, Z=4)", "...", "Z");
    assert_naming(rename, shape, "needs 3 names, not 2", "A", "B");
    assert_naming(rename, shape, "both be named 'A'", "...", "A");
    assert_naming(rename, shape, "only one '...'", "...", "...");
    assert_naming(rename, shape, "cannot name a dimension", "...", "2d");
    assert_naming(refine_names, shape, "(A=2, B=3, C=4)", "A", "B", "...", "C");
    assert_naming(refine_names, shape, "already named 'A'", "X", "...");
    assert_naming(refine_names, shape, "already named 'A'", NULL, "B", "C");
}

static void aligning_orders_by_name_and_adds_what_is_missing(void **state)
{
    (void)state;
    const clbi_shape shape = named(SHAPE(2, 3, 4), "ABC");
    assert_naming(align_to, shape, "(C=4, D=1, A=2, 1, B=3)", "C", "D", "A", NULL, "B");
    assert_naming(align_to, shape, "(C=4, B=3, A=2)", "C", "...", "A");
    assert_naming(align_to, shape, "no dimension named 'B'", "C", "A");
    assert_naming(align_to, shape, "both be named", "A", "A", "...");
    assert_naming(align_to, named(SHAPE(2, 3), "_B"), "(B=3, 2)", "B", "...");
    assert_naming(align_to, named(SHAPE(2, 3), "_B"), "dimension 0 has no name", "B", NULL);
}

/* It fills the process's table, so it runs last. */
static void the_table_of_names_is_bounded_and_stays_usable(void **state)
{
    (void)state;
    char text[CLBI_MAX_NAME_BYTES + 2] = "";
    clbi_name name;
    assert_refused(clbi_name_intern(&name, memset(text, 'n', CLBI_MAX_NAME_BYTES + 1)),
                   CLB_ERROR_LIMIT, "too long");
    for (int i = 0; name != CLBI_MAX_NAMES; i++) {
        (void)snprintf(text, sizeof text, "name%d", i);
        assert_ok(clbi_name_intern(&name, text));
        assert_string_equal(clbi_name_text(name), text);
    }
    assert_refused(clbi_name_intern(&name, "one_more"), CLB_ERROR_LIMIT, "65535");
    assert_ok(clbi_name_intern(&name, "name7"));
    assert_string_equal(clbi_name_text(name), "name7");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(refuses_negative_and_huge_sizes),
        cmocka_unit_test(broadcasts_every_small_pair_to_its_least_common_expansion),
        cmocka_unit_test(a_clash_names_both_shapes_the_dimension_and_the_sizes),
        cmocka_unit_test(names_unify_from_the_right),
        cmocka_unit_test(dimensions_wrap_and_may_not_repeat),
        cmocka_unit_test(long_shapes_are_spelt_short),
        cmocka_unit_test(renaming_replaces_and_refining_only_adds),
        cmocka_unit_test(aligning_orders_by_name_and_adds_what_is_missing),
        cmocka_unit_test(the_table_of_names_is_bounded_and_stays_usable),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
