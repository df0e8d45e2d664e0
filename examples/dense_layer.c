/* One layer of a network: a matrix product, a bias that broadcasts over the batch, a sigmoid. */
#include "example.h"

enum { BATCH = 64, SIDE = 28, INPUTS = SIDE * SIDE, OUTPUTS = 256 };

static clb_status check_on_host(const clb_tensor *y, const clb_tensor *x, const clb_tensor *w,
                                const clb_tensor *b)
{
    static float inputs[BATCH][INPUTS];
    static float weights[INPUTS][OUTPUTS];
    static float biases[OUTPUTS];
    static float outputs[BATCH][OUTPUTS];
    CLB_TRY(clb_tensor_read(inputs, sizeof inputs, x));
    CLB_TRY(clb_tensor_read(weights, sizeof weights, w));
    CLB_TRY(clb_tensor_read(biases, sizeof biases, b));
    CLB_TRY(clb_tensor_read(outputs, sizeof outputs, y));
    int wrong = 0;
    for (int n = 0; n < BATCH; n++) {
        for (int j = 0; j < OUTPUTS; j++) {
            double sum = biases[j];
            for (int i = 0; i < INPUTS; i++)
                sum += (double)inputs[n][i] * weights[i][j];
            wrong += !(fabs(outputs[n][j] - 1 / (1 + exp(-sum))) < 1e-4);
        }
    }
    EXPECT(wrong == 0);
    return CLB_OK;
}

static clb_status dense_layer(clb_context *ctx)
{
    CLB_AUTO(clb_tensor) *images = NULL;
    CLB_AUTO(clb_tensor) *w = NULL;
    CLB_AUTO(clb_tensor) *b = NULL;
    CLB_TRY(clb_rand(&images, ctx, CLB_FLOAT32, CLB_DIMS(BATCH, SIDE, SIDE), 1));
    CLB_TRY(clb_randn(&w, ctx, CLB_FLOAT32, CLB_DIMS(INPUTS, OUTPUTS), 2));
    CLB_TRY(clb_randn(&b, ctx, CLB_FLOAT32, CLB_DIMS(OUTPUTS), 3));

    CLB_AUTO(clb_tensor) *x = NULL;
    CLB_AUTO(clb_tensor) *y = NULL;
    CLB_TRY(clb_view(&x, images, CLB_DIMS(BATCH, -1)));
    CLB_TRY(clb_eval(&y, "x, w, b -> 1/(1 + exp(-(x @ w + b)))", CLB_ARGS(x, w, b)));

    EXPECT(has_shape(y, CLB_DIMS(BATCH, OUTPUTS)));
    CLB_TRY(show("activations", y));
    return check_on_host(y, x, w, b);
}

int main(void)
{
    return run_example(dense_layer);
}
