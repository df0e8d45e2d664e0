/* The GPU-shaped loop for sorts of long rows. It sorts by the lowest digit, then by the next, and
 * keeps the order of equal ones. Each digit takes three launches: one counts the digits in each
 * part of a row, one scans those counts, and one moves the keys. A group has a work-item for each
 * digit. A row's counts have a line for each part, and a last one for the totals. */

$include loops/common/digits.cl
$include loops/common/gpu_attributes.cl

#define TILE (KEYS * GROUP)
#define WORDS (GROUP / 32)
#define EACH_KEY(j) UNROLLED for (int j = 0; j < KEYS; j++)

typedef struct {
    histogram counts;
    uint owners[WORDS * DIGITS]; /* for each digit, a bit for each work-item that holds one */
    uint start[DIGITS];          /* of each digit's keys in the tile */
    uint distance[DIGITS];       /* from there to their place in the row */
    key_type keys[TILE];
    uint order[TILE];
} scratch;

/* A work-group's part of a row. The pointers are to the row's start. */
typedef struct {
    const __global key_type *keys;
    const __global uint *order;
    __global key_type *new_keys;
    __global uint *new_order;
    __global long *result;
    uint first, end;
    int shift;
    bool is_first, is_last; /* of the digits */
} part;

INLINE uint digit_of(const part *p, key_type key)
{
    return (uchar)(bits_of(key) >> p->shift);
}

/* Reads a tile's keys a work-group apart. Those past the end repeat the last. */
INLINE void load_keys(key_type *keys, const part *p, uint tile)
{
    EACH_KEY(j)
        keys[j] = p->keys[min(tile + j * GROUP + (uint)get_local_id(0), p->end - 1)];
}

