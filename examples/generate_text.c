/* Generates text with HuggingFaceTB/SmolLM2-135M, a Llama of 30 layers. One program, in plain
 * PyTorch, takes a token, adds it to a cache of keys and values, and picks the next. The prompt and
 * the output are the tokenizer's ids. This asks for 20 more after "The capital of France is":
 *
 *     generate_text model.safetensors '504 3575 282 4649 314' 20 [TEMPERATURE [SEED]] */
#include "example.h"
#include <clbroadcast/files.h>

#include <stdlib.h>

/* `n` tokens are in the cache. The weights and the cache are float16, and the rest is float32. The
 * heads that share their keys go to attention as several queries of one head. */
static const char program[] =
    "token, n, temperature, keys, values, words, gain, g1, wq, wk, wv, wo, g2, wg, wu, wd ->\n"
    "def norm(x, gain):\n"
    "    return F.rms_norm(x, x.shape, gain.float(), eps=1e-5)\n"
    "\n"
    "def linear(x, w):\n"
    "    return F.linear(x, w.float())\n"
    "\n"
    "angles = n * 100000 ** (-torch.arange(32) / 32)\n"
    "def rotate(x):\n"
    "    a, b = x.view(keys.shape[1], -1, 64).chunk(2, -1)\n"
    "    cos, sin = angles.cos(), angles.sin()\n"
    "    return torch.cat([a * cos - b * sin, b * cos + a * sin], -1).half()\n"
    "\n"
    "x = words[token].float()\n"
    "for i in range(len(wq)):\n"
    "    h = norm(x, g1[i])\n"
    "    q, k, v = linear(h, wq[i]), linear(h, wk[i]), linear(h, wv[i])\n"
    "    keys[i, :, n] = rotate(k)[:, 0]\n"
    "    values[i, :, n] = v.view(-1, 64)\n"
    "    k, v = keys[i, :, :n + 1], values[i, :, :n + 1]\n"
    "    a = F.scaled_dot_product_attention(rotate(q), k, v)\n"
    "    x = x + linear(a.flatten().float(), wo[i])\n"
    "    h = norm(x, g2[i])\n"
    "    x = x + linear(F.silu(linear(h, wg[i])) * linear(h, wu[i]), wd[i])\n"
    "\n"
    "logits = linear(norm(x, gain), words)\n"
    "(logits / temperature).softmax(0).multinomial(1) if temperature > 0 else logits.argmax()\n";

/* The file's keys, in the order in which the program takes them. It has all layers of a part as one
 * tensor. */
static const char *const model_keys[] = {"model.embed_tokens.weight", "model.norm.weight"};
static const char *const layer_parts[] = {
    "input_layernorm",  "self_attn.q_proj", "self_attn.k_proj",
    "self_attn.v_proj", "self_attn.o_proj", "post_attention_layernorm",
    "mlp.gate_proj",    "mlp.up_proj",      "mlp.down_proj"};

enum { PARTS = 9, WEIGHTS = 2 + PARTS, KEY_WEIGHTS = 4, HEAD_SIZE = 64, MAX_TOKENS = 8192 };

static const char *model_path;
static int64_t tokens[MAX_TOKENS], prompt_length, length;
static double temperature;
static uint64_t seed;

static clb_status load_part(clb_tensor **all, clb_context *ctx, clb_archive *model, int part)
{
    const int layers = (int)(clb_archive_count(model) / PARTS);
    for (int i = 0; i == 0 || i < layers; i++) {
        char key[80];
        CLB_AUTO(clb_tensor) *one = NULL, *place = NULL;
        (void)snprintf(key, sizeof key, "model.layers.%d.%s.weight", i, layer_parts[part]);
        CLB_TRY(clb_archive_load(&one, ctx, model, key));
        if (i == 0)
            CLB_TRY(
                clb_eval(all, "w, n -> w.new_empty(n, *w.shape).half()", CLB_ARGS(one, layers)));
        CLB_TRY(clb_select(&place, *all, 0, i));
        CLB_TRY(clb_copy_(place, one));
    }
    return CLB_OK;
}

