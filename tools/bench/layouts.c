/* The set "layouts": seeded random broadcasts of about four million elements times the scale, with
 * permuted and sliced operands, in five dtypes, and some under a reduction. */
#include "bench/workloads.h"

#include <stdio.h>
#include <string.h>

enum { ELEMENTS = 4000000, MOST_DIMS = 5, TEXT = 80 };

static int below(uint64_t *state, int limit)
{
    return (int)(random_bits(state) % (uint32_t)limit);
}

/* One dimension takes whatever the others leave. */
static void choose_shape(int64_t *shape, int rank, int scale, uint64_t *state)
{
    static const int sizes[] = {2, 3, 4, 5, 7, 8, 10, 16, 17, 31, 32, 64, 100, 128, 257, 1000};
    const int longest = below(state, rank);
    int64_t count;
    do {
        count = 1;
        for (int d = 0; d < rank; d++)
            count *= shape[d] =
                d == longest ? 1 : sizes[below(state, sizeof sizes / sizeof *sizes)];
    } while (count > ELEMENTS / 2);
    shape[longest] = (int64_t)ELEMENTS * scale / count;
}

static void append(char text[TEXT], const char *format, int number)
{
    (void)snprintf(text + strlen(text), TEXT - strlen(text), format, number);
}

/* Makes an operand that the expression, in `text`, sees with the given shape. */
static void choose_view(workload_operand *operand, char text[TEXT], const int64_t *shape, int rank,
                        uint64_t *state)
{
    int order[MOST_DIMS] = {0};
    const bool permutes = below(state, 3) == 0;
    for (int d = 0; d < rank; d++) {
        const int other = permutes ? below(state, d + 1) : d;
        order[d] = order[other];
        order[other] = d;
    }
    (void)snprintf(text, TEXT, "%s", operand->name);
    for (int d = 0; d < rank; d++) {
        operand->shape[order[d]] = shape[d];
        if (permutes)
            append(text, d == 0 ? ".permute(%d" : d + 1 < rank ? ", %d" : ", %d)", order[d]);
    }
    if (below(state, 4) > 0)
        return;
    const int sliced = below(state, rank);
    const bool skips = below(state, 3) == 0;
    operand->shape[order[sliced]] = skips ? 2 * shape[sliced] : shape[sliced] + 1;
    for (int d = 0; d <= sliced; d++)
        append(text, d == 0 ? "[" : ":, ", 0);
    append(text, skips ? "::2]" : "1:]", 0);
}

void random_layout(workload *row, layout_text *text, int nth, uint64_t seed, int scale)
{
    static const clb_dtype dtypes[] = {CLB_FLOAT32, CLB_FLOAT32, CLB_FLOAT32, CLB_FLOAT64,
                                       CLB_FLOAT16, CLB_INT32,   CLB_UINT8};
    static const char *const reductions[] = {"sum", "amax", "softmax"};
    uint64_t state = (seed * RANDOM_LAYOUTS + (uint64_t)nth) * UINT64_C(0x9e3779b97f4a7c15);
    const clb_dtype dtype = dtypes[below(&state, sizeof dtypes / sizeof *dtypes)];
    const int rank = 2 + below(&state, MOST_DIMS - 1);
    *row = (workload){
        .set = "layouts",
        .name = text->name,
        .expression = text->expression,
        .operands = {{"a", dtype, NOT_SPLIT, .wrt = false}, {"b", dtype, NOT_SPLIT, .wrt = false}}};
    (void)snprintf(text->name, sizeof text->name, "layout_%d", nth % RANDOM_LAYOUTS + 1);

    int64_t shape[MOST_DIMS];
    char views[2][TEXT];
    choose_shape(shape, rank, scale, &state);
    choose_view(&row->operands[0], views[0], shape, rank, &state);
    for (int d = 0; d < rank; d++)
        shape[d] = below(&state, 3) == 0 ? 1 : shape[d];
    choose_view(&row->operands[1], views[1], shape, rank, &state);

    const bool is_float = dtype != CLB_INT32 && dtype != CLB_UINT8;
    if (below(&state, 3) > 0) {
        (void)snprintf(text->expression, sizeof text->expression, "%s * %s", views[0], views[1]);
        return;
    }
    row->tolerance = !is_float ? 0 : dtype == CLB_FLOAT16 ? 1e-3 : 1e-5;
    const char *reduction = reductions[below(&state, is_float ? 3 : 2)];
    (void)snprintf(text->expression, sizeof text->expression, "%s(%s * %s, %d)", reduction,
                   views[0], views[1], below(&state, rank));
}
