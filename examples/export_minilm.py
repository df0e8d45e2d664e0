"""export_minilm.py PATH: exports all-MiniLM-L6-v2, for any number of sentences of any length."""

import sys

import clbroadcast as clb
import torch
from transformers import AutoModel

NAME = "sentence-transformers/all-MiniLM-L6-v2"


class Embedder(torch.nn.Module):  # type: ignore[misc]
    """From token ids, padded with 0, to one unit vector for each sentence."""

    def __init__(self) -> None:
        super().__init__()
        self.bert = AutoModel.from_pretrained(NAME)

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        mask = ids != 0
        states = self.bert(ids, attention_mask=mask).last_hidden_state
        mean = (states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)
        return torch.nn.functional.normalize(mean)


def export(embedder: Embedder, path: str) -> None:
    sizes = {0: torch.export.Dim("batch"), 1: torch.export.Dim("length", max=512)}
    example = torch.tensor([[101, 1037, 4937, 102, 0], [101, 1037, 2235, 18401, 102]])
    clb.export(embedder, (example,), path, dynamic_shapes={"ids": sizes})


if __name__ == "__main__":
    export(Embedder().eval(), sys.argv[1])
