/* Matrix units. UNIT_LANES neighbouring work-items together multiply UNIT_LINES by UNIT_DEPTH halves
 * by UNIT_DEPTH by UNIT_COLUMNS of them, and add the outcome to float32 sums, of which each lane
 * holds eight. A loop uses load_fragment, multiply_fragments, sum_line and sum_column, and every
 * work-item of the group must reach the first two.
 *
 * Each unit has a layout and an instruction here. The library runs them on a device before it trusts
 * them there (src/backend/opencl/proof.c). With MATRIX_TWIN the layout stays, and portable code
 * stands in for the instruction, so that any driver can test a loop. src/tune/matrix_unit.c defines
 * the sizes. */

#define RIGHT 0
#define LEFT 1
#define UNIT_DEPTH 16
#define UNIT_LANE ((int)get_local_id(0) % UNIT_LANES)

/* Layouts. Lane l holds FRAGMENT_SIZE halves of a factor. Its eth lies at FRAGMENT_DEPTH, and at
 * FRAGMENT_OWN among the left factor's lines or the right one's columns. They come in runs of
 * FRAGMENT_RUN neighbours, along the depth if RUNS_DEEP. */

#if MATRIX_UNIT == 1 /* NVIDIA: two m16n8k16 side by side */
#define FRAGMENT_SIZE(side) 8
#define FRAGMENT_OWN(side, l, e) ((l) / 4 + ((side) == LEFT ? (e) / 2 % 2 : (e) / 4) * 8)
#define FRAGMENT_DEPTH(side, l, e) ((l) % 4 * 2 + (e) % 2 + ((side) == LEFT ? (e) / 4 : (e) / 2 % 2) * 8)
#define FRAGMENT_RUN(side) 2
#define SUM_LINE(l, e) ((l) / 4 + (e) / 2 % 2 * 8)
#define SUM_COLUMN(l, e) ((l) % 4 * 2 + (e) % 2 + (e) / 4 * 8)
#elif MATRIX_UNIT == 2 /* RDNA3, in which both halves of a wave hold the same factors */
#define FRAGMENT_SIZE(side) 16
#define FRAGMENT_OWN(side, l, e) ((l) % 16)
#define FRAGMENT_DEPTH(side, l, e) (e)
#define FRAGMENT_RUN(side) 8
#define SUM_LINE(l, e) (2 * (e) + (l) / 16)
#define SUM_COLUMN(l, e) ((l) % 16)
#elif MATRIX_UNIT == 3 /* RDNA4. It numbers the depth otherwise, but alike in both factors. */
#define FRAGMENT_SIZE(side) 8
#define FRAGMENT_OWN(side, l, e) ((l) % 16)
#define FRAGMENT_DEPTH(side, l, e) ((l) / 16 * 8 + (e))
#define FRAGMENT_RUN(side) 8
#define SUM_LINE(l, e) ((l) / 16 * 8 + (e))
#define SUM_COLUMN(l, e) ((l) % 16)
#elif MATRIX_UNIT == 4 /* CDNA: two 16x16x16, one above the other */
#define FRAGMENT_SIZE(side) ((side) == LEFT ? 8 : 4)
#define FRAGMENT_OWN(side, l, e) ((l) % 16 + (e) / 4 * 16)
#define FRAGMENT_DEPTH(side, l, e) ((l) / 16 * 4 + (e) % 4)
#define FRAGMENT_RUN(side) 4
#define SUM_LINE(l, e) ((l) / 16 * 4 + (e) % 4 + (e) / 4 * 16)
#define SUM_COLUMN(l, e) ((l) % 16)
#else /* Intel, whose lanes share out the depth of the left factor */
#define LEFT_PACK (UNIT_DEPTH / UNIT_LANES)
#define FRAGMENT_SIZE(side) ((side) == LEFT ? 8 * LEFT_PACK : 16)
#define FRAGMENT_OWN(side, l, e) ((side) == LEFT ? (e) / LEFT_PACK : (l))
#define FRAGMENT_DEPTH(side, l, e) ((side) == LEFT ? (l) * LEFT_PACK + (e) % LEFT_PACK : (e))
#define FRAGMENT_RUN(side) ((side) == LEFT && LEFT_PACK == 2 ? 2 : 8)
#define RUNS_DEEP(side) ((side) == RIGHT || LEFT_PACK == 2)
#define SUM_LINE(l, e) (e)
#define SUM_COLUMN(l, e) (l)
#endif

#ifndef RUNS_DEEP
#define RUNS_DEEP(side) true
#endif

/* Whether a factor should lie along the depth in local memory, if that would suit the loop. Either
 * way works, but only NVIDIA's loads transpose for free. */
