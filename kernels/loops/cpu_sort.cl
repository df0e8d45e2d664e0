/* The CPU-shaped loop for sorts and selections: a radix sort that starts from the top bits.
 *
 * It sorts items. An item is a key's distance from the least key, with the key's place in the bits
 * below that. A distance that does not fit loses its low bits. Each round orders some items by
 * about as many of their top bits as tell them apart, and those that still tie get another round.
 *
 * A long row is first dealt into buckets that fit the cache. Several work-items may share such a
 * row, with a launch for each phase. A selection sorts only the keys of a range that holds its
 * ranks: that of a few buckets or, in a short row, one that it finds by bisection. */

$include loops/common/keys.cl

enum { MEASURE, COUNT, DEAL, ORDER };

#define DIGIT_BITS 8
#define DIGITS (1 << DIGIT_BITS)
#define MOST_ROUNDS 8 /* within each other; each settles at least two digits */

/* Where a processor lets no load pass a store whose address it does not know yet, as many are set
 * up to, a loop that stores by what it has just loaded waits in each turn. So it takes a batch. */
#define BATCH 8

#define COUNT_DIGITS(counts, i, first, last, digit)                                                \
    for (long start = (first); start < (last); start += BATCH) {                                   \
        long digits[BATCH];                                                                        \
        if (start + BATCH > (last)) {                                                              \
            NOT_UNROLLED for (long i = start; i < (last); i++)                                     \
                counts[digit]++;                                                                   \
            break;                                                                                 \
        }                                                                                          \
        UNROLLED for (long j = 0, i = start; j < BATCH; j++, i++)                                  \
            digits[j] = (digit);                                                                   \
        UNROLLED for (int j = 0; j < BATCH; j++)                                                   \
            counts[digits[j]]++;                                                                   \
    }

typedef struct {
    long least, most;
} range;

/* What one part of a row tells the others. */
typedef struct {
    range keys;
    long counts[MOST_BUCKETS];
} tally;

typedef struct {
    const __global key_type *keys;
    __global long *items, *spare;
    __global tally *tallies;
    long length, parts, part_length;
    int place_bits, bucket_bits;
} row;

INLINE int bit_length(ulong x)
{
    return 64 - clz(x);
}

INLINE ulong distance_from(long least, long key)
{
    return (ulong)key - (ulong)least;
}

/* How far distances must be shifted to fit in so many bits. */
INLINE int excess_bits(const range *keys, int bits)
{
    return max(bit_length(distance_from(keys->least, keys->most)) - bits, 0);
}

INLINE int dropped_bits(const row *r, const range *keys)
{
    return excess_bits(keys, 63 - r->place_bits);
}

INLINE long item_of(long key, long place, long least, int dropped, int place_bits)
{
    return distance_from(least, key) >> dropped << place_bits | place;
}

/* Sorting items */

/* Each item goes to its rank, which is how many are less. Oclgrind miscounts unless the outcomes of
 * the comparisons pass through a built-in function. */
INLINE void order_few(__global long *items, int count)
{
    long all[FEW + 4];
    NOT_UNROLLED for (int i = 0; i < count; i++)
        all[i] = items[i];
    WRITE_SOME(4, __private, long, all + count, (long4)LONG_MAX);
    NOT_UNROLLED for (int i = 0; i < count; i++) {
        long4 less = 0;
        NOT_UNROLLED for (int j = 0; j < count; j += 4)
            less -= convert_long4(READ_SOME(4, __private, long, all + j) < all[i]);
        const long2 halves = less.lo + less.hi;
        items[halves.x + halves.y] = all[i];
    }
}

INLINE void order_by_digit(__global long *to, const __global long *from, long count, int shift)
{
    long next[DIGITS] = {0};
    COUNT_DIGITS(next, i, 0, count, READ_ONE(long, from + i) >> shift & (DIGITS - 1));
    for (long digit = 0, start = 0; digit < DIGITS; digit++) {
        start += next[digit];
        next[digit] = start - next[digit];
    }
    long i = 0;
    for (; i + BATCH <= count; i += BATCH) {
        long item[BATCH], at[BATCH];
        UNROLLED for (int j = 0; j < BATCH; j++)
            item[j] = READ_ONE(long, from + i + j);
        UNROLLED for (int j = 0; j < BATCH; j++)
            at[j] = next[item[j] >> shift & (DIGITS - 1)]++;
        UNROLLED for (int j = 0; j < BATCH; j++)
            to[at[j]] = item[j];
    }
    NOT_UNROLLED for (; i < count; i++)
        to[next[from[i] >> shift & (DIGITS - 1)]++] = from[i];
}

