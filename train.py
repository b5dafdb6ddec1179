"""The same as `qw train`."""

import sys

from qw_jax.cli import main

if __name__ == "__main__":
    main(["train", *sys.argv[1:]])
