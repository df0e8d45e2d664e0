"""Prints the public names of the Python package that Python finds, one a line."""

import importlib
import inspect

import clbroadcast

MODULES = ("", ".nn.functional", ".linalg", ".special", ".masked")

for suffix in MODULES:
    module = importlib.import_module(f"clbroadcast{suffix}")
    for name in dir(module):
        if not name.startswith("_") and not inspect.ismodule(getattr(module, name)):
            print(f"clbroadcast{suffix}.{name}")
for name in dir(clbroadcast.Tensor):
    if not name.startswith("_"):
        print(f"Tensor.{name}")
