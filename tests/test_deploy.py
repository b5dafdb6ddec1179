import csv
import itertools
import os
import pty
import select
import signal
import subprocess
import sys
import termios
from pathlib import Path

import numpy as np
import pytest
from dogs import FOOT, SHANK, write_dog
from switches import go2_with_switches

from qw_jax.deploy.clock import Metronome
from qw_jax.deploy.hinges import read_hinges
from qw_jax.deploy.loop import Loop
from qw_jax.deploy.pilots import Gamepad, Keyboard, Mode, Pad, Script, Wish
from qw_jax.deploy.record import Record
from qw_jax.deploy.robot import StopError
from qw_jax.deploy.signals import Signalled
from qw_jax.deploy.stand_in import StandIn
from qw_jax.robots.robot import load_robot
from qw_jax.runtime import Controller

WALKING = 110  # a read of go2-quiet's, soon after it has stood up


class Watched(StandIn):
    """Remembers what it was sent. From read number `after` on, `failure` gives the readings."""

    def __init__(self, controller, failure=None, after=WALKING):
        self.sent, self.reads, self.failure, self.after, self.lost_s = [], 0, failure, after, 0.0
        super().__init__(controller.metadata)
        self.sent.clear()

    def write(self, q, kp, kd, torque):
        sensors = StandIn.read(self)[1]
        asked = kp * (q - sensors["joint_pos"]) - kd * sensors["joint_vel"] + torque
        self.sent.append({"q": q, "kp": kp, "kd": kd, "asked": asked, "height": self.data.qpos[2]})
        super().write(q, kp, kd, torque)

    def read(self):
        self.reads += 1
        age_s, sensors = super().read()
        return self.failure(self, sensors) if self.failure and self.reads > self.after else (age_s, sensors)

    def now(self):
        return super().now() + self.lost_s

    def history(self, name):
        return np.array([each[name] for each in self.sent])


def run(robot, controller, steps=100):
    record = Record(controller)
    Loop(robot, controller, Wish(controller), [Script([0.4, 0, 0], steps)], record).run()
    return record


@pytest.fixture
def go2():
    return Controller("go2-quiet", max_tilt_deg=40)


def test_it_stands_up_gently_walks_and_lies_down_within_the_torque_limits(go2):
    robot = Watched(go2)
    run(robot, go2)
    heights = robot.history("height")
    assert heights[0] < 0.12 and heights[100] > 0.25 and heights[-1] < 0.12
    assert np.abs(np.diff(robot.history("q")[1:101], axis=0)).max() < 0.03
    assert np.diff(heights).min() * go2.rate_hz > -0.4  # it never drops
    assert (np.abs(robot.history("asked")) <= go2.torque_limits).all()
    assert robot.travel_m()[0] == pytest.approx(0.8, rel=0.25)


def test_standing_up_against_a_jammed_leg_keeps_to_the_torque_limit(go2):
    jammed = go2.default_pose + np.eye(12)[1] * 2
    robot = Watched(go2, changed(joint_pos=jammed, joint_vel=np.zeros(12), gravity=[0, 0, -1], contact=[1] * 4), 0)
    run(robot, go2, steps=1)
    asked = np.abs(robot.history("kp") * (robot.history("q") - jammed))[:, 1]
    assert asked.max() == pytest.approx(23.7, abs=0.01)


def stalled(seconds):
    def failure(robot, sensors):
        robot.lost_s += seconds
        return 0, sensors

    return failure


def changed(**readings):
    return lambda _, sensors: (0, sensors | readings)


@pytest.mark.parametrize("after", [30, WALKING])
@pytest.mark.parametrize(
    ("failure", "said"),
    [
        (lambda _, sensors: (0.2, sensors), "200 ms old"),
        (changed(gravity=np.array([0.8, 0, -0.6])), "tilts 53"),
        (changed(joint_vel=np.full(12, np.nan)), "NaN"),
        (changed(joint_vel=np.full(12, 900)), "deg/s"),
        (lambda _, sensors: (0, {"gravity": sensors["gravity"]}), "missing"),
        (stalled(0.2), "stalled for 220 ms"),
        (lambda *_: 1 / 0, "division"),
    ],
)
def test_a_fault_while_standing_up_or_walking_ends_in_a_full_damping_stop(go2, failure, said, after):
    robot = Watched(go2, failure, after)
    with pytest.raises((StopError, ZeroDivisionError), match=said):
        run(robot, go2)
    stiff = robot.history("kp").any(axis=1)
    assert stiff[after - 1] and not stiff[after + 1 :].any() and len(stiff) >= after + 50
    assert (robot.sent[-1]["kd"] == go2.metadata["stop_kd"]).all()


def test_a_misshapen_reading_is_named_before_anything_moves(go2):
    with pytest.raises(StopError, match="'joint_pos' must be 12 numbers"):
        run(robot := Watched(go2, changed(joint_pos=np.zeros(20)), 0), go2)
    assert not robot.history("kp").any()


