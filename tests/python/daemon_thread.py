"""Exits while a daemon thread is in the library, which can abort a Python before 3.14."""

import threading

import clbroadcast as clb

started = threading.Event()


def work():
    x = clb.ones(100, device="ref")
    while True:
        x = -x
        started.set()


threading.Thread(target=work, daemon=True).start()
assert started.wait(60)
