/* Whether strided regions share bytes.
 *
 * Note [Overlap is a knapsack]. Counted up from its lowest element, an element of region A is at
 * low + sum(|stride_d| * i_d). Counted down from its highest, one of B is at high - sum(|stride_d|
 * * j_d). The two meet when both sums together come to high - low, give or take an element's width.
 * So the question is whether some multiples of given weights, each up to a bound, add up to a value
 * in a short interval. That is NP-complete, but the weights of real views nest or share a divisor,
 * and a search that prunes by reach and by divisor settles them in a few steps. */
#include "shape/overlap.h"

#include "base/arithmetic.h"

enum { SEARCH_STEPS = 1 << 14 };

/* No sum of two values up to this overflows. */
#define LONGEST_REACH (INT64_MAX / 2)

typedef struct term {
    int64_t weight;
    int64_t bound;   /* the term is weight * k, for a k from 0 to `bound` */
    int64_t reach;   /* the most that this term and the lighter ones add up to */
    int64_t divisor; /* of this weight and the lighter ones */
} term;

typedef struct knapsack {
    int count;
    term terms[2 * CLBI_MAX_RANK]; /* lightest first */
    int64_t reach;
    int steps_left;
} knapsack;

/* False if the sums would get too large to work with. */
static bool add_term(knapsack *sack, int64_t stride, int64_t unit, int64_t bound)
{
    if (stride == 0 || bound == 0)
        return true;
    int64_t weight;
    int64_t reach;
    if (!clbi_checked_mul(&weight, stride, stride < 0 ? -unit : unit) ||
        !clbi_checked_mul(&reach, weight, bound) || reach > LONGEST_REACH - sack->reach)
        return false;
    sack->reach += reach;
    int at = sack->count++;
    for (; at > 0 && sack->terms[at - 1].weight > weight; at--)
        sack->terms[at] = sack->terms[at - 1];
    sack->terms[at] = (term){.weight = weight, .bound = bound};
    return true;
}

/* Merges each term into the one before if the two reach the same values as a single term would.
 * Then computes each term's `reach` and `divisor`, with which the search skips hopeless branches.
 */
static void simplify(knapsack *sack)
{
    int count = 0;
    for (int i = 0; i < sack->count; i++) {
        term next = sack->terms[i];
        const term last = count ? sack->terms[count - 1] : (term){0};
        next.reach = last.reach + next.weight * next.bound;
        if (last.weight > 0 && next.weight % last.weight == 0 &&
            next.weight / last.weight <= last.bound + 1) {
            next.bound = last.bound + next.bound * (next.weight / last.weight);
            next.weight = last.weight;
            count--;
        }
        next.divisor = clbi_gcd(next.weight, last.divisor);
        sack->terms[count++] = next;
    }
    sack->count = count;
}

/* Whether the `count` lightest terms can add up to a value from `low` to `high`. */
static bool search(knapsack *sack, int count, int64_t low, int64_t high)
{
    if (high < 0 || low <= 0)
        return high >= 0;
    if (count == 0)
        return false;
    const term *heaviest = &sack->terms[count - 1];
    if (high - high % heaviest->divisor < low)
        return false;
    const int64_t others = heaviest->reach - heaviest->weight * heaviest->bound;
    const int64_t fewest = clbi_ceil_div(clbi_max(low - others, 0), heaviest->weight);
    for (int64_t k = clbi_min(heaviest->bound, high / heaviest->weight); k >= fewest; k--) {
        const int64_t taken = k * heaviest->weight;
        if (--sack->steps_left < 0 || search(sack, count - 1, low - taken, high - taken))
            return true;
    }
    return false;
}

static bool can_reach(knapsack *sack, int64_t low, int64_t high)
{
    if (high < 0 || low > sack->reach)
        return false;
    simplify(sack);
    sack->steps_left = SEARCH_STEPS;
    return search(sack, sack->count, low, high);
}

static bool is_empty(const clbi_region *region)
{
    for (int d = 0; d < region->rank; d++)
        if (region->size[d] == 0)
            return true;
    return false;
}

/* Adds a term for each dimension of the region. The dimensions whose strides have this sign also
 * add the bytes that they span to *distance. */
static bool add_region(knapsack *sack, int64_t *distance, const clbi_region *region, bool negative)
{
    for (int d = 0; d < region->rank; d++) {
        const int64_t before = sack->reach;
        if (!add_term(sack, region->stride[d], region->element_bytes, region->size[d] - 1))
            return false;
        if ((region->stride[d] < 0) == negative)
            *distance += sack->reach - before;
    }
    return true;
}

bool clbi_regions_overlap(const clbi_region *a, const clbi_region *b)
{
    if (is_empty(a) || is_empty(b))
        return false;
    /* Addresses differ as unsigned numbers do, even if one has its top bit set. */
    int64_t distance = (int64_t)((uint64_t)b->first_byte - (uint64_t)a->first_byte);
    knapsack sack;
    sack.count = 0;
    sack.reach = 0;
    if (clbi_magnitude(distance) > LONGEST_REACH / 2 || !add_region(&sack, &distance, a, true) ||
        !add_region(&sack, &distance, b, false))
        return true;
    return can_reach(&sack, distance - (a->element_bytes - 1), distance + (b->element_bytes - 1));
}

bool clbi_layouts_overlap(const clbi_layout *a, const clbi_layout *b)
{
    return clbi_regions_overlap(
        &(clbi_region){a->shape.rank, a->shape.size, a->stride, 1, a->offset},
        &(clbi_region){b->shape.rank, b->shape.size, b->stride, 1, b->offset});
}

bool clbi_regions_identical(const clbi_region *a, const clbi_region *b)
{
    if (a->rank != b->rank || a->element_bytes != b->element_bytes ||
        a->first_byte != b->first_byte)
        return false;
    for (int d = 0; d < a->rank; d++)
        if (a->size[d] != b->size[d] || (a->size[d] > 1 && a->stride[d] != b->stride[d]))
            return false;
    return true;
}

/* Two distinct elements meet if, in the heaviest dimension where their indices differ, a step of at
 * least 1 is undone by steps either way in the lighter dimensions. */
static bool lighter_dims_undo(const term *dims, int heaviest)
{
    knapsack sack = {.count = 0};
    for (int i = 0; i < heaviest; i++)
        if (!add_term(&sack, dims[i].weight, 1, 2 * dims[i].bound))
            return true;
    const int64_t target = sack.reach / 2 - dims[heaviest].weight;
    return !add_term(&sack, dims[heaviest].weight, 1, dims[heaviest].bound - 1) ||
           can_reach(&sack, target, target);
}

bool clbi_layout_overlaps_itself(const clbi_layout *layout)
{
    if (clbi_layout_is_row_major(layout))
        return false;
    knapsack dims = {.count = 0};
    for (int d = 0; d < layout->shape.rank; d++) {
        const int64_t bound = layout->shape.size[d] - 1;
        if ((bound > 0 && layout->stride[d] == 0) || !add_term(&dims, layout->stride[d], 1, bound))
            return true;
    }
    for (int i = 1; i < dims.count; i++)
        if (lighter_dims_undo(dims.terms, i))
            return true;
    return false;
}
