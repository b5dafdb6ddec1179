import base64
import io
import json
import re
import shutil
import wave
from pathlib import Path

import av
import numpy as np
import pytest
from conftest import run_qw
from glfw import KEY_LEFT, KEY_SPACE, KEY_UP

import qw_jax
from qw_jax.evaluation.claims import CLOSE, FAILS, HOLDS
from qw_jax.evaluation.settings import ReproduceSettings
from qw_jax.evaluation.tables import Table
from qw_jax.recipes.quiet.paper import claims
from qw_jax.report.page import Sounds, page_title, render_page
from qw_jax.report.reproduction import prepare_folder, write_results
from qw_jax.report.viewer import steered


def test_a_runs_report_is_self_contained(tiny_run):
    page = (tiny_run / "report.html").read_text()
    sources = re.findall(r'(?:src|href)="([^"]*)"', page)
    assert len(sources) == 2 and all(source.startswith("data:") for source in sources)
    curves, terms = (base64.b64decode(source.split(",")[1]).decode() for source in sources)
    assert "stroke-dasharray" in curves and "foot_slip" in terms


def test_names_stay_text_and_sounds_keep_their_ratio():
    tone = np.sin(np.arange(4800) / 10)
    blocks = [Table(["<b>"], [["<script>"]]), Sounds({"<i>": {"loud": 0.1 * tone, "soft": 0.01 * tone}})]
    page = render_page("<script>", "", {"A": blocks})
    assert "<script>" not in page and "<b>" not in page and "<i>" not in page
    clips = [wave.open(io.BytesIO(base64.b64decode(clip))) for clip in re.findall(r'wav;base64,([^"]*)', page)]  # noqa: SIM115
    loud, soft = (np.frombuffer(clip.readframes(4800), np.int16).max() for clip in clips)
    assert loud / soft == pytest.approx(10, rel=0.01)


def seed(touchdown, **changes):
    walk = {"falls": 0, "speed_m_s": 0.1, "steps_per_s": 2, "slip_share": 0.01, "steepest_ramp_deg": 3}
    accelerations = {"joint_acceleration_rad_s2": 1, "trunk_acceleration_rad_s2": 1}
    return walk | accelerations | {"touchdown_m_s": touchdown} | changes


def verdict(words, **seeds):
    (found,) = (v for v in claims.verdicts({k.replace("_", "-"): v for k, v in seeds.items()}) if words in v.claim)
    return found.verdict


def test_a_difference_within_the_spread_does_not_hold():
    assert verdict("own gains", quiet=[seed(0.10), seed(0.11)], fixed_pd=[seed(0.2), seed(0.22)]) == HOLDS
    assert verdict("own gains", quiet=[seed(0.10), seed(0.14)], fixed_pd=[seed(0.11), seed(0.15)]) == FAILS


def test_a_shuffling_seed_is_no_evidence_of_quietness():
    shuffler = seed(0.01, steps_per_s=0)
    assert verdict("own gains", quiet=[shuffler], fixed_pd=[seed(0.2)]) == FAILS


def test_an_ablation_that_never_walks_counts_only_beside_a_control_that_does():
    shuffler, walker = seed(0.01, steps_per_s=0), seed(0.2)
    assert verdict("strict", strict=[shuffler], unaided=[walker]) == HOLDS
    assert verdict("strict", strict=[shuffler], unaided=[shuffler]) == CLOSE
    assert verdict("strict", strict=[shuffler, walker], unaided=[shuffler]) == FAILS


def test_a_shipped_policys_stored_figures_are_what_it_measures(tmp_path):
    from qw_jax.recipes.quiet.paper.study import STORED_SEEDS

    done = run_qw("reproduce", "quiet", "--only", "fixed-pd", "--out", tmp_path, "--json")
    now, stored = json.loads(done.stdout)["seeds"]["fixed-pd"], json.loads(STORED_SEEDS.read_text())["fixed-pd"]
    assert len(now) == len(stored) > 1
    for name in ("touchdown_m_s", "speed_m_s"):
        assert [s[name] for s in now] == pytest.approx([s[name] for s in stored], rel=0.05)
    assert "Sony quiet" in (tmp_path / "report.html").read_text()


