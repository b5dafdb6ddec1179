"""The controllers that are compared, and where each comes from."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from qw_jax.evaluation.jobs import PolicySpec
from qw_jax.evaluation.settings import Conditions
from qw_jax.recipes.multigait.paper.published import SINGLE_GAITS
from qw_jax.runs.policy import StoredPolicy

BLEND_S = 0.3
CONDITIONS = Conditions(vary_hardware=True)


class Compared(NamedTuple):
    label: str
    recipe: str | None  # of the policy that it is, or is made from
    on_terrain: bool = False
    switches: bool = False
    at_speed: bool = False  # it crosses terrain at higher speeds too, and the mixed course
    robots: tuple[str, ...] = ("a1", "lite3")


CONTROLLERS = {
    **{name: Compared(f"{gait.title()} {hz} Hz", "multigait", True) for name, (gait, hz) in SINGLE_GAITS.items()},
    "fsm": Compared("FSM", "multigait", on_terrain=True, switches=True, at_speed=True),
    "multigait": Compared("Selector", "multigait", on_terrain=True, switches=True, at_speed=True),
    "table": Compared("Table", "multigait", on_terrain=True, switches=True, at_speed=True),
    "zeroed": Compared("Selector, weights zeroed", "multigait", on_terrain=True, at_speed=True),
    "fsm-all": Compared("FSM, all frequencies", "multigait", switches=True),
    "eg": Compared("EG", "eg"),
    "mpc": Compared("Convex MPC", None),
    "blended": Compared("Selector, blended", "multigait", switches=True),
    "springs": Compared("Selector, leg springs", "springs", switches=True, robots=("a1",)),
}


def policy_spec(name: str, policy: StoredPolicy, stem: Path) -> PolicySpec:
    """A controller that is made from the policy's parts is written beside `stem`."""
    if name == CONTROLLERS[name].recipe:
        return PolicySpec(policy.file.resolve(), conditions=CONDITIONS)
    from qw_jax.recipes.multigait import variants  # only this needs JAX

    kind, frequency_hz = SINGLE_GAITS.get(name, (name, None))
    if not (file := stem.with_name(f"{stem.name}-{kind}.onnx")).exists():
        selector = policy.recipe.controller.selector
        makers = {
            "fsm": lambda: variants.state_machine(policy, 2),
            "fsm-all": lambda: variants.state_machine(policy, selector.frequencies if selector else 2),
            "table": lambda: variants.table(policy),
            "zeroed": lambda: variants.zeroed(policy),
            "blended": lambda: variants.blended(policy, BLEND_S),
        }
        file.write_bytes(makers[kind]() if kind in makers else variants.single_gait(policy, kind))
    return PolicySpec(file, conditions=replace(CONDITIONS, frequency=frequency_hz))
