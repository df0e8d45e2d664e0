/* A heap sort, which needs no memory of its own. No two indices compare equal, so it is stable. */
#include "backend/reference/sort.h"

#include <stdbool.h>

static bool precedes(const int64_t *keys, int64_t a, int64_t b)
{
    return keys[a] < keys[b] || (keys[a] == keys[b] && a < b);
}

static void swap(int64_t *order, int64_t i, int64_t j)
{
    const int64_t moved = order[i];
    order[i] = order[j];
    order[j] = moved;
}

static void sift_down(int64_t *order, const int64_t *keys, int64_t parent, int64_t count)
{
    for (int64_t child; (child = 2 * parent + 1) < count; parent = child) {
        child += child + 1 < count && precedes(keys, order[child], order[child + 1]);
        if (precedes(keys, order[child], order[parent]))
            return;
        swap(order, parent, child);
    }
}

void clbi_reference_sort(int64_t *order, const int64_t *keys, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        order[i] = i;
    for (int64_t parent = count / 2; parent-- > 0;)
        sift_down(order, keys, parent, count);
    for (int64_t last = count - 1; last > 0; last--) {
        swap(order, 0, last);
        sift_down(order, keys, 0, last);
    }
}
