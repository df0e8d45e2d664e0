"""minilm.py EXAMPLE: downloads all-MiniLM-L6-v2, and holds the example to transformers' BERT."""

import sys

import torch
from embedder import embed
from huggingface_hub import hf_hub_download
from transformers import AutoTokenizer, BertModel

NAME = "sentence-transformers/all-MiniLM-L6-v2"
TOLERANCE = 1e-5
LAUNCH_LIMIT = 80
MOST_KERNELS = 12  # at 8 by 128 tokens; some short inputs turn one product round, and take 13
BATCHES = [
    ["The cat sits on the mat."],
    ["A kitten rests on a rug.", "", "Broadcasting stretches each dimension of size one. " * 4],
    ["The cat sits on the mat. " * count for count in range(11, 19)],
]


def expected(model, batch):
    with torch.no_grad():
        states = model(**batch).last_hidden_state
    means = [x[kept.bool()].mean(0) for x, kept in zip(states, batch.attention_mask, strict=True)]
    return torch.nn.functional.normalize(torch.stack(means)).numpy()


def main(example):
    path = hf_hub_download(NAME, "model.safetensors")
    tokenizer = AutoTokenizer.from_pretrained(NAME)
    model = BertModel.from_pretrained(NAME).eval()
    passed = True
    for texts in BATCHES:
        actual, launches, kernels = embed(example, path, tokenizer(texts).input_ids)
        batch = tokenizer(texts, padding=True, return_tensors="pt")
        wanted = expected(model, batch)
        assert actual.shape == wanted.shape, actual.shape
        error = abs(actual - wanted).max()
        print(f"ids of {tuple(batch.input_ids.shape)}: off by {error:.1e}, {launches} launches")
        passed &= error <= TOLERANCE and 0 < launches < LAUNCH_LIMIT
    passed &= batch.input_ids.shape == (8, 128) and kernels <= MOST_KERNELS
    if not passed:
        sys.exit(f"limits: {TOLERANCE}, under {LAUNCH_LIMIT} launches, {MOST_KERNELS} kernels")


if __name__ == "__main__":
    main(sys.argv[1])
