/* What both loops for attention share; see Note [attention] in src/schedule/stage.h. Dimension 0 has
 * the columns, 1 and 2 the rows, and the other kept ones the planes. The rows of a plane have the same
 * keys, which are dimension KEPT. The depths of the dots follow. */

$include loops/common/operands.cl

#define PLANE_DIM 3
#define DEPTH_DIM(j) (KEPT + 1 + (j))
#define DEPTH_OF(j) ((j) == 0 ? FIRST_DEPTH : LAST_DEPTH)
#define IS_ALONG_KEYS(j) (ALONG_KEYS >> (j) & 1) /* the vectors of dot j's right factor */
#define COLUMN_VECTORS ((COLUMNS + WIDTH - 1) / WIDTH)

/* The fragments: the factors of each dot and of each product, and four more. */
#define LEFT_OF(j) (2 * (j))
#define RIGHT_OF(j) (2 * (j) + 1)
#define VALUES(p) (2 * (DOTS + (p)))
#define WEIGHTS(p) (VALUES(p) + 1)
#define SCORES VALUES(PRODUCTS)
#define MASKS (SCORES + 1)
#define COLUMN_STORES (SCORES + 2)
#define ROW_STORES (SCORES + 3)

#define STEP(n) JOIN(t, n)

INLINE FACTORS run_fragment(values *v, const operands *o, const line *l, index i, span active,
                            int fragment)
{
    FACTORS x = 0;
    $each fragment:
        if (fragment == $n) {
            $fragment_steps
            x = $outcome;
        }
    return x;
}

#define FIRST_ELEMENTS(count) ((span){count, 0, count})

/* For a vector of which `count` elements have points. A CPU gains by code for whole vectors. */
INLINE FACTORS run_part(values *v, const operands *o, const line *l, index i, index count,
                        int fragment)
{
    if (CPU_LOOPS && count >= WIDTH)
        return run_fragment(v, o, l, i, WHOLE_VECTOR, fragment);
    return run_fragment(v, o, l, i, FIRST_ELEMENTS(lesser(count, WIDTH)), fragment);
}

INLINE FACTORS factor_at(const operands *o, const line *l, index i, index count, int fragment)
{
    values v;
    return run_part(&v, o, l, i, count, fragment);
}

/* Whether no mask hides one of the scores of a row's vector of keys. */
INLINE bool shows_any(const operands *o, const line *l, index key, index count)
{
    values all, *v = &all;
    run_part(v, o, l, key, count, MASKS);
    VECTOR(uchar) shown = 1;
    $each mask_that_shows:
        shown &= v->t$n;
    $each mask_that_hides:
        shown &= v->t$n ^ (uchar)1;
    return wanted_bits_bool(shown, FIRST_ELEMENTS(lesser(count, WIDTH))) != 0;
}

/* Arithmetic */

$each first_dot:
    #define ADD_TERM(a, b, sum) add_term_$dtype(a, b, sum)
    #define ADD_KEEPING_LOSS(total, x, lost) add_keeping_loss_$dtype(total, x, lost)
    #define ADD_LOSS(total, lost) add_loss_$dtype(total, lost)
    #define MAXIMUM(a, b) maximum_$dtype(a, b)
    #define ONLY(x, active, otherwise) only_$dtype(x, active, otherwise)
    #define SMALL_EXP(x) small_exp_$dtype(x)
    #define LOWEST LOWEST_$dtype

#define LOWEST_float32 (-FLT_MAX)
#define LOWEST_float64 (-DBL_MAX)

typedef union {
    FACTORS vector;
    FACTOR element[WIDTH];
} factors_by_element;

/* x in the first `count` elements, and `otherwise` in the rest. */
INLINE FACTORS cut_off(FACTORS x, index count, FACTOR otherwise)
{
    return count >= WIDTH ? x : ONLY(x, FIRST_ELEMENTS(count < 0 ? 0 : count), (FACTORS)otherwise);
}

/* Runs a fragment that needs the dots. */
INLINE FACTORS from_dots(values *v, const operands *o, const line *l, index key, index count,
                         const FACTORS *dots, int fragment)
{
    v->STEP(FIRST_DOT) = dots[0];
    v->STEP(LAST_DOT) = dots[DOTS - 1];
    return run_part(v, o, l, key, count, fragment);
}

/* The weights of product p. With a softmax, x has the powers, and else the dots. */
INLINE FACTORS weigh(values *v, const operands *o, const line *l, index key, index count,
                     const FACTORS *x, int p)
{
#if SOFTMAX
    v->STEP(POWERS) = *x;
    return run_part(v, o, l, key, count, WEIGHTS(p));
#else
    return from_dots(v, o, l, key, count, x, WEIGHTS(p));
#endif
}

