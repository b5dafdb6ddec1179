"""Lower a whole iteration of every recipe's every stage for CUDA and for TPU. It needs neither device.

    python benchmarks/lowering.py [RECIPE ...]

CUDA is lowered as plain XLA and, where this JAX has Triton, with the fused step's kernel too.
"""

import sys
from dataclasses import replace
from importlib.util import find_spec
from unittest import mock

import jax

from qw_jax.learn.sweep import Sweep
from qw_jax.physics.fused import kernel
from qw_jax.recipes.catalogue import RECIPES
from qw_jax.recipes.compose import compose
from qw_jax.recipes.plans import plan
from qw_jax.robots.robot import load_robot
from qw_jax.runs.recipe import Recipe


def lowered_iteration(
    recipe: str | Recipe, platform: str, engine: str = "fused", mesh: jax.sharding.Mesh | None = None
) -> jax.stages.Lowered:
    """Of the recipe's last stage. The engine may also be "kernel"."""
    recipe = compose(recipe, None, {"engine": engine.replace("kernel", "fused")})
    ppo = plan(recipe).learner(load_robot(recipe.robot))
    with (
        mock.patch.object(jax, "default_backend", lambda: platform.replace("cuda", "gpu")),
        mock.patch.object(kernel, "usable", lambda: engine == "kernel"),
    ):
        sweep = Sweep(replace(ppo, mesh=mesh) if mesh else ppo)
        state = jax.tree.map(lambda x: jax.ShapeDtypeStruct((1, *x.shape), x.dtype), sweep.shapes())
        return sweep.iterate.trace(state, 1).lower(lowering_platforms=(platform,))


if __name__ == "__main__":
    targets = [("cuda", "fused"), ("tpu", "fused"), *([("cuda", "kernel")] if find_spec(kernel.TRITON) else [])]
    for name in sys.argv[1:] or RECIPES:
        whole = compose(name, None, {})
        for stage in [*[earlier.recipe for earlier in plan(whole).needs.values()][:1], whole]:
            for platform, engine in targets if plan(stage).iterations else ():
                lines = lowered_iteration(stage, platform, engine).as_text().count("\n")
                print(f"{name} ({stage.recipe}) for {platform}, {engine}: {lines:,} lines")
