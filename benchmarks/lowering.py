"""Lower a whole iteration of every recipe's every stage for CUDA and for TPU. It needs neither device.

    python benchmarks/lowering.py [RECIPE ...]

CUDA is lowered as plain XLA and, where this JAX has Triton, with the fused step's kernel too.
"""

import sys
from importlib.util import find_spec
from unittest import mock

import jax
import numpy as np

from qw_jax.control.network import prefixed
from qw_jax.control.selector import Selector, Survey
from qw_jax.learn.sweep import Sweep
from qw_jax.recipes import stages
from qw_jax.recipes.assemble import Frozen, make_controller, make_learner
from qw_jax.recipes.catalogue import RECIPES
from qw_jax.recipes.compose import compose
from qw_jax.recipes.recipe import Recipe
from qw_jax.sim.fused import kernel
from qw_jax.sim.robot import Robot, load_robot


def untrained(recipe: Recipe, robot: Robot) -> Frozen:
    """What the earlier stages would hand to the last, in shape only."""
    controller, key = make_controller(recipe, robot), jax.random.key(0)
    networks = [controller.actor, *([controller.encoder] if controller.encoder else [])]
    shapes = {name: x for network in networks for name, x in jax.eval_shape(network.init, key).items()}
    weights = {name: np.zeros(x.shape, np.float32) for name, x in shapes.items()}
    policies = prefixed(dict.fromkeys(stages.earlier_stages(recipe), weights))
    if not recipe.controller.selector:
        return Frozen(policies)
    selector, gaits = Selector(controller), len(recipe.controller.gaits)
    table = np.ones((len(selector.speeds_m_s), len(selector.choices)))
    return Frozen(policies, Survey(table, table, table, table, table > 0, np.zeros((gaits, gaits))))


def lowered_iteration(recipe: str | Recipe, platform: str, engine: str = "fused") -> jax.stages.Lowered:
    """Of the recipe's last stage. The engine may also be "kernel"."""
    recipe = compose(recipe, None, {"engine": engine.replace("kernel", "fused")})
    robot = load_robot(recipe.robot)
    ppo = make_learner(recipe, robot, untrained(recipe, robot))
    with (
        mock.patch.object(jax, "default_backend", lambda: platform.replace("cuda", "gpu")),
        mock.patch.object(kernel, "usable", lambda: engine == "kernel"),
    ):
        sweep = Sweep(ppo)
        state = jax.tree.map(lambda x: jax.ShapeDtypeStruct((1, *x.shape), x.dtype), sweep.shapes())
        return sweep.iterate.trace(state, 1).lower(lowering_platforms=(platform,))


if __name__ == "__main__":
    targets = [("cuda", "fused"), ("tpu", "fused"), *([("cuda", "kernel")] if find_spec(kernel.TRITON) else [])]
    for name in sys.argv[1:] or RECIPES:
        whole = compose(name, None, {})
        for stage in [*list(stages.earlier_stages(whole).values())[:1], whole]:
            for platform, engine in targets if stages.last_iterations(stage) else ():
                lines = lowered_iteration(stage, platform, engine).as_text().count("\n")
                print(f"{name} ({stage.recipe}) for {platform}, {engine}: {lines:,} lines")
