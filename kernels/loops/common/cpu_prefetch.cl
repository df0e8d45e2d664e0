/* Asks for the inputs that lie `bytes` past point i of a line, for the cache of that level. */
INLINE void prefetch_inputs(const operands *o, const index *offset, index i, int bytes, int level)
{
    $each streamed_input:
        fetch_$dtype(o->x$k + offset[$k] + i * $stride, $stride, bytes, level);
}
