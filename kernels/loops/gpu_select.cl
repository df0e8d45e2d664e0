/* The GPU-shaped loop for selections. It finds the first few places of a row's stable order or,
 * BY_RANK, a single one.
 *
 * A key followed by its place makes a number that no other has. Each pass counts the next digit of
 * those numbers, and narrows down the bucket that holds the last wanted one. When few candidates
 * are left, they are gathered in any order, and each counts those that precede it. So the order in
 * which the atomics happen changes nothing. src/loops/gpu_select.c lists the launches that it takes
 * if a work-group SHARES_ROWS. */

$include loops/common/digits.cl
$include loops/common/gpu_attributes.cl

/* The numbers that start with the digits under the masks. */
typedef struct {
    key_bits key, key_mask;
    uint place, place_mask;
    uint below, count; /* how many come before them, and how many they are */
} bucket;

typedef struct {
    histogram counts;
    uint digit, below, count; /* of the next bucket */
    uint found;
    key_bits keys[MOST_CANDIDATES];
    uint places[MOST_CANDIDATES];
} scratch;

/* A work-group's part of a row. */
typedef struct {
    const __global key_type *keys;
    uint first, end;
    uint rank;   /* the last that is wanted */
    uint enough; /* so few candidates need no more passes */
    int passes;
} part;

INLINE bool holds(const bucket *b, key_bits key, uint place)
{
    return (key & b->key_mask) == b->key && (place & b->place_mask) == b->place;
}

INLINE bool is_candidate(const bucket *b, key_bits key, uint place)
{
    const key_bits start = key & b->key_mask;
    return BY_RANK ? holds(b, key, place)
                   : start < b->key || (start == b->key && (place & b->place_mask) <= b->place);
}

INLINE uint count_candidates(const bucket *b)
{
    return BY_RANK ? b->count : b->below + b->count;
}

INLINE int shift_of(const part *p, int pass)
{
    return 8 * ((pass < KEY_BYTES ? KEY_BYTES : p->passes) - 1 - pass);
}

/* Reads keys a work-group apart. Those past the end repeat the last. */
INLINE void load_keys(key_bits *keys, const part *p, uint place)
{
    UNROLLED for (int j = 0; j < LOADS; j++)
        keys[j] = bits_of(p->keys[min(place + j * GROUP, p->end - 1)]);
}

INLINE void count_digits(__local scratch *s, const part *p, const bucket *b, int pass)
{
    EACH_DIGIT(d)
        s->counts.of_digit[d] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint start = p->first + get_local_id(0); start < p->end; start += LOADS * GROUP) {
        key_bits keys[LOADS];
        load_keys(keys, p, start);
        UNROLLED for (int j = 0; j < LOADS; j++) {
            const uint place = start + j * GROUP;
            const uint digit = (uchar)((pass < KEY_BYTES ? keys[j] : place) >> shift_of(p, pass));
            if (place < p->end && holds(b, keys[j], place))
                atomic_inc(&s->counts.of_digit[digit]);
        }
    }
}

