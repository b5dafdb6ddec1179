"""`qw robot`."""

from pathlib import Path

from qw_jax.cli.flags import Parser


def main(argv: list[str]) -> None:
    parser = Parser("robot", epilog="A file NAME.qw.toml beside NAME.urdf or NAME.xml overrides what is found.")
    parser.add_argument("file", metavar="FILE", help="A quadruped's URDF, xacro or MJCF, or a shipped robot's name.")
    parser.add_argument("--picture", type=Path, metavar="OUT.png", help="Draw its pose, feet and collision shapes.")
    parser.add_force()
    parser.add_json()
    given, _ = parser.parse(argv)
    from qw_jax.cli import output
    from qw_jax.report.robot_picture import save_picture
    from qw_jax.report.robot_report import describe_robot, joints_table
    from qw_jax.robots.importer.overrides import overrides_file
    from qw_jax.robots.robot import load_robot
    from qw_jax.robots.shipped import robot_file, robot_names

    robot = load_robot(given.file)
    if given.picture:
        save_picture(robot, given.picture, given.force)
    report = describe_robot(robot)
    if given.json:
        output.print_json(report)
        return
    print(
        "{name}: {mass_kg:.2f} kg, with legs of {leg_length_m:.3f} m and feet of radius {foot_radius_m:.3f} m.\n"
        "Its trunk, '{trunk}', stands {standing_height_m:.3f} m high. Usual gains: kp {kp:.3g}, kd {kd:.3g}.".format(
            **report
        )
    )
    output.print_table(joints_table(report), justify="left")
    for title, lines in (("Changes", report["changes"] or ["None."]), ("In training alone", report["training_only"])):
        print(f"{title}:", *lines, sep="\n- ", end="\n\n")
    if not report["symmetric"]:
        print("Its left and right legs differ, so it trains without symmetry.")
    reason, fault = report["engine_reason"], report["standing_fault"]
    print(f"Engine: MJX alone, as {reason}." if reason else "Engine: fused or MJX.")
    if fault:
        print(f"It does not stand: {fault}; {report['standing_remedy']}.")
    else:
        print(f"It stands, on at most {report['standing_torque_share']:.0%} of any motor's torque.")
    if given.picture:
        print(f"Drew it in {given.picture}.")
    if given.file not in robot_names():
        print(f"To override any of this, use {overrides_file(robot_file(given.file))}.")
