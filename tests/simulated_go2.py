"""A Go2 in MuJoCo that is as strict as the real one about what it is sent. It shares no code with the back end.

Run as a program, it speaks through the maker's SDK on loopback, with somebody working its remote.
"""

import json
import struct
import sys
import time
import zlib
from pathlib import Path

import mujoco
import numpy as np

MODEL = Path(__file__).parents[1] / "mjcf/go2.xml"
STEP_S = 0.002
LEGS = ("FR", "FL", "RR", "RL")
JOINTS = [f"{leg}_{part}_joint" for leg in LEGS for part in ("hip", "thigh", "calf")]
LYING = np.array([-0.35, 1.36, -2.65, 0.35, 1.36, -2.65, -0.5, 1.36, -2.65, 0.5, 1.36, -2.65])
STANDING = np.tile([0, 0.7, -1.4], 4)
TORQUES_NM = np.tile([23.7, 23.7, 45.43], 4)
UNLOADED = np.array([12, 35, 4, 21])  # each foot's raw force in the air
THRESHOLDS = UNLOADED + 5
BITS = {"Start": 2, "Select": 3, "A": 8, "B": 9, "X": 10, "Y": 11, "Up": 12, "Down": 14}
REVERSED_BITS = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))
# When, in seconds from the first command, the buttons and the sticks change.
TOUR = [
    (0.3, {"held": ["A"]}),
    (3.0, {"held": ["Start"]}),
    (3.2, {"left_y": 0.6}),
    (6.2, {"right_x": -0.8}),
    (9.2, {}),
    (11.2, {"held": ["Select"]}),
]


def crc(command):
    """CRC-32/MPEG-2 of the C struct's words, here by way of zlib's, which is its mirror image."""
    packed = struct.pack(
        "<4B4IH2x", *command.head, command.level_flag, command.frame_reserve, *command.sn, *command.version, 0
    )
    for m in command.motor_cmd:
        packed += struct.pack("<B3x5f3I", m.mode, m.q, m.dq, m.tau, m.kp, m.kd, *m.reserve)
    packed += bytes(64)  # the battery, the remote, the lights and the fans, all left alone
    mirrored = zlib.crc32(np.frombuffer(packed, "<u4").byteswap().tobytes().translate(REVERSED_BITS)) ^ 0xFFFFFFFF
    return int(f"{mirrored:032b}"[::-1], 2)


def remote(held=(), left_x=0.0, left_y=0.0, right_x=0.0):
    return struct.pack("<2xH5f16x", sum(1 << BITS[name] for name in held), left_x, right_x, 0, 0, left_y)


