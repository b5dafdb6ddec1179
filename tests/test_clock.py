from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from qw_jax.recipes.multigait.clock import Clock
from qw_jax.recipes.multigait.recipes import GAITS
from qw_jax.recipes.shared.clock import Pattern

DT = 0.02


@jax.jit
def _run(patterns, moving):
    def tick(clock, orders):
        clock = clock._replace(pattern=orders[0]).after(DT, orders[1])
        return clock, (clock.phases, clock.stepping * (clock.phases < np.pi))

    return jax.lax.scan(tick, Clock.start(), (patterns, moving))[1]


def run(*spells):
    """Each spell is a gait, its frequency, whether to move, and its length in steps; 400 in all."""
    rows = [(Pattern.of(gait, hz), float(moving)) for gait, hz, moving, _ in spells]
    steps = np.array([spell[3] for spell in spells])
    return map(np.asarray, _run(*jax.tree.map(lambda *x: jnp.repeat(jnp.array(x), steps, axis=0), *rows)))


def strides(phases, share):
    return np.where(phases < np.pi, phases / np.pi * share, share + (phases / np.pi - 1) * (1 - share))


def apart(a, b):
    return np.abs((a - b + 0.5) % 1 - 0.5)


@pytest.mark.parametrize("name", GAITS)
def test_a_steady_gait_follows_the_papers_formula(name):
    gait = GAITS[name]
    phases, _ = run((gait, 1.7, True, 400))
    expected = np.arange(1, 401)[:, None] * DT * 1.7 + gait.offsets
    assert apart(strides(phases, gait.swing_share), expected).max() < 1e-3


def test_each_leg_has_its_own_period_and_swing_share():
    limp = replace(GAITS["trot"], swing_share=(0.2, 0.5, 0.5, 0.7), periods=(1, 1, 2, 2))
    _, swing = run((limp, 1.25, True, 400))
    np.testing.assert_allclose(swing[80:].mean(axis=0), limp.swing_share, atol=0.03)
    assert list((np.diff(swing[79:], axis=0) > 0).sum(axis=0)) == [8, 8, 4, 4]


@pytest.mark.parametrize(("first", "second"), [(a, b) for a in GAITS for b in GAITS if a != b])
def test_phases_never_jump_or_go_back_and_soon_fit_the_new_gait(first, second):
    old, new = GAITS[first], GAITS[second]
    for switch in (100, 107, 113, 121):
        phases, _ = run((old, 1.6, True, switch), (new, 2.0, True, 400 - switch))
        advance = np.diff(phases, axis=0) % (2 * np.pi)
        assert advance.min() > 0 and advance.max() < 1.36 * np.pi * DT * 2.0 / 0.25
        settled = strides(phases[switch + 75 :], new.swing_share)
        assert apart(settled - settled[:, :1], new.offsets).max() < 0.01


def test_stopping_and_starting_never_cut_a_swing_short():
    trot = GAITS["trot"]
    _, swing = run((trot, 1.25, True, 107), (trot, 1.25, False, 126), (trot, 1.25, True, 167))
    assert not swing[130:233].any() and swing[280:].any(axis=0).all()
    for leg in swing.T:
        lifts, landings = np.flatnonzero(np.diff(leg) > 0), np.flatnonzero(np.diff(leg) < 0)
        assert set(landings - lifts[: len(landings)]) <= {19, 20, 21}
