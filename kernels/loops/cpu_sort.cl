/* The CPU-shaped loop for sorts. A work-item takes one chunk after another. */

$include loops/common/merge_sort.cl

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

/* Writes elements [first, last) of a merge. */
void merge(const __global long *keys, const __global long *order, __global long *merged_keys,
           __global long *merged_order, const runs *r, long first, long last)
{
    const long middle = r->middle, end = r->end;
    long left = find_left(keys, r, first), right = middle + (first - left);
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
                    __global long *new_order, const metadata m)
{
    pass p;
    read_pass(&p, &m);
    const long first_chunk = (p.first_group + get_group_id(0)) * p.chunks_for_group;
    const long end_chunk = min(first_chunk + p.chunks_for_group, p.chunks);
    for (long chunk = first_chunk; chunk < end_chunk; chunk++) {
        const long row = chunk / p.chunks_in_row * p.length;
        const long first = chunk % p.chunks_in_row * p.chunk;
        const long last = min(first + p.chunk, p.length);
        if (p.half_run == 0) {
            sort_run(keys + p.offset + row, new_keys + row, new_order + row, first, last);
        } else {
            runs r;
            find_runs(&r, &p, first);
            merge(keys + row, order + row, new_keys + row, new_order + row, &r, first, last);
        }
    }
}