/* One round. Returns the lowest bit by which the items are then in order. */
INLINE int order_by_top_bits(const row *r, __global long *items, long count)
{
    enum { SPARE_BITS = 10, MOST_BITS = 32 }; /* the top bits of floats differ little */
    if (count <= FEW) {
        order_few(items, count);
        return r->place_bits;
    }
    long varying = 0;
    for (long i = 0; i < count; i++)
        varying |= items[i] ^ items[0];
    const int top = bit_length(varying);
    const int wanted = min(bit_length(count) + SPARE_BITS, (int)MOST_BITS);
    const int low = max(top - ((wanted + DIGIT_BITS - 1) & -DIGIT_BITS), r->place_bits);
    __global long *from = items, *to = r->spare;
    for (int shift = low; shift < top; shift += DIGIT_BITS) {
        order_by_digit(to, from, count, shift);
        __global long *filled = to;
        to = from;
        from = filled;
    }
    for (long i = 0; i < count && from != items; i++)
        items[i] = from[i];
    return low;
}

/* Makes items afresh, from their own least key. Returns whether they hold their keys whole. */
INLINE bool renew_items(const row *r, __global long *items, long count)
{
    const int place_bits = r->place_bits;
    const long places = (1L << place_bits) - 1;
    range keys = {LONG_MAX, LONG_MIN};
    NOT_UNROLLED for (long i = 0; i < count; i++) {
        const long key = READ_ONE(key_type, r->keys + (items[i] & places));
        keys.least = min(keys.least, key);
        keys.most = max(keys.most, key);
    }
    const int dropped = dropped_bits(r, &keys);
    NOT_UNROLLED for (long i = 0; i < count; i++) {
        const long place = items[i] & places;
        items[i] =
            item_of(READ_ONE(key_type, r->keys + place), place, keys.least, dropped, place_bits);
    }
    return dropped == 0;
}

/* Sorts items, and leaves only their places. */
GENERATED_ONCE void sort_items(const row *r, __global long *items, long count, bool are_whole)
{
    long ends[MOST_ROUNDS]; /* of the rounds whose ties are yet to be ordered */
    int lows[MOST_ROUNDS], rounds = 0;
    for (long first = 0, last = count;;) {
        lows[rounds] = order_by_top_bits(r, items + first, last - first);
        ends[rounds] = last;
        first = are_whole && lows[rounds] == r->place_bits ? last : first;
        for (rounds++; rounds > 0; first = ends[--rounds]) {
            const long end = ends[rounds - 1];
            const int low = lows[rounds - 1];
            while (first + 1 < end && (items[first] ^ items[first + 1]) >> low != 0)
                first++;
            for (last = first + 1; last < end && (items[first] ^ items[last]) >> low == 0;)
                last++;
            if (last > first + 1)
                break;
        }
        if (rounds == 0)
            break;
        are_whole = renew_items(r, items + first, last - first);
    }
    const long places = (1L << r->place_bits) - 1;
    for (long i = 0; i < count; i++)
        items[i] &= places;
}

/* The phases, each for the keys [first, last) of one part */

INLINE void measure(range *found, const __global key_type *keys, long first, long last)
{
    key_type least = keys[first], most = least;
    for (long i = first; i < last; i++) {
        least = keys[i] < least ? keys[i] : least;
        most = keys[i] > most ? keys[i] : most;
    }
    found->least = least;
    found->most = most;
}

INLINE void count_keys(__global long *counts, const row *r, const range *all, long first, long last)
{
    const __global key_type *keys = r->keys;
    const long least = all->least, buckets = 1 << r->bucket_bits;
    const int shift = excess_bits(all, r->bucket_bits);
    for (long bucket = 0; bucket < buckets; bucket++)
        counts[bucket] = 0;
    COUNT_DIGITS(counts, i, first, last,
                 distance_from(least, READ_ONE(key_type, keys + i)) >> shift);
}

/* How many keys the first few parts have in a bucket. */
INLINE long count_in(const row *r, long bucket, long parts)
{
    long count = 0;
    NOT_UNROLLED for (long part = 0; part < parts; part++)
        count += r->tallies[part].counts[bucket];
    return count;
}

