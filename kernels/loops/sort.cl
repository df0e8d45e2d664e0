/* A stable merge sort of rows of keys, for both families. It gives the order in which to take them.
 *
 * The host launches it several times. The first launch sorts short runs, and each later one merges
 * pairs of runs into runs twice as long. A work-item writes `chunk` elements of a run, and finds
 * where they start in the two halves by a binary search, so even the last merge is shared. */

typedef struct {
    long offset; /* of the first key */
    long length; /* of a row */
    long half_run; /* the length of the runs to merge; 0 in the first launch */
    long chunk;    /* a power of two: no longer than a merged run, and in the first launch a run */
    long chunks, chunks_in_row;
    long chunks_for_item;
    long first_item; /* of this launch, which may be one range of the pass */
} pass;

/* Each key goes to its rank, which is how many others must precede it. */
void sort_run(const __global long *keys, __global long *sorted, __global long *order, long first,
              long last)
{
    for (long i = first; i < last; i++) {
        long rank = first;
        for (long j = first; j < last; j++)
            rank += keys[j] < keys[i] | keys[j] == keys[i] & j < i;
        sorted[rank] = keys[i];
        order[rank] = i;
    }
}

/* Writes elements [first, last) of the merge of runs [start, middle) and [middle, end). */
void merge(const __global long *keys, const __global long *order, __global long *merged_keys,
           __global long *merged_order, long start, long middle, long end, long first, long last)
{
    /* Left of `low`, all of the first run has been taken; of equal keys, its own go first. */
    long low = max(start, first - (end - middle)), high = min(middle, first);
    while (low < high) {
        const long left = (low + high) / 2;
        if (keys[left] <= keys[middle + (first - left) - 1])
            low = left + 1;
        else
            high = left;
    }
    long left = low, right = middle + (first - low);
    long i = first;
    for (; i < last && left < middle && right < end; i++) {
        /* Arithmetic, since no processor could predict a branch. */
        const long from_left = keys[left] <= keys[right];
        const long taken = right ^ ((left ^ right) & -from_left);
        merged_keys[i] = keys[taken];
        merged_order[i] = order[taken];
        left += from_left;
        right += 1 - from_left;
    }
    for (long taken = left < middle ? left : right; i < last; i++, taken++) {
        merged_keys[i] = keys[taken];
        merged_order[i] = order[taken];
    }
}

__kernel void stage(const __global long *keys, const __global long *order, __global long *new_keys,
                    __global long *new_order, const pass p)
{
    const long first_chunk = (p.first_item + get_global_id(0)) * p.chunks_for_item;
    const long end_chunk = min(first_chunk + p.chunks_for_item, p.chunks);
    for (long chunk = first_chunk; chunk < end_chunk; chunk++) {
        const long row = chunk / p.chunks_in_row * p.length;
        const long first = chunk % p.chunks_in_row * p.chunk;
        const long last = min(first + p.chunk, p.length);
        if (p.half_run == 0) {
            sort_run(keys + p.offset + row, new_keys + row, new_order + row, first, last);
        } else {
            const long start = first & -(2 * p.half_run);
            merge(keys + row, order + row, new_keys + row, new_order + row, start,
                  min(start + p.half_run, p.length), min(start + 2 * p.half_run, p.length), first,
                  last);
        }
    }
}
