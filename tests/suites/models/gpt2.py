"""Downloads DistilGPT2, and holds torch.compile and the device "clb" to eager PyTorch on it.

As in GPT-2's own file, the header has an odd length, so the mapped weights are misaligned.
"""

import clbroadcast as clb
import clbroadcast.torch
import torch
from clbroadcast.compiler import fallbacks
from transformers import AutoTokenizer, GPT2LMHeadModel

NAME = "distilbert/distilgpt2"


@torch.no_grad()
def main():
    model = GPT2LMHeadModel.from_pretrained(NAME).eval()
    misaligned = sum(weight.data_ptr() % 4 != 0 for weight in model.parameters())
    inputs = AutoTokenizer.from_pretrained(NAME)("The capital of France is", return_tensors="pt")
    ours = torch.compile(model, backend="clbroadcast", fullgraph=True)
    torch.testing.assert_close(ours(**inputs).logits, model(**inputs).logits, rtol=1e-4, atol=1e-4)
    launches = clb.stats()["kernels_launched"]
    print(f"PyTorch {torch.__version__}: {misaligned} misaligned weights, {launches} launches")
    assert launches > 0 and fallbacks() == {}, fallbacks()

    options = {"max_new_tokens": 12, "do_sample": False, "pad_token_id": model.config.eos_token_id}
    wanted = model.generate(**inputs, **options).tolist()
    tokens = model.to("clb").generate(**inputs.to("clb"), **options)
    print(f"On {tokens.device} it generates {tokens.tolist()}")
    assert tokens.is_clb and tokens.tolist() == wanted, wanted
    assert clbroadcast.torch.fallbacks() == {}, clbroadcast.torch.fallbacks()


if __name__ == "__main__":
    main()