#define BEST_LIES_DEEP(side, suits) (MATRIX_UNIT == 1 ? (suits) : RUNS_DEEP(side))

/* Where this work-item's eth sum lies. */
INLINE int sum_line(int e)
{
    return SUM_LINE(UNIT_LANE, e);
}

INLINE int sum_column(int e)
{
    return SUM_COLUMN(UNIT_LANE, e);
}

/* Reading a lane's halves, two to a word */

typedef struct {
    const __local ushort *corner;
    int pitch, side;
    bool is_deep;
} fragment_source;

INLINE const __local ushort *half_at(const fragment_source *s, int lane, int e)
{
    const int own = FRAGMENT_OWN(s->side, lane, e), depth = FRAGMENT_DEPTH(s->side, lane, e);
    return s->corner + (s->is_deep ? own * s->pitch + depth : depth * s->pitch + own);
}

#if MATRIX_UNIT == 1
/* ldmatrix reads a square of 8 by 8 for each word, and each lane names one row of one square. */
INLINE const __local ushort *row_named_by(const fragment_source *s, int lane)
{
    return half_at(s, 0, lane / 8 * 2) + lane % 8 * s->pitch;
}

#define LDMATRIX(way)                                                                              \
    __asm__ volatile("ldmatrix.sync.aligned.m8n8.x4" way ".shared.b16 {%0, %1, %2, %3}, [%4];"     \
                     : "=r"(w[0]), "=r"(w[1]), "=r"(w[2]), "=r"(w[3])                              \
                     : "r"((uint)(size_t)row_named_by(s, lane))                                    \
                     : "memory")

INLINE uint8 read_words(const fragment_source *s, int lane)
{
    uint w[4];
#if MATRIX_TWIN
    for (int i = 0; i < 4; i++) {
        const int row = lane / 4, pair = lane % 4 * 2;
        const __local ushort *both = row_named_by(s, 8 * i + row) + pair;
        w[i] = s->is_deep ? upsample(both[1], both[0])
                          : upsample(row_named_by(s, 8 * i + pair + 1)[row],
                                     row_named_by(s, 8 * i + pair)[row]);
    }
#elif defined(__x86_64__) || defined(__aarch64__)
#error this matrix unit is for another vendor
#else
    if (s->is_deep)
        LDMATRIX("");
    else
        LDMATRIX(".trans");
#endif
    return (uint8)(w[0], w[1], w[2], w[3], (uint4)0);
}
#else
INLINE uint read_word(const fragment_source *s, int lane, int e, int run)
{
    if (e >= FRAGMENT_SIZE(s->side))
        return 0;
    return run == 2 ? *(const __local uint *)half_at(s, lane, e)
                    : upsample(*half_at(s, lane, e + 1), *half_at(s, lane, e));
}

INLINE uint8 read_words(const fragment_source *s, int lane)
{
    const int run = s->is_deep == RUNS_DEEP(s->side) ? FRAGMENT_RUN(s->side) : 1;
    const bool has_two = FRAGMENT_SIZE(s->side) > run;
#define READ_RUN(type, e) (*(const __local type *)half_at(s, lane, e))
    if (run == 8)
        return (uint8)(READ_RUN(uint4, 0), has_two ? READ_RUN(uint4, 8) : (uint4)0);
    if (run == 4)
        return (uint8)(READ_RUN(uint2, 0), has_two ? READ_RUN(uint2, 4) : (uint2)0, (uint4)0);
#define READ_PAIR(e) read_word(s, lane, e, run), read_word(s, lane, e + 2, run)
    return (uint8)(READ_PAIR(0), READ_PAIR(4), READ_PAIR(8), READ_PAIR(12));
}
#endif

/* Instructions */

#if MATRIX_TWIN
/* At each depth, the value that each of a lane's sums takes from the factor. */
typedef struct {
    float8 at[UNIT_DEPTH];
} fragment;

/* The lanes exchange nothing, since barriers in such numbers would take minutes to compile. Each
 * reads what all of them would hold, starting with its own, so that they meet the banks as the unit's
 * lanes do. */
