"""MJX and Brax, imported without the "Failed to import warp" that MJX prints to standard output."""

import contextlib
import io
import warnings

with contextlib.redirect_stdout(io.StringIO()):
    from brax.envs.base import Env, State
    from brax.training import distribution
    from brax.training.agents.ppo import optimizer
    from mujoco import mjx

__all__ = ["Env", "State", "distribution", "mjx", "optimizer"]

# MJX's own use of np.append, which users can do nothing about.
warnings.filterwarnings("ignore", category=FutureWarning, module="mujoco.mjx")
