/* The passes of a stable merge sort of rows of keys, which gives the order in which to take them.
 *
 * The host launches it several times. The first launch sorts short runs, and each later one merges
 * pairs of runs into runs twice as long. A work-group writes chunks of a run, and finds where they
 * start in the two halves by a binary search, so even the last merge is shared. */

$include loops/common/keys.cl

typedef struct {
    long offset;   /* of the first key */
    long length;   /* of a row */
    long half_run; /* the length of the runs to merge; 0 in the first launch */
    long chunk;    /* no longer than a merged run, and in the first launch a run */
    long chunks, chunks_in_row;
    long chunks_for_group;
    long first_group; /* of this launch, which may be one range of the pass */
} pass;

INLINE void read_pass(pass *p, const metadata *m)
{
    const long offset = m->part_depth == 0 ? m->offset[0] : 0;
    const long chunks_in_row = (m->depth + m->batch - 1) / m->batch;
    *p = (pass){offset,   m->depth,      m->part_depth, m->batch,
                m->count, chunks_in_row, m->chunk,      m->first_group};
}

/* Two neighbouring runs of a row. */
typedef struct {
    long start, middle, end;
} runs;

/* Those that are merged into element `at`. */
void find_runs(runs *r, const pass *p, long at)
{
    r->start = at & -(2 * p->half_run);
    r->middle = min(r->start + p->half_run, p->length);
    r->end = min(r->start + 2 * p->half_run, p->length);
}

/* How far their merge has got in the first run when it reaches element `at`. Of equal keys, those
 * of the first run go first. */
long find_left(const __global key_type *keys, const runs *r, long at)
{
    long low = max(r->start, at - (r->end - r->middle)), high = min(r->middle, at);
    while (low < high) {
        const long left = (low + high) / 2;
        if (keys[left] <= keys[r->middle + (at - left) - 1])
            low = left + 1;
        else
            high = left;
    }
    return low;
}
