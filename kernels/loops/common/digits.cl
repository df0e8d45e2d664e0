/* What the loops that count keys by their digits share. A digit is a byte. */

$include loops/common/keys.cl

#define DIGITS 256
#define BLOCK 16 /* of digits */

#if KEY_BYTES == 8
typedef ulong key_bits;
#else
typedef uint key_bits;
#endif

/* The key's distance from the least one, whose digits sort as it does. */
INLINE key_bits bits_of(key_type key)
{
    return (key_bits)key + ((key_bits)1 << (8 * KEY_BYTES - 1));
}

typedef struct {
    uint of_digit[DIGITS], of_block[DIGITS / BLOCK];
} histogram;

#define EACH_DIGIT(d) for (uint d = get_local_id(0); d < DIGITS; d += GROUP)

/* Every work-item calls this, after it has made its last change to the counts of digits. */
INLINE void sum_blocks(__local histogram *h)
{
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint block = get_local_id(0); block < DIGITS / BLOCK; block += GROUP) {
        uint sum = 0;
        for (uint i = 0; i < BLOCK; i++) /* each starts in another bank */
            sum += h->of_digit[block * BLOCK + (block + i) % BLOCK];
        h->of_block[block] = sum;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
}

/* How many keys have a lower digit, once the blocks are summed. */
INLINE uint count_below(const __local histogram *h, uint digit)
{
    uint sum = 0;
    for (uint block = 0; block < digit / BLOCK; block++)
        sum += h->of_block[block];
    for (uint d = digit - digit % BLOCK; d < digit; d++)
        sum += h->of_digit[d];
    return sum;
}