def test_reproduce_train_prints_the_cost_skips_what_is_done_and_resumes_the_rest(tiny_run, tmp_path):
    for number in (0, 1):
        shutil.copytree(tiny_run, tmp_path / "runs" / "quiet" / f"seed-{number}")
    finished, stopped = (tmp_path / "runs" / "quiet" / f"seed-{number}" for number in (0, 1))
    (stopped / "policy.onnx").unlink()
    shutil.rmtree(stopped / "checkpoints" / "60")
    before = (finished / "policy.onnx").stat().st_mtime_ns
    done = run_qw(
        "reproduce",
        "quiet",
        "--train",
        "--only",
        "quiet",
        "--seeds",
        2,
        "--steps",
        46080,
        "--runs",
        1,
        "--out",
        tmp_path,
    )
    assert done.stderr.startswith("1 of 2 runs are left to train") and "Resuming at iteration 55" in done.stderr
    assert done.returncode == 0 and (stopped / "policy.onnx").exists()
    assert (finished / "policy.onnx").stat().st_mtime_ns == before


def test_compare_replaces_only_a_comparison(tiny_run, refused, qw):
    shutil.copy(tiny_run / "report.html", "report.html")
    quick = "compare", "aibo-quiet", "--runs", 1, "--ramp", "false", "--out"
    assert "already exists" in refused(*quick, "report.html")
    Path("old.html").write_text(render_page("Comparison", "", {}))
    assert "aibo-quiet: PASSES" in qw(*quick, "old.html").stdout
    assert "PASSES" in Path("old.html").read_text()


def test_reproduce_keeps_other_results_and_refuses_a_runs_folder(tiny_run, tmp_path, qw):
    for paper in ("quiet", "multigait", "multigait"):
        prepare_folder(tmp_path, ReproduceSettings())
        write_results(tmp_path, render_page(paper, "", {}), {"paper": paper})
    titles = {file.name: page_title(file) for file in tmp_path.glob("*.html")}
    assert titles == {"report.html": "multigait", "report-1.html": "quiet"}
    assert json.loads((tmp_path / "figures-1.json").read_text()) == {"paper": "quiet"}
    assert "another --out" in qw("reproduce", "quiet", "--out", tiny_run).stderr


def test_a_video_has_moving_pictures_and_footsteps(tmp_path):
    file = qw_jax.video("aibo-baseline", tmp_path / "walk.mp4", seconds=1, width=96)
    with av.open(file) as container:
        pictures = [frame.to_ndarray(format="gray").astype(int) for frame in container.decode(video=0)]
    with av.open(file) as container:
        sound = np.hstack([frame.to_ndarray() for frame in container.decode(audio=0)])
    assert len(pictures) == 25 and np.abs(pictures[-1] - pictures[5]).mean() > 1
    assert sound.size == pytest.approx(48_000, abs=2048) and np.abs(sound).max() > 0.05


def test_without_gl_it_says_what_to_do(refused, monkeypatch, tmp_path):
    monkeypatch.setenv("MUJOCO_GL", "disable")
    assert "libosmesa6" in refused("play", "aibo-quiet", "--video", "walk.mp4", "--seconds", 0.1)
    assert not list(tmp_path.iterdir())


def test_keys_steer_within_the_trained_range():
    limits, command = np.array([[-0.1, 0.2], [-0.1, 0.1], [-1, 1]]), np.zeros(3)
    for key in [KEY_UP] * 9 + [KEY_LEFT, ord("Q")]:
        command = steered(command, key, limits)
    assert list(command) == [0.2, 0, 0.25] and not steered(command, KEY_SPACE, limits).any()
