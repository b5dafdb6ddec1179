"""The one environment: a single robot, to be batched with `jax.vmap`."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import Any

import jax
import jax.numpy as jnp

from qw_jax.control import mirror
from qw_jax.control.controller import Controller
from qw_jax.control.mirror import Features, Mirror
from qw_jax.control.terms import Carry, Percept
from qw_jax.physics.engines import WORKING_BYTES, make_step
from qw_jax.physics.state import Body, Step, Substeps
from qw_jax.physics.training_model import solver_passes
from qw_jax.robots.robot import Robot
from qw_jax.tasks import critic, following, randomisation, sensing
from qw_jax.tasks.curriculum import CurriculumParams, Schedule
from qw_jax.tasks.events import Event, push
from qw_jax.tasks.moment import Moment
from qw_jax.tasks.rewards import REWARDS, TRACKING
from qw_jax.tasks.settings import Commands, Hardware, Randomisation, TaskSettings
from qw_jax.tasks.state import EnvState
from qw_jax.tasks.terminations import TERMINATIONS
from qw_jax.tasks.terms import Scene, TaskTerm
from qw_jax.terrain.ground import Terrain
from qw_jax.transition import Transition

LANDING_AIR_S = 0.025  # whole steps of air, which at 100 Hz is evaluation's 30 ms
CLEARANCE_AHEAD_M = 0.07
CHIN = (0.33, 0.0, -0.25)  # from the middle of the front hips, in leg lengths


@dataclass(frozen=True, eq=False)
class Locomotion:
    """The learner resets a robot that is done, and calls `apply_events` between steps.

    Methods that take the curriculum's `params` use its final ones by default.
    """

    robot: Robot
    controller: Controller
    task: TaskSettings
    commands: Commands
    randomisation: Randomisation
    hardware: Hardware
    curriculum: Schedule
    engine: str
    terrain: Terrain
    terms: Sequence[TaskTerm] = ()
    events: Sequence[Event] = ()  # besides new commands and pushes

    @property
    def dt_s(self) -> float:
        return 1 / self.controller.settings.rate_hz

    @property
    def episode_steps(self) -> int:
        return max(1, round(self.task.episode_s / self.dt_s))

    @property
    def event_steps(self) -> int:
        """The most steps that may pass between two calls of `apply_events`."""
        return min(event.every_steps(self) for event in self._events(self.curriculum.final))

    @property
    def working_bytes(self) -> int:
        return WORKING_BYTES[self.engine]

    @cached_property
    def critic_mirror(self) -> Mirror:
        return mirror.of(lambda: self.critic_features(self.reset(jax.random.PRNGKey(0))))

    @cached_property
    def _physics(self) -> Step:
        passes, decimation = solver_passes(self.engine, self.randomisation.friction[0]), self.task.substeps
        with jax.ensure_compile_time_eval():
            return make_step(self.engine, self.robot, self.dt_s / decimation, decimation, passes)

    def reset(self, key: jax.Array, params: CurriculumParams | None = None) -> EnvState:
        keys, params, hardware = jax.random.split(key, 8), params or self.curriculum.final, self.hardware
        offset_rad = -hardware.encoder_offset_rad, hardware.encoder_offset_rad
        draw = randomisation.uniform(keys[0], (0, 1), hardware.gain_factor, *[offset_rad] * 12)
        luck, gain_factor = draw[:2]
        # A real robot keeps one latency, and those at the ends of the range are the hardest to learn.
        least_ms, most_ms = hardware.latency_ms
        latency_ms = least_ms + (most_ms - least_ms) * randomisation.favouring_ends(keys[7])
        unrest = (luck >= self.randomisation.calm_share).astype(float)

        carry, command = self._resample_command(keys[1], self.controller.init(), params)
        difficulty = params.terrain_level * prod(term.terrain_scale(carry) for term in self.terms)
        ground = self.terrain(keys[2], jnp.asarray(difficulty, float))
        world = randomisation.draw_world(keys[3], self.randomisation, hardware, ground)
        body = randomisation.draw_start(keys[4], self.robot, ground)
        sensors, kept = sensing.true_sensors(body, jnp.zeros(4)), sensing.readings_to_keep(hardware, self.dt_s)
        state = EnvState(
            key=keys[5],
            age=jnp.zeros((), int),
            body=body,
            world=world._replace(force_n=unrest * world.force_n, torque_nm=unrest * world.torque_nm),
            command=command,
            carry=carry,
            sensed=sensors,
            recent=jax.tree.map(lambda x: jnp.tile(x, (kept, 1)), sensors),
            noise_scale=unrest,
            latency_steps=latency_ms / 1000 / self.dt_s,
            gain_factor=gain_factor,
            encoder_offset_rad=unrest * draw[2:],
            air_s=jnp.zeros(4),
            gap_m=jnp.zeros(4),
            torque_nm=jnp.zeros(12),
            extras={},
        )
        for number, term in enumerate(self.terms):
            state = term.reset(self, state, keys[6] + number)
        return self.sensed(state)

    def observe(self, state: EnvState) -> dict[str, jax.Array]:
        """The `actor`'s and the `critic`'s inputs, and what terms add for the learner."""
        now = self.controller.observe(state.carry, state.sensed, state.command)
        obs = {"actor": self.controller.observation(now).values, "critic": self.critic_features(state).values}
        return obs | {name: x for term in self.terms for name, x in term.observations(self, state, now).items()}

    def critic_features(self, state: EnvState) -> Features:
        now = critic.true_percept(self, state)
        added = (features for term in self.terms for features in term.critic_features(self, state, now))
        return mirror.join(critic.privileged(self, state, now), *added)

    def step(self, before: EnvState, action: jax.Array, params: CurriculumParams | None = None) -> Transition:
        now = self.controller.observe(before.carry, before.sensed, before.command)
        carry, drive = self.controller.actuate(now.carry, action)
        kp, kd = drive.kp * before.gain_factor, drive.kd * before.gain_factor
        drive = drive._replace(target=drive.target - before.encoder_offset_rad, kp=kp, kd=kd)
        body, substeps = self._physics(before.body, drive, before.world)
        moment = self._moment(before, now._replace(carry=carry), body, substeps)

        rewards = {
            name: weight * prod(term.reward_scale(name, moment) for term in self.terms) * REWARDS[name](moment)
            for name, weight in (params or self.curriculum.final).weights.items()
        }
        total = sum(rewards.values(), jnp.zeros(()))
        per_second = jnp.maximum(total, 0) if self.task.clip_reward else total
        diverged = ~jnp.isfinite(jnp.sum(body.qvel) + total)
        fell = jnp.array([TERMINATIONS[name](moment) for name in self.task.terminations], bool).any()

        state = self._after(before, moment, body)
        for term in self.terms:
            state = term.after_step(moment, state)
        state = self.sensed(state)
        metrics = {f"reward/{name}": value for name, value in rewards.items()} | self._metrics(moment, before)
        metrics |= {"reward": per_second, "falls_per_s": (fell & ~diverged) / self.dt_s}
        return Transition(state, self.dt_s * per_second, fell | diverged, diverged, metrics)

    def apply_events(
        self, state: EnvState, key: jax.Array, steps: int, params: CurriculumParams | None = None
    ) -> EnvState:
        """The interval events that fell due in the last `steps`."""
        events = self._events(params or self.curriculum.final)
        for event, event_key in zip(events, jax.random.split(key, len(events)), strict=True):
            state = event.if_due(self, state, event_key, steps)
        return state

    def remember(self, state: EnvState, beliefs: dict[str, jax.Array]) -> EnvState:
        """After a step: what the terms' networks believed before it, which only a learner can run."""
        return state._replace(carry=self.controller.remember(state.carry, beliefs))

    def sensed(self, state: EnvState) -> EnvState:
        """With the terms' own sensors read."""
        for term in self.terms:
            state = term.sense(self, state)
        return state

    def _events(self, params: CurriculumParams) -> list[Event]:
        def new_command(env: Scene, state: EnvState, key: jax.Array) -> EnvState:
            carry, command = self._resample_command(key, state.carry, params)
            return state._replace(carry=carry, command=command)

        return [
            Event(new_command, self.commands.every_s, periodic=True),
            Event(push(self.randomisation.push_m_s), self.randomisation.push_every_s, periodic=True),
            *self.events,
        ]

    def _resample_command(self, key: jax.Array, carry: Carry, params: CurriculumParams) -> tuple[Carry, jax.Array]:
        keys = jax.random.split(key, 1 + len(self.terms))
        command = randomisation.draw_command(keys[0], self.commands)
        for term, term_key in zip(self.terms, keys[1:], strict=True):
            carry, command = term.with_command(self, term_key, carry, command, params)
        return carry, command

    def _after(self, before: EnvState, moment: Moment, body: Body) -> EnvState:
        recent, substeps = sensing.remember(before.recent, moment.sensors), moment.substeps
        late = sensing.delayed(recent, before.latency_steps)
        late = late._replace(joint_pos=late.joint_pos + before.encoder_offset_rad)
        noise_key = before.key + before.age.astype(before.key.dtype)  # as distinct as `fold_in` makes it, for no work
        return before._replace(
            age=before.age + 1,
            body=body,
            carry=moment.carry,
            sensed=sensing.corrupted(noise_key, late, self.hardware, before.noise_scale),
            recent=recent,
            air_s=jnp.where((substeps.gap_m < 0).any(axis=0), 0, before.air_s + self.dt_s),
            gap_m=substeps.gap_m[-1],
            torque_nm=substeps.torque_nm.mean(axis=0),
        )

    def _moment(self, before: EnvState, now: Percept, body: Body, substeps: Substeps) -> Moment:
        ground, knees = before.world.terrain, substeps.knees_m[-1]
        touching = jnp.concatenate([before.gap_m[None], substeps.gap_m]) < 0
        x, y, _ = jnp.concatenate([body.qpos[None, :3], knees]).T
        hips = self.robot.model.body_pos[self.robot.links[:2, 0]].mean(axis=0)
        chin = body.qpos[:3] + sensing.rotated(body.qpos[3:7], hips + self.robot.leg_length_m * jnp.array(CHIN))
        moment = Moment(
            robot=self.robot,
            settings=self.task,
            dt_s=self.dt_s,
            command=now.command,
            moving=now.moving,
            sensors=sensing.true_sensors(body, touching[-1]),
            sensors_before=jax.tree.map(lambda x: x[0], before.recent),
            velocity=sensing.in_trunk_frame(body, body.qvel[:3]),
            height_m=body.qpos[2] - ground.datum_m(x, y),
            action=now.carry["action"],
            action_before=before.carry["action"],
            drive=self.controller.actuate(now.carry, now.carry["action"])[1],
            drive_before=self.controller.actuate(now.carry, before.carry["action"])[1],
            substeps=substeps,
            touchdowns=touching[1:] & ~touching[:-1],
            air_s=before.air_s,
            knee_heights_m=knees[:, 2] - ground.height(x, y)[1:],
            chin_height_m=chin[2] - ground.height(chin[0], chin[1]),
            clearance_m=self._clearance_m(before, now.command, body, substeps.feet_m[-1]),
            torque_before_nm=before.torque_nm,
            carry=now.carry,
            swing_height_m=self.task.swing_height_m,
        )
        for term in self.terms:
            moment = term.describe(moment, now)
        return moment

    def _clearance_m(self, state: EnvState, command: jax.Array, body: Body, feet: jax.Array) -> jax.Array:
        """Unlike a foot's distance from the ground, this keeps growing as it rises beside a wall."""
        way = jnp.append(command[:2], 0) / jnp.maximum(jnp.linalg.norm(command[:2]), 0.1)
        ahead = feet + CLEARANCE_AHEAD_M * sensing.rotated(body.qpos[3:7], way)
        under, before = (state.world.terrain.height(place[:, 0], place[:, 1]) for place in (feet, ahead))
        return feet[:, 2] - self.robot.foot_radius_m - jnp.maximum(under, before)

    def _metrics(self, m: Moment, state: EnvState) -> dict[str, Any]:
        speed = jnp.hypot(m.substeps.rise_m_s, m.substeps.slide_m_s)
        landings = m.touchdowns & (m.air_s >= LANDING_AIR_S)
        metrics = {
            "tracking": sum((REWARDS[name](m) for name in TRACKING), jnp.zeros(())),
            "landings_per_s": landings.sum() / self.dt_s,
            "landing_speeds_per_s": (landings * speed).sum() / self.dt_s,
        }
        if self.curriculum.second.least_following:
            metrics |= following.asked_and_made(m.command, jnp.append(m.velocity[:2], m.sensors.gyro[2]))
        return metrics | {name: x for term in self.terms for name, x in term.metrics(m, state).items()}
