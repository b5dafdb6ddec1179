"""The evaluator: level walks, command tracking and ramps in C MuJoCo. docs/evaluation.md describes each."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Protocol

import joblib
import numpy as np

from qw_jax import runtime
from qw_jax.errors import InputError
from qw_jax.evaluation.drivers import Driver
from qw_jax.evaluation.hardware import HardwareModel
from qw_jax.evaluation.measures import find_swings, measure_runs, real_landings
from qw_jax.evaluation.settings import Conditions
from qw_jax.evaluation.simulation import Simulation
from qw_jax.evaluation.tables import spread
from qw_jax.evaluation.trace import Trace
from qw_jax.evaluation.varied_hardware import varied
from qw_jax.machine import usable_cores
from qw_jax.robots.robot import Robot
from qw_jax.robots.size import DOG, TOY, USUAL_TURN_RAD_S
from qw_jax.runs.policy import StoredPolicy
from qw_jax.studies.loudness import level_db
from qw_jax.terrain.geometry import Geometry
from qw_jax.terrain.level import LEVEL
from qw_jax.terrain.names import lay_out
from qw_jax.terrain.protocol.ramp import Ramp

SETTLE_S, MEASURE_S = 2.0, 10.0
RAMP_TIME_S, RAMP_TRIES, STEEPEST_RAMP_DEG = 20, 4, 30
RUNS_AT_ONCE, BATCHES_AT_ONCE = 50, 3  # a batch's trace takes 270 MB
SOUND_RUNS = 4
SPEED_TOLERANCE = 0.01  # as a share of the wanted speed
COMMANDS = {
    "forward": (1, 0, 0),
    "backward": (-1, 0, 0),
    "left": (0, 1, 0),
    "right": (0, -1, 0),
    "turn left": (0, 0, 1),
    "turn right": (0, 0, -1),
    "stand": (0, 0, 0),
}


def finite(value: Any) -> float | None:
    """A figure for JSON, which has no NaN."""
    return float(value) if np.isfinite(value) else None


def footstep_sound(trace: Trace, run: int = 0, floor: str = "wood") -> np.ndarray:
    """Simulated sound of one run on a level floor, at 48 kHz."""
    from qw_jax.studies.footsteps import synthesise  # SciPy is slow to load, and the gaits' workers make no sound

    calf_kg = trace.robot.model.body_mass[trace.robot.links[0, 2]]
    normal_first = trace.foot_velocity[:, run][..., [2, 0, 1]]
    radius_m = trace.robot.foot_radius_m
    return synthesise(trace.contact[:, run], normal_first, trace.load_n[:, run], trace.dt_s, calf_kg, radius_m, floor)


def check_conditions(policy: StoredPolicy, conditions: Conditions) -> None:
    """Refuse an input that the policy would ignore or clamp."""
    for name, kind in (("frequency", "a single gait"), ("quiet", "a dial")):
        if getattr(conditions, name) is not None and name not in policy.controller.inputs:
            raise InputError(f"--{name} is for a policy with {kind}, which {policy.name} is not; leave it out.")
    for gait in policy.recipe.controller.gaits.values() if conditions.frequency else ():
        low, high = gait.frequency_hz
        if not low <= (conditions.frequency or low) <= high:
            raise InputError(
                f"{policy.name} was trained from {low:g} to {high:g} Hz; choose a --frequency in that range."
            )


class Subject(Protocol):
    """What is evaluated: a `StoredPolicy`, or any other controller with its robot."""

    @property
    def robot(self) -> Robot: ...
    @property
    def controller(self) -> Driver: ...


class Driven(NamedTuple):
    """A robot with a controller that is not a stored policy."""

    robot: Robot
    controller: Driver


@dataclass(frozen=True)
class Evaluator:
    """Runs one controller in C MuJoCo, and takes the measurements that the protocols are made of."""

    policy: Subject
    seed: int = 0
    conditions: Conditions = field(default_factory=Conditions)
    threads: int | None = None
    top_m_s: float = np.inf  # the fastest command that the controller takes

    @property
    def gait_names(self) -> list[str]:
        return self.policy.controller.metadata.get("gait_names") or []

    @property
    def _small(self) -> bool:
        return self.policy.robot.size.is_small

    @property
    def usual_speed_m_s(self) -> float:
        return self.policy.robot.size.usual_speed_m_s

    @property
    def least_step_m(self) -> float:
        """The lowest swing that counts as a step."""
        return (0.004 if self._small else 0.02) * self.policy.robot.size.length_ratio

    @property
    def house_scale(self) -> float:
        """Its size over a Go2's, by which sills, steps and stairs are scaled."""
        return self.policy.robot.size.length_ratio * (TOY.leg_length_m / DOG.leg_length_m if self._small else 1)

    @property
    def friction(self) -> float:
        return 0.55 if self._small else 1.0

    def course(self, terrain: str | None, number: int = 0) -> Geometry:
        """The terrain of one try. The try's number lays it out, so every controller meets the same ones."""
        return lay_out(terrain, self.seed, number, self.house_scale)

    def simulation(
        self,
        runs: Iterable[int],
        ground: Geometry | Sequence[Geometry] = LEVEL,
        hardware: HardwareModel | Sequence[HardwareModel] | None = None,
    ) -> Simulation:
        """A robot for each run's number, which seeds its start. `hardware` replaces that of the conditions."""
        given, seeds = self.conditions, [(self.seed, run) for run in runs]
        if hardware is None and given.vary_hardware:
            hardware = [varied(given, seed) for seed in seeds]
        return Simulation(
            self.policy.robot,
            self.policy.controller,
            ground,
            seeds,
            hardware or given,
            friction=self.friction,
            frequency=given.frequency or runtime.OPTIONAL["frequency"],
            quiet=runtime.OPTIONAL["quiet"] if given.quiet is None else given.quiet,
            height_map=given.height_map,
            threads=self.threads,
        )

    def command_for(self, speed_m_s: float) -> float:
        """The forward command at which the robot really goes this fast, or the nearest that its range allows."""
        top = self.policy.controller.metadata["command_limits"][0][1]
        low, high, command, tried = 0.0, top, min(speed_m_s, top), {}
        for _ in range(8):
            trace = self.simulation(range(2)).run(np.array([command, 0, 0]), SETTLE_S + MEASURE_S / 2)
            error = float(trace.after(SETTLE_S).velocity[..., 0].mean()) - speed_m_s
            tried[command] = abs(error)
            if abs(error) < SPEED_TOLERANCE * speed_m_s or (error < 0 and command == top):
                break
            low, high = (command, high) if error < 0 else (low, command)
            guess = min(command - error, top)
            command = guess if low < guess <= high and guess not in tried else (low + high) / 2
        return min(tried, key=tried.__getitem__)

    def walk(self, command_m_s: float, runs: int) -> tuple[dict[str, Any], Trace]:
        """A level walk's measures, as means over the runs that stay up, and the trace of its first few runs."""
        firsts = range(0, runs, RUNS_AT_ONCE)
        # A core for each batch wastes less than several cores for one, which wait for Python after every physics step.
        evaluator = replace(self, threads=1) if len(firsts) > 1 else self

        def batch(first: int) -> tuple[dict[str, np.ndarray], np.ndarray, Trace | None]:
            simulation = evaluator.simulation(range(first, min(first + RUNS_AT_ONCE, runs)))
            whole = simulation.run(np.array([command_m_s, 0, 0]), SETTLE_S + MEASURE_S)
            trace = whole.after(SETTLE_S)
            return measure_runs(trace, self.least_step_m), whole.fell, None if first else trace

        workers = joblib.Parallel(self.threads or min(usable_cores(), BATCHES_AT_ONCE), backend="threading")
        measured, fell, traces = zip(*workers(map(joblib.delayed(batch), firsts)), strict=True)
        up = ~np.concatenate(fell)
        means = {name: spread(np.concatenate([m[name] for m in measured])[up])[0] for name in measured[0]}
        levels = [
            level_db(footstep_sound(traces[0], int(run))) for run in np.flatnonzero(up[:RUNS_AT_ONCE])[:SOUND_RUNS]
        ]
        sound = {"simulated_level_db": spread(levels)[0]}
        return {"command_m_s": command_m_s, **means, **sound, "falls": int((~up).sum()), "runs": runs}, traces[0]

    def command_tracking(self) -> dict[str, Any]:
        """The mean velocity and the rate of landings under each kind of command."""
        commands = np.array(list(COMMANDS.values())) * [self.usual_speed_m_s, self.usual_speed_m_s, USUAL_TURN_RAD_S]
        whole = self.simulation(range(len(commands))).run(commands, SETTLE_S + MEASURE_S)
        trace = whole.after(SETTLE_S)
        swings = find_swings(trace)
        landings = np.bincount(swings.run, real_landings(swings), len(commands)) / trace.seconds
        return {
            name: {
                "command": commands[i].tolist(),
                "measured": [finite(x) for x in trace.velocity[:, i].mean(axis=0, dtype=float)],
                "landings_per_s": float(landings[i]),
                "fell": bool(whole.fell[i]),
            }
            for i, name in enumerate(COMMANDS)
        }

    def crosses_ramp(self, degrees: int) -> bool:
        """Whether every try gets all four feet past the ramp's top in time, from a start on the floor before it."""
        robot = self.policy.robot
        front_hip_m = float(robot.model.body_pos[robot.links[0, 0], 0])
        ramp = Ramp(degrees, start_m=front_hip_m + robot.leg_length_m / 2)
        simulation = self.simulation(range(RAMP_TRIES), ramp)
        top_x, top_z = ramp.top_m
        crossed = np.zeros(RAMP_TRIES, bool)

        def all_across(simulation: Simulation) -> bool:
            feet = simulation.foot_position
            crossed[:] |= ((feet[..., 0] > top_x) & (feet[..., 2] > top_z)).all(axis=1)
            return bool(crossed.all())

        for _ in range(RAMP_TIME_S):
            if simulation.run(np.array([self.usual_speed_m_s, 0, 0]), 1.0, all_across).fell.any():
                return False
            if crossed.all():
                return True
        return False

    def steepest_ramp_deg(self) -> int:
        """The steepest ramp that it climbs: the last whole degree before the first that fails."""
        return next(
            (deg - 1 for deg in range(1, STEEPEST_RAMP_DEG + 1) if not self.crosses_ramp(deg)), STEEPEST_RAMP_DEG
        )
