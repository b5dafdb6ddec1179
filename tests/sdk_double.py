"""The part of `unitree_sdk2py` that the back end calls, wired to a simulated Go2 under a simulated clock."""

import sys
from types import SimpleNamespace

from simulated_go2 import STEP_S, crc


class Message:
    """Like the SDK's, it has a fixed set of fields."""

    def __init__(self, **fields):
        vars(self).update(fields)

    def __setattr__(self, name, value):
        getattr(self, name)
        vars(self)[name] = value


def low_command():
    motors = [Message(mode=0, q=0.0, dq=0.0, tau=0.0, kp=0.0, kd=0.0, reserve=[0] * 3) for _ in range(20)]
    return Message(head=[0, 0], level_flag=0, frame_reserve=0, sn=[0, 0], version=[0, 0], motor_cmd=motors, crc=0)


def low_state():
    imu, motors = Message(quaternion=None, gyroscope=None), [Message(q=0.0, dq=0.0) for _ in range(20)]
    return Message(tick=0, imu_state=imu, motor_state=motors, foot_force=None, wireless_remote=None)


class Sdk:
    """It is also the back end's clock: time passes only in `sleep`. `meddle` may change a state, or drop it."""

    def __init__(self, go2, monkeypatch):
        self.go2, self.meddle, self.switcher_code, self.rival = go2, lambda state: state, 0, False
        self.started_with, self.published, self._handlers, self._repeated = None, [], {}, {}
        self._due_s = 0.0
        client = {"SetTimeout": lambda seconds: None, "Init": lambda: None}
        switcher = SimpleNamespace(
            **client, CheckMode=lambda: (self.switcher_code, go2.check_mode()), ReleaseMode=lambda: go2.release_mode()
        )
        modules = {
            "core.channel": {
                "ChannelFactoryInitialize": lambda *given: setattr(self, "started_with", given),
                "ChannelPublisher": self._publisher,
                "ChannelSubscriber": self._subscriber,
            },
            "idl.default": {"unitree_go_msg_dds__LowCmd_": low_command},
            "idl.unitree_go.msg.dds_": {"LowCmd_": "LowCmd_", "LowState_": "LowState_"},
            "utils.crc": {"CRC": lambda: SimpleNamespace(Crc=crc)},
            "comm.motion_switcher.motion_switcher_client": {"MotionSwitcherClient": lambda: switcher},
            "go2.sport.sport_client": {
                "SportClient": lambda: SimpleNamespace(**client, StandDown=lambda: go2.stand_down())
            },
        }
        modules["core"] = {"channel": SimpleNamespace(**modules["core.channel"])}
        for name, members in modules.items():
            monkeypatch.setitem(sys.modules, f"unitree_sdk2py.{name}", SimpleNamespace(**members))
        monkeypatch.setattr("qw_jax.deploy.go2.Clock", lambda: self)

    def _publisher(self, *channel):
        self.published.append(channel)
        return SimpleNamespace(
            Init=lambda: None, Write=lambda command: self.go2.receive(command) or True, Close=lambda: None
        )

    def _subscriber(self, *channel):
        return SimpleNamespace(
            Init=lambda handler: self._handlers.update({channel: handler}), Close=lambda: self._handlers.pop(channel)
        )

    def now(self):
        return self.go2.data.time

    def sleep(self, seconds):
        self._due_s += seconds
        while self.now() < self._due_s - STEP_S / 2:
            for action, period_s in self._repeated.items():
                if round(self.now() / STEP_S) % round(period_s / STEP_S) == 0:
                    action()
            self.go2.step()
            if self.rival and ("rt/lowcmd", "LowCmd_") in self._handlers:
                self._handlers["rt/lowcmd", "LowCmd_"](low_command())
        if state := self.meddle(self.go2.fill(low_state())):
            self._handlers["rt/lowstate", "LowState_"](state)

    def repeat(self, action, period_s):
        self._repeated[action] = period_s
        return lambda: self._repeated.pop(action)
