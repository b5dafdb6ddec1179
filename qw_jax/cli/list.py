"""`qw list`."""

from qw_jax.cli.flags import Parser


def main(argv: list[str]) -> None:
    parser = Parser("list")
    parser.add_json()
    given, _ = parser.parse(argv)
    from qw_jax.cli import output
    from qw_jax.evaluation.tables import Table
    from qw_jax.recipes.catalogue import RECIPES
    from qw_jax.recipes.policies import open_policy
    from qw_jax.robots.robot import load_robot
    from qw_jax.robots.shipped import robot_names
    from qw_jax.runs.policy import shipped_names

    robots, policies = map(load_robot, robot_names()), map(open_policy, shipped_names())
    lists = {
        "recipes": {name: about for name, (_, about) in RECIPES.items()},
        "robots": {r.name: f"{r.mass_kg:.1f} kg, with legs of {100 * r.leg_length_m:.0f} cm" for r in robots},
        "policies": {p.name: f"{p.recipe.recipe} on the {p.robot.name}, {p.steps_trained:,} steps" for p in policies},
    }
    if given.json:
        output.print_json(lists)
    else:
        for title, entries in lists.items():
            output.print_table(Table([title.capitalize(), ""], list(entries.items())), justify="left")
