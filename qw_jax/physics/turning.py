"""Friction against a foot's spinning and rolling, as a smooth torque that both engines apply to the calf.

MuJoCo's `condim` 6 would more than double the solver's rows, and in a pyramid with `impratio` 1 it hardly resists.
This is the law of the makers' elliptic cones, made viscous near standstill so that it is stable as an explicit torque.
"""

from collections.abc import Sequence
from typing import Any

import jax

SPIN_RAD_S, ROLL_RAD_S = 0.2, 0.4  # from about here, a foot meets the whole of its friction


def turning_torque(rate: Sequence[Any], normal: Sequence[Any], load_n: Any, friction_m: Sequence[Any]) -> list[Any]:
    """Elementwise, with vectors as their three components. `friction_m` is that against spinning, then rolling."""
    spin_m, roll_m = friction_m
    spin = sum(w * n for w, n in zip(rate, normal, strict=True))
    roll = [w - spin * n for w, n in zip(rate, normal, strict=True)]
    rubbing = spin_m**2 * (spin**2 + SPIN_RAD_S**2) + roll_m**2 * (sum(w * w for w in roll) + ROLL_RAD_S**2)
    scale = -load_n * jax.lax.rsqrt(rubbing + 1e-18)
    return [scale * (spin_m**2 * spin * n + roll_m**2 * w) for w, n in zip(roll, normal, strict=True)]
