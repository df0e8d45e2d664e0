/* What the reductions share. The host has defined ACCUMULATOR, an element type; COMBINE, the op;
 * IDENTITY; FINISH, the cast to the output's type; and COMPENSATED, for a sum of floats. The one
 * output is the last operand. */
#define OUTPUT (OPERANDS - 1)
#define TERM(v) JOIN(v.x, OUTPUT_NUMBER)
#define STORE JOIN(store_, OUTPUT_NUMBER)
#define STORE_SOME JOIN(store_some_, OUTPUT_NUMBER)

typedef VECTOR(ACCUMULATOR) partial;
#define NOTHING ((partial)(IDENTITY))

/* A running total. A sum of floats also keeps what each addition rounded away (Knuth's TwoSum), so
 * that its error does not grow with its length. */
typedef struct {
    partial value;
#if COMPENSATED
    partial lost;
#endif
} total;

/* A macro, because Oclgrind cannot run an inlined function that returns a struct. */
#if COMPENSATED
#define total_start() ((total){NOTHING, NOTHING})
#else
#define total_start() ((total){NOTHING})
#endif

INLINE void total_add(total *t, partial x)
{
    const partial sum = COMBINE(t->value, x);
#if COMPENSATED
    const partial taken = sum - t->value;
    t->lost += (t->value - (sum - taken)) + (x - taken);
#endif
    t->value = sum;
}

INLINE partial total_value(const total *t)
{
#if COMPENSATED
    /* What was lost is NaN once the sum is infinite. */
    return t->lost == t->lost ? t->value + t->lost : t->value;
#else
    return t->value;
#endif
}

/* x in lanes [first, last), and the identity in the others. */
INLINE partial only_lanes(partial x, int first, int last)
{
    const VECTOR(LANE_MASK) lane = LANE_NUMBERS(LANE_MASK);
    return ((lane >= (LANE_MASK)first) & (lane < (LANE_MASK)last)) ? x : NOTHING;
}

/* Combines neighbouring lanes: those of a into the low half, those of b into the high half. */
INLINE partial combine_pairs(partial a, partial b)
{
    return COMBINE((partial)(a.even, b.even), (partial)(a.odd, b.odd));
}

/* The terms of a whole vector, or of its first n lanes, that lies i elements along the lane dimension
 * from the operands' `offset`. */
#define LOAD_TERM(k, T, route, step, aligned)                                                      \
    v.x##k = load_##k(o, m, offset[k] + i * STEP(k, step, LANE_DIM));
#define LOAD_SOME_TERMS(k, T, route, step, aligned)                                                \
    v.x##k = load_some_##k(o, m, offset[k] + i * STEP(k, step, LANE_DIM), n);

INLINE partial terms(const operands *o, const metadata *m, const index *offset, index i, index n)
{
    values v;
    if (n >= LANES) {
#if CPU_LOOPS
        if (!BRIEF || !LANE_DIM) {
            MEMORY_INPUTS(PREFETCH_AHEAD)
        }
#endif
        INPUTS(LOAD_TERM)
    } else {
        INPUTS(LOAD_SOME_TERMS)
    }
    compute(&v, m);
    return TERM(v);
}
