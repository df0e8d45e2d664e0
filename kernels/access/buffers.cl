/* Buffers in private or local memory: reading them, and the ways in which the loops fill them. */

//! load_private: any
/* A buffer has room for a whole vector past its end. */
INLINE T OP(load_private)(const ELEMENT *p)
{
    return READ(__private, ELEMENT, p);
}

//! store_private: any
INLINE void OP(store_private)(ELEMENT *p, T x)
{
    WRITE(__private, ELEMENT, p, x);
}

//! load_buffered: any
/* From the copy of an input that the loop has made. */
INLINE T OP(load_buffered)(const SCRATCH ELEMENT *p, const line *l, span active)
{
#if LOCAL_SCRATCH
    const int stride = STRIPED ? l->spacing * LINE_PITCH : 1;
    OP(parts) x;
    UNROLLED for (int e = 0; e < WIDTH; e++)
        x.element[e] = p[lesser(e, active.count - 1) * stride];
    return x.vector;
#else
    return READ(__private, ELEMENT, p);
#endif
}

//! copy_line: any
/* Lines are copied in order, so one may spill into the place of the next. */
INLINE void OP(copy_line)(ELEMENT *to, const __global ELEMENT *from, index stride, index length)
{
    if (stride == 0) {
        for (index i = 0; i < length; i += WIDTH)
            OP(store_private)(to + i, (T)(*from));
    } else if (stride == 1 && length < WIDTH) {
        OP(store_private)(to, OP(load)(from, (span){length, 0, length}));
    } else if (stride == 1) {
        for (index i = 0; i < length; i += WIDTH) {
            const index start = lesser(i, length - WIDTH);
            OP(store_private)(to + start, READ(__global, ELEMENT, from + start));
        }
    } else {
        for (index i = 0; i < length; i++)
            to[i] = READ_ONE(ELEMENT, from + i * stride);
    }
}

//! copy_lines: any
INLINE void OP(copy_lines)(ELEMENT *to, const __global ELEMENT *from, index stride, index length,
                           index line_stride, index lines)
{
    index line = 0;
#if CLANG_ON_CPU && PERIOD
    /* Short lines that take an element from each of a few planes are shuffled out of vectors of
     * those. So are lines that repeat one value, such as a pixel's alpha. */
    for (; stride != 1 && line_stride == 1 && line + WIDTH <= lines; line += WIDTH) {
        T planes[PERIOD];
        UNROLLED for (int j = 0; j < PERIOD; j++) {
            planes[j] = READ(__global, ELEMENT, from + j * stride + line);
            FETCH((size_t)(from + j * stride + line) + AHEAD_BYTES, 1);
        }
        UNROLLED for (int j = 0; j < PERIOD; j++) {
            T mixed;
            UNROLLED for (int e = 0; e < WIDTH; e++)
                mixed[e] = planes[(j * WIDTH + e) % PERIOD][(j * WIDTH + e) / PERIOD];
            OP(store_private)(to + line * PERIOD + j * WIDTH, mixed);
        }
    }
#endif
    for (; stride == 0 && length <= WIDTH && line < lines; line++)
        OP(store_private)(to + line * length, (T)from[line * line_stride]);
    for (; line < lines; line++) {
        if (stride == 1)
            FETCH((size_t)(from + line * line_stride) + AHEAD_BYTES, 1);
        OP(copy_line)(to + line * length, from + line * line_stride, stride, length);
    }
}

//! unfold: any
/* For cpu_runs.cl: writes out the FOLDED dimensions of operand k, `units` times over along the next
 * one, unless the buffer holds just that already. `stride` is the operand's in dimension 0. */
INLINE void OP(unfold)(ELEMENT *to, const __global ELEMENT *p, index offset, index stride,
                       const metadata *m, int k, index units, index *filled_from,
                       index *filled_units)
{
    if (filled_from[k] == offset && filled_units[k] >= units)
        return;
    filled_from[k] = offset;
    filled_units[k] = units;

    index sizes[4] = {1, 1, 1, 1}, strides[4] = {0, 0, 0, 0};
    UNROLLED for (int d = 0; d <= FOLDED; d++) {
        sizes[d] = d == FOLDED ? units : d == 0 && PERIOD ? PERIOD : size_of(m, d);
        strides[d] = stride_of(m, k, d);
    }
    for (index i3 = 0; i3 < sizes[3]; i3++) {
        for (index i2 = 0; i2 < sizes[2]; i2++) {
            const __global ELEMENT *from = p + offset + i2 * strides[2] + i3 * strides[3];
            OP(copy_lines)(to, from, stride, sizes[0], strides[1], sizes[1]);
            to += sizes[0] * sizes[1];
        }
    }
    OP(store_private)(to, (T)0);
}