def test_a_slow_loop_is_stopped_but_one_late_step_or_glitch_is_not(go2):
    with pytest.raises(StopError, match=r"runs at \d\d Hz, and the policy needs 50"):
        run(Watched(go2, stalled(0.01)), go2)

    def twice(robot, sensors):
        robot.lost_s = 0.06
        return 0, sensors | ({"joint_pos": np.full(12, np.nan)} if robot.reads in (40, 150) else {})

    run(robot := Watched(go2, twice, 20), go2)
    assert robot.travel_m()[0] > 0.6 and np.isfinite(robot.history("asked")).all()


def test_a_foot_that_feels_no_ground_lays_it_down_again_unless_it_hangs(tmp_path):
    numb, go2 = changed(contact=[1, 1, 0, 1]), Controller(file := go2_with_switches(tmp_path))
    with pytest.raises(StopError, match=r"^RR felt no ground"):
        run(robot := Watched(go2, numb, 0), go2)
    assert abs(robot.travel_m()[0]) < 0.1 and np.diff(robot.history("height")).min() * 50 > -0.4
    assert run(Watched(go2, numb, 0), Controller(file, hanging=True), steps=5).latency_report()


@pytest.mark.parametrize("name", ["SIGHUP", "SIGINT", "SIGTERM", "SIGQUIT", "SIGTSTP", "SIGUSR1", "SIGALRM"])
def test_a_signal_gives_a_damping_stop_that_more_signals_cannot_cut_short(go2, name):
    number = getattr(signal, name)
    before = signal.getsignal(number)
    robot = Watched(go2, lambda _, sensors: signal.raise_signal(number) or (0, sensors), 10)
    with pytest.raises(Signalled) as raised:
        run(robot, go2)
    assert raised.value.number == number and signal.getsignal(number) == before
    assert robot.history("kp").any(axis=1).tolist()[-51:] == [True] + [False] * 50


def test_a_signal_that_an_sdk_swallows_still_stops_it(go2):
    def swallowing(_, sensors):
        try:
            signal.raise_signal(signal.SIGTERM)
        except BaseException:
            return 0, sensors
        return 0, sensors

    with pytest.raises(Signalled):
        run(Watched(go2, swallowing, 10), go2)


def test_latency_past_the_trained_range_is_reported(go2):
    go2.metadata["config"]["hardware"]["latency_ms"] = [0, 10]
    late = Record(go2)
    for latency_s in [0.004] * 100:
        late.add(0, Mode.WALKING, 0, latency_s, {})
    assert "median 4.0 ms" in late.latency_report() and late.latency_report().endswith("trained for 0 to 10 ms.")
    report = run(Watched(go2, lambda _, sensors: (0.03, sensors), 0), go2, steps=5).latency_report()
    assert float(report.split("median ")[1].split()[0]) >= 30 and "train it with" in report


def test_the_log_holds_every_step_and_is_never_overwritten(qw, refused):
    done = qw("deploy", "a1-dial", "--command", 0.3, 0, 0, "--seconds", 1, "--quiet", 0.75, "--log", "run.csv")
    assert done.returncode == 0 and "trained for" in done.stdout
    rows = list(csv.DictReader(Path("run.csv").read_text().splitlines()))
    modes = [mode for mode, _ in itertools.groupby(row["mode"] for row in rows)]
    assert modes == [
        "passive",
        "standing up",
        "standing",
        "walking",
        "halting",
        "lying down",
        "passive",
        "damping stop",
    ]
    np.testing.assert_allclose(np.diff([float(row["time_s"]) for row in rows]), 0.02, atol=1e-4)
    walking = next(row for row in rows if row["mode"] == "walking")
    assert (walking["command.vx"], walking["quiet"], walking["contact.FL"]) == ("0.3", "0.75", "1")
    assert float(walking["joint_pos.RL_calf_joint"]) == pytest.approx(-1.8, abs=0.3)
    assert "exists already" in refused("deploy", "a1-dial", "--command", 0, 0, 0, "--log", "run.csv")


OWN_ROBOT = """
from qw_jax.deploy.stand_in import StandIn
from qw_jax.runtime import Controller

class Backwards:
    def __init__(self):
        metadata = Controller("go2-quiet").metadata
        self.joint_names, self.foot_names = metadata["joint_names"][::-1], metadata["foot_names"][::-1]
        lists = ("joint_names", "foot_names", "torque_limits")
        Backwards.inner = StandIn(metadata | {name: metadata[name][::-1] for name in lists})

    def read(self): return self.inner.read()
    def write(self, q, kp, kd, torque): self.inner.write(q, kp, kd, torque)
    def wait(self, period_s): self.inner.wait(period_s)
    def now(self): return self.inner.now()
"""


