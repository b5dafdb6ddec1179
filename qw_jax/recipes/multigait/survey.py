"""Measuring every gait at every frequency and speed: its cost and feasible range, and how it fares among obstacles."""

from dataclasses import replace
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from scipy.ndimage import uniform_filter1d

from qw_jax.compiling import compiler_options
from qw_jax.recipes.multigait.choosing import Choosing
from qw_jax.recipes.multigait.courses import draw_course
from qw_jax.recipes.multigait.height_scan import true_heights
from qw_jax.recipes.multigait.selector import Survey
from qw_jax.tasks.curriculum import CurriculumParams
from qw_jax.tasks.state import EnvState
from qw_jax.transition import Transition

SETTLE_S = 1.0  # after the command has been eased into
# Tighter than evaluation's 10% or 0.05 m/s, so that a feasible choice is not a marginal one.
MISS_SHARE, MISS_M_S = 0.06, 0.04
LEAST_AGREEMENT, LEAST_FLYING_AGREEMENT = 0.85, 0.8
POOLED_SPEEDS = 3  # a few crossings say little, so neighbouring speeds share theirs


def set_off(env: Choosing, key: jax.Array, params: CurriculumParams, speed: jax.Array) -> tuple[EnvState, int]:
    """A robot as training draws it, with a map, and the choices that it needs to settle at any speed."""
    controller, state = env.legs.controller, env.reset(key, params)
    told = state._replace(
        command=jnp.array([speed, 0, 0]),
        carry=controller.receive(state.carry, {"quiet": jnp.full(1, 0.5), "heights": true_heights(state)}),
        extras=state.extras | {"mapped": jnp.ones(())},
    )
    settling_s = env.selector.speeds_m_s[-1] / controller.settings.acceleration_m_s2 + SETTLE_S
    return told, round(settling_s / env.choice_s)


def _nominal(env: Choosing, state: EnvState) -> EnvState:
    """With the model's own load and motors, and perfect sensors."""
    one = jnp.ones(())
    return state._replace(
        world=state.world._replace(friction=one, payload_kg=0 * one, strength=one),
        noise_scale=0 * one,
        latency_steps=one * env.legs.hardware.latency_ms[0] / 1000 / env.legs.dt_s,
        gain_factor=one,
        encoder_offset_rad=jnp.zeros(12),
    )


def _trial(env: Choosing, key: jax.Array, level: jax.Array, speed: jax.Array, choice: jax.Array) -> dict:
    """The mean metrics of a robot that keeps one choice."""
    params = CurriculumParams(env.legs.curriculum.final.weights, level)
    state, settling = set_off(env, key, params, speed)

    def keep_on(state: EnvState, _: None) -> tuple[EnvState, Transition]:
        return env.carry_out(state, choice, params)

    measured = max(1, round(env.settings.survey_s / env.choice_s))
    _, steps = jax.lax.scan(keep_on, _nominal(env, state), length=settling + measured)
    means = {name: values[settling:].mean() for name, values in steps.metrics.items()}
    return means | {"fell": steps.done.any()}


def take_survey(env: Choosing) -> Survey:
    selector, speeds = env.selector, env.selector.speeds_m_s
    if courses := env.legs.curriculum.courses:
        env = replace(env, legs=replace(env.legs, terrain=partial(draw_course, replace(courses, flat_share=0))))
    speed, choice = np.indices(shape := (len(speeds), env.action_size)).reshape(2, -1)
    run = jax.jit(jax.vmap(lambda *given: _trial(env, *given), (0, None, 0, 0)), compiler_options=compiler_options())

    def trials(seed: int, level: float) -> dict[str, np.ndarray]:
        keys = jax.random.split(jax.random.PRNGKey(seed), len(speeds))[speed]  # every choice meets the same ground
        seen = run(keys, np.float32(level), speeds[speed], np.eye(shape[1])[choice])
        return {name: np.nan_to_num(np.asarray(values, float)).reshape(shape) for name, values in seen.items()}

    seen, crossings = trials(0, 0), [trials(1 + i, 1) for i in range(env.settings.survey_crossings)]
    miss = np.where(seen["fell"], speeds[-1], np.abs(seen["speed_m_s"] - speeds[:, None]))
    tracked = miss < np.maximum(MISS_SHARE * speeds[:, None], MISS_M_S)
    gaits = selector.controller.settings.gaits
    least = np.where([gaits[each.gait].flies for each in selector.choices], LEAST_FLYING_AGREEMENT, LEAST_AGREEMENT)
    cost = seen["power_w"] / (env.legs.robot.weight_n * np.maximum(seen["speed_m_s"], speeds[0] / 2))
    fall = -env.settings.fall / env.settings.survey_s
    rough = np.mean([np.where(each["fell"], fall, each["reward"]) for each in crossings], axis=0)
    measures = cost, seen["reward"], uniform_filter1d(rough, POOLED_SPEEDS, axis=0, mode="nearest"), miss
    return Survey._make([*(values.round(4) for values in measures), tracked & (seen["agreement"] >= least), None])