//! transpose_quads: any
/* Each of four vectors holds two groups of four. This transposes the two squares that they make. */
INLINE void OP(transpose_quads)(JOIN(ELEMENT, 8) v[4])
{
    typedef JOIN(ELEMENT, 8) octet;
    octet low[2], high[2];
    UNROLLED for (int j = 0; j < 2; j++) {
        const octet a = v[2 * j], b = v[2 * j + 1];
        low[j] = (octet)(a.s0, b.s0, a.s1, b.s1, a.s4, b.s4, a.s5, b.s5);
        high[j] = (octet)(a.s2, b.s2, a.s3, b.s3, a.s6, b.s6, a.s7, b.s7);
    }
    v[0] = (octet)(low[0].s01, low[1].s01, low[0].s45, low[1].s45);
    v[1] = (octet)(low[0].s23, low[1].s23, low[0].s67, low[1].s67);
    v[2] = (octet)(high[0].s01, high[1].s01, high[0].s45, high[1].s45);
    v[3] = (octet)(high[0].s23, high[1].s23, high[0].s67, high[1].s67);
}

//! transpose_registers: any
#if NATIVE && defined(__AVX512F__)
#define HAS_SQUARES (WIDTH == 16 && BITS == 32)
#else
#define HAS_SQUARES 0
#endif

#if HAS_SQUARES
#define IN_EACH_QUAD(a, b, i, j, k, l)                                                             \
    __builtin_shufflevector(a, b, i, j, k, l, i + 4, j + 4, k + 4, l + 4, i + 8, j + 8, k + 8,     \
                            l + 8, i + 12, j + 12, k + 12, l + 12)

/* Writes the columns of 16 registers of 16. It transposes the squares of 4 by 4 within four such, and
 * then moves those. */
INLINE void OP(transpose_registers)(ELEMENT *to, index pitch, T v[16])
{
    T w[16];
    UNROLLED for (int j = 0; j < 16; j += 2) {
        w[j] = IN_EACH_QUAD(v[j], v[j + 1], 0, 16, 1, 17);
        w[j + 1] = IN_EACH_QUAD(v[j], v[j + 1], 2, 18, 3, 19);
    }
    UNROLLED for (int n = 0; n < 8; n++) {
        const int j = n / 2 * 4 + n % 2;
        v[2 * n] = IN_EACH_QUAD(w[j], w[j + 2], 0, 1, 16, 17);
        v[2 * n + 1] = IN_EACH_QUAD(w[j], w[j + 2], 2, 3, 18, 19);
    }
    UNROLLED for (int round = 0; round < 2; round++) {
        UNROLLED for (int j = 0; j < 8; j++) {
            T a = v[j / 4 * 8 + j % 4], b = v[j / 4 * 8 + j % 4 + 4];
            __asm__("" : "+v"(a), "+v"(b)); /* or Clang joins the rounds into slower shuffles */
            w[j] = (T)(a.s0123, a.s89ab, b.s0123, b.s89ab);
            w[j + 8] = (T)(a.s4567, a.scdef, b.s4567, b.scdef);
        }
        UNROLLED for (int j = 0; j < 16; j++)
            v[j] = w[j];
    }
    UNROLLED for (int j = 0; j < 16; j++)
        WRITE(__private, ELEMENT, to + j * pitch, v[j]);
}
#endif

//! transpose_private: any
/* Transposes a square of WIDTH lines, at once or else by 8 lines of 4. */
INLINE void OP(transpose_private)(ELEMENT *to, index pitch, const ELEMENT *from, index from_pitch)
{
#if HAS_SQUARES
    T v[16];
    UNROLLED for (int j = 0; j < 16; j++)
        v[j] = READ(__private, ELEMENT, from + j * from_pitch);
    OP(transpose_registers)(to, pitch, v);
#else
    NOT_UNROLLED for (int n = 0; n < WIDTH * WIDTH / 32; n++) {
        const int top = n / (WIDTH / 4) * 8, column = n % (WIDTH / 4) * 4;
        const ELEMENT *corner = from + top * from_pitch + column;
        JOIN(ELEMENT, 8) v[4];
        UNROLLED for (int j = 0; j < 4; j++)
            v[j] = (JOIN(ELEMENT, 8))(READ_SOME(4, __private, ELEMENT, corner + j * from_pitch),
                                      READ_SOME(4, __private, ELEMENT, corner + (j + 4) * from_pitch));
        OP(transpose_quads)(v);
        UNROLLED for (int j = 0; j < 4; j++)
            WRITE_SOME(8, __private, ELEMENT, to + (column + j) * pitch + top, v[j]);
    }
#endif
}