def test_a_class_of_ones_own_is_driven_in_its_own_order(qw, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("my_dog.py").write_text(OWN_ROBOT)
    done = qw("deploy", "go2-quiet", "--robot", "my_dog:Backwards", "--command", 0.4, 0, 0, "--seconds", 2)
    assert done.returncode == 0, done.stderr
    assert sys.modules["my_dog"].Backwards.inner.travel_m()[0] == pytest.approx(0.8, rel=0.25)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ([], "no keyboard or gamepad"),
        (["--command", "nan", 0, 0], "finite"),
        (["--command", 0, 0], "expected 3"),
        (["--check", "--seconds", "inf"], "--seconds must"),
        (["--quiet", 0.5], "no dial"),
        (["--robot", "spot"], "no robot 'spot'"),
        (["--robot", "nowhere:Dog"], "Cannot load"),
        (["--robot", "pathlib:Path"], "no method 'read'"),
        (["--max-tilt-deg", 0], "above 0"),
    ],
)
def test_bad_input_is_one_sentence(refused, arguments, said):
    assert said in refused("deploy", "aibo-quiet", *arguments)


@pytest.mark.parametrize(
    "style",
    [
        {},
        {"lower": SHANK + '<geom type="mesh" mesh="paw" pos="0 0 -0.18"/>', "keys": ""},
        {"lower": SHANK + FOOT.replace('class="paw" ', ""), "motor": '<position joint="{joint}" kp="30"/>'},
    ],
)
def test_the_stand_in_takes_imported_robots(tmp_path, style):
    robot = load_robot(write_dog(tmp_path, **style))
    anatomy, (kp, kd) = robot.anatomy, robot.usual_gains
    names = {"joint_names": anatomy.joint_names, "foot_names": anatomy.foot_names}
    config = {"controller": {"kd": [kd, kd]}}
    metadata = {"mjcf": robot.xml, "torque_limits": anatomy.torque_limits, "config": config, **names}
    np.testing.assert_allclose(read_hinges(metadata).axes.reshape(12, 3), robot.model.jnt_axis[robot.joints], atol=1e-6)
    stand_in = StandIn(metadata)
    assert stand_in.data.qpos[2] < 0.7 * robot.standing_height_m
    for pose in np.linspace(stand_in.read()[1]["joint_pos"], anatomy.default_pose, 100):
        stand_in.write(pose, np.full(12, 3 * kp), np.full(12, 4 * kd), np.zeros(12))
        stand_in.wait(0.02)
    sensors = stand_in.read()[1]
    assert stand_in.data.qpos[2] > 0.85 * robot.standing_height_m
    assert sensors["contact"].all() and sensors["gravity"][2] < -0.99


def test_the_keyboard_steers_and_gives_the_terminal_back():
    wish, (ours, theirs) = Wish(Controller("a1-dial")), pty.openpty()
    before = termios.tcgetattr(theirs)

    def press(keys, mode):
        os.write(ours, keys)
        select.select([theirs], [], [])
        keyboard.steer(wish, mode)

    with Keyboard(theirs) as keyboard:
        press(b"g", Mode.PASSIVE)
        assert wish.goal is Mode.PASSIVE  # it must stand first
        press(b"U\x1b[A", Mode.PASSIVE)
        press(b"g\x1b[A\x1bOA\x1b[D.+", Mode.STANDING)
        np.testing.assert_allclose([*wish.command, wish.quiet], [0.4, -0.06, 0.16, 0.75])
        press(b" \r", Mode.WALKING)
        assert wish.goal is Mode.WALKING and not wish.command.any() and wish.quiet == -1
        with pytest.raises(StopError, match="emergency"):
            press(b"x", Mode.WALKING)
    assert termios.tcgetattr(theirs) == before
    os.close(ours), os.close(theirs)


def test_the_gamepad_hears_presses_and_scales_its_sticks_to_the_trained_range():
    wish, pads = Wish(Controller("a1-dial")), []
    gamepad = Gamepad(pads.pop)

    def hold(*buttons, sticks=(0, 0, 0)):
        pads.append(Pad(sticks, frozenset(buttons)))
        gamepad.steer(wish, Mode.PASSIVE)

    hold("A")
    assert wish.goal is Mode.PASSIVE  # it was down from the start
    hold("Down"), hold("Down", "A", sticks=(-1, 0.05, np.nan))
    assert (wish.goal, wish.quiet, wish.command.tolist()) == (Mode.STANDING, 0.25, [-0.5, 0, 0])
    hold()
    assert not wish.command.any()


def test_the_metronome_neither_drifts_nor_hurries_after_a_stall():
    class Clock:
        time_s = 0.0

        def now(self):
            return self.time_s

        def sleep(self, seconds):
            self.time_s += seconds

    clock, ticks_s = Clock(), []
    metronome = Metronome(clock)
    for work_s in (0, 0.3, 0.9, 5.5, 0.1):
        clock.sleep(work_s)
        metronome.wait(1)
        ticks_s.append(clock.now())
    assert ticks_s == pytest.approx([1, 2, 3, 9.5, 10.5])


def test_the_program_imports_nothing_that_a_robot_lacks():
    code = "import sys, qw_jax.deploy.program; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"jax", "mujoco", "pydantic", "rich", "scipy", "yaml"} & set(loaded)
    assert {name.split(".")[1] for name in loaded if name.startswith("qw_jax.")} <= {"deploy", "runtime"}