#if SELECTS

/* A range of keys that holds some ranks. So many keys lie below it, in it, and in it in the earlier
 * parts. */
typedef struct {
    key_type low, high;
    long before, count, earlier;
} candidates;

INLINE void find_buckets(candidates *c, const row *r, const range *all, long part, long rank,
                         long places)
{
    ulong first = 0, last = 0;
    for (c->before = c->count = c->earlier = 0; c->before + c->count < rank + places; last++) {
        c->count += count_in(r, last, r->parts);
        c->earlier += count_in(r, last, part);
        if (c->before + c->count <= rank) {
            first = last + 1;
            c->before += c->count;
            c->count = c->earlier = 0;
        }
    }
    const int shift = excess_bits(all, r->bucket_bits);
    c->low = all->least + (first << shift);
    c->high = all->least + min((last << shift) - 1, distance_from(all->least, all->most));
}

INLINE int sum_of(int16 x)
{
    const int8 halves = x.lo + x.hi;
    const int4 quarters = halves.lo + halves.hi;
    return quarters.x + quarters.y + quarters.z + quarters.w;
}

INLINE int count_up_to(const row *r, key_type limit)
{
    const __global key_type *keys = r->keys;
    int16 even = 0, odd = 0;
    long above = 0, i = 0;
    for (const long whole = r->length & -2 * WIDTH; i < whole; i += 2 * WIDTH) {
        even -= CONVERT(int, READ(__global, KEY, keys + i) > limit);
        odd -= CONVERT(int, READ(__global, KEY, keys + i + WIDTH) > limit);
    }
    NOT_UNROLLED for (; i < r->length; i++)
        above += keys[i] > limit;
    return r->length - above - sum_of(even + odd);
}

INLINE void bisect(candidates *c, const row *r, const range *all, long rank, long places)
{
    enum { SPARE_KEYS = 8 }; /* are sorted as quickly as the row is counted again */
    long low = all->least, from = low, high = all->most, before = 0, up_to = r->length;
    while (from < high && up_to - before > places + SPARE_KEYS) {
        const long middle = from + (long)(distance_from(from, high) / 2);
        const long count = count_up_to(r, middle);
        const bool is_enough = count >= rank + places;
        high = is_enough ? middle : high;
        up_to = is_enough ? count : up_to;
        from = is_enough ? from : middle + 1;
        low = count <= rank ? from : low;
        before = count <= rank ? count : before;
    }
    c->low = low;
    c->high = high;
    c->before = before;
    c->count = up_to - before;
    c->earlier = 0;
}

