import os
import shutil
from pathlib import Path

import numpy as np
import pytest

from qw_jax.errors import TrainingError
from qw_jax.learn import checkpoints
from qw_jax.learn.checkpoints import Checkpoints
from qw_jax.learn.logs import MetricsLog

STORED = Path(__file__).parent / "stored/format-2/checkpoints"
NAMES = ["lab [2027]", "a\\b", "100% #?*", "犬", os.fsdecode(b"caf\xe9"), "gs:", "a.__lock", "two\nlines"]


def state(iteration):
    return {"iteration": np.int32(iteration), **{f"w{i}": np.arange(500.0) * i + iteration for i in range(8)}}


@pytest.mark.parametrize("name", NAMES, ids=ascii)
def test_old_and_new_checkpoints_work_under_any_path(name, tmp_path):
    folder = Checkpoints(shutil.copytree(STORED, tmp_path / name / "checkpoints"))
    assert folder.newest()["iteration"] == 55
    for iteration in (56, 57, 58):
        folder.save(iteration, state(iteration))
    assert folder.iterations() == [56, 57, 58]
    np.testing.assert_equal(folder.newest(), state(58))


def test_orbax_itself_restores_a_checkpoint(tmp_path):
    import orbax.checkpoint as ocp

    Checkpoints(tmp_path).save(1, state(1))
    restored = ocp.CheckpointManager(tmp_path).restore(1, args=ocp.args.PyTreeRestore())
    np.testing.assert_array_equal(restored["w3"], state(1)["w3"])


def test_any_truncated_file_is_survived_without_a_traceback(tmp_path, capfd):
    Checkpoints(tmp_path / "whole").save(1, state(1))
    Checkpoints(tmp_path / "whole").save(3, state(3))
    found = set()
    for number, file in enumerate(f for f in (tmp_path / "whole/3").rglob("*") if f.is_file()):
        copy = shutil.copytree(tmp_path / "whole", tmp_path / f"copy-{number}")
        os.truncate(copy / file.relative_to(tmp_path / "whole"), file.stat().st_size // 2)
        newest = Checkpoints(copy).newest()
        np.testing.assert_equal(newest, state(newest["iteration"]))
        found.add(int(newest["iteration"]))
        Checkpoints(copy).save(newest["iteration"] + 1, state(9))
        assert Checkpoints(copy).newest()["iteration"] == 9
    assert 1 in found and "Traceback" not in capfd.readouterr().err


def test_a_checkpoint_that_does_not_read_back_is_an_error(tmp_path, monkeypatch):
    write = checkpoints._write
    monkeypatch.setattr(
        checkpoints, "_write", lambda at, number, arrays: write(at, number, arrays | {"w1": np.ones(3)})
    )
    with pytest.raises(TrainingError, match="read back"):
        Checkpoints(tmp_path).save(1, state(1))
    assert Checkpoints(tmp_path).newest() is None


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs Linux's always full device")
def test_metrics_on_a_full_disk_do_not_stop_training(tmp_path, monkeypatch):
    warnings = []
    monkeypatch.setattr("qw_jax.learn.logs.log.warning", lambda text, *parts: warnings.append(text % parts))
    log = MetricsLog(tmp_path, 0)
    (tmp_path / "metrics.jsonl").unlink()
    (tmp_path / "metrics.jsonl").symlink_to("/dev/full")
    for steps in range(3):
        log.write({"steps": steps})
    log.close()
    assert len(warnings) == 1 and "No space left" in warnings[0]
