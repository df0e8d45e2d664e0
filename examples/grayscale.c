/* Colour to gray: weigh the channels and add them up, first by position and then by name. */
#include "example.h"

enum { IMAGES = 2, CHANNELS = 3, SIDE = 5 };

static const float luminance[CHANNELS] = {0.2126F, 0.7152F, 0.0722F};

static clb_status check_on_host(const clb_tensor *gray, const clb_tensor *images)
{
    float in[IMAGES][CHANNELS][SIDE * SIDE];
    float out[IMAGES][SIDE * SIDE];
    EXPECT(has_shape(gray, CLB_DIMS(IMAGES, SIDE, SIDE)));
    CLB_TRY(clb_tensor_read(in, sizeof in, images));
    CLB_TRY(clb_tensor_read(out, sizeof out, gray));
    for (int n = 0; n < IMAGES; n++) {
        for (int i = 0; i < SIDE * SIDE; i++) {
            const float expected = luminance[0] * in[n][0][i] + luminance[1] * in[n][1][i] +
                                   luminance[2] * in[n][2][i];
            EXPECT(fabsf(out[n][i] - expected) < 1e-6F);
        }
    }
    return CLB_OK;
}

/* Weights of shape (3, 1, 1) line up with the channels of (2, 3, 5, 5). */
static clb_status by_position(clb_context *ctx, const clb_tensor *images, clb_tensor *weights)
{
    CLB_AUTO(clb_tensor) *per_channel = NULL;
    CLB_AUTO(clb_tensor) *gray = NULL;
    CLB_TRY(clb_view(&per_channel, weights, CLB_DIMS(CHANNELS, 1, 1)));

    /* The product is never stored: one kernel multiplies and sums. */
    const uint64_t launched = stats(ctx).kernels_launched;
    CLB_TRY(clb_eval(&gray, "images, w -> sum(images * w, -3)", CLB_ARGS(images, per_channel)));
    EXPECT(stats(ctx).kernels_launched == launched + 1);

    CLB_TRY(show("gray", gray));
    return check_on_host(gray, images);
}

/* With names, nobody counts dimensions, and a mistake is an error that says what went wrong. */
static clb_status by_name(clb_tensor *unnamed_images, clb_tensor *unnamed_weights)
{
    CLB_AUTO(clb_tensor) *images = NULL;
    CLB_AUTO(clb_tensor) *weights = NULL;
    CLB_TRY(
        clb_refine_names(&images, unnamed_images, CLB_NAMES("...", "channels", "rows", "columns")));
    CLB_TRY(clb_refine_names(&weights, unnamed_weights, CLB_NAMES("channels")));

    CLB_AUTO(clb_tensor) *gray = NULL;
    EXPECT(clb_mul(&gray, images, weights) == CLB_ERROR_SHAPE);
    EXPECT(strstr(clb_last_error(), "'columns' and 'channels' clash"));
    printf("refused: %s\n", clb_last_error());

    CLB_TRY(clb_eval(&gray, "images, w -> (images * w.align_as(images)).sum('channels')",
                     CLB_ARGS(images, weights)));
    const char *last = clb_tensor_dim_name(gray, -1);
    EXPECT(last && strcmp(last, "columns") == 0);
    return check_on_host(gray, images);
}

static clb_status grayscale(clb_context *ctx)
{
    CLB_AUTO(clb_tensor) *images = NULL;
    CLB_AUTO(clb_tensor) *weights = NULL;
    CLB_TRY(clb_rand(&images, ctx, CLB_FLOAT32, CLB_DIMS(IMAGES, CHANNELS, SIDE, SIDE), 1));
    CLB_TRY(clb_tensor_from_host(&weights, ctx, CLB_FLOAT32, CLB_DIMS(CHANNELS), luminance,
                                 sizeof luminance));
    CLB_TRY(by_position(ctx, images, weights));
    return by_name(images, weights);
}

int main(void)
{
    return run_example(grayscale);
}
