"""The tests of the installed package. They use the reference unless a kernel is the point."""

import os

import clbroadcast as clb
import pytest

os.environ["CLB_DEVICE"] = "ref"
os.environ["SCIPY_ARRAY_API"] = "1"  # SciPy reads it when it is imported


@pytest.fixture(params=["ref", "auto"])
def device(request):
    """The reference, and then the machine's OpenCL device."""
    return clb.device(request.param)
