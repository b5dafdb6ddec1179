"""In training, what the controller's other inputs would set: its gait's frequency, its dial and its height map."""

import jax
import jax.numpy as jnp

from qw_jax.control import clock, height_map
from qw_jax.control.controller import Carry, Controller
from qw_jax.control.tensors import within_reach
from qw_jax.sim import course
from qw_jax.sim.course import Course
from qw_jax.sim.physics import Body
from qw_jax.sim.terrain import Terrain, surface
from qw_jax.tasks.randomisation import uniform

ENDS_SHARE = 0.15  # of the draws of a frequency or a dial, at each end of its range
EXPERTS_SHARE = 0.5  # of a student's commands are at an expert's own speed
SCRAMBLED_SHARE = 0.04  # of the time, in which the legs head for another gait's offsets


def _favouring_ends(draw: jax.Array) -> jax.Array:
    return jnp.clip((draw - ENDS_SHARE) / (1 - 2 * ENDS_SHARE), 0, 1)


def with_orders(
    key: jax.Array, controller: Controller, carry: Carry, command: jax.Array, speed_level: jax.Array
) -> tuple[Carry, jax.Array]:
    """A new frequency and dial to go with a new command, which shrinks to what that frequency can reach."""
    pace, quiet = _favouring_ends(uniform(key, (0, 1), (0, 1)))
    if carry.dial:
        carry = carry._replace(dial=carry.dial._replace(wanted=quiet[None]))
    if speeds := controller.settings.expert_speeds_m_s:
        nearest = jnp.array(speeds)[controller.expert_shares(command).argmax()]
        command = command.at[0].set(jnp.where((pace < EXPERTS_SHARE) & (command[0] > 0), nearest, command[0]))
    fastest = float(controller.command_scale[0])
    top = speed_level * fastest
    if carry.clock and not controller.settings.selector:
        (gait,) = controller.settings.gaits.values()
        frequency_hz = gait.frequency_hz[0] + pace * (gait.frequency_hz[1] - gait.frequency_hz[0])
        carry = carry._replace(clock=carry.clock._replace(pattern=clock.pattern(gait, frequency_hz)))
        top = within_reach(gait, frequency_hz, jnp.array([top, 0, 0]))[0]
        if gait.flies:  # it is for going fast
            command = command.at[0].set(jnp.where(command[0] > 0, jnp.sqrt(fastest * command[0]), command[0]))
    if carry.clock:
        forward = jnp.where(command[0] > 0, command[0] * top / fastest, jnp.maximum(command[0], -top))
        command = jnp.array([forward, jnp.clip(command[1], -top / 2, top / 2), command[2]])
    return carry, command


def scrambled(key: jax.Array, controller: Controller, carry: Carry) -> Carry:
    """Now and then the legs fall out of step, so that the policy can take over from another gait."""
    if not carry.clock or controller.settings.selector:
        return carry
    (gait,), draw = controller.settings.gaits.values(), jax.random.uniform(key, (5,))
    offsets = jnp.array(gait.offsets) + jnp.where(draw[4] < SCRAMBLED_SHARE, (draw[:4] - 0.5) / 2, 0)
    return carry._replace(clock=carry.clock._replace(pattern=carry.clock.pattern._replace(offsets=offsets)))


def ground_heights(terrain: Terrain | Course, body: Body) -> jax.Array:
    """The `heights` input."""
    w, x, y, z = body.qpos[3:7]
    heading = jnp.arctan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z))
    ahead, left = height_map.GRID_M.T
    east = body.qpos[0] + jnp.cos(heading) * ahead - jnp.sin(heading) * left
    north = body.qpos[1] + jnp.sin(heading) * ahead + jnp.cos(heading) * left
    return surface(terrain, east, north)[0] - (course.gap_depth(terrain, east) if isinstance(terrain, Course) else 0)
