/* The workloads that are whole models, with random weights. The first operand is the input. */
#include "bench/shorthand.h"

// clang-format off
static const char encoder[] =
    "def norm(x, i):\n"
    "    return F.layer_norm(x, x.shape[-1:], gains[i], shifts[i], eps=1e-12)\n"
    "def heads(x):\n"
    "    return x.view(x.shape[0], x.shape[1], 12, -1).transpose(1, 2)\n"
    "mask = ids != 0\n"
    "x = norm(F.embedding(ids, words) + positions, 0)\n"
    "for i in range(6):\n"
    "    q, k, v = [heads(F.linear(x, wa[i, j], ba[i, j])) for j in range(3)]\n"
    "    a = F.scaled_dot_product_attention(q, k, v, attn_mask=mask[:, None, None, :])\n"
    "    a = F.linear(a.transpose(1, 2).reshape(x.shape), wa[i, 3], ba[i, 3])\n"
    "    x = norm(x + a, 2*i + 1)\n"
    "    x = norm(x + F.linear(F.gelu(F.linear(x, wu[i], bu[i])), wd[i], bd[i]), 2*i + 2)\n"
    "F.normalize((x * mask[..., None]).sum(1) / mask.sum(1, keepdim=True), dim=1)";

static const char resnet[] =
    "def conv(x, w, i, stride=1):\n"
    "    x = F.conv2d(x, w, None, stride, w.shape[-1] // 2)\n"
    "    c = x.shape[1]\n"
    "    mean, bias = shifts[i, 0, :c], shifts[i, 1, :c]\n"
    "    return F.batch_norm(x, mean, gains[i, 0, :c], gains[i, 1, :c], bias)\n"
    "def block(x, shortcut, first, second, i, stride=1):\n"
    "    return F.relu(conv(F.relu(conv(x, first, i, stride)), second, i + 1) + shortcut)\n"
    "x = F.max_pool2d(F.relu(conv(x, stem, 0, 2)), 3, 2, 1)\n"
    "x = block(x, x, w1[0], w1[1], 1)\n"
    "x = block(x, x, w1[2], w1[3], 3)\n"
    "for i, skip, down, w in [(5, s2, d2, w2), (10, s3, d3, w3), (15, s4, d4, w4)]:\n"
    "    x = block(x, conv(x, skip, i, 2), down, w[0], i + 1, 2)\n"
    "    x = block(x, x, w[1], w[2], i + 3)\n"
    "F.linear(x.mean((2, 3)), wc, bc)";

static const char adam[] =
    "def adam(p, m, v, g):\n"
    "    m = 0.9*m + 0.1*g\n"
    "    v = 0.999*v + 0.001*g*g\n"
    "    return p - 0.001*m/(v.sqrt() + 1e-8), m, v\n"
    "(adam(w1, m1, v1, grads[0]) + adam(b1, m2, v2, grads[1])\n"
    " + adam(w2, m3, v3, grads[2]) + adam(b2, m4, v4, grads[3]))";

/* The filters of a ResNet's stage, which doubles the channels. */
#define STAGE(n, c) WEIGHTS("s" n, 2 * (int64_t)(c), c, 1, 1), \
    WEIGHTS("d" n, 2 * (int64_t)(c), c, 3, 3), \
    WEIGHTS("w" n, 3, 2 * (int64_t)(c), 2 * (int64_t)(c), 3, 3)

const workload model_workloads[] = {
    {"models", "minilm", encoder,
     {INDICES("ids", 0, 30522, 8, 128), F32("words", N, 30522, 384), F32("positions", N, 128, 384),
      POSITIVE("gains", N, 13, 384), WEIGHTS("shifts", 13, 384), WEIGHTS("wa", 6, 4, 384, 384),
      WEIGHTS("ba", 6, 4, 384), WEIGHTS("wu", 6, 1536, 384), WEIGHTS("bu", 6, 1536),
      WEIGHTS("wd", 6, 384, 1536), WEIGHTS("bd", 6, 384)}, NEAR, .is_slow_to_check = true},
    {"models", "resnet18", resnet,
     {F32("x", 0, 4, 3, 224, 224), WEIGHTS("stem", 64, 3, 7, 7), WEIGHTS("w1", 4, 64, 64, 3, 3),
      STAGE("2", 64), STAGE("3", 128), STAGE("4", 256), POSITIVE("gains", N, 20, 2, 512),
      WEIGHTS("shifts", 20, 2, 512), WEIGHTS("wc", 1000, 512), WEIGHTS("bc", 1000)}, NEAR,
     .is_slow_to_check = true},
    {"models", "training_step",
     "F.cross_entropy(F.linear(F.relu(F.linear(x, w1, b1)), w2, b2), labels)",
     {F32("x", N, 64, 784), INDICES("labels", N, 10, 64),
      LEARNED("w1", 0.05, 256, 784), WEIGHTS("m1", 256, 784), POSITIVE("v1", N, 256, 784),
      LEARNED("b1", 0.05, 256), WEIGHTS("m2", 256), POSITIVE("v2", N, 256),
      LEARNED("w2", 0.05, 10, 256), WEIGHTS("m3", 10, 256), POSITIVE("v3", N, 10, 256),
      LEARNED("b2", 0.05, 10), WEIGHTS("m4", 10), POSITIVE("v4", N, 10)}, CLOSE, .update = adam},
    {0},
};
// clang-format on
