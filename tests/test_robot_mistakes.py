"""Mistakes in a robot's files, and files beyond the limits, each get one sentence."""

from pathlib import Path

import pytest
from dogs import write_dog, write_urdf

from qw_jax.robots.robot import load_robot


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("joint_limits = [[-46, 46], [-60, 240], [-154, -52]]", "in degrees"),
        ("pose = [0, 45, -90]", "in degrees"),
        ("kp = true", "'kp' cannot be true or false"),
        ("[torque_limits]\nLF_knee = true", "'torque_limits' cannot be true or false"),
        ('name = "rex\\u001b[2J"', "control character in 'rex\\x1b[2J'"),
        ("pose = " + "[" * 2000 + "]" * 2000, "nested"),
    ],
    ids=lambda value: value[:12],
)
def test_a_mistaken_override(text, words, refused):
    write_dog(Path()).with_suffix(".qw.toml").write_text(text)
    assert words in refused("robot", "scene.xml")


@pytest.mark.parametrize("name", ["Scene.qw.toml", "scene.xml.qw.toml", "scene.qw.toml.txt", "scene_qw.toml"])
def test_an_overrides_file_with_nearly_the_right_name_is_not_ignored(name, refused):
    write_dog(Path())
    Path(name).write_text("kp = 30")
    if Path("scene.qw.toml").exists():
        pytest.skip("this file system ignores case")
    assert f"{name} would be ignored; rename it to scene.qw.toml" in refused("robot", "scene.xml")


def test_other_files_beside_it_and_loose_xml_are_no_mistake(tmp_path):
    for name in ("scene.toml", "scene2.qw.toml", "scene.qw.toml.bak"):
        (tmp_path / name).write_text("kp = ")
    comment = '<!-- not -- this: <replicate count="1000000"> -->'
    assert load_robot(write_dog(tmp_path, ("<actuator>", comment + "<actuator>"))).name == "pup"


def replicated(*counts):
    opened = "".join(f'<replicate count="{count}">' for count in counts)
    return "<worldbody>\n", f'<worldbody>{opened}<geom size="1"/>{"</replicate>" * len(counts)}'


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (replicated(5_000_000), "5,000,000 copies"),
        (replicated(1000, 1000, 1000), "1,000,000 copies"),
        (("<asset>", '<asset><texture name="t" builtin="flat" width="40000" height="40000"/>'), "width × height"),
        (("<asset>", '<include file="scene.xml"/><asset>'), "nested more than"),
        (("<freejoint/>", "<freejoint/>" + "<body>" * 5000 + "</body>" * 5000), "nested more than"),
        (('"pup scene"', '"pup&#27;[2J"'), "control character"),
        (('"LF_paw"', '"LF&#7;paw"'), "control character"),
        (('angle="radian"', 'angle="degree"'), "radians were read as degrees"),
    ],
)
def test_an_mjcf_beyond_the_limits(edit, words, refused):
    assert words in refused("robot", write_dog(Path(), edit))


@pytest.mark.parametrize(
    ("robot", "huge"),
    [
        ("pup.urdf", "pup.urdf"),
        ("scene.xml", "scene.xml"),
        ("scene.xml", "pup.xml"),
        ("scene.xml", "meshes/ball.obj"),
        ("scene.xml", "scene.qw.toml"),
    ],
)
def test_a_huge_file_is_refused_unread(robot, huge, refused):
    write_dog(Path()), write_urdf(Path("pup.urdf"))
    with Path(huge).open("wb") as file:
        file.truncate(6 * 10**9)
    assert f"{huge} is larger than the limit" in refused("robot", robot)
