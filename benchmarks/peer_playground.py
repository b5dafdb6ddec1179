"""The peer's half of `peer.py`, which runs it in the peer's environment. It prints training steps per second."""

import functools
import json
import statistics
import sys
from typing import Any

import jax
import numpy as np
from brax.training.agents.ppo import networks, train
from etils import epath
from mujoco_playground import registry, wrapper
from mujoco_playground._src import mjx_env

TASK, EPOCHS_TIMED, ITERATIONS_EACH = "Go1JoystickFlatTerrain", 4, 2


def device_put_replicated(tree: Any, devices: list) -> Any:
    """Brax 0.14 still calls this function, which JAX has removed."""
    layout = jax.NamedSharding(jax.sharding.Mesh(np.array(devices), ("i",)), jax.P("i"))
    return jax.tree.map(lambda x: jax.device_put(jax.numpy.stack([x] * len(devices)), layout), tree)


job = json.loads(sys.argv[1])
jax.device_put_replicated = device_put_replicated
if job["menagerie"]:
    mjx_env.MENAGERIE_PATH = epath.Path(job["menagerie"])
env = registry.load(TASK, config_overrides={"impl": job["impl"], "sim_dt": 0.02 / job["substeps"]})
rates = []
train.train(
    environment=env,
    wrap_env_fn=wrapper.wrap_for_brax_training,
    num_timesteps=job["robots"] * job["horizon"] * ITERATIONS_EACH * (EPOCHS_TIMED + 2),
    num_evals=EPOCHS_TIMED + 3,
    run_evals=False,
    episode_length=1000,
    normalize_observations=True,
    num_envs=job["robots"],
    unroll_length=job["horizon"],
    num_minibatches=job["minibatches"],
    batch_size=job["robots"] // job["minibatches"],
    num_updates_per_batch=job["epochs"],
    max_grad_norm=1.0,
    network_factory=functools.partial(
        networks.make_ppo_networks,
        policy_hidden_layer_sizes=job["hidden"],
        value_hidden_layer_sizes=job["hidden"],
        value_obs_key="privileged_state",
    ),
    progress_fn=lambda _, metrics: rates.append(metrics.get("training/sps")),
)
print(statistics.median(rates[-EPOCHS_TIMED:]))  # the first ones include compiling
