/* A user's C program: sigmoid(x*w + b) over images with a weight for each channel, doubled. */
#include <clbroadcast/clbroadcast.h>

#include <math.h>
#include <stdio.h>

enum { CHANNELS = 3, PIXELS = 4 * 5, COUNT = 2 * CHANNELS * PIXELS };

static const float weights[CHANNELS] = {0.01f, -0.02f, 0.03f};

static clb_status compute(float *values)
{
    CLB_AUTO(clb_context) *ctx = NULL;
    CLB_AUTO(clb_tensor) *counted = NULL, *x = NULL, *w = NULL, *y = NULL;
    CLB_TRY(clb_context_create(&ctx, NULL, NULL));
    CLB_TRY(clb_arange(&counted, ctx, CLB_FLOAT32, CLB_ARG(0), CLB_ARG(COUNT), CLB_ARG(1)));
    CLB_TRY(clb_view(&x, counted, CLB_DIMS(2, CHANNELS, 4, 5)));
    CLB_TRY(clb_tensor_from_host(&w, ctx, CLB_FLOAT32, CLB_DIMS(CHANNELS, 1, 1), weights,
                                 sizeof weights));
    CLB_TRY(clb_eval(&y, "x, w, b -> sigmoid(x*w + b)", CLB_ARGS(x, w, 0.5)));
    CLB_TRY(clb_mul_(y, 2));
    return clb_tensor_read(values, COUNT * sizeof *values, y);
}

int main(void)
{
    float values[COUNT] = {0};
    if (compute(values) != CLB_OK) {
        fprintf(stderr, "%s\n", clb_last_error());
        return 1;
    }
    int wrong = 0;
    for (int i = 0; i < COUNT; i++) {
        const double weight = weights[i / PIXELS % CHANNELS];
        wrong += !(fabs(values[i] - 2 / (1 + exp(-(i * weight + 0.5)))) < 1e-5);
    }
    printf("  C: %d of %d values are right\n", COUNT - wrong, COUNT);
    return wrong != 0;
}
