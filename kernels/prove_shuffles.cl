/* The proof of a vendor's shuffles. It follows shuffle.cl. In each round, every
 * work-item reads from a lane that the host has chosen. */
__kernel ATTRIBUTES void stage(__global uint *words)
{
    __local uint twin[GROUP];
    for (uint at = get_local_id(0); at < ROUNDS * GROUP; at += GROUP)
        words[at] = from_lane(words[at], words[at] % SHUFFLE_WIDTH, twin);
}
