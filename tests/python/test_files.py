"""clb.load and clb.save on files that they can read only in part, or not at all."""

import json

import clbroadcast as clb
import numpy as np
import pytest
import safetensors.torch
import torch


def test_what_cannot_be_loaded_is_left_out_and_never_lost(tmp_path):
    path = tmp_path / "m.safetensors"
    packed = torch.arange(6, dtype=torch.uint8)
    dtypes = (torch.float8_e5m2fnuz, torch.float4_e2m1fn_x2)
    foreign = {str(dtype): packed.clone().view(dtype) for dtype in dtypes}
    safetensors.torch.save_file({**foreign, "b": torch.ones(3)}, path, {"format": "pt"})
    with pytest.warns(UserWarning, match="left out 2 of 3"):
        tensors = clb.load(path, device="ref")
    assert list(tensors) == ["b"]
    with pytest.raises(KeyError, match="dtype F4"):
        tensors["torch.float4_e2m1fn_x2"]
    changed = {"b": tensors["b"] * 2}
    with pytest.raises(ValueError, match="update=True"):
        clb.save(changed, path)
    clb.save(changed, path, update=True)
    with safetensors.safe_open(path, "pt") as file:
        assert file.metadata() == {"format": "pt"}
        assert file.get_tensor("b").tolist() == [2, 2, 2]
        assert all(file.get_tensor(key).view(torch.uint8).equal(packed) for key in foreign)


def test_an_npz_gives_the_members_that_are_tensors(tmp_path):
    np.savez(tmp_path / "a.npz", names=["a"], config={"n": 1}, x=[3])
    with pytest.warns(UserWarning, match="strings"):
        assert clb.load(tmp_path / "a.npz", device="ref")["x"].tolist() == [3]
    np.savez(tmp_path / "b.npz", z="text")
    with pytest.raises(NotImplementedError, match="strings"):
        clb.load(tmp_path / "b.npz", device="ref")


def test_a_sharded_model_loads_whole_or_not_at_all(tmp_path):
    shards = {f"layer.{i}": f"{i % 2}.safetensors" for i in range(4)}
    for shard in set(shards.values()):
        held = {key: torch.tensor(int(key[-1])) for key in shards if shards[key] == shard}
        safetensors.torch.save_file(held, tmp_path / shard)
    index = tmp_path / "model.safetensors.index.json"
    index.write_text(json.dumps({"weight_map": shards}))
    loaded = {key: x.item() for key, x in clb.load(index, device="ref").items()}
    assert loaded == {f"layer.{i}": i for i in range(4)}
    (tmp_path / "1.safetensors").unlink()
    with pytest.raises(OSError, match=r"1\.safetensors"):
        clb.load(index, device="ref")


@pytest.mark.parametrize("zipped", [True, False])
def test_pytorchs_own_files_are_named_and_not_imitated(tmp_path, zipped):
    torch.save({"w": torch.ones(2)}, tmp_path / "model", _use_new_zipfile_serialization=zipped)
    with pytest.raises(OSError, match="PyTorch checkpoint; convert"):
        clb.load(tmp_path / "model", device="ref")
    with pytest.raises(ValueError, match="its ending"):
        clb.save({"w": clb.ones(2, device="ref")}, tmp_path / "model.pt")
