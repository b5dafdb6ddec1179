"""Bad input gets one sentence, exit 2, and no folder; input as people type it means what they meant."""

import tomllib
from dataclasses import replace
from pathlib import Path

import pytest

from qw_jax.cli import COMMANDS, main
from qw_jax.cli.train import _parser
from qw_jax.recipes.catalogue import RECIPES, named_recipe
from qw_jax.recipes.compose import compose
from qw_jax.robots.shipped import robot_file
from qw_jax.runs import config

BAD = {
    "trian": "did you mean 'train'",
    "train queit": "did you mean 'quiet'",
    "train --robot aibbo": "did you mean 'aibo'",
    "train --robot dog.xml": "no robot file dog.xml",
    "train --stpes 5": "did you mean '--steps'",
    "train --learning-rate 1": "did you mean '--ppo.learning-rate'",
    "train --rewards.foot-slpi -1": "did you mean 'foot_slip'",
    "train --rewards.swing-arc -1": "gait clock",
    "train --steps 0": "'steps' cannot be",
    "train --steps 2.5": "'steps' cannot be",
    "train --steps lots": "whole number",
    "train --steps": "expected one argument",
    "train --engine warp": "'mjx' or 'fused'",
    "train --ppo.learning-rate nan": "finite",
    "train --ppo.discount 1.5": "less than or equal to 1",
    "train --ppo.robots 1001": "--ppo.robots 1000",
    "train --ppo.robots 1e9": "or fewer",
    "train --randomisation.friction 0.7 0.4": "low end",
    "train --randomisation.friction 0.7": "list",
    "train --randomisation.payload-kg -5 0": "trunk",
    "train --controller.gait.swing-share 0.4": "frequency_hz' is needed",
    "train --controller.hidden 33": "even",
    "train --seeds 0": "'seeds' cannot be",
    "train --seeds 1e7": "1000",
    "train --seed 2147483647 --seeds 2": "'seed' cannot be",
    "train --eval-runs 1e7": "10000",
    "train --steps 1e18": "the limit is",
    "train --controller.hidden 128 1e9": "the limit is 8,192",
    "train --task.substeps 1e9": "the limit is 1,000",
    "eval aibo-quiet --runs 1e7": "10000",
    "compare aibo-quiet --runs 1e7": "10000",
    "reproduce quiet --out r --train --seeds 1e7": "1000",
    "train --processes 10000000": "1 to 10,000",
    "play aibo-quiet --video a.gif --seconds 300 --width 1920": ".mp4",
    "bench --robots 1e9": "1000000",
    "bench --seconds 1e9": "3600",
    "train --config missing.toml": "missing.toml",
    "train --resume nowhere": "not a run folder",
    "train --resume . --steps 5": "--init-from",
    "train --init-from aibo-baseline": "its own recipe, 'baseline'",
    "eval aibo-queit": "did you mean 'aibo-quiet'",
    "eval missing.onnx": "no policy file",
    "eval .": "not a run folder",
    "eval aibo-quiet --chatter 2": "'chatter' cannot be",
    "eval": "POLICY",
    "export aibo-quiet --out policy.txt": ".onnx",
    "play aibo-quiet --video walk.avi": ".mp4 or .gif",
    "reproduce loud --out r": "reproduction",
    "reproduce quiet --out r --only baselin": "did you mean 'baseline'",
    "reproduce quiet --out r --steps 1e5": "--train",
}


@pytest.mark.parametrize("words", BAD)
def test_bad_flags(words, refused, tmp_path):
    assert BAD[words] in refused(*words.split())
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("steps = ", "not valid TOML"),
        ("", "sets nothing"),
        ("recipe = 'Quiet'", "name only one"),
        ("[ppo]\nepoch = 2", "did you mean 'ppo.epochs'"),
        ("ppo = 3", "'ppo'"),
        ("steps = true", "'steps' cannot be"),
        ("[controller]\nkp = [true, 7]", "'controller.kp' cannot be true"),
        ("[ppo]\nclip = true", "'ppo.clip' cannot be true"),
        ("[rewards]\ntilt = false", "'rewards.tilt' cannot be false"),
        ("[rewards]\ntilt = 'big'", "'rewards.tilt' cannot be"),
        ("format_version = 99", "upgrade"),
        ("format_version = 1\nsteps = 5", "lacks"),
        ("recipe = 'velocity'", "name only one"),
    ],
)
def test_broken_configs(text, said, refused):
    Path("my.toml").write_text(text)
    assert said in refused("train", "quiet", "--config", "my.toml")


@pytest.mark.parametrize("out", [[], ["--out", "runs/a"]])
def test_a_dangling_link_is_named(out, refused):
    Path("runs").symlink_to("unmounted/disk")
    assert "runs is a link to unmounted/disk" in refused("train", *out)


def from_flags(*words):
    given, settings = _parser(list(words)).parse(words)
    return compose(given.recipe, None, settings)


@pytest.mark.parametrize("steps", ["2e7", "20_000_000", "20000000", "2E+07"])
def test_steps_as_people_type_them(steps):
    assert from_flags("--steps", steps).steps == 20_000_000


@pytest.mark.parametrize("words", ["--commands.vx -0.1 3e-1", "--commands.vx=-0.1,0.3", "--commands.vx [-.1, .3]"])
def test_ranges_as_people_type_them(words):
    assert from_flags(*words.split()).commands.vx == (-0.1, 0.3)


def test_flags_reach_rewards_switches_and_optional_tables():
    recipe = from_flags("--rewards.joint_acceleration", "-3e-7", "--controller.gyro", "--controller.gait", "false")
    assert (recipe.rewards["joint_acceleration"], recipe.controller.gyro, recipe.controller.gait) == (-3e-7, True, None)
    assert recipe.rewards.keys() == named_recipe("quiet").rewards.keys() and len(recipe.rewards) == 15


@pytest.mark.parametrize("name", RECIPES)
def test_a_stored_config_is_the_whole_recipe(name):
    assert config.from_data(tomllib.loads(config.as_toml(named_recipe(name)))) == named_recipe(name)


def test_a_config_from_windows_changes_only_what_it_names_and_flags_win(tmp_path):
    (tmp_path / "dog.xml").write_text(robot_file("aibo").read_text())
    text = 'recipe = "baseline"\r\nrobot = "dog.xml"\r\nsteps = 1e6\r\nseed = 3\r\n[ppo]\r\nlearning-rate = 3e-4\r\n'
    (tmp_path / "my.toml").write_bytes(text.encode("utf-8-sig"))
    usual = compose("baseline", None, {})
    expected = replace(
        usual, robot=str(tmp_path / "dog.xml"), steps=10**6, seed=4, ppo=replace(usual.ppo, learning_rate=3e-4)
    )
    assert compose(None, tmp_path / "my.toml", {"seed": "4"}) == expected


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(command, capsys):
    with pytest.raises(SystemExit) as stopped:
        main([command, "--help"])
    assert stopped.value.code == 0 and f"usage: qw {command}" in capsys.readouterr().out


@pytest.mark.parametrize(("listing", "warns"), [("GPU 0: Tesla T4 (UUID: GPU-1)", True), ("No devices found.", False)])
def test_a_gpu_that_jax_cannot_use_is_named(listing, warns, tmp_path, monkeypatch, capsys):
    import qw_jax.cli.output  # noqa: F401
    from qw_jax.learn import devices

    (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\necho '{listing}'\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("JAX_PLATFORMS")
    devices.warn_of_unused_gpu()
    assert ("a GPU (Tesla T4) that JAX cannot use" in capsys.readouterr().err) == warns
