/* Short ways to write, enumerate and walk shapes and layouts. */
#ifndef TESTS_SHAPE_SHAPES_H
#define TESTS_SHAPE_SHAPES_H

#include "shape/layout.h"
#include "support/support.h"

#define SHAPE(...) shape_of(CLB_DIMS(__VA_ARGS__))
#define assert_spelt(shape, expected) assert_string_equal(clbi_shape_spell(shape).text, expected)

static inline clbi_shape shape_of(size_t rank, const int64_t *sizes)
{
    clbi_shape shape;
    assert_ok(clbi_shape_make(&shape, rank, sizes));
    return shape;
}

/* Names the dimensions, a letter each; '_' leaves one unnamed. */
static inline clbi_shape named(clbi_shape shape, const char *letters)
{
    for (int d = 0; d < shape.rank; d++)
        if (letters[d] != '_')
            assert_ok(clbi_name_intern(&shape.name[d], (const char[]){letters[d], '\0'}));
    return shape;
}

/* Counts through every list of `count` values from `low` to `high`; false after the last. */
static inline bool next_values(int64_t *values, int count, int64_t low, int64_t high)
{
    for (int i = 0; i < count; i++) {
        if (values[i]++ < high)
            return true;
        values[i] = low;
    }
    return false;
}

/* The same through every shape up to `max_rank`, starting from rank 0. */
static inline bool next_shape(clbi_shape *shape, int max_rank, int64_t low, int64_t high)
{
    if (next_values(shape->size, shape->rank, low, high))
        return true;
    shape->size[shape->rank] = low;
    return ++shape->rank <= max_rank;
}

/* Where the element at a row-major position lies. */
static inline int64_t offset_at(const clbi_layout *layout, int64_t position)
{
    int64_t offset = layout->offset;
    for (int d = layout->shape.rank - 1; d >= 0; d--) {
        offset += position % layout->shape.size[d] * layout->stride[d];
        position /= layout->shape.size[d];
    }
    return offset;
}

static inline clbi_layout row_major(clbi_shape shape)
{
    clbi_layout layout = {.offset = 0};
    clbi_layout_row_major(&layout, &shape);
    return layout;
}

#endif