/* A bit for each candidate among the next keys, at most a vector's. Mostly there is none. */
INLINE int find_candidates(const __global key_type *keys, long count, key_type low, key_type high)
{
    int bits = 0;
    if (count >= WIDTH) {
        const VECTOR(KEY) some = READ(__global, KEY, keys), is_in = (some >= low) & (some <= high);
        const int16 e = (int16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
        return ANY(is_in) ? sum_of(CONVERT(int, is_in) & (int16)1 << e) : 0;
    }
    NOT_UNROLLED for (int e = 0; e < count; e++)
        bits |= (keys[e] >= low & keys[e] <= high) << e;
    return bits;
}

INLINE void deal(const row *r, const range *all, const candidates *c, long first, long last)
{
    const __global key_type *keys = r->keys;
    const int dropped = dropped_bits(r, all);
    __global long *next = r->items + c->earlier;
    for (long i = first; i < last; i += WIDTH) {
        int bits = find_candidates(keys + i, last - i, c->low, c->high);
        NOT_UNROLLED for (; bits != 0; bits &= bits - 1) {
            const long place = i + bit_length(bits & -bits) - 1;
            *next++ = item_of(keys[place], place, all->least, dropped, r->place_bits);
        }
    }
}

#else

INLINE void deal(const row *r, const range *all, long part, long first, long last)
{
    const __global key_type *keys = r->keys;
    __global long *items = r->items;
    const long least = all->least;
    const int shift = excess_bits(all, r->bucket_bits), dropped = dropped_bits(r, all);
    const int place_bits = r->place_bits;
    if (r->bucket_bits == 0) {
        for (long i = first; i < last; i++)
            items[i] = item_of(keys[i], i, least, dropped, place_bits);
        return;
    }
    long next[MOST_BUCKETS];
    for (long bucket = 0, start = 0; bucket < 1 << r->bucket_bits; bucket++) {
        next[bucket] = start + count_in(r, bucket, part);
        start += count_in(r, bucket, r->parts);
    }
    for (long i = first; i < last; i++) {
        const long key = keys[i], at = next[distance_from(least, key) >> shift]++;
        FETCH((size_t)(items + at + 8), 2);
        items[at] = item_of(key, i, least, dropped, place_bits);
    }
}

/* A part takes the buckets that start in it. */
INLINE void sort_buckets(row *r, const range *all, long first, long last)
{
    __global long *spare = r->spare;
    bool has_started = false;
    for (long bucket = 0, start = 0; start < last; bucket++) {
        const long count = r->bucket_bits == 0 ? r->length : count_in(r, bucket, r->parts);
        if (start >= first && count > 0) {
            r->spare = has_started ? r->spare : spare + start;
            has_started = true;
            sort_items(r, r->items + start, count, dropped_bits(r, all) == 0);
        }
        start += count;
    }
}

#endif

/* Runs phases [from, to] of a part. A selection stores `places` of the order, from `rank` on. */
INLINE void run_phases(row *r, long part, int from, int to, __global long *order, long rank,
                       long places)
{
    const long first = part * r->part_length, last = min(first + r->part_length, r->length);
    range all = {LONG_MAX, LONG_MIN};
    if (from == MEASURE)
        measure(&all, r->keys, first, last);
    if (to == MEASURE) {
        r->tallies[part].keys.least = all.least;
        r->tallies[part].keys.most = all.most;
        return;
    }
    NOT_UNROLLED for (long other = 0; other < r->parts && from > MEASURE; other++) {
        all.least = min(all.least, r->tallies[other].keys.least);
        all.most = max(all.most, r->tallies[other].keys.most);
    }
    if (from <= COUNT && r->bucket_bits > 0)
        count_keys(r->tallies[part].counts, r, &all, first, last);
    if (to == COUNT)
        return;
#if SELECTS
    candidates c;
    if (r->bucket_bits > 0)
        find_buckets(&c, r, &all, part, rank, places);
    else
        bisect(&c, r, &all, rank, places);
    if (from <= DEAL)
        deal(r, &all, &c, first, last);
    if (to == ORDER && part == 0) {
        sort_items(r, r->items, c.count, dropped_bits(r, &all) == 0);
        for (long i = 0; i < places; i++)
            order[i] = r->items[rank - c.before + i];
    }
#else
    if (from <= DEAL)
        deal(r, &all, part, first, last);
    if (to == ORDER)
        sort_buckets(r, &all, first, last);
#endif
}

/* The temporaries have room for each row that is shared, or else for each work-item. */
GENERATED_ONCE void work_item(const __global key_type *keys, const __global long *ranks,
                              __global long *order, __global long *items, __global long *spare,
                              __global tally *tallies, const metadata *m, long group)
{
    const bool is_shared = m->parts > 1;
    const long team = group / m->parts, places = m->part_stride;
    for (long nth = team * m->chunk; nth < min((team + 1) * m->chunk, m->count); nth++) {
        __global long *own_order = order + m->offset[OPERANDS - 1] + nth * places;
        row r = {.keys = keys + m->offset[0] + nth * m->depth,
                 .items = SELECTS ? items + team * m->depth : own_order,
                 .spare = spare + team * m->depth,
                 .tallies = tallies + team * m->parts,
                 .length = m->depth,
                 .parts = m->parts,
                 .part_length = m->part_depth,
                 .place_bits = bit_length(m->depth - 1),
                 .bucket_bits = m->extent[0]};
        const long rank = OPERANDS > 2 ? ranks[m->offset[1] + nth] : BY_RANK ? m->number[0] : 0;
        run_phases(&r, group % m->parts, is_shared ? m->batch : MEASURE,
                   is_shared ? m->batch : ORDER, own_order, rank, places);
    }
}

__kernel void stage(const __global key_type *keys, const __global long *ranks, __global long *order,
                    __global long *items, __global long *spare, __global long *tallies,
                    const metadata m)
{
    work_item(keys, ranks, order, items, spare, (__global tally *)tallies, &m,
              m.first_group + get_group_id(0));
}
