/* The GPU-shaped loop for sorts. A work-group reads a tile of keys, puts it in order in local
 * memory and writes it out, so that every request is dense. A tile is one chunk, or several whole
 * rows. Each work-item holds a few KEYS, and follows their places through the merges. An
 * `index` can hold a key, and a place in a row. */

$include loops/common/merge_sort.cl
$include loops/common/gpu_attributes.cl

#define EACH_KEY(j) _Pragma("unroll") for (int j = 0; j < KEYS; j++)

int slot_of(int j)
{
    return j * GROUP + (int)get_local_id(0);
}

/* Where the tile keeps a place. Binary searches probe places that are a power of two apart, which
 * would share one of local memory's 32 banks. */
int spread(int place)
{
    return place ^ (place >> 5 & 31);
}

void lay_out(__local index *tile, const index *values, const int *places)
{
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH_KEY(j)
        tile[spread(places[j])] = values[j];
    barrier(CLK_LOCAL_MEM_FENCE);
}

/* Where a key goes if the tile's runs [start, middle) and [middle, end) are merged. */
int merged_place(const __local index *tile, index key, int place, int start, int middle, int end)
{
    const bool is_second = place >= middle;
    int low = is_second ? start : middle, high = is_second ? middle : end;
    while (low < high) {
        const int other = (low + high) / 2;
        const index probed = tile[spread(other)];
        if (probed < key || (is_second && probed == key))
            low = other + 1;
        else
            high = other;
    }
    return place + low - middle;
}

/* The same for the runs of `half_run` that hold it, in a tile of `count` keys. */
int sorted_place(const __local index *tile, index key, int place, int half_run, int chunk, int count)
{
    const int start = place - (place % chunk & (2 * half_run - 1));
    const int end = min(place - place % chunk + chunk, count);
    return merged_place(tile, key, place, start, min(start + half_run, end),
                        min(start + 2 * half_run, end));
}

__kernel ATTRIBUTES
void stage(const __global key_type *keys, const __global long *order, __global key_type *new_keys,
           __global long *new_order, const metadata m)
{
    __local index tile[KEYS * GROUP];
    pass p;
    read_pass(&p, &m);
    const long chunk = (p.first_group + get_group_id(0)) * p.chunks_for_group;
    const long row = chunk / p.chunks_in_row * p.length, first = chunk % p.chunks_in_row * p.chunk;
    const int count = min(p.chunks_for_group, p.chunks - chunk) * min(p.chunk, p.length - first);
    const bool merges = p.half_run > 0;

    /* The tile takes `middle` keys from `left` on, and the rest from `right` on. */
    long left = first, right = 0;
    int middle = count;
    if (merges) {
        runs r;
        find_runs(&r, &p, first);
        left = find_left(keys + row, &r, first);
        right = r.middle + (first - left);
        middle = find_left(keys + row, &r, first + count) - left;
    }
    index key[KEYS], origin[KEYS];
    int place[KEYS];
    EACH_KEY(j) {
        const int slot = place[j] = slot_of(j);
        const long from = row + (slot < middle ? left + slot : right + (slot - middle));
        key[j] = slot < count ? keys[p.offset + from] : 0;
        origin[j] = slot < count && merges ? order[from] : first + slot % (int)p.chunk;
    }

    for (int half_run = 1; half_run < (merges ? 2 : (int)p.chunk); half_run *= 2) {
        lay_out(tile, key, place);
        EACH_KEY(j)
            if (place[j] < count)
                place[j] = merges ? merged_place(tile, key[j], place[j], 0, middle, count)
                                  : sorted_place(tile, key[j], place[j], half_run, p.chunk, count);
    }

    lay_out(tile, origin, place);
    EACH_KEY(j)
        if (slot_of(j) < count)
            new_order[row + first + slot_of(j)] = tile[spread(slot_of(j))];
    lay_out(tile, key, place);
    const bool is_last = max(2 * p.half_run, p.chunk) >= p.length;
    EACH_KEY(j)
        if (slot_of(j) < count && !is_last)
            new_keys[row + first + slot_of(j)] = tile[spread(slot_of(j))];
}
