import pytest
from conftest import run_qw
from runs import curve


def test_the_policy_improves_alike_on_both_engines(tmp_path, monkeypatch):
    monkeypatch.delenv("XLA_FLAGS")  # long enough to gain from optimised code, which is what users run
    rewards = {}
    for engine in ("fused", "mjx"):
        flags = [
            "--steps",
            "1.5e5",
            "--ppo.robots",
            128,
            "--ppo.minibatches",
            4,
            "--ppo.anneal-share",
            0,
            "--eval-runs",
            0,
        ]
        done = run_qw("train", "velocity", *flags, "--engine", engine, "--out", tmp_path / engine)
        assert f"with the {engine} engine" in done.stderr and done.returncode == 0
        rewards[engine] = curve(tmp_path / engine)
        assert rewards[engine][-8:].mean() > 1.5 * rewards[engine][2:10].mean()
    # Over the whole second half, since a few iterations of one seed swing by a fifth.
    assert rewards["mjx"][24:].mean() == pytest.approx(rewards["fused"][24:].mean(), rel=0.15)
