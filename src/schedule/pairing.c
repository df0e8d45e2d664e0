/* Finding the common space of two stages. */
#include "schedule/pairing.h"

#include "base/arithmetic.h"
#include "schedule/builder.h"

/* Goes through some of a stage's dimensions, from the fastest, taking a factor of one at a time. */
typedef struct walk {
    const clbi_stage *stage;
    const clbi_access *access;
    int count;
    int dims[CLBI_MAX_RANK]; /* the next one last */
    int64_t taken;           /* of the next one's size */
} walk;

/* Lists the dimensions along which the access moves, or those along which it stays. */
static walk start_walk(const clbi_stage *stage, const clbi_access *access, bool moving)
{
    walk w = {.stage = stage, .access = access, .taken = 1};
    for (int d = 0; d < stage->rank; d++) {
        const uint64_t stride = clbi_magnitude(access->stride[d]);
        if (stage->size[d] == 1 || (stride != 0) != moving)
            continue;
        int at = w.count++;
        for (; at > 0 && clbi_magnitude(access->stride[w.dims[at - 1]]) < stride; at--)
            w.dims[at] = w.dims[at - 1];
        w.dims[at] = d;
    }
    return w;
}

static int64_t size_left(const walk *w)
{
    return w->stage->size[w->dims[w->count - 1]] / w->taken;
}

static int64_t next_stride(const walk *w)
{
    return w->access->stride[w->dims[w->count - 1]] * w->taken;
}

static clbi_origin take(walk *w, int64_t size)
{
    if (w->count == 0)
        return (clbi_origin){0, 0};
    const clbi_origin origin = {w->dims[w->count - 1], w->taken};
    w->taken *= size;
    if (size_left(w) == 1) {
        w->count--;
        w->taken = 1;
    }
    return origin;
}

static bool add_dimension(clbi_pairing *pairing, walk walks[2], int64_t size)
{
    if (pairing->rank == CLBI_MAX_RANK)
        return false;
    for (int side = 0; side < 2; side++)
        pairing->origins[side][pairing->rank] = take(&walks[side], size);
    pairing->size[pairing->rank++] = size;
    return true;
}

/* Where one stage has a dimension and the other several, it splits the one. */
static bool walk_together(clbi_pairing *pairing, walk walks[2])
{
    while (walks[0].count > 0 && walks[1].count > 0) {
        const int64_t a = size_left(&walks[0]);
        const int64_t b = size_left(&walks[1]);
        if (next_stride(&walks[0]) != next_stride(&walks[1]) ||
            clbi_max(a, b) % clbi_min(a, b) != 0 || !add_dimension(pairing, walks, clbi_min(a, b)))
            return false;
    }
    return walks[0].count == 0 && walks[1].count == 0;
}

static bool walk_alone(clbi_pairing *pairing, walk walks[2], int side)
{
    while (walks[side].count > 0)
        if (!add_dimension(pairing, walks, size_left(&walks[side])))
            return false;
    return true;
}

/* Puts the dimensions in the order that they have in one stage, which is the order a user knows. */
static void sort_as_in(clbi_pairing *pairing, int side)
{
    const clbi_pairing found = *pairing;
    for (int d = 0; d < found.rank; d++) {
        const clbi_origin *own = &found.origins[side][d];
        int at = 0;
        for (const clbi_origin *o = found.origins[side]; o < found.origins[side] + found.rank; o++)
            at += o->dim < own->dim || (o->dim == own->dim && o->scale > own->scale);
        pairing->size[at] = found.size[d];
        pairing->origins[0][at] = found.origins[0][d];
        pairing->origins[1][at] = found.origins[1][d];
    }
}

/* Each stage must have the common rows as its own, or have no reductions. One that has none may
 * lack the dimensions that the other reduces, and is then run once for each row. The
 * first may instead lack kept ones. */
static bool agree_on_rows(clbi_pairing *pairing, const clbi_stage *const stages[2])
{
    clbi_dims inner[2] = {0, 0};
    clbi_dims lacking[2] = {0, 0};
    for (int side = 0; side < 2; side++) {
        for (int d = 0; d < pairing->rank; d++) {
            const clbi_origin *origin = &pairing->origins[side][d];
            if (origin->scale == 0)
                lacking[side] |= (clbi_dims)1 << d;
            else if (clbi_dims_has(stages[side]->inner | stages[side]->ordered, origin->dim))
                inner[side] |= (clbi_dims)1 << d;
        }
    }
    pairing->inner = inner[0] | inner[1];
    pairing->repeats = 1;
    if (!inner[0] && stages[1]->inner && !(lacking[0] & inner[1])) {
        for (int d = 0; d < pairing->rank; d++)
            pairing->repeats *= clbi_dims_has(lacking[0], d) ? pairing->size[d] : 1;
        lacking[0] = 0;
    }
    for (int side = 0; side < 2; side++)
        if ((inner[side] && inner[side] != pairing->inner) ||
            (lacking[side] && lacking[side] != inner[!side]) ||
            (lacking[side] && stages[!side]->ordered))
            return false;
    return true;
}

