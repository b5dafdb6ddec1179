"""Fitting a recipe to another robot, and to the device."""

from dataclasses import replace

from qw_jax.recipes import config
from qw_jax.recipes.recipe import Recipe
from qw_jax.sim.robot import Robot

# Powers of the two robots' ratios of (leg length, mass). Time is not scaled, so speeds go as lengths.
LENGTH, MASS, TORQUE = (1, 0), (0, 1), (1, 1)
SETTING_UNITS = {
    "commands.vx": LENGTH,
    "commands.vy": LENGTH,
    "commands.slowest_m_s": LENGTH,
    "task.speed_tolerance": (2, 0),
    "task.swing_height_m": LENGTH,
    "randomisation.payload_kg": MASS,
    "randomisation.bumps_m": LENGTH,
    "randomisation.tile_m": LENGTH,
    "randomisation.push_m_s": LENGTH,
    "randomisation.force_n": MASS,
    "randomisation.torque_nm": TORQUE,
}
REWARD_UNITS = {
    "torque": (-2, -2),
    "vertical_speed": (-2, 0),
    "foot_slip": (-1, 0),
    "contact_speed": (-2, 0),
    "touchdown_speed": (-2, 0),
    "approach_speed": (-2, 0),
    "sinking_speed": (-2, 0),
}


def for_robot(recipe: Recipe, written_for: Robot, robot: Robot) -> Recipe:
    length, mass = robot.leg_length_m / written_for.leg_length_m, robot.mass_kg / written_for.mass_kg
    units = SETTING_UNITS | {f"{table}.{name}": u for table in config.REWARD_TABLES for name, u in REWARD_UNITS.items()}
    factors = {name: length**by_length * mass**by_mass for name, (by_length, by_mass) in units.items()}
    for name, new, old in zip(("kp", "kd"), robot.usual_gains, written_for.usual_gains, strict=True):
        factors[f"controller.{name}"] = new / old if old else 1.0

    def scaled(value: float | tuple, factor: float) -> float | list:
        return [scaled(x, factor) for x in value] if isinstance(value, tuple) else float(f"{value * factor:.3g}")

    values = config.flatten(config.as_data(recipe))
    return config.changed(recipe, {k: scaled(values[k], f) for k, f in factors.items() if k in values and f != 1})


def for_accelerator(recipe: Recipe) -> Recipe:
    """legged_gym's batch, for as many iterations as on a CPU, and with the noise shrinking at the same pace."""
    small = recipe.ppo
    large = replace(small, robots=4096, epochs=5)
    rate = float(f"{small.std_learning_rate * small.epochs / large.epochs:.3g}")
    return replace(
        recipe, steps=recipe.steps * large.robots // small.robots, ppo=replace(large, std_learning_rate=rate)
    )
