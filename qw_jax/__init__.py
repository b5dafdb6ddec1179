"""Train walking controllers for four-legged robots in JAX, judge them in MuJoCo, and export them to ONNX."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from qw_jax.api import evaluate, export, make_env, reproduce, train, video

__all__ = ["evaluate", "export", "make_env", "reproduce", "train", "video"]


def __getattr__(name: str) -> Any:
    """Import the API on first use, so that `qw_jax.runtime` needs only NumPy and onnxruntime."""
    if name not in __all__:
        raise AttributeError(f"module 'qw_jax' has no attribute '{name}'")
    from qw_jax import api

    return getattr(api, name)