INLINE void count_digits(__global uint *counts, __local scratch *s, const part *p)
{
    const uint item = get_local_id(0);
    s->counts.of_digit[item] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint tile = p->first; tile < p->end; tile += TILE) {
        key_type keys[KEYS];
        load_keys(keys, p, tile);
        EACH_KEY(j)
            if (tile + j * GROUP + item < p->end)
                atomic_inc(&s->counts.of_digit[digit_of(p, keys[j])]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    counts[item] = s->counts.of_digit[item];
}

/* Replaces each count by the sum of those in earlier parts. A work-group takes a few digits, and a
 * work-item a stretch of parts. */
INLINE void scan_counts(__global uint *counts, __local scratch *s, uint group, uint parts)
{
    const uint item = get_local_id(0), digits = DIGITS / SCANNING_GROUPS;
    const uint stretch = (parts + SCANNING_GROUPS - 1) / SCANNING_GROUPS;
    const uint first = item / digits * stretch, end = min(first + stretch, parts);
    counts += group * digits + item % digits;
    uint sum = 0;
    for (uint i = first; i < end; i++)
        sum += counts[i * DIGITS];
    s->start[item] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    sum = 0;
    for (uint other = item % digits; other < item; other += digits)
        sum += s->start[other];
    for (uint i = first; i < end; i++) {
        const uint count = counts[i * DIGITS];
        counts[i * DIGITS] = sum;
        sum += count;
    }
    if (item >= GROUP - digits)
        counts[parts * DIGITS] = sum;
}

/* Each work-item brings a key. This counts them, and gives each the number of keys with its digit
 * that came before it. */
INLINE uint rank_among_equals(__local scratch *s, uint digit, bool has_key)
{
    const uint item = get_local_id(0), bit = 1u << item % 32;
    if (has_key)
        atomic_or(&s->owners[item / 32 * DIGITS + digit], bit);
    barrier(CLK_LOCAL_MEM_FENCE);
    uint rank = s->counts.of_digit[digit];
    for (uint word = 0; word <= item / 32; word++)
        rank += popcount(s->owners[word * DIGITS + digit] & (word < item / 32 ? ~0u : bit - 1));
    barrier(CLK_LOCAL_MEM_FENCE);
    uint count = s->counts.of_digit[item];
    UNROLLED for (int word = 0; word < WORDS; word++) {
        count += popcount(s->owners[word * DIGITS + item]);
        s->owners[word * DIGITS + item] = 0;
    }
    s->counts.of_digit[item] = count;
    barrier(CLK_LOCAL_MEM_FENCE);
    return rank;
}

/* Sorts a tile by the digit in local memory, so that neighbours write to neighbouring places.
 * `next` is where the work-item's own digit goes on in the row. */
INLINE void move_tile(__local scratch *s, const part *p, uint tile, uint *next)
{
    const uint item = get_local_id(0), count = min((uint)TILE, p->end - tile);
    key_type keys[KEYS];
    uint order[KEYS], ranks[KEYS];
    load_keys(keys, p, tile);
    EACH_KEY(j) {
        const uint place = min(tile + j * GROUP + item, p->end - 1);
        order[j] = p->is_first ? place : p->order[place];
    }
    s->counts.of_digit[item] = 0;
    EACH_KEY(j)
        ranks[j] = rank_among_equals(s, digit_of(p, keys[j]), j * GROUP + item < count);
    sum_blocks(&s->counts);
    s->start[item] = count_below(&s->counts, item);
    s->distance[item] = *next - s->start[item];
    *next += s->counts.of_digit[item];
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH_KEY(j) {
        if (j * GROUP + item < count) {
            const uint slot = s->start[digit_of(p, keys[j])] + ranks[j];
            s->keys[slot] = keys[j];
            s->order[slot] = order[j];
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint slot = item; slot < count; slot += GROUP) {
        const uint place = slot + s->distance[digit_of(p, s->keys[slot])];
        if (p->is_last) {
            p->result[place] = s->order[slot];
        } else {
            p->new_keys[place] = s->keys[slot];
            p->new_order[place] = s->order[slot];
        }
    }
}

INLINE void move_keys(__local scratch *s, const part *p, const __global uint *earlier,
                      const __global uint *totals)
{
    const uint item = get_local_id(0);
    UNROLLED for (int word = 0; word < WORDS; word++)
        s->owners[word * DIGITS + item] = 0;
    s->counts.of_digit[item] = totals[item];
    sum_blocks(&s->counts);
    uint next = count_below(&s->counts, item) + earlier[item];
    for (uint tile = p->first; tile < p->end; tile += TILE) {
        barrier(CLK_LOCAL_MEM_FENCE);
        move_tile(s, p, tile, &next);
    }
}

__kernel ATTRIBUTES
void stage(const __global key_type *keys, const __global uint *order, __global key_type *new_keys,
           __global uint *new_order, __global long *result, __global uint *counts, const metadata m)
{
    __local scratch s;
    const uint digit = (uint)m.chunk / 3, phase = (uint)m.chunk % 3, parts = m.parts;
    const uint group = m.first_group + get_group_id(0);
    const uint in_row = phase == 1 ? SCANNING_GROUPS : parts, nth = group % in_row;
    const long row = group / in_row, start = row * m.depth;
    part p;
    p.is_first = digit == 0;
    p.is_last = digit == m.batch - 1;
    p.keys = keys + (p.is_first ? m.offset[0] : 0) + start;
    p.order = order + (p.is_first ? 0 : start);
    p.new_keys = new_keys + (p.is_last ? 0 : start);
    p.new_order = new_order + (p.is_last ? 0 : start);
    p.result = result + m.offset[1] + start;
    p.first = nth * m.part_depth;
    p.end = min(p.first + m.part_depth, m.depth);
    p.shift = 8 * digit;
    counts += row * (parts + 1) * DIGITS;
    if (phase == 0)
        count_digits(counts + nth * DIGITS, &s, &p);
    else if (phase == 1)
        scan_counts(counts, &s, nth, parts);
    else
        move_keys(&s, &p, counts + nth * DIGITS, counts + parts * DIGITS);
}
