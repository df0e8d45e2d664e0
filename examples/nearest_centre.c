/* Each point's nearest centre. The formula broadcasts to points x centres x dimensions, but the sum
 * is fused with the subtraction, so that array never exists. */
#include "example.h"

enum { POINTS = 1024, CENTRES = 16, DIMENSIONS = 64 };

static clb_status nearest_centre(clb_context *ctx)
{
    /* Point i lies close to centre i % CENTRES. */
    CLB_AUTO(clb_tensor) *centres = NULL;
    CLB_AUTO(clb_tensor) *noise = NULL;
    CLB_AUTO(clb_tensor) *points = NULL;
    CLB_TRY(clb_randn(&centres, ctx, CLB_FLOAT32, CLB_DIMS(CENTRES, DIMENSIONS), 1));
    CLB_TRY(
        clb_randn(&noise, ctx, CLB_FLOAT32, CLB_DIMS(POINTS / CENTRES, CENTRES, DIMENSIONS), 2));
    CLB_TRY(clb_eval(&points, "c, noise -> (c + noise/4).flatten(0, 1)", CLB_ARGS(centres, noise)));

    CLB_AUTO(clb_tensor) *nearest = NULL;
    CLB_TRY(clb_eval(&nearest, "x, c -> argmin(sum((x[:, None] - c)**2, -1), 1)",
                     CLB_ARGS(points, centres)));

    int64_t labels[POINTS];
    CLB_TRY(clb_tensor_read(labels, sizeof labels, nearest));
    for (int i = 0; i < POINTS; i++)
        EXPECT(labels[i] == i % CENTRES);

    const size_t avoided = sizeof(float) * POINTS * CENTRES * DIMENSIONS;
    const size_t peak = (size_t)stats(ctx).peak_bytes;
    printf("%zu KiB at the peak; the differences alone would be %zu KiB\n", peak >> 10,
           avoided >> 10);
    EXPECT(peak < avoided / 2);
    return show("nearest", nearest);
}

int main(void)
{
    return run_example(nearest_centre);
}
