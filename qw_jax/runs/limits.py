"""Upper limits on what a new run may count. They are far above real use, and turn a slip of the pen into a message."""

from dataclasses import replace

from qw_jax.errors import InputError
from qw_jax.learn.settings import Cluster
from qw_jax.runs import config
from qw_jax.runs.recipe import Recipe

MOST_LAYERS = 32
MOST_PROCESSES = 10_000
MOST_ITERATIONS = 2**31 - 1  # the train state counts them in 32 bits
# By the last part of a setting's name.
MOST = {
    "horizon": 10_000,
    "epochs": 1_000,
    "encoder_updates": 1_000,
    "substeps": 1_000,
    "history": 1_000,
    "latent": 8_192,
    "hidden": 8_192,
    "survey_s": 600,
    "survey_crossings": 1_000,
    "steps_share": 100,
    "ramp_iterations": MOST_ITERATIONS,
}


def check_limits(recipe: Recipe, seeds: int) -> None:
    alone = replace(recipe, stages={})
    for changes in recipe.stages.values():
        check_limits(config.changed(alone, changes), seeds)
    for name, value in config.flatten(config.as_data(alone)).items():
        most, values = MOST.get(name.rpartition(".")[2]), value if isinstance(value, tuple) else (value,)
        if most and max(values) > most:
            raise InputError(f"The setting '{name}' cannot be {max(values):,}: the limit is {most:,}.")
        if most and len(values) > MOST_LAYERS:
            raise InputError(f"The setting '{name}' cannot have {len(values):,} layers: the limit is {MOST_LAYERS}.")
    if recipe.steps > (most := MOST_ITERATIONS * recipe.ppo.steps_per_iteration):
        raise InputError(f"The setting 'steps' cannot be {recipe.steps:,}: with this batch, the limit is {most:,}.")
    config.changed(recipe, {"seed": recipe.seed + seeds - 1})  # the last seed must be valid too


def check_cluster(cluster: Cluster) -> None:
    processes = MOST_PROCESSES if cluster.processes is None else cluster.processes
    if not 0 <= (cluster.process_id or 0) < processes <= MOST_PROCESSES:
        raise InputError(f"--processes must be 1 to {MOST_PROCESSES:,}, and --process-id from 0 to one less than it.")
