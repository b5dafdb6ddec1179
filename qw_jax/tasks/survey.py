"""Measuring every gait at every frequency and speed on level ground, to find its cost and its feasible range."""

import jax
import jax.numpy as jnp
import numpy as np

from qw_jax.control.selector import Survey
from qw_jax.sim.engines import compiler_options
from qw_jax.tasks.choosing import Choosing, Outing
from qw_jax.tasks.curriculum import Lesson

SETTLE_S = 1.0  # after the command has been eased into
# Tighter than evaluation's 10% or 0.05 m/s, so that a feasible choice is not a marginal one.
MISS_SHARE, MISS_M_S = 0.06, 0.04
LEAST_AGREEMENT, LEAST_FLYING_AGREEMENT = 0.85, 0.8  # the second for gaits whose feet mostly swing


def take_survey(env: Choosing) -> Survey:
    selector, legs = env.selector, env.legs
    speeds, choice_s = selector.speeds_m_s, selector.steps_per_choice * legs.dt_s
    settling = round((speeds[-1] / legs.controller.settings.acceleration_m_s2 + SETTLE_S) / choice_s)
    lesson = Lesson(legs.curriculum.last_lesson.weights, terrain_level=0.0)

    def trial(key: jax.Array, speed: jax.Array, choice: jax.Array) -> dict[str, jax.Array]:
        episode, selection = env.start(key, lesson)
        one, carry = jnp.ones(()), episode.carry
        nominal = episode._replace(
            world=episode.world._replace(friction=one, payload_kg=0 * one, strength=one),
            command=jnp.array([speed, 0, 0]),
            carry=carry._replace(dial=carry.dial and carry.dial._replace(wanted=jnp.full(1, 0.5))),
            noise_scale=0 * one,
            latency_steps=one * legs.hardware.latency_ms[0] / 1000 / legs.dt_s,
            gain_factor=None,
        )
        length = settling + max(1, round(env.settings.survey_s / choice_s))
        _, steps = jax.lax.scan(
            lambda now, _: env.carry_out(now, choice, lesson), Outing(nominal, selection), length=length
        )
        return {name: values[settling:].mean() for name, values in steps.metrics.items()} | {"fell": steps.done.max()}

    shape = len(speeds), env.action_size
    speed, choice = np.indices(shape).reshape(2, -1)
    keys = jax.random.split(jax.random.PRNGKey(0), len(speed))
    trials = jax.jit(jax.vmap(trial), compiler_options=compiler_options())(
        keys, speeds[speed], np.eye(shape[1])[choice]
    )
    seen = {name: np.nan_to_num(np.asarray(values, float)).reshape(shape) for name, values in trials.items()}
    miss = np.where(seen["fell"], speeds[-1], np.abs(seen["speed_m_s"] - speeds[:, None]))
    tracked = miss < np.maximum(MISS_SHARE * speeds[:, None], MISS_M_S)
    least = np.where(selector.patterns[:, 4:8].mean(axis=1) > 0.5, LEAST_FLYING_AGREEMENT, LEAST_AGREEMENT)
    cost = seen["power_w"] / (9.81 * legs.robot.mass_kg * np.maximum(seen["speed_m_s"], speeds[0] / 2))
    return Survey(cost.round(4), seen["reward"].round(4), miss.round(4), tracked & (seen["agreement"] >= least))
