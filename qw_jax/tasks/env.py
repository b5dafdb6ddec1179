"""The one environment: a Brax `Env` for a single robot, to be batched with `jax.vmap`."""

from functools import cached_property
from typing import NamedTuple

import jax
import jax.numpy as jnp

from qw_jax.control import clock, mirror
from qw_jax.control.controller import Carry, Controller
from qw_jax.control.mirror import Features, Mirror
from qw_jax.control.signals import Sensors
from qw_jax.imports import Env, State
from qw_jax.sim.engines import make_step
from qw_jax.sim.physics import Body, Substeps, World
from qw_jax.sim.robot import Robot
from qw_jax.sim.terrain import surface
from qw_jax.sim.training_model import solver_passes
from qw_jax.tasks import randomisation, sensing
from qw_jax.tasks.curriculum import TwoPhases
from qw_jax.tasks.moment import Moment
from qw_jax.tasks.rewards import REWARDS, TRACKING
from qw_jax.tasks.settings import Commands, Hardware, Randomisation, TaskSettings

FALLEN_UPRIGHTNESS = 0.7  # cosine of the trunk's tilt
FALLEN_HEIGHT_SHARE = 0.6  # of the standing height


class Episode(NamedTuple):
    key: jax.Array
    age: jax.Array  # in steps of the policy
    body: Body
    world: World
    command: jax.Array
    carry: Carry  # before it has observed `sensed`
    sensed: Sensors
    recent: Sensors  # true readings, the newest first
    noise_scale: jax.Array
    latency_steps: jax.Array
    air_s: jax.Array
    gap_m: jax.Array


