"""Finding the point of the stride at which one gait best gives way to another."""

from dataclasses import replace
from itertools import permutations
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from scipy.ndimage import uniform_filter1d

from qw_jax.control.selector import Survey
from qw_jax.imports import State
from qw_jax.sim.engines import compiler_options
from qw_jax.tasks.choosing import Choosing, Outing
from qw_jax.tasks.curriculum import Lesson
from qw_jax.tasks.survey import set_off

BEATS = 24
SPEEDS = 3  # for each pair of gaits: those at which the two pay most alike, since that is where they change
POOLED_BEATS = 3  # a robot changes a step or two off the beat
WATCHED_S = 2.4  # a slow stride of waiting, and a second of the new gait


def _jolt(env: Choosing, survey: Survey, beat: Any, speed: jax.Array, old: jax.Array, new: jax.Array) -> jax.Array:
    """The peak joint speed around a change on level ground. A fall doubles it."""
    gaits = len(env.legs.controller.settings.gaits)
    timed = replace(env.selector, survey=survey._replace(hand_over=beat * np.ones((gaits, gaits), np.float32)))
    env, lesson = replace(env, selector=timed), Lesson({}, 0.0)
    outing, settling = set_off(env, jax.random.PRNGKey(0), lesson, speed)

    def go_on(outing: Outing, changed: jax.Array) -> tuple[Outing, State]:
        return env.carry_out(outing, jnp.where(changed, new, old), lesson)

    _, steps = jax.lax.scan(go_on, outing, jnp.arange(settling + round(WATCHED_S / env.choice_s)) >= settling)
    return steps.metrics["fastest_joint_rad_s"][settling:].max() * (1 + steps.done.max())


def time_hand_overs(env: Choosing, survey: Survey) -> np.ndarray:
    """The survey's `hand_over`."""
    speeds, gaits = env.selector.speeds_m_s, len(env.legs.controller.settings.gaits)
    beats, best_beats = np.arange(BEATS, dtype=np.float32) / BEATS, np.zeros((gaits, gaits))
    pay = (survey.reward - ~survey.feasible * (1 + survey.miss_m_s)).reshape(len(speeds), gaits, -1)
    best_pay, best_choice = pay.max(axis=2), pay.argmax(axis=2) + np.arange(gaits) * pay.shape[2]
    one_hot = np.eye(env.action_size, dtype=np.float32)
    each_beat = jax.vmap(lambda *given: _jolt(env, survey, *given), (0, None, None, None))
    run = jax.jit(jax.vmap(each_beat, (None, 0, 0, 0)), compiler_options=compiler_options())
    for old, new in permutations(range(gaits), 2):
        rows = np.argsort(best_pay.max(axis=1) - best_pay[:, [old, new]].min(axis=1))[:SPEEDS]
        jolts = np.asarray(run(beats, speeds[rows], *one_hot[best_choice[rows][:, [old, new]].T]))
        pooled = uniform_filter1d(np.nan_to_num(jolts, nan=1e3).mean(axis=0), POOLED_BEATS, mode="wrap")
        best_beats[old, new] = beats[pooled.argmin()]
    return best_beats.round(4)
