/* Sentence embeddings with sentence-transformers/all-MiniLM-L6-v2, a BERT of six layers. The whole
 * model is one program, in plain PyTorch. Each sentence is given as its tokenizer's ids:
 *
 *     sentence_embeddings model.safetensors '101 1037 4937 102' '101 1037 2235 18401 102' */
#include "example.h"
#include <clbroadcast/files.h>

#include <stdlib.h>

static const char program[] =
    "def norm(x, weight, bias):\n"
    "    return F.layer_norm(x, x.shape[-1:], weight, bias, eps=1e-12)\n"
    "\n"
    "def heads(x):\n"
    "    return x.view(x.shape[0], x.shape[1], 12, -1).transpose(1, 2)\n"
    "\n"
    "def layer(x, mask, wq, bq, wk, bk, wv, bv, wo, bo, g1, b1, wu, bu, wd, bd, g2, b2):\n"
    "    q = heads(F.linear(x, wq, bq))\n"
    "    k = heads(F.linear(x, wk, bk))\n"
    "    v = heads(F.linear(x, wv, bv))\n"
    "    a = F.scaled_dot_product_attention(q, k, v, attn_mask=mask[:, None, None, :])\n"
    "    x = norm(x + F.linear(a.transpose(1, 2).reshape(x.shape), wo, bo), g1, b1)\n"
    "    return norm(x + F.linear(F.gelu(F.linear(x, wu, bu)), wd, bd), g2, b2)\n"
    "\n"
    "def embed(ids, weights):\n"
    "    words, positions, types, g, b = weights[:5]\n"
    "    mask = ids != 0\n"
    "    x = norm(F.embedding(ids, words) + types[0] + positions[:ids.shape[1]], g, b)\n"
    "    for i in range(5, len(weights), 16):\n"
    "        x = layer(x, mask, *weights[i:i + 16])\n"
    "    mean = (x * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)\n"
    "    return F.normalize(mean, dim=1)\n";

/* The file's keys, in the order in which the program takes them. */
static const char *const embedding_keys[5] = {
    "embeddings.word_embeddings.weight", "embeddings.position_embeddings.weight",
    "embeddings.token_type_embeddings.weight", "embeddings.LayerNorm.weight",
    "embeddings.LayerNorm.bias"};
static const char *const layer_parts[8] = {"attention.self.query",
                                           "attention.self.key",
                                           "attention.self.value",
                                           "attention.output.dense",
                                           "attention.output.LayerNorm",
                                           "intermediate.dense",
                                           "output.dense",
                                           "output.LayerNorm"};

enum { LAYERS = 6, WEIGHTS = 5 + 16 * LAYERS, MAX_SENTENCES = 64, MAX_TOKENS = 512 };

static const char *model_path;
static int64_t tokens[MAX_SENTENCES][MAX_TOKENS]; /* padded with 0 */
static int64_t sentences, longest;

static bool add_sentence(const char *text)
{
    int64_t length = 0;
    for (char *end; *(text += strspn(text, " ,[]")); text = end) {
        const int64_t id = strtoll(text, &end, 10);
        if (end == text || length == MAX_TOKENS || sentences == MAX_SENTENCES)
            return false;
        tokens[sentences][length++] = id;
    }
    sentences++;
    longest = length > longest ? length : longest;
    return length > 0;
}

static clb_status load_weights(clb_tensor *weights[WEIGHTS], clb_context *ctx)
{
    CLB_AUTO(clb_archive) *model = NULL;
    CLB_TRY(clb_archive_open(&model, model_path));
    for (int i = 0; i < 5; i++)
        CLB_TRY(clb_archive_load(&weights[i], ctx, model, embedding_keys[i]));
    for (int i = 0; i < 16 * LAYERS; i++) {
        char key[80];
        (void)snprintf(key, sizeof key, "encoder.layer.%d.%s.%s", i / 16, layer_parts[i % 16 / 2],
                       i % 2 ? "bias" : "weight");
        CLB_TRY(clb_archive_load(&weights[5 + i], ctx, model, key));
    }
    return CLB_OK;
}

/* Each weight is an operand: "ids, w0, w1, ... -> PROGRAM embed(ids, [w0, w1, ...])". */
static clb_status embed(clb_tensor **out, clb_tensor *ids, clb_tensor *const weights[WEIGHTS])
{
    clb_operand args[1 + WEIGHTS] = {CLB_ARG(ids)};
    char names[8 * WEIGHTS];
    for (int i = 0, used = 0; i < WEIGHTS; i++) {
        args[1 + i] = CLB_ARG(weights[i]);
        used += sprintf(names + used, "%sw%d", i ? ", " : "", i);
    }
    char text[sizeof program + 3 * sizeof names];
    (void)snprintf(text, sizeof text, "ids, %s ->\n%s\nembed(ids, [%s])", names, program, names);
    return clb_eval(out, text, 1 + WEIGHTS, args);
}

static clb_status compare_sentences(clb_context *ctx, clb_tensor *const weights[WEIGHTS])
{
    CLB_AUTO(clb_tensor) *padded = NULL, *ids = NULL, *embeddings = NULL, *similarity = NULL;
    CLB_TRY(clb_tensor_from_host(&padded, ctx, CLB_INT64, CLB_DIMS(sentences, MAX_TOKENS), tokens,
                                 (size_t)sentences * sizeof *tokens));
    CLB_TRY(clb_slice(&ids, padded, 1, 0, longest, 1));
    CLB_TRY(embed(&embeddings, ids, weights));
    const unsigned long long launches = stats(ctx).kernels_launched;
    const unsigned long long kernels = stats(ctx).kernels_compiled;

    CLB_TRY(clb_safetensors_save("embeddings.safetensors", CLB_NAMES("embeddings"), &embeddings));
    printf("wrote embeddings.safetensors after %llu launches of %llu kernels\n", launches, kernels);
    CLB_TRY(clb_eval(&similarity, "e -> e @ e.T", CLB_ARGS(embeddings)));
    return show("cosine similarity", similarity);
}

static clb_status sentence_embeddings(clb_context *ctx)
{
    clb_tensor *weights[WEIGHTS] = {NULL};
    clb_status status = load_weights(weights, ctx);
    if (status == CLB_OK)
        status = compare_sentences(ctx, weights);
    for (int i = 0; i < WEIGHTS; i++)
        clb_tensor_release(weights[i]);
    return status;
}

int main(int argc, char **argv)
{
    bool is_valid = argc > 2;
    for (int i = 2; i < argc && is_valid; i++)
        is_valid = add_sentence(argv[i]);
    if (!is_valid) {
        (void)fprintf(stderr,
                      "usage: %s MODEL SENTENCE...\nwith up to %d sentences of 1 to %d ids\n",
                      argv[0], MAX_SENTENCES, MAX_TOKENS);
        return 2;
    }
    model_path = argv[1];
    return run_example(sentence_embeddings);
}
