"""export.py RUN_MODEL [--published] [NAME...]: exports transformers' models, runs them with the
example in C at sizes other than those of the export, and holds them to PyTorch.

MiniLM is the published one. The others are small and random, unless --published downloads them.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import clbroadcast as clb
import numpy as np
import torch
import transformers as tf
from torch.export import Dim

sys.path.append(str(Path(__file__).parents[3] / "examples"))
import export_minilm  # noqa: E402

TOLERANCES = {"minilm": 1e-5, "resnet": 1e-4, "vit": 1e-4, "whisper": 1e-4}
MOST_LAUNCHES, MOST_KERNELS = 79, 20  # for MiniLM on 8 by 128 tokens, whose layers share kernels


def run_in_c(example, path, x):
    np.save(path.with_name("in.npy"), x.numpy())
    subprocess.run([example, path, path.with_name("in.npy"), path.with_name("out.npy")], check=True)
    return np.load(path.with_name("out.npy"))


def minilm(path, published):
    module = export_minilm.Embedder().eval()
    export_minilm.export(module, path)
    tokenizer = tf.AutoTokenizer.from_pretrained(export_minilm.NAME)
    batches = [["The cat sits on the mat. " * count for count in range(11, 19)]]
    if published:
        batches += [["A cat."], ["A kitten rests on a rug.", "", "Sizes of one stretch. " * 9]]
    inputs = [tokenizer(texts, padding=True, return_tensors="pt").input_ids for texts in batches]
    model = clb.load_model(path)
    before = clb.stats()
    model(inputs[0])
    launches, kernels = (
        clb.stats()[n] - before[n] for n in ("kernels_launched", "kernels_compiled")
    )
    print(f"minilm: {launches} launches of {kernels} kernels")
    assert inputs[0].shape == (8, 128)
    assert 0 < launches <= MOST_LAUNCHES and 0 < kernels <= MOST_KERNELS
    return module, inputs


def with_any_batch(path, module, shape):
    clb.export(module.eval(), (torch.randn(2, *shape),), path, ({0: Dim.DYNAMIC},))
    return module, [torch.randn(1, *shape)]


def resnet(path, published):
    if published:
        module = tf.ResNetForImageClassification.from_pretrained("microsoft/resnet-18")
        return with_any_batch(path, module, (3, 224, 224))
    config = tf.ResNetConfig(
        embedding_size=8, hidden_sizes=[8, 16], depths=[1, 1], layer_type="basic"
    )
    module = tf.ResNetForImageClassification(config).train()
    module(torch.randn(4, 3, 32, 32))  # for running statistics
    return with_any_batch(path, module, (3, 32, 32))


def vit(path, published):
    if published:
        module = tf.ViTForImageClassification.from_pretrained("google/vit-base-patch16-224")
        return with_any_batch(path, module, (3, 224, 224))
    sizes = {"hidden_size": 32, "intermediate_size": 64, "image_size": 32, "patch_size": 8}
    config = tf.ViTConfig(
        num_hidden_layers=1, num_attention_heads=2, initializer_range=0.2, **sizes
    )
    return with_any_batch(path, tf.ViTForImageClassification(config), (3, 32, 32))


def whisper(path, published):
    if published:
        module = tf.WhisperModel.from_pretrained("openai/whisper-tiny")
        return with_any_batch(path, module.encoder, (80, 3000))
    sizes = {"d_model": 32, "encoder_ffn_dim": 64, "num_mel_bins": 8, "max_source_positions": 20}
    config = tf.WhisperConfig(encoder_layers=1, encoder_attention_heads=2, init_std=0.2, **sizes)
    return with_any_batch(path, tf.models.whisper.modeling_whisper.WhisperEncoder(config), (8, 40))


MODELS = {make.__name__: make for make in (minilm, resnet, vit, whisper)}


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("example")
    parser.add_argument("--published", action="store_true")
    parser.add_argument("names", nargs="*")
    options = parser.parse_intermixed_args()
    passed = True
    for name in options.names or MODELS:
        torch.manual_seed(0)
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "model.safetensors")
            module, inputs = MODELS[name](path, options.published)
            for x in inputs:
                with torch.no_grad():
                    result = module(x)
                wanted = (result if torch.is_tensor(result) else result[0]).numpy()
                actual = run_in_c(options.example, path, x)
                assert actual.shape == wanted.shape, actual.shape
                error, largest = abs(actual - wanted).max(), abs(wanted).max()
                print(
                    f"{name} on {tuple(x.shape)}: off by {error:.1e}, in values up to {largest:.2g}"
                )
                passed &= error <= TOLERANCES[name]
    print(f"PyTorch {torch.__version__}, transformers {tf.__version__}")
    if not passed:
        sys.exit(f"the tolerances are {TOLERANCES}")


if __name__ == "__main__":
    main()