/* Takes the bucket's next digit, from the counts. */
INLINE void narrow(bucket *b, __local scratch *s, const part *p, int pass)
{
    sum_blocks(&s->counts);
    EACH_DIGIT(d) {
        const uint below = b->below + count_below(&s->counts, d), count = s->counts.of_digit[d];
        if (below <= p->rank && p->rank - below < count) {
            s->digit = d;
            s->below = below;
            s->count = count;
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    b->below = s->below;
    b->count = s->count;
    const key_bits in_key = pass < KEY_BYTES ? (key_bits)1 << shift_of(p, pass) : 0;
    const uint in_place = pass < KEY_BYTES ? 0 : 1u << shift_of(p, pass);
    b->key += in_key * s->digit;
    b->key_mask += in_key * (DIGITS - 1);
    b->place += in_place * s->digit;
    b->place_mask += in_place * (DIGITS - 1);
}

#if SHARES_ROWS
#define LIST __global
#else
#define LIST __local
#endif

INLINE void gather(LIST uint *places, LIST uint *found, const part *p, const bucket *b)
{
    for (uint start = p->first + get_local_id(0); start < p->end; start += LOADS * GROUP) {
        key_bits keys[LOADS];
        load_keys(keys, p, start);
        UNROLLED for (int j = 0; j < LOADS; j++)
            if (start + j * GROUP < p->end && is_candidate(b, keys[j], start + j * GROUP))
                places[atomic_inc(found)] = start + j * GROUP;
    }
}

/* Stores the places of the candidates whose ranks among them are in [first, first + wanted). */
INLINE void store_order(__global long *order, __local scratch *s, const part *p,
                        const LIST uint *places, uint candidates, uint first, uint wanted)
{
    for (uint i = get_local_id(0); i < candidates; i += GROUP) {
        const uint place = places[i];
        s->places[i] = place;
        s->keys[i] = bits_of(p->keys[place]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint i = get_local_id(0); i < candidates; i += GROUP) {
        const key_bits key = s->keys[i];
        const uint place = s->places[i];
        uint rank = 0;
        for (uint j = 0; j < candidates; j++)
            rank += s->keys[j] < key || (s->keys[j] == key && s->places[j] < place);
        if (rank - first < wanted)
            order[rank - first] = place;
    }
}

#if SHARES_ROWS
/* Does the launch's job, with what earlier ones have left in the row's words. It returns how many
 * candidates to put in order. */
INLINE uint take_turn(bucket *b, __local scratch *s, const part *p, __global uint *words,
                      int launch)
{
    __global uint *found = words + p->passes * DIGITS;
    for (uint i = get_local_id(0); i <= p->passes * DIGITS && launch == 0; i += GROUP)
        words[i] = 0;
    int pass = 0;
    for (; pass < launch - 1 && count_candidates(b) > p->enough; pass++) {
        EACH_DIGIT(d)
            s->counts.of_digit[d] = words[pass * DIGITS + d];
        narrow(b, s, p, pass);
    }
    part counted = *p;
    if (launch == 0 || count_candidates(b) <= p->enough)
        counted.end = 0;
    count_digits(s, &counted, b, pass);
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH_DIGIT(d)
        if (s->counts.of_digit[d] > 0)
            atomic_add(&words[pass * DIGITS + d], s->counts.of_digit[d]);
    if (launch == p->passes + 1)
        gather(found + 1, found, p, b);
    return launch == p->passes + 2 ? count_candidates(b) : 0;
}
#endif

__kernel ATTRIBUTES
void stage(const __global key_type *keys,
#if OPERANDS > 2
           const __global long *ranks,
#endif
           __global long *order,
#if SHARES_ROWS
           __global uint *words,
#endif
           const metadata m)
{
    __local scratch s;
    const uint group = m.first_group + get_group_id(0), wanted = m.part_stride;
    const long row = group / (uint)m.parts;
    part p;
    p.keys = keys + m.offset[0] + row * m.depth;
    p.first = group % (uint)m.parts * m.part_depth;
    p.end = min(p.first + m.part_depth, m.depth);
#if OPERANDS > 2
    p.rank = ranks[m.offset[1] + row];
#else
    p.rank = BY_RANK ? m.number[0] : wanted - 1;
#endif
    p.enough = clamp(2 * wanted, (uint)DIGITS, (uint)MOST_CANDIDATES);
    p.passes = m.batch;
    bucket b = {0, 0, 0, 0, 0, m.depth};

#if SHARES_ROWS
    words += row * (p.passes * DIGITS + 1 + MOST_CANDIDATES);
    const uint candidates = take_turn(&b, &s, &p, words, m.chunk);
    const LIST uint *places = words + p.passes * DIGITS + 1;
#else
    if (get_local_id(0) == 0)
        s.found = 0;
    for (int pass = 0; count_candidates(&b) > p.enough; pass++) {
        count_digits(&s, &p, &b, pass);
        narrow(&b, &s, &p, pass);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    gather(s.places, &s.found, &p, &b);
    barrier(CLK_LOCAL_MEM_FENCE);
    const uint candidates = count_candidates(&b);
    const LIST uint *places = s.places;
#endif
    store_order(order + m.offset[OPERANDS - 1] + row * wanted, &s, &p, places, candidates,
                BY_RANK ? p.rank - b.below : 0, wanted);
}
