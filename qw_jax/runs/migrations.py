"""Bringing a stored config up to today's format."""

from typing import Any

from qw_jax.errors import InputError

# The settings that each format added, with the values that leave an older recipe as it was. A new setting needs a
# line here, under a new format once the newest has been released; its default is then free to change.
ADDED: dict[int, dict[str, Any]] = {
    2: {
        "protocol": "quiet",
        "controller.gaits": {},
        "controller.encoder": False,
        "controller.selector": False,
        "controller.dial": False,
        "controller.acceleration_m_s2": 0.0,
        "controller.expert_speeds_m_s": [],
        "task.blind_share": 0.15,
        "task.tolerances.level": 0.03,
        "task.tolerances.height": 0.003,
        "task.tolerances.swing_force": 2000.0,
        "task.tolerances.stance_speed": 1.0,
        "task.tolerances.energy": 0.7,
        "task.tolerances.smooth_torque": 200.0,
        "task.tolerances.joint_speed": 300.0,
        "task.tolerances.hold_speed": 0.12,
        "commands.only_m_s": 0.0,
        "hardware.gain_factor": [1.0, 1.0],
        "courses": False,
        "sturdy.rewards": {},
        "sturdy.swing_height": 1.0,
        "sturdy.ground": 1.0,
        "choices.rewards": {},
        "choices.fall": 5.0,
        "choices.change": 0.01,
        "choices.steps_share": 0.5,
        "choices.survey_s": 3.0,
        "choices.survey_crossings": 10,
        "choices.train_gaits": True,
        "springs.stiffness_nm_rad": [0.0, 0.0, 0.0],
        "springs.preload_share": 0.5,
        "ppo.first_discount": 0.0,
        "ppo.encoder_learning_rate": 0.001,
        "ppo.encoder_updates": 6,
        "ppo.imitation": 1.0,
    },
    3: {
        "hardware.encoder_offset_rad": 0.0,
        "curriculum.least_following": 0.0,
        "controller.observations": [],
        "task.terminations": ["tilted", "sunk"],
        "events": {},
        "terrains": {},
        "stages": {},
    },
    4: {
        "controller.longest_stride_m": 0.0,
        "controller.alarm": False,
        "randomisation.spin_friction_m": [0.0, 0.0],
        "randomisation.roll_friction_m": [0.0, 0.0],
        "controller.trim_s": 0.0,
        "house": False,
        "sturdy.noise": 1.0,
    },
    5: {"choices.blind": 1.0, "choices.optimiser": "muon"},
}
FORMAT_VERSION = max(ADDED)


def migrated(settings: dict[str, Any], version: Any) -> dict[str, Any]:
    """`settings` has dotted names, and is of the format `version`."""
    if version not in range(1, FORMAT_VERSION + 1):
        raise InputError(
            f"The config has format_version {version!r}, and this qw-jax reads 1 to {FORMAT_VERSION}; upgrade it."
        )
    added = {name: value for since, values in ADDED.items() if since > version for name, value in values.items()}
    if version < 4 and "controller.selector.learned" in settings:  # until then, a selector's network adjusted a table
        added["controller.selector.table"] = settings["controller.selector.learned"]
    if version < 5 and "ppo.optimiser" in settings:  # a checkpoint holds that optimiser's memory
        added["choices.optimiser"] = settings["ppo.optimiser"]
    if version < 5 and "controller.selector.learned" in settings:
        added["controller.selector.lifts"] = [1.0]
    return {
        name: value for name, value in added.items() if not any(given.startswith(f"{name}.") for given in settings)
    } | settings
