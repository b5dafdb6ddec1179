"""`python -m slow_motion MODULE ...` is `python -m MODULE ...` with time slowed, so that a busy computer keeps up."""

import os
import runpy
import sys
import time

SLOWDOWN = float(os.environ.get("QW_GO2_SLOWDOWN", 5))

if __name__ == "__main__":
    monotonic, sleep = time.monotonic, time.sleep
    time.monotonic, time.sleep = lambda: monotonic() / SLOWDOWN, lambda seconds: sleep(seconds * SLOWDOWN)
    runpy.run_module(sys.argv.pop(1), run_name="__main__")