GENERATED_ONCE void fill_fragment(fragment *f, const fragment_source *s, int lane)
{
    float whole[32 * UNIT_DEPTH];
    for (int i = 0; i < (s->side == LEFT ? UNIT_LINES : UNIT_COLUMNS) * UNIT_DEPTH; i++)
        whole[i] = NAN;
    for (int i = 0; i < UNIT_LANES; i++) {
        const int l = lane ^ i;
        const union { uint8 words; ushort bits[16]; } held = {read_words(s, l)};
        for (int e = 0; e < FRAGMENT_SIZE(s->side); e++)
            whole[FRAGMENT_OWN(s->side, l, e) * UNIT_DEPTH + FRAGMENT_DEPTH(s->side, l, e)] =
                MATRIX_BFLOAT16 ? as_float((uint)held.bits[e] << 16)
                                : vload_half(e, (const half *)held.bits);
    }
    for (int e = 0; e < 8; e++) {
        const int own = s->side == LEFT ? SUM_LINE(lane, e) : SUM_COLUMN(lane, e);
        for (int k = 0; k < UNIT_DEPTH; k++)
            ((float *)&f->at[k])[e] = whole[own * UNIT_DEPTH + k];
    }
}

GENERATED_ONCE void run_twin(float8 *sums, const fragment *left, const fragment *right)
{
    for (int k = 0; k < UNIT_DEPTH; k++)
        *sums += left->at[k] * right->at[k];
}
#else
typedef uint8 fragment;

INLINE void fill_fragment(fragment *f, const fragment_source *s, int lane)
{
    *f = read_words(s, lane);
}

#if MATRIX_BFLOAT16
#define BY_HALF(float16, bfloat16) bfloat16
#else
#define BY_HALF(float16, bfloat16) float16
#endif

#if MATRIX_UNIT == 1
INLINE float4 mma(uint4 a, uint2 b, float4 c)
{
    float w = c.s0, x = c.s1, y = c.s2, z = c.s3;
    __asm__ volatile("mma.sync.aligned.m16n8k16.row.col.f32." BY_HALF("f16.f16", "bf16.bf16") ".f32 "
                     "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                     : "+f"(w), "+f"(x), "+f"(y), "+f"(z)
                     : "r"(a.s0), "r"(a.s1), "r"(a.s2), "r"(a.s3), "r"(b.s0), "r"(b.s1));
    return (float4)(w, x, y, z);
}
#define INSTRUCTION(a, b, c) (float8)(mma(a.lo, b.s01, c.lo), mma(a.lo, b.s23, c.hi))
#elif MATRIX_UNIT <= 4
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define HALVES(n, words) BY_HALF(as_half##n, as_short##n)(words)
#define WMMA(ending) BY_HALF(__builtin_amdgcn_wmma_f32_16x16x16_f16_##ending, __builtin_amdgcn_wmma_f32_16x16x16_bf16_##ending)
#define MFMA(a, b, c) BY_HALF(__builtin_amdgcn_mfma_f32_16x16x16f16, __builtin_amdgcn_mfma_f32_16x16x16bf16_1k)(HALVES(4, a), HALVES(4, b), c, 0, 0, 0)
#if MATRIX_UNIT == 2
#define INSTRUCTION(a, b, c) WMMA(w32)(HALVES(16, a), HALVES(16, b), c)
#elif MATRIX_UNIT == 3
#define INSTRUCTION(a, b, c) WMMA(w32_gfx12)(HALVES(8, a.lo), HALVES(8, b.lo), c)
#else
#define INSTRUCTION(a, b, c) (float8)(MFMA(a.s01, b.s01, c.lo), MFMA(a.s23, b.s01, c.hi))
#endif
#else
#undef SUBGROUP_ATTRIBUTE
#define SUBGROUP_ATTRIBUTE __attribute__((intel_reqd_sub_group_size(UNIT_LANES)))
#define DPAS BY_HALF(intel_sub_group_f16_f16_matrix_mad_k16, intel_sub_group_bf16_bf16_matrix_mad_k16)
#if UNIT_LANES == 8 /* older compilers do not declare these */
float8 __attribute__((overloadable)) DPAS(int8, int8, float8);
#define INSTRUCTION(a, b, c) DPAS(as_int8(a), as_int8(b), c)
#else
float8 __attribute__((overloadable)) DPAS(short8, int8, float8);
#define INSTRUCTION(a, b, c) DPAS(as_short8(a.lo), as_int8(b), c)
#endif
#endif
#endif

/* Loads the piece of a factor that starts at `corner`. If `is_deep`, the halves along its depth are
 * adjacent, and its lines or columns lie `pitch` apart; otherwise it is the other way round. Both
 * `corner` and `pitch` are multiples of 8 halves. */
INLINE void load_fragment(fragment *f, int side, const __local ushort *corner, int pitch,
                          bool is_deep)
{
    const fragment_source source = {corner, pitch, side, is_deep};
    fill_fragment(f, &source, UNIT_LANE);
}

INLINE float8 multiply_fragments(const fragment *left, const fragment *right, float8 sums)
{
#if MATRIX_TWIN
    run_twin(&sums, left, right);
    return sums;
#else
    return INSTRUCTION((*left), (*right), sums);
#endif
}