static clb_status load_weights(clb_tensor *weights[WEIGHTS], clb_context *ctx)
{
    CLB_AUTO(clb_archive) *model = NULL;
    CLB_TRY(clb_archive_open(&model, model_path));
    for (int i = 0; i < 2; i++) {
        CLB_AUTO(clb_tensor) *stored = NULL;
        CLB_TRY(clb_archive_load(&stored, ctx, model, model_keys[i]));
        CLB_TRY(clb_cast(&weights[i], stored, CLB_FLOAT16));
    }
    for (int part = 0; part < PARTS; part++)
        CLB_TRY(load_part(&weights[2 + part], ctx, model, part));
    return CLB_OK;
}

static clb_status generate(clb_context *ctx, clb_tensor *const weights[WEIGHTS])
{
    const int64_t *wk = clb_tensor_shape(weights[KEY_WEIGHTS]);
    const int64_t cache_shape[] = {wk[0], wk[1] / HEAD_SIZE, length, HEAD_SIZE};
    CLB_AUTO(clb_tensor) *keys = NULL, *values = NULL;
    CLB_TRY(clb_zeros(&keys, ctx, CLB_FLOAT16, 4, cache_shape));
    CLB_TRY(clb_zeros_like(&values, keys));
    clb_operand args[5 + WEIGHTS] = {
        [2] = CLB_ARG(temperature), CLB_INOUT(keys), CLB_INOUT(values)};
    for (int i = 0; i < WEIGHTS; i++)
        args[5 + i] = CLB_ARG(weights[i]);

    const clb_context_stats before = stats(ctx);
    for (int64_t n = 0; n + 1 < length; n++) {
        CLB_AUTO(clb_tensor) *next = NULL;
        args[0] = CLB_ARG(tokens[n]);
        args[1] = CLB_ARG(n);
        CLB_TRY(clb_eval(&next, program, 5 + WEIGHTS, args));
        if (n + 1 < prompt_length)
            continue;
        CLB_TRY(clb_tensor_read(&tokens[n + 1], sizeof *tokens, next));
        printf("%lld ", (long long)tokens[n + 1]);
        (void)fflush(stdout);
    }
    printf("\n%.0f launches for each token, and %d programs in all\n",
           (double)(stats(ctx).kernels_launched - before.kernels_launched) / (double)(length - 1),
           (int)(stats(ctx).programs_built - before.programs_built));
    return CLB_OK;
}

static clb_status generate_text(clb_context *ctx)
{
    clb_tensor *weights[WEIGHTS] = {NULL};
    clb_status status = clb_context_seed(ctx, seed);
    if (status == CLB_OK)
        status = load_weights(weights, ctx);
    if (status == CLB_OK)
        status = generate(ctx, weights);
    for (int i = 0; i < WEIGHTS; i++)
        clb_tensor_release(weights[i]);
    return status;
}

static bool read_arguments(int argc, char **argv)
{
    char *end;
    for (const char *text = argv[2]; *(text += strspn(text, " ,[]")); text = end) {
        const int64_t id = strtoll(text, &end, 10);
        if (end == text || id < 0 || prompt_length == MAX_TOKENS)
            return false;
        tokens[prompt_length++] = id;
    }
    const int64_t count = strtoll(argv[3], &end, 10);
    if (*end || prompt_length == 0 || count < 1 || count > MAX_TOKENS - prompt_length)
        return false;
    length = prompt_length + count;
    temperature = argc > 4 ? strtod(argv[4], &end) : 0;
    if (*end || !(temperature >= 0))
        return false;
    seed = argc > 5 ? strtoull(argv[5], &end, 10) : 0;
    return !*end;
}

int main(int argc, char **argv)
{
    if (argc < 4 || argc > 6 || !read_arguments(argc, argv)) {
        (void)fprintf(stderr,
                      "usage: %s MODEL PROMPT COUNT [TEMPERATURE [SEED]]\nwith up to %d ids in "
                      "all. A temperature of 0, the default, picks the likeliest.\n",
                      argv[0], MAX_TOKENS);
        return 2;
    }
    model_path = argv[1];
    return run_example(generate_text);
}