class Locomotion(Env):
    """`done` marks a fall or a NaN. Between rollouts, the learner resets those and calls `surprise`."""

    def __init__(
        self,
        robot: Robot,
        controller: Controller,
        task: TaskSettings,
        commands: Commands,
        varied: Randomisation,
        hardware: Hardware,
        curriculum: TwoPhases,
        engine: str,
    ) -> None:
        self.robot, self.controller, self.task, self.curriculum = robot, controller, task, curriculum
        self.commands, self.varied, self.hardware, self.engine = commands, varied, hardware, engine
        self.dt_s = 1 / controller.settings.rate_hz
        self.episode_steps = self._steps(task.episode_s)
        passes = solver_passes(engine, varied.friction[0])
        self._physics = make_step(engine, robot, self.dt_s / task.substeps, task.substeps, passes)

    @property
    def backend(self) -> str:
        return self.engine

    @property
    def action_size(self) -> int:
        return len(self.controller.action_mirror.sign)

    @property
    def observation_size(self) -> dict[str, int]:
        return {"actor": len(self.controller.actor.inputs.sign), "critic": len(self.critic_mirror.sign)}

    @cached_property
    def critic_mirror(self) -> Mirror:
        return mirror.of(lambda: self._privileged(self.start(jax.random.PRNGKey(0))))

    def reset(self, rng: jax.Array) -> State:
        episode = self.start(rng)
        return State(episode, self.observe(episode), reward=jnp.zeros(()), done=jnp.zeros(()))

    def step(self, state: State, action: jax.Array, weights: dict[str, jax.Array] | None = None) -> State:
        """`weights` are the curriculum's settings; by default, those of its last phase."""
        before: Episode = state.pipeline_state
        carry, _ = self.controller.observe(before.carry, before.sensed, before.command)
        carry, drive = self.controller.actuate(carry, action)
        body, substeps = self._physics(before.body, drive, before.world)
        moment = self._moment(before, carry, body, substeps)

        weighted = (weights or self.curriculum.final_weights).items()
        terms = {name: weight * REWARDS[name](moment) for name, weight in weighted}
        total = sum(terms.values(), jnp.zeros(()))
        reward = self.dt_s * (jnp.maximum(total, 0) if self.task.clip_reward else total)
        broken = ~jnp.isfinite(jnp.sum(body.qvel) + total)
        low = moment.height_m < FALLEN_HEIGHT_SHARE * self.robot.standing_height_m
        fallen = low | (-moment.sensors.gravity[2] < FALLEN_UPRIGHTNESS)

        recent = sensing.remember(before.recent, moment.sensors)
        late, noise_key = sensing.delayed(recent, before.latency_steps), jax.random.fold_in(before.key, before.age)
        episode = before._replace(
            age=before.age + 1,
            body=body,
            carry=carry,
            sensed=sensing.corrupted(noise_key, late, self.hardware, before.noise_scale),
            recent=recent,
            air_s=jnp.where((substeps.gap_m < 0).any(axis=0), 0, before.air_s + self.dt_s),
            gap_m=substeps.gap_m[-1],
        )
        metrics = {f"reward/{name}": value for name, value in terms.items()} | self._measure(moment)
        metrics |= {"reward": reward / self.dt_s, "falls_per_s": (fallen & ~broken) / self.dt_s}
        done = (fallen | broken).astype(float)
        return State(episode, self.observe(episode), reward, done, metrics, info={"broken": broken})

    def start(self, key: jax.Array) -> Episode:
        keys = jax.random.split(key, 5)
        latency_ms, luck = randomisation.uniform(keys[4], self.hardware.latency_ms, (0, 1))
        unrest = (luck >= self.varied.calm_share).astype(float)
        world = randomisation.draw_world(keys[0], self.varied, self.hardware)
        world = world._replace(force_n=unrest * world.force_n, torque_nm=unrest * world.torque_nm)
        body = randomisation.draw_start(keys[1], self.robot, world.terrain)
        kept, sensors = sensing.readings_to_keep(self.hardware, self.dt_s), sensing.true_sensors(body, jnp.zeros(4))
        return Episode(
            key=keys[2],
            age=jnp.zeros((), int),
            body=body,
            world=world,
            command=randomisation.draw_command(keys[3], self.commands),
            carry=self.controller.start(),
            sensed=sensors,
            noise_scale=unrest,
            recent=jax.tree.map(lambda x: jnp.tile(x, (kept, 1)), sensors),
            latency_steps=latency_ms / 1000 / self.dt_s,
            air_s=jnp.zeros(4),
            gap_m=jnp.zeros(4),
        )

    def observe(self, episode: Episode) -> dict[str, jax.Array]:
        _, seen = self.controller.observe(episode.carry, episode.sensed, episode.command)
        return {"actor": seen.values, "critic": self._privileged(episode).values}

    def surprise(self, episode: Episode, key: jax.Array, steps: int) -> Episode:
        """The new command and the push that fell due in the last `steps`."""

        def due(every_s: float) -> jax.Array:
            return episode.age % self._steps(every_s) < steps

        command_key, push_key = jax.random.split(key)
        command = randomisation.draw_command(command_key, self.commands)
        kick = due(self.varied.push_every_s) * self.varied.push_m_s * randomisation.uniform(push_key, (-1, 1), (-1, 1))
        return episode._replace(
            command=jnp.where(due(self.commands.every_s), command, episode.command),
            body=episode.body._replace(qvel=episode.body.qvel.at[:2].add(kick)),
        )

    def _steps(self, seconds: float) -> int:
        return max(1, round(seconds / self.dt_s))

    def _moment(self, before: Episode, carry: Carry, body: Body, substeps: Substeps) -> Moment:
        touching = jnp.concatenate([before.gap_m[None], substeps.gap_m]) < 0
        places = jnp.concatenate([body.qpos[None, :3], substeps.knees_m[-1]])
        heights = places[:, 2] - surface(before.world.terrain, places[:, 0], places[:, 1])[0]
        gait = self.controller.settings.gait
        return Moment(
            robot=self.robot,
            settings=self.task,
            dt_s=self.dt_s,
            command=before.command,
            moving=self.controller.moving(before.command),
            sensors=sensing.true_sensors(body, touching[-1]),
            sensors_before=jax.tree.map(lambda x: x[0], before.recent),
            velocity=sensing.in_trunk_frame(body, body.qvel[:3]),
            height_m=heights[0],
            action=carry.action,
            action_before=before.carry.action,
            drive=self.controller.actuate(carry, carry.action)[1],
            drive_before=self.controller.actuate(carry, before.carry.action)[1],
            substeps=substeps,
            touchdowns=touching[1:] & ~touching[:-1],
            air_s=before.air_s,
            knee_heights_m=heights[1:],
            leg_phases=clock.leg_phases(gait, carry.stride) if gait and carry.stride is not None else None,
        )

    def _measure(self, m: Moment) -> dict[str, jax.Array]:
        speed = jnp.hypot(m.substeps.rise_m_s, m.substeps.slide_m_s)
        landings = m.touchdowns & (m.air_s >= 0.025)
        return {
            "tracking": sum((REWARDS[name](m) for name in TRACKING), jnp.zeros(())),
            "landings_per_s": landings.sum() / self.dt_s,
            "landing_speeds_per_s": (landings * speed).sum() / self.dt_s,
        }

    def _privileged(self, episode: Episode) -> Features:
        """What the critic sees: the truth."""
        body, world, height = episode.body, episode.world, self.robot.standing_height_m
        sensors = jax.tree.map(lambda x: x[0], episode.recent)
        weight_n = 9.81 * self.robot.mass_kg
        uphill = sensing.in_trunk_frame(body, jnp.array([5.0, 0, 0]) * world.terrain.slope)
        velocity = sensing.in_trunk_frame(body, body.qvel[:3]) * (2 / self.controller.command_scale[0])
        scalars = [world.friction, 5 * world.payload_kg / self.robot.mass_kg, 10 * world.terrain.bumps_m / height]
        return mirror.join(
            self.controller.read(sensors),
            self.controller.context(
                self.controller.observe(episode.carry, sensors, episode.command)[0], episode.command
            ),
            Features(velocity, mirror.VECTOR),
            Features(uphill, mirror.VECTOR),
            Features(sensing.in_trunk_frame(body, world.force_n) * (50 / weight_n), mirror.VECTOR),
            Features(sensing.in_trunk_frame(body, world.torque_nm) * (30 / weight_n / height), mirror.ROTATION),
            Features(sensors.gyro, mirror.ROTATION),
            Features(jnp.minimum(3 * episode.air_s, 3), mirror.FEET),
            Features(20 * episode.gap_m / height, mirror.FEET),
            Features(jnp.array([*scalars, world.strength]), mirror.flips(*[1] * 4)),
        )