class SimulatedGo2:
    """It starts standing in its sport mode. `offences` holds whatever a real one would reject or suffer from."""

    def __init__(self, tour=()):
        self.model = model = mujoco.MjModel.from_xml_path(str(MODEL))
        model.opt.timestep = STEP_S
        model.opt.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_ACTUATION)
        self.data = mujoco.MjData(model)
        self.angles = [model.joint(name).qposadr[0] for name in JOINTS]
        self.speeds = [model.joint(name).dofadr[0] for name in JOINTS]
        self.feet = [model.geom(leg).id for leg in LEGS]
        self.data.qpos[2], self.data.qpos[self.angles] = 0.35, STANDING
        self.mode, self.sport_goal, self.sport_target = "normal", STANDING, STANDING
        self.motors = np.zeros((12, 4))
        self.tour, self.first_command_s = tour, None
        self.offences, self.commands, self.path = set(), 0, []

    def check_mode(self):
        return {"form": "0", "name": self.mode}

    def stand_down(self):
        self.sport_goal = LYING

    def release_mode(self):
        if self.data.qpos[2] > 0.17:
            self.offences.add("released while standing")
        self.mode = ""

    def receive(self, command):
        rules = {
            "header": list(command.head) == [0xFE, 0xEF] and command.level_flag == 0xFF,
            "crc": command.crc == crc(command),
            "motor modes": [motor.mode for motor in command.motor_cmd] == [1] * 20,
            "dq": not any(motor.dq for motor in command.motor_cmd[:12]),
            "spare motors": not any(motor.kp or motor.kd or motor.tau for motor in command.motor_cmd[12:]),
            "fought the sport mode": not self.mode,
        }
        self.offences |= {name for name, kept in rules.items() if not kept}
        if all(rules.values()):
            self.motors = np.array([[m.q, m.kp, m.kd, m.tau] for m in command.motor_cmd[:12]])
            self.commands += 1
            self.first_command_s = self.first_command_s or self.data.time

    def step(self):
        target, kp, kd, torque = self.motors.T
        if self.mode:
            self.sport_target = self.sport_target + np.clip(self.sport_goal - self.sport_target, -STEP_S, STEP_S)
            target, kp, kd = self.sport_target, 60, 4
        torque = kp * (target - self.data.qpos[self.angles]) - kd * self.data.qvel[self.speeds] + torque
        self.data.qfrc_applied[self.speeds] = np.clip(torque, -TORQUES_NM, TORQUES_NM)
        mujoco.mj_step(self.model, self.data)
        if self.first_command_s:
            heading = np.arctan2(self.data.xmat[1, 3], self.data.xmat[1, 0])
            self.path.append([self.data.time - self.first_command_s, *self.data.qpos[:3], heading])

    def fill(self, state):
        """Write its readings into a LowState."""
        qpos, qvel = self.data.qpos.tolist(), self.data.qvel.tolist()
        state.tick = round(1000 * self.data.time)
        state.imu_state.quaternion, state.imu_state.gyroscope = qpos[3:7], qvel[3:6]
        for motor, angle, speed in zip(state.motor_state, self.angles, self.speeds):  # noqa: B905
            motor.q, motor.dq = qpos[angle], qvel[speed]
        loads_n, force = np.zeros(self.model.ngeom), np.zeros(6)
        for i, geoms in enumerate(self.data.contact.geom):
            mujoco.mj_contactForce(self.model, self.data, i, force)
            loads_n[geoms] += force[0]
        state.foot_force = (UNLOADED + loads_n[self.feet]).astype(int).tolist()
        since_s = self.data.time - (self.first_command_s or np.inf)
        state.wireless_remote = remote(**[{}, *(hands for at_s, hands in self.tour if since_s > at_s)][-1])
        return state

    def outcome(self):
        """What became of it on the `TOUR`."""
        times_s, *columns = np.transpose(self.path)
        x, y, z, heading = (np.interp([3, 4, 6, 7, 9, 10.2, 11.2], times_s, each) for each in columns)
        return {
            "offences": sorted(self.offences),
            "commands_hz": self.commands / times_s[-1],
            "standing_m": z[0],
            "speed_m_s": (x[2] - x[1]) / 2,
            "turn_rad_s": (heading[4] - heading[3]) / 2,
            "drift_m_s": float(np.hypot(x[6] - x[5], y[6] - y[5])),
            "last_height_m": self.data.qpos[2],
            "last_kp": self.motors[:, 1].max(),
            "last_kd": self.motors[:, 2].min(),
        }


def serve(outcome_file):
    """Until the commands have come, and then ceased."""
    from unitree_sdk2py.core.channel import ChannelFactoryInitialize, ChannelPublisher, ChannelSubscriber
    from unitree_sdk2py.idl.default import unitree_go_msg_dds__LowState_
    from unitree_sdk2py.idl.unitree_go.msg.dds_ import LowCmd_, LowState_
    from unitree_sdk2py.rpc.server import Server

    go2 = SimulatedGo2(TOUR)
    ChannelFactoryInitialize(0, "lo")
    services = {"motion_switcher": {1001: go2.check_mode, 1003: go2.release_mode}, "sport": {1005: go2.stand_down}}
    servers = {name: Server(name) for name in services}
    for name, server in servers.items():
        for number, call in services[name].items():
            server._RegistHandler(number, lambda _, call=call: (0, json.dumps(call())), False)
        server.Start()
    commands, states = ChannelSubscriber("rt/lowcmd", LowCmd_), ChannelPublisher("rt/lowstate", LowState_)
    commands.Init(go2.receive)
    states.Init()
    state, start_s, heard, heard_at_s = unitree_go_msg_dds__LowState_(), time.monotonic(), 0, 0.0
    while go2.data.time - heard_at_s < (0.5 if heard else 60):
        while go2.data.time < time.monotonic() - start_s:
            go2.step()
        states.Write(go2.fill(state))
        if go2.commands > heard:
            heard, heard_at_s = go2.commands, go2.data.time
        time.sleep(max(0, start_s + go2.data.time - time.monotonic()))
    commands.Close()
    Path(outcome_file).write_text(json.dumps(go2.outcome()))


if __name__ == "__main__":
    serve(sys.argv[1])
