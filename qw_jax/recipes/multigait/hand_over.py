"""Finding the point of the stride at which one gait best gives way to another."""

from dataclasses import replace
from itertools import permutations
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from scipy.ndimage import uniform_filter1d

from qw_jax.compiling import compiler_options
from qw_jax.recipes.multigait.choosing import Choosing
from qw_jax.recipes.multigait.selector import COPING_SHARE, Survey
from qw_jax.recipes.multigait.survey import set_off
from qw_jax.tasks.curriculum import CurriculumParams
from qw_jax.tasks.state import EnvState
from qw_jax.transition import Transition

BEATS = 24
ROBOTS = 12  # for each pair of gaits, spread over the speeds that both cope with
FALL_JOLTS = 3.0  # a fall counts as this many more
POOLED_BEATS = 3  # a robot changes a step or two off the beat
WATCHED_S = 2.4  # a slow stride of waiting, and a second of the new gait


def _jolt(env: Choosing, survey: Survey, beat: Any, key: Any, speed: Any, old: Any, new: Any) -> jax.Array:
    """The peak joint speed around a change on level ground."""
    gaits = len(env.legs.controller.settings.gaits)
    timed = replace(env.selector, survey=survey._replace(hand_over=beat * np.ones((gaits, gaits), np.float32)))
    env, params = replace(env, selector=timed), CurriculumParams({}, 0.0)
    state, settling = set_off(env, key, params, speed)

    def go_on(state: EnvState, changed: jax.Array) -> tuple[EnvState, Transition]:
        return env.carry_out(state, jnp.where(changed, new, old), params)

    _, steps = jax.lax.scan(go_on, state, jnp.arange(settling + round(WATCHED_S / env.choice_s)) >= settling)
    return steps.metrics["fastest_joint_rad_s"][settling:].max() * (1 + FALL_JOLTS * steps.done[settling:].any())


def time_hand_overs(env: Choosing, survey: Survey) -> np.ndarray:
    """The survey's `hand_over`."""
    speeds, gaits = env.selector.speeds_m_s, len(env.legs.controller.settings.gaits)
    beats, best_beats = np.arange(BEATS, dtype=np.float32) / BEATS, np.zeros((gaits, gaits))
    pay = (survey.reward - ~survey.feasible * (1 + survey.miss_m_s)).reshape(len(speeds), gaits, -1)
    best_choice = pay.argmax(axis=2) + np.arange(gaits) * pay.shape[2]
    miss_share = np.take_along_axis(survey.miss_m_s, best_choice, axis=1) / speeds[:, None]
    keys = jax.random.split(jax.random.PRNGKey(0), ROBOTS)
    one_hot = np.eye(env.action_size, dtype=np.float32)
    each_beat = jax.vmap(lambda *given: _jolt(env, survey, *given), (0, None, None, None, None))
    run = jax.jit(jax.vmap(each_beat, (None, 0, 0, 0, 0)), compiler_options=compiler_options())
    for old, new in permutations(range(gaits), 2):
        worse = miss_share[:, [old, new]].max(axis=1)
        shared = np.flatnonzero(worse <= max(COPING_SHARE, worse.min()))
        rows = shared[np.linspace(0, len(shared) - 1, ROBOTS).round().astype(int)]
        jolts = np.asarray(run(beats, keys, speeds[rows], *one_hot[best_choice[rows][:, [old, new]].T]))
        pooled = uniform_filter1d(np.nan_to_num(jolts, nan=1e3).mean(axis=0), POOLED_BEATS, mode="wrap")
        best_beats[old, new] = beats[pooled.argmin()]
    return best_beats.round(4)
