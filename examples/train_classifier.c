/* Trains a 784-256-10 network with cross-entropy and Adam. It makes its own data: ten random
 * pictures, of which it sees only noisy copies, and never one twice.
 *
 *     train_classifier [small]        "small" trains a 48-16-10 network instead */
#include "example.h"

enum { CLASSES = 10, BATCH = 64, STEPS = 100, PARAMETERS = 4 };

static const char network[] = "def network(w1, b1, w2, b2, x, labels):\n"
                              "    logits = F.linear(F.relu(F.linear(x, w1, b1)), w2, b2)\n"
                              "    accuracy = (logits.argmax(1) == labels).float().mean()\n"
                              "    return F.cross_entropy(logits, labels), accuracy\n";

static const char adam[] =
    "def adam(p, m, v, gradient, step):\n"
    "    m = 0.9 * m + 0.1 * gradient\n"
    "    v = 0.999 * v + 0.001 * gradient**2\n"
    "    change = (m / (1 - 0.9**step)) / ((v / (1 - 0.999**step)).sqrt() + 1e-8)\n"
    "    return p - 0.003 * change, m, v\n";

static int64_t pixels = 784, hidden = 256;

typedef struct trainer {
    clb_expr *network, *adam;
    clb_tensor *pictures;
    clb_tensor *state[PARAMETERS][3]; /* w1, b1, w2 and b2, each with Adam's two averages */
} trainer;

static clb_status start(trainer *t, clb_context *ctx)
{
    CLB_TRY(clb_expr_parse(&t->network, network));
    CLB_TRY(clb_expr_parse(&t->adam, adam));
    CLB_TRY(clb_randn(&t->pictures, ctx, CLB_FLOAT32, CLB_DIMS(CLASSES, pixels), 0));
    const int64_t shapes[PARAMETERS][2] = {
        {hidden, pixels}, {hidden}, {CLASSES, hidden}, {CLASSES}};
    for (int i = 0; i < PARAMETERS; i++) {
        clb_tensor **state = t->state[i];
        CLB_TRY(clb_randn(&state[0], ctx, CLB_FLOAT32, i % 2 ? 1 : 2, shapes[i], 1 + i));
        CLB_TRY(clb_mul_(state[0], 0.02));
        CLB_TRY(clb_zeros_like(&state[1], state[0]));
        CLB_TRY(clb_zeros_like(&state[2], state[0]));
    }
    return CLB_OK;
}

/* The noise grows with the pictures, so that the task is equally hard at any size. */
static clb_status make_batch(clb_tensor **x, clb_tensor **labels, clb_tensor *pictures, int step)
{
    clb_context *ctx = clb_tensor_context(pictures);
    CLB_AUTO(clb_tensor) *draws = NULL, *noise = NULL;
    CLB_TRY(clb_rand(&draws, ctx, CLB_FLOAT32, CLB_DIMS(BATCH), 1000 + step));
    CLB_TRY(clb_randn(&noise, ctx, CLB_FLOAT32, CLB_DIMS(BATCH, pixels), 2000 + step));
    CLB_TRY(clb_eval(labels, "draws, n -> (draws * n).long()", CLB_ARGS(draws, CLASSES)));
    return clb_eval(x, "p, labels, noise -> p[labels] * 6 / p.shape[1]**0.5 + noise",
                    CLB_ARGS(pictures, *labels, noise));
}

/* `scores` gets the loss and the accuracy on a new batch, from before learning from it. */
static clb_status learn(double scores[2], trainer *t, int step)
{
    CLB_AUTO(clb_tensor) *x = NULL, *labels = NULL;
    CLB_TRY(make_batch(&x, &labels, t->pictures, step));

    clb_tensor *results[2], *gradients[PARAMETERS];
    const size_t wrt[PARAMETERS] = {0, 1, 2, 3};
    CLB_TRY(clb_expr_eval_vjp(
        2, results, PARAMETERS, gradients, t->network, wrt,
        CLB_ARGS(t->state[0][0], t->state[1][0], t->state[2][0], t->state[3][0], x, labels),
        CLB_ARGS(1, 0)));
    CLB_AUTO(clb_tensor) *loss = results[0], *accuracy = results[1];

    clb_status status = CLB_OK;
    for (int i = 0; i < PARAMETERS; i++) {
        CLB_AUTO(clb_tensor) *gradient = gradients[i];
        clb_tensor **s = t->state[i];
        if (status == CLB_OK)
            status = clb_expr_eval_into(3, s, t->adam,
                                        CLB_ARGS(s[0], s[1], s[2], gradient, (double)step));
    }
    CLB_TRY(status);
    CLB_TRY(clb_tensor_item(&scores[0], loss));
    return clb_tensor_item(&scores[1], accuracy);
}

static clb_status train(trainer *t, clb_context *ctx)
{
    double scores[2];
    CLB_TRY(start(t, ctx));
    CLB_TRY(learn(scores, t, 1));
    EXPECT(fabs(scores[0] - log(CLASSES)) < 0.2); /* it starts by guessing */

    const uint64_t kernels = stats(ctx).kernels_compiled;
    for (int step = 2; step <= STEPS; step++) {
        CLB_TRY(learn(scores, t, step));
        if (step % 10 == 0)
            printf("step %3d: loss %.4f, accuracy %.0f%%\n", step, scores[0], 100 * scores[1]);
    }
    EXPECT(scores[0] < 0.3 && scores[1] > 0.9);
    EXPECT(stats(ctx).kernels_compiled == kernels); /* the first step built them all */
    return CLB_OK;
}

static clb_status train_classifier(clb_context *ctx)
{
    trainer t = {0};
    const clb_status status = train(&t, ctx);
    for (int i = 0; i < 3 * PARAMETERS; i++)
        clb_tensor_release(t.state[i / 3][i % 3]);
    clb_tensor_release(t.pictures);
    clb_expr_release(t.network);
    clb_expr_release(t.adam);
    return status;
}

int main(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], "small") == 0) {
        pixels = 48;
        hidden = 16;
    } else if (argc > 1) {
        (void)fprintf(stderr, "usage: %s [small]\n", argv[0]);
        return 2;
    }
    return run_example(train_classifier);
}
