"""tiny_bert.py EXAMPLE: the example gives what NumPy gives, for a random model of MiniLM's form."""

import math
import subprocess
import sys
import tempfile

import numpy as np
from embedder import embed
from safetensors_by_hand import save

WORDS, WIDTH, INNER, HEADS, LAYERS = 20, 24, 10, 12, 6
PARTS = {
    "attention.self.query": (WIDTH, WIDTH),
    "attention.self.key": (WIDTH, WIDTH),
    "attention.self.value": (WIDTH, WIDTH),
    "attention.output.dense": (WIDTH, WIDTH),
    "attention.output.LayerNorm": (WIDTH,),
    "intermediate.dense": (INNER, WIDTH),
    "output.dense": (WIDTH, INNER),
    "output.LayerNorm": (WIDTH,),
}


def random_weights():
    shapes = {f"embeddings.{x}_embeddings": (WORDS, WIDTH) for x in ("word", "position")}
    shapes |= {"embeddings.token_type_embeddings": (2, WIDTH), "embeddings.LayerNorm": (WIDTH,)}
    shapes |= {f"encoder.layer.{i}.{x}": PARTS[x] for i in range(LAYERS) for x in PARTS}
    random = np.random.default_rng(0)
    weights = {}
    for name, shape in shapes.items():
        weights[f"{name}.weight"] = random.normal("LayerNorm" in name, 0.2, shape)
        weights[f"{name}.bias"] = random.normal(0, 0.1, shape[0])
    return {key: value.astype(np.float32) for key, value in weights.items()}


def expected(weights, ids):
    """One sentence by itself, in float64, so there is no padding to mask."""

    def linear(name, x):
        return x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    def norm(name, x):
        x = (x - x.mean(1, keepdims=True)) / x.std(1, keepdims=True)
        return x * weights[f"{name}.LayerNorm.weight"] + weights[f"{name}.LayerNorm.bias"]

    rows = {"word": ids, "position": range(len(ids)), "token_type": 0}
    x = sum(weights[f"embeddings.{t}_embeddings.weight"].astype(float)[rows[t]] for t in rows)
    x = norm("embeddings", x)
    for layer in (f"encoder.layer.{i}" for i in range(LAYERS)):
        q, k, v = (
            linear(f"{layer}.attention.self.{name}", x).reshape(len(ids), HEADS, -1)
            for name in ("query", "key", "value")
        )
        scores = np.exp(np.einsum("ihd,jhd->hij", q, k) / math.sqrt(WIDTH / HEADS))
        mixed = np.einsum("hij,jhd->ihd", scores / scores.sum(2, keepdims=True), v)
        x += linear(f"{layer}.attention.output.dense", mixed.reshape(x.shape))
        x = norm(f"{layer}.attention.output", x)
        inner = linear(f"{layer}.intermediate.dense", x)
        inner *= (1 + np.vectorize(math.erf)(inner / math.sqrt(2))) / 2
        x = norm(f"{layer}.output", x + linear(f"{layer}.output.dense", inner))
    return x.mean(0) / np.linalg.norm(x.mean(0))


def main(example):
    weights = random_weights()
    sentences = [[1, 7, 19, 7, 2], [1, 2], [3]]
    with tempfile.TemporaryDirectory() as folder:
        model = f"{folder}/model.safetensors"
        save(model, weights)
        actual, _, _ = embed(example, model, sentences)
        np.testing.assert_allclose(actual, [expected(weights, x) for x in sentences], 0, 1e-5)

        unknown = subprocess.run([example, model, "1 25"], cwd=folder, capture_output=True)
        assert unknown.returncode == 1 and b"25" in unknown.stderr, unknown


if __name__ == "__main__":
    main(sys.argv[1])
