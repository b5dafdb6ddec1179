"""Measuring every gait at every frequency and speed: its cost and feasible range, and how it fares among obstacles."""

from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
from scipy.ndimage import uniform_filter1d

from qw_jax.control.selector import Survey
from qw_jax.imports import State
from qw_jax.sim.engines import compiler_options
from qw_jax.tasks.choosing import Choosing, Outing
from qw_jax.tasks.curriculum import Lesson

SETTLE_S = 1.0  # after the command has been eased into
# Tighter than evaluation's 10% or 0.05 m/s, so that a feasible choice is not a marginal one.
MISS_SHARE, MISS_M_S = 0.06, 0.04
LEAST_AGREEMENT, LEAST_FLYING_AGREEMENT = 0.85, 0.8
POOLED_SPEEDS = 3  # a few crossings say little, so neighbouring speeds share theirs


def set_off(env: Choosing, key: jax.Array, lesson: Lesson, speed: jax.Array) -> tuple[Outing, int]:
    """A nominal robot with perfect sensors, and the choices that it needs to settle at any speed."""
    selector, legs, one = env.selector, env.legs, jnp.ones(())
    episode, selection = env.start(key, lesson)
    carry = episode.carry
    nominal = episode._replace(
        world=episode.world._replace(friction=one, payload_kg=0 * one, strength=one),
        command=jnp.array([speed, 0, 0]),
        carry=carry._replace(dial=carry.dial and carry.dial._replace(wanted=jnp.full(1, 0.5))),
        noise_scale=0 * one,
        latency_steps=one * legs.hardware.latency_ms[0] / 1000 / legs.dt_s,
        gain_factor=None,
        encoder_offset_rad=None,
        mapped=one,
    )
    settling_s = selector.speeds_m_s[-1] / legs.controller.settings.acceleration_m_s2 + SETTLE_S
    return Outing(nominal, selection), round(settling_s / env.choice_s)


def _trial(env: Choosing, key: jax.Array, level: jax.Array, speed: jax.Array, choice: jax.Array) -> dict:
    """The mean metrics of a robot that keeps one choice."""
    lesson = Lesson(env.legs.curriculum.last_lesson.weights, level)
    outing, settling = set_off(env, key, lesson, speed)

    def keep_on(outing: Outing, _: None) -> tuple[Outing, State]:
        return env.carry_out(outing, choice, lesson)

    _, steps = jax.lax.scan(keep_on, outing, length=settling + max(1, round(env.settings.survey_s / env.choice_s)))
    return {name: values[settling:].mean() for name, values in steps.metrics.items()} | {"fell": steps.done.max()}


def take_survey(env: Choosing) -> Survey:
    schedule, selector, speeds = env.legs.curriculum, env.selector, env.selector.speeds_m_s
    never_flat = schedule.courses and replace(schedule.courses, flat_share=0)
    env = replace(env, legs=replace(env.legs, curriculum=replace(schedule, courses=never_flat)))
    speed, choice = np.indices(shape := (len(speeds), env.action_size)).reshape(2, -1)
    run = jax.jit(jax.vmap(lambda *given: _trial(env, *given), (0, None, 0, 0)), compiler_options=compiler_options())

    def trials(seed: int, level: float) -> dict[str, np.ndarray]:
        keys = jax.random.split(jax.random.PRNGKey(seed), len(speeds))[speed]  # every choice meets the same ground
        seen = run(keys, np.float32(level), speeds[speed], np.eye(shape[1])[choice])
        return {name: np.nan_to_num(np.asarray(values, float)).reshape(shape) for name, values in seen.items()}

    seen, crossings = trials(0, 0), [trials(1 + i, 1) for i in range(env.settings.survey_crossings)]
    miss = np.where(seen["fell"], speeds[-1], np.abs(seen["speed_m_s"] - speeds[:, None]))
    tracked = miss < np.maximum(MISS_SHARE * speeds[:, None], MISS_M_S)
    gaits = selector.legs.settings.gaits
    least = np.where([gaits[name].flies for name, _ in selector.choices], LEAST_FLYING_AGREEMENT, LEAST_AGREEMENT)
    cost = seen["power_w"] / (env.legs.robot.weight_n * np.maximum(seen["speed_m_s"], speeds[0] / 2))
    fall = -env.settings.fall / env.settings.survey_s
    rough = np.mean([np.where(each["fell"], fall, each["reward"]) for each in crossings], axis=0)
    measures = cost, seen["reward"], uniform_filter1d(rough, POOLED_SPEEDS, axis=0, mode="nearest"), miss
    return Survey._make([*(values.round(4) for values in measures), tracked & (seen["agreement"] >= least), None])
