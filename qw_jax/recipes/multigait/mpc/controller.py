"""The trot: a clock says which feet stand; those push with the planned forces, and the others swing."""

import math
from typing import Any

import numpy as np

from qw_jax.recipes.multigait.mpc.body import Body, cross_matrix
from qw_jax.recipes.multigait.mpc.forces import ForcePlanner
from qw_jax.recipes.multigait.mpc.settings import MpcSettings
from qw_jax.recipes.multigait.mpc.swing import raibert_footholds, swing_path
from qw_jax.robots.motors import smooth_friction
from qw_jax.robots.robot import Robot

RATE_HZ, STEPS_PER_PLAN = 100, 2
COMMAND_LIMITS = np.array([[-1.0, 2.5], [-0.5, 0.5], [-1.5, 1.5]])
MOST_ACCELERATION = np.array([2.0, 1.0, 4.0])  # of the command, per second
TRIM_PER_S, MOST_TRIM = 1.5, 0.3  # integral action on the velocity error
TROT = np.array([0, 0.5, 0.5, 0])
STILL_M_S, CENTRING_PER_S = 0.15, 3.0
EARLIEST_LANDING = 0.7  # of the swing: a contact after this ends it
REACHING_KD = 1.0  # slows a foot that should stand but has not found the ground


class ConvexMpc:
    """Runs in a `Simulation` as a `runtime.Controller` does. Unlike a policy, it is told the trunk's true velocity."""

    rate_hz = RATE_HZ

    def __init__(self, robot: Robot, settings: MpcSettings | None = None) -> None:
        self.robot, self.settings = robot, settings or MpcSettings()
        self.inputs = ["joint_pos", "joint_vel", "gravity", "gyro", "contact", "trunk_velocity", "command"]
        self.metadata: dict[str, Any] = {"command_limits": COMMAND_LIMITS.tolist(), "gait_names": ["trot"]}
        self.reset()

    def reset(self) -> None:
        self._body, self._planner = Body(self.robot), ForcePlanner(self.robot.mass_kg, self.settings)
        homes = self._body.home_feet[:, :2]
        self._homes = (homes - homes.mean(axis=0)) * [1, self.settings.width_share] + self._body.centre_of_mass[:2]
        self._footprints = self._body.feet  # where each foot last stood
        self._command, self._trim, self._forces = np.zeros(3), np.zeros(3), np.zeros((4, 3))
        self._phase, self._standing, self._swing = 0.0, True, np.zeros(4, bool)
        self._plan_age = STEPS_PER_PLAN

    def step(self, **inputs: Any) -> dict[str, np.ndarray]:
        angles, speeds, gravity, gyro, contact, velocity, command = (np.asarray(inputs[x], float) for x in self.inputs)
        body = self._body
        body.measure(angles, speeds, gravity, gyro, velocity)
        self._follow(command)
        self._track_ground()
        before, progress = self._swing, self._tick(contact > 0.5)
        if self._plan_age >= STEPS_PER_PLAN or (before != self._swing).any():
            self._forces, self._plan_age = self._plan(), 0
        self._plan_age += 1

        swing = self._swing.repeat(3)
        offset, wanted_speed, acceleration = swing * self._swing_joints(progress)
        kd = np.where(swing, self.settings.swing_kd, REACHING_KD * (contact < 0.5).repeat(3))
        pushing = np.einsum("lij,li->lj", body.jacobians(body.soles), self._forces).ravel()
        friction = smooth_friction(self.robot.joint_friction_nm, np.where(swing, wanted_speed, speeds))
        return {
            "target": angles + offset + wanted_speed / RATE_HZ / 2,  # the motors hold it for a whole step
            "kp": self.settings.swing_kp * swing,
            "kd": kd,
            "torque": body.torques_for(acceleration) + kd * wanted_speed - pushing - friction,
            "swing": self._swing.astype(float),
            "gait": np.ones(1),
            "stride_hz": np.array([self._stride_hz]),
        }

    @property
    def _stride_hz(self) -> float:
        return self.settings.stride_hz + self.settings.stride_hz_per_m_s * math.hypot(*self._command[:2])

    def _follow(self, command: np.ndarray) -> None:
        most = MOST_ACCELERATION / RATE_HZ
        change = command.clip(*COMMAND_LIMITS.T) - self._command
        self._command = self._command + change.clip(-most, most)
        error = self._command - [*self._body.velocity[:2], self._body.spin[2]]
        settled = abs(change) <= most
        self._trim = (self._trim + settled * TRIM_PER_S / RATE_HZ * error).clip(-MOST_TRIM, MOST_TRIM)

    def _track_ground(self) -> None:
        """Carry the footprints along with the heading frame, and fit a plane to them."""
        body, prints = self._body, self._footprints
        carried = prints - (body.velocity + body.spin[2] * prints[:, [1, 0, 2]] * [-1, 1, 0]) / RATE_HZ
        self._footprints = prints = np.where(self._swing[:, None], carried, body.feet)
        plane = np.linalg.lstsq(np.column_stack([prints[:, :2], np.ones(4)]), prints[:, 2])[0]
        self._slope, self._ground_m = plane[:2], plane[2]

    def _tick(self, contact: np.ndarray) -> np.ndarray:
        """Advance the clock, which rests between swings when there is nowhere to go. Gives each swing's progress."""
        phase = self._phase + self._stride_hz / RATE_HZ
        if phase // 0.5 > self._phase // 0.5 or self._standing:
            self._standing = math.hypot(*self._command) < 1e-6 and math.hypot(*self._body.velocity[:2]) < STILL_M_S
        self._phase = phase // 0.5 / 2 if self._standing else phase
        progress = (self._phase + TROT) % 1 / self.settings.swing_share
        landed = (progress > EARLIEST_LANDING) & (contact | ~self._swing)
        self._swing = (progress < 1) & ~landed & (not self._standing)
        return progress

    def _footholds(self) -> np.ndarray:
        stance_s = (1 - self.settings.swing_share) / self._stride_hz
        velocity, gain_s = self._body.velocity[:2], self.settings.foothold_gain_s
        return raibert_footholds(self._homes, velocity, self._command, stance_s, gain_s)

    def _on_ground(self, points: np.ndarray) -> np.ndarray:
        return np.concatenate([points, (points @ self._slope + self._ground_m)[..., None]], axis=-1)

    def _plan(self) -> np.ndarray:
        body, settings, ends_s = self._body, self.settings, self._planner.times_s[:, None]
        wanted, starts_s = self._command + self._trim, ends_s - settings.step_s
        if self._standing:
            wanted = np.append(CENTRING_PER_S * (body.feet.mean(axis=0) - body.centre_of_mass)[:2], 0)
        velocity = np.append(wanted[:2], wanted[:2] @ self._slope)
        height_m = self._ground_m + settings.height_share * self.robot.leg_length_m
        rates = np.array([0, 0, wanted[2], *velocity])
        pose = np.array([0, -np.arctan(self._slope[0]), 0, 0, 0, height_m]) + rates * ends_s
        reference = np.hstack([pose, np.broadcast_to(rates, pose.shape)])

        cycle = (self._phase + TROT) % 1 + self._stride_hz * starts_s
        down = (cycle < 1) & ~self._swing | self._standing  # still where it is now
        stance = down | (cycle % 1 >= settings.swing_share)
        landing_s = (cycle // 1 + settings.swing_share - cycle[0]) / self._stride_hz
        landed = self._on_ground(self._footholds() + landing_s[..., None] * body.velocity[:2])
        feet = np.where(down[..., None], body.feet, landed) - [0, 0, self.robot.foot_radius_m]
        levers = feet - body.centre_of_mass - (starts_s + settings.step_s / 2)[..., None] * body.velocity

        state = np.concatenate([body.tilt, np.zeros(4), body.spin, body.velocity])
        return self._planner.plan(state, reference, body.rotation @ body.inertia @ body.rotation.T, levers, stance)[0]

    def _swing_joints(self, progress: np.ndarray) -> np.ndarray:
        """For each joint, how far it is from the swing's path, and the path's speed and acceleration."""
        body, seconds = self._body, self.settings.swing_share / self._stride_hz
        landing = self._on_ground(self._footholds() + (seconds * (1 - progress))[:, None] * body.velocity[:2])
        path = swing_path(self._footprints, landing, self.settings.swing_height_m, progress, seconds)
        path[0] -= body.feet
        path[1] -= body.velocity + body.feet @ cross_matrix(body.spin).T
        jacobians = body.jacobians(body.feet)
        transposed = jacobians.transpose(0, 2, 1)
        damped = transposed @ jacobians + 1e-4 * np.eye(3)  # a straight leg is singular
        return np.linalg.solve(damped, transposed @ path.transpose(1, 2, 0)).reshape(12, 3).T
