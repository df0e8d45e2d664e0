"""smollm.py EXAMPLE: downloads SmolLM2-135M, and holds the example to transformers' Llama."""

import sys

import torch
from generator import generate
from huggingface_hub import hf_hub_download
from transformers import AutoModelForCausalLM, AutoTokenizer

NAME = "HuggingFaceTB/SmolLM2-135M"
PROMPT = "Broadcasting lets NumPy add arrays of different shapes. For example,"
TOKENS, LAYERS = 500, 30
TIE = 0.01  # between logits near 20, which float16 cannot tell apart
LAUNCHES_FOR_LAYER, MOST_PROGRAMS = 10, 12


def main(example):
    path = hf_hub_download(NAME, "model.safetensors")
    prompt = AutoTokenizer.from_pretrained(NAME)(PROMPT).input_ids
    tokens, launches, programs = generate(example, path, prompt, TOKENS)

    # Greedy decoding gives these tokens exactly if each is the likeliest after those before it.
    model = AutoModelForCausalLM.from_pretrained(NAME, dtype=torch.float32).eval()
    with torch.no_grad():
        logits = model(torch.tensor([prompt + tokens])).logits[0, len(prompt) - 1 : -1]
    behind = logits.amax(1) - logits[range(len(tokens)), tokens]
    print(f"{int((behind > 0).sum())} of {len(tokens)} tokens differ, by {behind.max():.3f}")
    print(f"{launches / LAYERS:.1f} launches a layer, {programs} programs")
    if behind.max() > TIE or len(tokens) != TOKENS:
        sys.exit("the tokens are not transformers'")
    if not (0 < launches <= LAUNCHES_FOR_LAYER * LAYERS and 0 < programs <= MOST_PROGRAMS):
        sys.exit(f"limits: {LAUNCHES_FOR_LAYER} launches a layer, {MOST_PROGRAMS} programs")


if __name__ == "__main__":
    main(sys.argv[1])