bool clbi_pairing_find(clbi_pairing *pairing, const clbi_stage *const stages[2],
                       const clbi_access *const accesses[2])
{
    pairing->rank = 0;
    walk walks[2];
    for (int side = 0; side < 2; side++)
        walks[side] = start_walk(stages[side], accesses[side], true);
    /* Two loads of neighbours, as of the parts of a complex128, share their traffic too. */
    const bool are_loads = stages[0]->steps[accesses[0]->step].kind == CLBI_STEP_LOAD &&
                           stages[1]->steps[accesses[1]->step].kind == CLBI_STEP_LOAD;
    const bool interleave = are_loads && walks[0].count > 0 && next_stride(&walks[0]) == 2;
    if (clbi_magnitude(accesses[0]->offset - accesses[1]->offset) > interleave ||
        !walk_together(pairing, walks))
        return false;

    for (int side = 0; side < 2; side++)
        walks[side] = start_walk(stages[side], accesses[side], false);
    const int larger = walks[0].count == 0 && walks[1].count > 0;
    if (walks[!larger].count == 0 ? !walk_alone(pairing, walks, larger)
                                  : !walk_together(pairing, walks))
        return false;
    sort_as_in(pairing, larger);
    return agree_on_rows(pairing, stages);
}

static void keep_dims(clbi_pairing *pairing, const clbi_stage *stage)
{
    *pairing = (clbi_pairing){.rank = stage->rank, .inner = stage->inner, .repeats = 1};
    for (int d = 0; d < stage->rank; d++) {
        pairing->size[d] = stage->size[d];
        pairing->origins[0][d] = (clbi_origin){d, 1};
    }
}

static bool pair_two_products(clbi_pairing *pairing, const clbi_stage *const stages[2])
{
    bool fits = stages[0]->rank == stages[1]->rank;
    keep_dims(pairing, stages[0]);
    for (int d = 0; d < pairing->rank && fits; d++) {
        const int64_t a = stages[0]->size[d], b = stages[1]->size[d];
        fits = a == b || (d == pairing->rank - 1 && clbi_min(a, b) == 1);
        pairing->size[d] = clbi_max(a, b);
        pairing->origins[1][d] = (clbi_origin){d, 1};
    }
    for (int side = 0; side < 2; side++)
        fits &= stages[side]->nreductions == clbi_stage_count_products(stages[side]);
    return fits;
}

/* For a stage without rows that reads an output of attention. */
static bool pair_with_follower(clbi_pairing *pairing, const clbi_stage *const stages[2],
                               const clbi_access *const accesses[2])
{
    clbi_pairing found;
    if (accesses[0]->slot != accesses[1]->slot || !clbi_pairing_find(&found, stages, accesses))
        return false;
    keep_dims(pairing, stages[0]);
    for (int d = 0; d < found.rank; d++) {
        const int dim = found.origins[0][d].dim;
        if (found.origins[0][d].scale != 1 || found.size[d] != pairing->size[dim] ||
            clbi_dims_has(pairing->inner, dim) != (found.origins[1][d].scale == 0))
            return false;
        pairing->origins[1][dim] = found.origins[1][d];
    }
    return true;
}

bool clbi_pairing_of_attention(clbi_pairing *pairing, const clbi_stage *const stages[2], bool fed)
{
    if (!stages[0]->attends || stages[1]->attends)
        return stages[0]->attends && !fed && pair_two_products(pairing, stages);
    bool follows = !stages[1]->inner && !stages[1]->ordered;
    for (size_t k = stages[1]->ninputs; k < stages[1]->noperands; k++)
        follows &= !clbi_access_is_irregular(&stages[1]->operands[k]);
    for (size_t i = stages[0]->ninputs; i < stages[0]->noperands && follows; i++)
        for (size_t j = 0; j < stages[1]->ninputs; j++)
            if (pair_with_follower(
                    pairing, stages,
                    (const clbi_access *const[]){&stages[0]->operands[i], &stages[1]->operands[j]}))
                return true;
    return false;
}

clbi_access clbi_pairing_apply(const clbi_pairing *pairing, int side, const clbi_access *access)
{
    clbi_access paired = *access;
    for (int d = 0; d < CLBI_MAX_RANK; d++) {
        const clbi_origin *origin = &pairing->origins[side][d];
        paired.stride[d] = d < pairing->rank ? access->stride[origin->dim] * origin->scale : 0;
    }
    return paired;
}

bool clbi_pairing_is_sound(const clbi_pairing *pairing, const clbi_stage *const stages[2])
{
    for (size_t i = 0; i < stages[0]->noperands; i++) {
        for (size_t j = 0; j < stages[1]->noperands; j++) {
            const int writers = (i >= stages[0]->ninputs) + (j >= stages[1]->ninputs);
            if (writers == 0 || stages[0]->operands[i].slot != stages[1]->operands[j].slot)
                continue;
            const clbi_access a = clbi_pairing_apply(pairing, 0, &stages[0]->operands[i]);
            const clbi_access b = clbi_pairing_apply(pairing, 1, &stages[1]->operands[j]);
            if (writers == 2 || clbi_access_is_irregular(&a) ||
                !clbi_accesses_equal(&a, &b, pairing->rank))
                return false;
        }
    }
    return true;
}
