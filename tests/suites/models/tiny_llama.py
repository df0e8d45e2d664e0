"""tiny_llama.py EXAMPLE: the example picks what NumPy does, for a random model of its form."""

import subprocess
import sys
import tempfile

import numpy as np
from generator import generate
from safetensors_by_hand import save

WORDS, WIDTH, INNER, HEADS, KEY_HEADS, SIZE, LAYERS = 30, 16, 10, 4, 2, 64, 2
PARTS = {
    "input_layernorm": (WIDTH,),
    "self_attn.q_proj": (HEADS * SIZE, WIDTH),
    "self_attn.k_proj": (KEY_HEADS * SIZE, WIDTH),
    "self_attn.v_proj": (KEY_HEADS * SIZE, WIDTH),
    "self_attn.o_proj": (WIDTH, HEADS * SIZE),
    "post_attention_layernorm": (WIDTH,),
    "mlp.gate_proj": (INNER, WIDTH),
    "mlp.up_proj": (INNER, WIDTH),
    "mlp.down_proj": (WIDTH, INNER),
}


def random_weights():
    shapes = {"embed_tokens": (WORDS, WIDTH), "norm": (WIDTH,)}
    shapes |= {f"layers.{i}.{part}": PARTS[part] for i in range(LAYERS) for part in PARTS}
    random = np.random.default_rng(0)
    return {
        f"model.{name}.weight": random.normal("norm" in name, 0.4, shape).astype(np.float16)
        for name, shape in shapes.items()
    }


def likeliest(weights, ids):
    """The token that follows each, in float64, with all tokens at once and no cache."""

    def weight(name):
        return weights[f"model.{name}.weight"].astype(float)

    def norm(name, x):
        return x / np.sqrt((x * x).mean(1, keepdims=True) + 1e-5) * weight(name)

    def rotate(x):
        angles = np.arange(len(ids))[:, None, None] / 1e5 ** np.linspace(0, 1, SIZE // 2, False)
        turned = (x[..., : SIZE // 2] + 1j * x[..., SIZE // 2 :]) * np.exp(1j * angles)
        return np.concatenate([turned.real, turned.imag], -1)

    x = weight("embed_tokens")[ids]
    for layer in (f"layers.{i}" for i in range(LAYERS)):
        h = norm(f"{layer}.input_layernorm", x)
        q, k, v = (h @ weight(f"{layer}.self_attn.{name}_proj").T for name in "qkv")
        q, k, v = (t.reshape(len(ids), -1, SIZE) for t in (q, k, v))
        k, v = (t.repeat(HEADS // KEY_HEADS, 1) for t in (k, v))
        scores = np.tril(np.exp(np.einsum("ihd,jhd->hij", rotate(q), rotate(k)) / SIZE**0.5))
        mixed = np.einsum("hij,jhd->ihd", scores / scores.sum(2, keepdims=True), v)
        x = x + mixed.reshape(len(ids), -1) @ weight(f"{layer}.self_attn.o_proj").T
        h = norm(f"{layer}.post_attention_layernorm", x)
        gate, up = (h @ weight(f"{layer}.mlp.{name}_proj").T for name in ("gate", "up"))
        x = x + (gate / (1 + np.exp(-gate)) * up) @ weight(f"{layer}.mlp.down_proj").T
    return (norm("norm", x) @ weight("embed_tokens").T).argmax(1).tolist()


def main(example):
    weights, prompt = random_weights(), [1, 7, 19]
    with tempfile.TemporaryDirectory() as folder:
        model = f"{folder}/model.safetensors"
        save(model, weights)
        greedy = generate(example, model, prompt, 20)[0]
        assert greedy == likeliest(weights, prompt + greedy)[len(prompt) - 1 : -1], greedy
        assert len(set(greedy)) > 3, greedy

        cold, warm, again, other = (
            generate(example, model, prompt, 20, *sampling)[0]
            for sampling in [(1e-4, 1), (2, 1), (2, 1), (2, 2)]
        )
        assert cold == greedy != warm == again != other, (cold, warm, again, other)

        unknown = subprocess.run([example, model, "1 35", "1"], capture_output=True)
        assert unknown.returncode == 1 and b"35" in unknown.stderr, unknown


if __name__ == "__main__":
    main(sys.argv[1])
