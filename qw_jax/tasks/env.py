"""The one environment: a Brax `Env` for a single robot, to be batched with `jax.vmap`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import jax
import jax.numpy as jnp

from qw_jax.control import height_map, mirror
from qw_jax.control.controller import Carry, Controller
from qw_jax.control.mirror import Mirror
from qw_jax.imports import Env, State
from qw_jax.sim.course import Course
from qw_jax.sim.engines import make_step
from qw_jax.sim.physics import Body, Step, Substeps
from qw_jax.sim.robot import Robot
from qw_jax.sim.terrain import Terrain, surface
from qw_jax.sim.training_model import solver_passes
from qw_jax.tasks import courses, following, randomisation, sensing, steering
from qw_jax.tasks.curriculum import Lesson, Schedule
from qw_jax.tasks.episode import Episode, privileged
from qw_jax.tasks.gait_rewards import power
from qw_jax.tasks.moment import Moment
from qw_jax.tasks.rewards import REWARDS, TRACKING
from qw_jax.tasks.settings import Commands, Hardware, Randomisation, Sturdy, TaskSettings

FALLEN_UPRIGHTNESS = 0.7  # cosine of the trunk's tilt
FALLEN_HEIGHT_SHARE = 0.6  # of the standing height


@dataclass(frozen=True, eq=False)
class Locomotion(Env):
    """`done` marks a fall or a NaN. Between rollouts, the learner resets those and calls `surprise`.

    A `lesson` is the curriculum's settings; by default, its last.
    """

    robot: Robot
    controller: Controller
    task: TaskSettings
    commands: Commands
    varied: Randomisation
    hardware: Hardware
    curriculum: Schedule
    engine: str
    sturdy: Sturdy
    teacher: Callable[[Carry, jax.Array], dict[str, jax.Array]] | None = None  # an action to imitate, and its weight

    @property
    def dt_s(self) -> float:
        return 1 / self.controller.settings.rate_hz

    @property
    def episode_steps(self) -> int:
        return self._steps(self.task.episode_s)

    @property
    def event_steps(self) -> int:
        """The most steps that may pass between two calls of `surprise`."""
        balls_s = [courses.BALL_EVERY_S] if self.curriculum.courses else []
        return self._steps(min(self.commands.every_s, self.varied.push_every_s, *balls_s))

    @cached_property
    def _physics(self) -> Step:
        passes = solver_passes(self.engine, self.varied.friction[0])
        with jax.ensure_compile_time_eval():
            return make_step(self.engine, self.robot, self.dt_s / self.task.substeps, self.task.substeps, passes)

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
        return mirror.of(lambda: privileged(self.robot, self.controller, self.start(jax.random.PRNGKey(0))))

    def reset(self, rng: jax.Array) -> State:
        episode = self.start(rng)
        return State(episode, self.observe(episode), reward=jnp.zeros(()), done=jnp.zeros(()))

    def step(self, state: State, action: jax.Array, lesson: Lesson | None = None) -> State:
        before: Episode = state.pipeline_state
        carry, _ = self.controller.observe(before.carry, before.sensed, before.command)
        carry, drive = self.controller.actuate(carry, action)
        if before.gain_factor is not None:
            drive = drive._replace(kp=drive.kp * before.gain_factor, kd=drive.kd * before.gain_factor)
        if before.encoder_offset_rad is not None:
            drive = drive._replace(target=drive.target - before.encoder_offset_rad)
        body, substeps = self._physics(before.body, drive, before.world)
        moment = self._moment(before, carry, body, substeps)

        terms = {
            name: weight * self.sturdy.rewards.get(name, 1) ** moment.loudness * REWARDS[name](moment)
            for name, weight in (lesson or self.curriculum.last_lesson).weights.items()
        }
        total = sum(terms.values(), jnp.zeros(()))
        reward = self.dt_s * (jnp.maximum(total, 0) if self.task.clip_reward else total)
        broken = ~jnp.isfinite(jnp.sum(body.qvel) + total)
        low = moment.height_m < FALLEN_HEIGHT_SHARE * self.robot.standing_height_m
        fallen = low | (-moment.sensors.gravity[2] < FALLEN_UPRIGHTNESS)

        recent = sensing.remember(before.recent, moment.sensors)
        late = sensing.delayed(recent, before.latency_steps)
        if before.encoder_offset_rad is not None:
            late = late._replace(joint_pos=late.joint_pos + before.encoder_offset_rad)
        noise_key = before.key + before.age.astype(before.key.dtype)  # as distinct as `fold_in` makes it, for no work
        episode = before._replace(
            age=before.age + 1,
            body=body,
            carry=carry,
            sensed=sensing.corrupted(noise_key, late, self.hardware, before.noise_scale),
            recent=recent,
            air_s=jnp.where((substeps.gap_m < 0).any(axis=0), 0, before.air_s + self.dt_s),
            gap_m=substeps.gap_m[-1],
            torque_nm=None if before.torque_nm is None else substeps.torque_nm.mean(axis=0),
        )
        episode = self._with_fresh_map(episode)
        metrics = {f"reward/{name}": value for name, value in terms.items()} | self._measure(
            moment, before.world.terrain
        )
        metrics |= {"reward": reward / self.dt_s, "falls_per_s": (fallen & ~broken) / self.dt_s}
        done = (fallen | broken).astype(float)
        return State(episode, self.observe(episode), reward, done, metrics, info={"broken": broken})

    def start(self, key: jax.Array, lesson: Lesson | None = None) -> Episode:
        keys, lesson = jax.random.split(key, 8), lesson or self.curriculum.last_lesson
        latency_ms, luck, gain_factor, mapped = randomisation.uniform(
            keys[4], self.hardware.latency_ms, (0, 1), self.hardware.gain_factor, (0, 1)
        )
        carry, command = self._orders(keys[3], self.controller.start(), lesson)
        unrest, ball_n_s = (luck >= self.varied.calm_share).astype(float), None
        rougher = self.sturdy.ground ** self._loudness(carry)
        world = randomisation.draw_world(keys[0], self.varied, self.hardware, rougher)
        world = world._replace(force_n=unrest * world.force_n, torque_nm=unrest * world.torque_nm)
        if self.curriculum.courses:
            ground, ball_n_s = courses.draw_course(keys[5], self.curriculum.courses, rougher * lesson.terrain_level)
            world = world._replace(terrain=ground)
        body = randomisation.draw_start(keys[1], self.robot, world.terrain)
        kept, sensors = sensing.readings_to_keep(self.hardware, self.dt_s), sensing.true_sensors(body, jnp.zeros(4))
        most = self.hardware.encoder_offset_rad
        episode = Episode(
            key=keys[2],
            age=jnp.zeros((), int),
            body=body,
            world=world,
            command=command,
            carry=carry,
            sensed=sensors,
            noise_scale=unrest,
            recent=jax.tree.map(lambda x: jnp.tile(x, (kept, 1)), sensors),
            latency_steps=latency_ms / 1000 / self.dt_s,
            air_s=jnp.zeros(4),
            gap_m=jnp.zeros(4),
            gain_factor=None if self.hardware.gain_factor == (1, 1) else gain_factor,
            torque_nm=jnp.zeros(12) if "smooth_torque" in lesson.weights else None,
            encoder_offset_rad=unrest * jax.random.uniform(keys[6], (12,), float, -most, most) if most else None,
            ball_n_s=ball_n_s,
            mapped=(mapped >= self.task.blind_share).astype(float) if carry.clock else None,
        )
        return self._with_fresh_map(episode)

    def observe(self, episode: Episode) -> dict[str, jax.Array]:
        """With an encoder, the learner adds its estimate to `actor`, and trains it on `velocity`."""
        carry, seen = self.controller.observe(episode.carry, episode.sensed, episode.command)
        obs = {"actor": seen.values, "critic": privileged(self.robot, self.controller, episode).values}
        if carry.window is not None:
            obs |= {"window": carry.window, "aim": self.controller.aim(carry, episode.command)}
            obs["velocity"] = sensing.in_trunk_frame(episode.body, episode.body.qvel[:3])
        return obs | self.teacher(carry, seen.values) if self.teacher else obs

    def surprise(self, episode: Episode, key: jax.Array, steps: int, lesson: Lesson | None = None) -> Episode:
        """The new orders and the blows that fell due in the last `steps`."""

        def due(every_s: float) -> jax.Array:
            return episode.age % self._steps(every_s) < steps

        keys = jax.random.split(key, 4)
        orders = self._orders(keys[0], episode.carry, lesson or self.curriculum.last_lesson)
        carry, command = jax.tree.map(
            lambda new, old: jnp.where(due(self.commands.every_s), new, old), orders, (episode.carry, episode.command)
        )
        kick = due(self.varied.push_every_s) * self.varied.push_m_s * randomisation.uniform(keys[1], (-1, 1), (-1, 1))
        body = episode.body._replace(qvel=episode.body.qvel.at[:2].add(kick))
        if episode.ball_n_s is not None:
            body = courses.hit(keys[2], self.robot, body, episode.ball_n_s, steps * self.dt_s)
        carry = steering.scrambled(keys[3], self.controller, carry)
        return episode._replace(command=command, carry=carry, body=body)

    def heights(self, episode: Episode) -> jax.Array:
        assert episode.mapped is not None
        return episode.mapped * steering.ground_heights(episode.world.terrain, episode.body)

    def _with_fresh_map(self, episode: Episode) -> Episode:
        if episode.mapped is None:
            return episode
        return episode._replace(carry=episode.carry._replace(relief_m=height_map.relief_m(self.heights(episode))))

    def _orders(self, key: jax.Array, carry: Carry, lesson: Lesson) -> tuple[Carry, jax.Array]:
        command = randomisation.draw_command(key, self.commands)
        return steering.with_orders(jax.random.fold_in(key, 1), self.controller, carry, command, lesson.speed_level)

    def _loudness(self, carry: Carry) -> jax.Array | int:
        quietness = self.controller.quietness(carry)
        return 0 if quietness is None else 1 - quietness[0]

    def _steps(self, seconds: float) -> int:
        return max(1, round(seconds / self.dt_s))

    def _moment(self, before: Episode, carry: Carry, body: Body, substeps: Substeps) -> Moment:
        touching = jnp.concatenate([before.gap_m[None], substeps.gap_m]) < 0
        places = jnp.concatenate([body.qpos[None, :3], substeps.knees_m[-1]])
        ground_m = surface(before.world.terrain, places[:, 0], places[:, 1])[0]
        command, loudness = self.controller.aim(carry, before.command), self._loudness(carry)
        leg_phases, stepping = self.controller.leg_phases(carry, command) or (None, jnp.zeros(()))
        return Moment(
            robot=self.robot,
            settings=self.task,
            dt_s=self.dt_s,
            command=command,
            moving=self.controller.moving(command),
            sensors=sensing.true_sensors(body, touching[-1]),
            sensors_before=jax.tree.map(lambda x: x[0], before.recent),
            velocity=sensing.in_trunk_frame(body, body.qvel[:3]),
            height_m=body.qpos[2] - (ground_m.mean() if self.curriculum.courses else ground_m[0]),
            action=carry.action,
            action_before=before.carry.action,
            drive=self.controller.actuate(carry, carry.action)[1],
            drive_before=self.controller.actuate(carry, before.carry.action)[1],
            substeps=substeps,
            touchdowns=touching[1:] & ~touching[:-1],
            air_s=before.air_s,
            knee_heights_m=places[1:, 2] - ground_m[1:],
            clearance_m=courses.clearance_m(self.robot, before.world.terrain, body, command, substeps.feet_m[-1]),
            leg_phases=leg_phases,
            stepping=stepping,
            swing_height_m=self.task.swing_height_m * self.sturdy.swing_height**loudness,
            relief_m=jnp.zeros(()) if carry.relief_m is None else carry.relief_m[0],
            torque_before_nm=before.torque_nm,
            loudness=loudness,
        )

    def _measure(self, m: Moment, terrain: Terrain | Course) -> dict[str, jax.Array]:
        speed = jnp.hypot(m.substeps.rise_m_s, m.substeps.slide_m_s)
        landings = m.touchdowns & (m.air_s >= 0.025)
        measures = {
            "tracking": sum((REWARDS[name](m) for name in TRACKING), jnp.zeros(())),
            "landings_per_s": landings.sum() / self.dt_s,
            "landing_speeds_per_s": (landings * speed).sum() / self.dt_s,
        }
        if self.curriculum.second.least_following:
            measures |= following.asked_and_made(m.command, jnp.append(m.velocity[:2], m.sensors.gyro[2]))
        if self.controller.settings.gaits:
            measures |= {"power_w": power(m), "speed_m_s": m.velocity[0], "agreement": REWARDS["contact_match"](m)}
            measures["fastest_joint_rad_s"] = REWARDS["fastest_joint"](m)
        if isinstance(terrain, Course):
            edges = terrain.step_m + terrain.depth_m > 0
            asked, made = (edges * jnp.sum(m.command[:2] * speed[:2]) for speed in (m.command, m.velocity))
            wanted_m_s = jnp.maximum(jnp.linalg.norm(m.command[:2]), 0.1)
            measures |= {"asked_over_edges_m_s": asked / wanted_m_s, "made_over_edges_m_s": made / wanted_m_s}
        return measures
