/* A heap sort, which needs no memory of its own. No two places compare equal, so it is stable. */
#include "backend/reference/sort.h"

typedef struct row_of_keys {
    const char *data;
    size_t size; /* of each */
    int64_t count;
} row_of_keys;

static int64_t key_at(const row_of_keys *keys, int64_t place)
{
    const void *key = keys->data + (size_t)place * keys->size;
    return keys->size == 8   ? *(const int64_t *)key
           : keys->size == 4 ? *(const int32_t *)key
           : keys->size == 2 ? *(const int16_t *)key
                             : *(const int8_t *)key;
}

static bool precedes(const row_of_keys *keys, int64_t a, int64_t b)
{
    const int64_t left = key_at(keys, a), right = key_at(keys, b);
    return left < right || (left == right && a < b);
}

static void swap(int64_t *order, int64_t i, int64_t j)
{
    const int64_t moved = order[i];
    order[i] = order[j];
    order[j] = moved;
}

static void sift_down(int64_t *order, const row_of_keys *keys, int64_t parent, int64_t count)
{
    for (int64_t child; (child = 2 * parent + 1) < count; parent = child) {
        child += child + 1 < count && precedes(keys, order[child], order[child + 1]);
        if (precedes(keys, order[child], order[parent]))
            return;
        swap(order, parent, child);
    }
}

static void find_first(int64_t *order, const row_of_keys *keys, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        order[i] = i;
    for (int64_t parent = count / 2; parent-- > 0;)
        sift_down(order, keys, parent, count);
    for (int64_t place = count; place < keys->count; place++) {
        order[0] = precedes(keys, place, order[0]) ? place : order[0];
        sift_down(order, keys, 0, count);
    }
    for (int64_t last = count - 1; last > 0; last--) {
        swap(order, 0, last);
        sift_down(order, keys, 0, last);
    }
}

/* The key of that rank is the greatest value that no more than `rank` keys are below. It is built
 * from its top bit down, as a distance from the least int64. */
static int64_t find_rank(const row_of_keys *keys, int64_t rank)
{
    uint64_t found = 0;
    int64_t before = 0;
    for (uint64_t bit = UINT64_C(1) << 63; bit > 0; bit /= 2) {
        int64_t below = 0;
        for (int64_t place = 0; place < keys->count; place++)
            below += ((uint64_t)key_at(keys, place) ^ UINT64_C(1) << 63) < (found | bit);
        if (below <= rank) {
            found |= bit;
            before = below;
        }
    }
    int64_t place = 0;
    while (((uint64_t)key_at(keys, place) ^ UINT64_C(1) << 63) != found || before++ < rank)
        place++;
    return place;
}

void clbi_reference_sort(int64_t *order, const clbi_stage *stage, const void *const *inputs,
                         const clbi_bits *numbers, int64_t row)
{
    const size_t size = clb_dtype_size(stage->operands[0].dtype);
    const int64_t length = clbi_stage_count(stage, stage->ordered);
    const row_of_keys keys = {(const char *)inputs[0] + (size_t)(row * length) * size, size,
                              length};
    if (stage->ninputs > 1)
        *order = find_rank(&keys, ((const int64_t *)inputs[1])[row]);
    else if (stage->nnumbers > 0)
        *order = find_rank(&keys, (int64_t)numbers[0]);
    else
        find_first(order, &keys, clbi_stage_sorted_places(stage));
}
