"""The same as `qw eval`."""

import sys

from qw_jax.cli import main

if __name__ == "__main__":
    main(["eval", *sys.argv[1:]])
