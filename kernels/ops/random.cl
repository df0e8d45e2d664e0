/* The random generator: Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011). A block's counter is
 * its number and then the draw's, and its key is the seed. See Note [Draws] in
 * lang/builtins/random.c.
 *
 * Each word lies in the low half of a ulong, which is where a widening product takes it from. The
 * high half means nothing. `draw` and `seed` are the same in all elements. */

//! round_key: uint64
#define PHILOX_ROUNDS 10
#define PHILOX_FACTOR_0 0xD2511F53ul
#define PHILOX_FACTOR_1 0xCD9E8D57ul
#define LOW_HALF 0xFFFFFFFFul

INLINE ulong OP(round_key)(ulong seed, int pass, int word)
{
    return (uint)(seed >> 32 * word) + (uint)pass * (word == 0 ? 0x9E3779B9u : 0xBB67AE85u);
}

//! philox: uint64
/* A block for each element. */
INLINE void OP(philox)(T *words, T block, ulong draw, ulong seed)
{
    T c0 = block, c1 = block >> 32, c2 = (T)draw, c3 = (T)(draw >> 32);
    NOT_UNROLLED for (int pass = 0; pass < PHILOX_ROUNDS; pass++) {
        const T p0 = (c0 & LOW_HALF) * PHILOX_FACTOR_0, p1 = (c2 & LOW_HALF) * PHILOX_FACTOR_1;
        c0 = p1 >> 32 ^ c1 ^ OP(round_key)(seed, pass, 0);
        c1 = p1;
        c2 = p0 >> 32 ^ c3 ^ OP(round_key)(seed, pass, 1);
        c3 = p0;
    }
    words[0] = c0;
    words[1] = c1;
    words[2] = c2;
    words[3] = c3;
}

//! random_bits: uint64
INLINE T OP(random_bits)(T position, T draw, T seed)
{
    T words[4];
    OP(philox)(words, position, draw.s0, seed.s0);
    return (words[0] & LOW_HALF) | words[1] << 32;
}

//! pairs_of: uint64
#if WIDTH == 16
#define PAIRS ulong8
#elif WIDTH == 8
#define PAIRS ulong4
#else
#define PAIRS ulong2
#endif

INLINE PAIRS OP(pairs_of)(ulong even, ulong odd)
{
    PAIRS pairs = even;
    pairs.odd = odd;
    return pairs;
}

//! whole_blocks: uint64
#if WIDTH >= 4
/* All the words of WIDTH / 4 blocks, from `first` on. A block has two elements in each vector:
 * `factors` holds its words 0 and 2, and `others` its words 1 and 3. */
INLINE T OP(whole_blocks)(ulong first, ulong draw, ulong seed)
{
    PAIRS factors = first + (ELEMENT_NUMBERS(ulong).lo >> 1);
    factors.odd = draw;
    PAIRS others = factors >> 32;
    UNROLLED for (int pass = 0; pass < PHILOX_ROUNDS; pass++) {
        const PAIRS key = OP(pairs_of)(OP(round_key)(seed, pass, 0), OP(round_key)(seed, pass, 1));
        const PAIRS products =
            (factors & LOW_HALF) * OP(pairs_of)(PHILOX_FACTOR_0, PHILOX_FACTOR_1);
        PAIRS crossed = products;
        crossed.even = products.odd;
        crossed.odd = products.even;
        factors = crossed >> 32 ^ others ^ key;
        others = crossed;
    }
    T words = 0;
    words.even = factors;
    words.odd = others;
    return words;
}
#endif

//! random_word: uint64
/* Most vectors are whole blocks. In any other, each element works out its block for one word. */
INLINE VECTOR(uint) OP(random_word)(T position, T draw, T seed)
{
#if WIDTH >= 4
    if (!ANY(position - ELEMENT_NUMBERS(ulong) != (T)(position.s0 & ~3ul)))
        return CONVERT(uint, OP(whole_blocks)(position.s0 >> 2, draw.s0, seed.s0));
#endif
    T words[4];
    OP(philox)(words, position >> 2, draw.s0, seed.s0);
    const MASK is_odd = (position & 1ul) != (T)0, is_upper = (position & 2ul) != (T)0;
    const T lower = is_odd ? words[1] : words[0], upper = is_odd ? words[3] : words[2];
    return CONVERT(uint, is_upper ? upper : lower);
}