//! transpose_strip: any
#define STRIP 8 /* columns */
#define STRIP_HEIGHT 4

/* Only the first `height` elements of each column are read. Two columns share a register, so that
 * no shuffle has to cross its halves. */
INLINE void OP(transpose_strip)(ELEMENT *to, index pitch, const __global ELEMENT *from,
                                const index *columns, int height)
{
    JOIN(ELEMENT, 4) quads[STRIP];
    UNROLLED for (int i = 0; i < STRIP; i++) {
        const __global ELEMENT *column = from + columns[i];
        if (height == STRIP_HEIGHT)
            quads[i] = READ_SOME(4, __global, ELEMENT, column);
        else
            quads[i] = (JOIN(ELEMENT, 4))(column[0], column[height / 2], column[height - 1], 0);
    }
    JOIN(ELEMENT, 8) v[4];
    UNROLLED for (int j = 0; j < 4; j++)
        v[j] = (JOIN(ELEMENT, 8))(quads[j], quads[j + 4]);
    OP(transpose_quads)(v);
    UNROLLED for (int j = 0; j < 4; j++)
        WRITE_SOME(8, __private, ELEMENT, to + j * pitch, v[j]);
}

//! transpose_squares: any
#if HAS_SQUARES
/* For a tile of at least 16 lines. Its last square starts early. */
INLINE void OP(transpose_squares)(ELEMENT *to, const __global ELEMENT *from, const index *offsets,
                                  const rectangle *t)
{
    NOT_UNROLLED for (index left = 0; left < t->columns; left += 16) {
        index columns[16];
        UNROLLED for (int i = 0; i < 16; i++)
            columns[i] = offsets[lesser(left + i, t->columns - 1)];
        const index ahead = offsets[lesser(left + 32, t->columns - 1)] - columns[0];
        NOT_UNROLLED for (index next = 0; next < t->lines; next += 16) {
            const index top = lesser(next, t->lines - 16);
            T v[16];
            UNROLLED for (int i = 0; i < 16; i++) {
                const __global ELEMENT *column = from + top + columns[i];
                FETCH((size_t)(column + ahead + 15), 2);
                v[i] = READ(__global, ELEMENT, column);
            }
            OP(transpose_registers)(to + top * t->pitch + left, t->pitch, v);
        }
    }
}
#endif

//! transpose: any
/* For cpu_tiles.cl: copies a tile whose columns start at the given offsets, and whose lines lie
 * `stride` apart. If the columns are dense, it goes in strips that fit the registers. */
INLINE void OP(transpose)(ELEMENT *to, const __global ELEMENT *from, const index *offsets,
                          index stride, const rectangle *tile)
{
    rectangle own = *tile, *t = &own;
    if (stride == -1 && t->lines >= STRIP_HEIGHT) { /* dense from the bottom up */
        from -= t->lines - 1;
        to += (t->lines - 1) * t->pitch;
        t->pitch = -t->pitch;
        stride = 1;
    }
#if HAS_SQUARES
    if (stride == 1 && t->lines >= 16) {
        OP(transpose_squares)(to, from, offsets, t);
        return;
    }
#endif
    for (index left = 0; left < t->columns; left += STRIP) {
        index columns[STRIP];
        UNROLLED for (int i = 0; i < STRIP; i++)
            columns[i] = offsets[lesser(left + i, t->columns - 1)];
        const index ahead = offsets[lesser(left + 2 * STRIP, t->columns - 1)] - columns[0];
        if (stride != 1) {
            NOT_UNROLLED for (index top = 0; top < t->lines; top++) {
                union {
                    JOIN(ELEMENT, 8) vector;
                    ELEMENT element[STRIP];
                } active;
                UNROLLED for (int i = 0; i < STRIP; i++)
                    active.element[i] = READ_ONE(ELEMENT, from + top * stride + columns[i]);
                WRITE_SOME(8, __private, ELEMENT, to + top * t->pitch + left, active.vector);
            }
        } else if (t->lines < STRIP_HEIGHT) {
            OP(transpose_strip)(to + left, t->pitch, from, columns, t->lines);
        } else {
            NOT_UNROLLED for (index next = 0; next < t->lines; next += STRIP_HEIGHT) {
                const index top = lesser(next, t->lines - STRIP_HEIGHT);
                if (next % (64 / sizeof(ELEMENT)) == 0) {
                    UNROLLED for (int i = 0; i < STRIP; i++)
                        FETCH((size_t)(from + top + columns[i] + ahead), 2);
                }
                OP(transpose_strip)(to + top * t->pitch + left, t->pitch, from + top, columns,
                                    STRIP_HEIGHT);
            }
        }
    }
}