/* The running softmax, of one row in each element. Powers are taken around `shift`, which follows
 * the maximum only once that is well ahead. Each move then shrinks all that has been summed, with its
 * rounding errors, so that those do not add up however often the maximum rises. */
typedef struct {
    FACTORS top, shift, sum, lost;
} softmax;

INLINE void start_softmax(softmax *s)
{
    s->top = -INFINITY;
    s->shift = LOWEST;
    s->sum = s->lost = 0;
}

/* These two return the factor by which all that has been summed must fade. */
INLINE FACTORS raise_top(softmax *s, FACTORS top)
{
    const FACTORS before = s->shift;
    s->top = MAXIMUM(s->top, top);
    s->shift = s->top > before + 1 ? s->top : before;
    return SMALL_EXP(before - s->shift);
}

INLINE FACTORS move_to_top(FACTORS shift, FACTORS top)
{
    return SOFTMAX ? SMALL_EXP(shift - MAXIMUM(top, (FACTORS)LOWEST)) : (FACTORS)1;
}

INLINE void add_faded(FACTORS *total, FACTORS *lost, FACTORS fade, FACTORS x)
{
    if (COMPENSATED) {
        *lost *= fade;
        *total = ADD_KEEPING_LOSS(*total * fade, x, lost);
    } else {
        *total = SOFTMAX ? ADD_TERM(*total, fade, x) : *total + x;
    }
}

INLINE FACTORS settled(FACTORS total, const FACTORS *lost, FACTORS fade)
{
    return (COMPENSATED ? ADD_LOSS(total, *lost) : total) * fade;
}

/* Results */

/* What a row has come to in one vector of its columns. */
typedef struct {
    FACTORS total[PRODUCTS], top, sum;
} outcome;

/* With several parts, one launch leaves their outcomes in the workspace, and another, which has no
 * keys, joins them. */
INLINE index parts_in_launch(const metadata *m)
{
    return m->depth > 0 ? (index)m->parts : 1;
}

/* A vector with the top and the sum, and then the totals. Rows count through all planes. */
INLINE __global FACTORS *place_of_part(const operands *o, index row, index part)
{
    return (__global FACTORS *)o->workspace +
           (part * (index)o->m->part_stride + row) * (PRODUCTS * COLUMN_VECTORS + 1);
}

INLINE void save_part(const operands *o, const outcome *x, index row, index column, index part)
{
    __global FACTORS *const place = place_of_part(o, row, part);
    UNROLLED for (int p = 0; p < PRODUCTS; p++)
        place[1 + column / WIDTH * PRODUCTS + p] = x->total[p];
    FACTORS both = x->top;
    both.s1 = x->sum.s0;
    if (column == 0)
        place[0] = both;
}

/* The outcome starts as that of no keys. */
INLINE void join_parts(outcome *x, const operands *o, index row, index column)
{
    const index parts = o->m->parts;
    NOT_UNROLLED for (index part = 0; SOFTMAX && part < parts; part++)
        x->top = MAXIMUM(x->top, (FACTORS)place_of_part(o, row, part)[0].s0);
    NOT_UNROLLED for (index part = 0; part < parts; part++) {
        const __global FACTORS *const place = place_of_part(o, row, part);
        const FACTORS both = place[0], fade = move_to_top((FACTORS)both.s0, x->top);
        x->sum = ADD_TERM((FACTORS)both.s1, fade, x->sum);
        UNROLLED for (int p = 0; p < PRODUCTS; p++)
            x->total[p] = ADD_TERM(place[1 + column / WIDTH * PRODUCTS + p], fade, x->total[p]);
    }
}

/* Runs the steps that follow the products, and stores. */
INLINE void deliver(const operands *o, const line *l, outcome *x, index row, index column,
                    index part)
{
    if (parts_in_launch(o->m) > 1) {
        save_part(o, x, row, column, part);
        return;
    }
    if (o->m->parts > 1)
        join_parts(x, o, row, column);
    values v;
    v.STEP(FIRST_PRODUCT) = x->total[0];
    v.STEP(LAST_PRODUCT) = x->total[PRODUCTS - 1];
#if SOFTMAX
    v.STEP(TOP) = x->top;
    v.STEP(SUM) = x->sum;
#endif
    run_part(&v, o, l, column, COLUMNS % WIDTH ? COLUMNS - column : WIDTH, COLUMN_STORES);
    if (column == 0)
        run_part(&v, o, l, 0, 1, ROW_STORES);
}
