"""Leaving clearly when another host has gone."""

import contextlib
import logging
import os
import threading
from collections.abc import Iterator

import jax
from jax.experimental import multihost_utils

PATIENCE_S = 40  # JAX's own heartbeat would abort the process after 100 s, with a stack trace

log = logging.getLogger(__name__)


@contextlib.contextmanager
def needing_peers(usual_s: float | None, checkpoint: int) -> Iterator[None]:
    """Ends the process if a step that all hosts take together fails, or takes far longer than `usual_s`.

    It cannot raise instead, since a thread that waits for a dead host is never woken.
    """

    def leave() -> None:
        log.error("Lost contact with another host; resume every host from checkpoint %d.", checkpoint)
        os._exit(1)

    if jax.process_count() == 1:
        yield
        return
    timer = threading.Timer(PATIENCE_S + 3 * (usual_s or 0), leave)
    if usual_s is not None:
        timer.start()
    try:
        yield
    except (jax.errors.JaxRuntimeError, ValueError) as error:
        log.error("%s", str(error).splitlines()[0])
        leave()
    finally:
        timer.cancel()


def wait_for_all_hosts() -> None:
    """So that none reads a file before the first has written it."""
    if jax.process_count() > 1:
        multihost_utils.sync_global_devices("qw-jax")
