/* Fits a line by gradient descent. The 0-d w and b broadcast over the samples on the way forward,
 * so their gradients are sums over the samples on the way back. */
#include "example.h"

enum { SAMPLES = 8, STEPS = 1000 };

/* The length of a spring in centimetres, under a load in kilograms. */
static const float loads[SAMPLES] = {0.2F, 0.5F, 0.8F, 1.0F, 1.4F, 1.7F, 2.1F, 2.5F};
static const float lengths[SAMPLES] = {12.9F, 14.1F, 15.6F, 16.2F, 18.3F, 19.2F, 21.3F, 22.8F};

static clb_status descend(const clb_expr *loss, clb_tensor *w, clb_tensor *b, const clb_tensor *t,
                          const clb_tensor *y, double rate)
{
    clb_tensor *gradients[2];
    const size_t wrt[2] = {0, 1}; /* the first two operands: w and b */
    CLB_TRY(clb_expr_vjp(2, gradients, loss, wrt, CLB_ARGS(w, b, t, y), CLB_ARGS(1)));
    CLB_AUTO(clb_tensor) *dw = gradients[0];
    CLB_AUTO(clb_tensor) *db = gradients[1];
    EXPECT(clb_tensor_ndim(dw) == 0 && clb_tensor_ndim(db) == 0);

    const char *update = "p, gradient, rate -> p - rate*gradient";
    CLB_TRY(clb_eval_into(w, update, CLB_ARGS(w, dw, rate)));
    return clb_eval_into(b, update, CLB_ARGS(b, db, rate));
}

static clb_status check_against_least_squares(const clb_tensor *w, const clb_tensor *b)
{
    double t = 0;
    double y = 0;
    double tt = 0;
    double ty = 0;
    for (int i = 0; i < SAMPLES; i++) {
        t += loads[i];
        y += lengths[i];
        tt += loads[i] * loads[i];
        ty += loads[i] * lengths[i];
    }
    const double best_slope = (SAMPLES * ty - t * y) / (SAMPLES * tt - t * t);

    double slope;
    double intercept;
    CLB_TRY(clb_tensor_item(&slope, w));
    CLB_TRY(clb_tensor_item(&intercept, b));
    printf("length = %.3f * load + %.3f\n", slope, intercept);
    EXPECT(fabs(slope - best_slope) < 1e-3);
    EXPECT(fabs(intercept - (y - best_slope * t) / SAMPLES) < 1e-3);
    return CLB_OK;
}

static clb_status linear_model(clb_context *ctx)
{
    CLB_AUTO(clb_tensor) *t = NULL;
    CLB_AUTO(clb_tensor) *y = NULL;
    CLB_AUTO(clb_tensor) *w = NULL;
    CLB_AUTO(clb_tensor) *b = NULL;
    CLB_AUTO(clb_expr) *loss = NULL;
    CLB_TRY(clb_tensor_from_host(&t, ctx, CLB_FLOAT32, CLB_DIMS(SAMPLES), loads, sizeof loads));
    CLB_TRY(clb_tensor_from_host(&y, ctx, CLB_FLOAT32, CLB_DIMS(SAMPLES), lengths, sizeof lengths));
    CLB_TRY(clb_ones(&w, ctx, CLB_FLOAT32, 0, NULL));
    CLB_TRY(clb_zeros(&b, ctx, CLB_FLOAT32, 0, NULL));
    CLB_TRY(clb_expr_parse(&loss, "w, b, t, y -> mean((w*t + b - y)**2)"));

    /* The first step builds the kernels. The others reuse them, even as the rate changes. */
    CLB_TRY(descend(loss, w, b, t, y, 0.1));
    const clb_context_stats first = stats(ctx);
    for (int step = 1; step < STEPS; step++)
        CLB_TRY(descend(loss, w, b, t, y, 0.1 * pow(0.999, step)));
    const clb_context_stats last = stats(ctx);
    EXPECT(last.kernels_compiled == first.kernels_compiled);
    EXPECT(last.bytes_in_use == first.bytes_in_use && last.peak_bytes == first.peak_bytes);

    return check_against_least_squares(w, b);
}

int main(void)
{
    return run_example(linear_model);
}
