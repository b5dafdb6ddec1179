"""The Python API, which the `qw` command also uses. docs/python.md describes it.

Each function imports what it needs, since only training needs JAX, which takes seconds to load.
"""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from qw_jax.errors import InputError, unknown
from qw_jax.files import refuse_to_replace, write_whole
from qw_jax.learn.settings import Cluster
from qw_jax.runs.recipe import Recipe
from qw_jax.settings import validated

if TYPE_CHECKING:
    from brax.envs import Env

Watcher = Callable[[dict[str, float]], None]


def _path(given: str | Path) -> Path:
    return Path(given).expanduser()


def train(
    recipe: str | Recipe | None = None,
    *,
    out: str | Path | None = None,
    config: str | Path | None = None,
    init_from: str | Path | None = None,
    seeds: int = 1,
    resume: str | Path | None = None,
    eval_runs: int | None = None,
    on_progress: Watcher | None = None,
    cluster: Cluster | None = None,
    **settings: Any,
) -> Path:
    """Train, export, evaluate and report, and return the run folder.

    `settings` change the recipe, as in `steps=2e6, ppo={"robots": 256}`. `resume` goes on with a folder instead, and
    takes no settings. `on_progress` gets each iteration's metrics. With `eval_runs=0`, the evaluation is left out,
    but not the verdict.
    """
    from qw_jax.api.settings import TrainCounts
    from qw_jax.recipes.compose import compose
    from qw_jax.runs.limits import check_cluster, check_limits
    from qw_jax.runs.run_folder import runs_in

    counts = validated(TrainCounts, {"seeds": seeds, "eval_runs": eval_runs})
    seeds, eval_runs = counts.seeds, counts.eval_runs
    check_cluster(cluster or Cluster())
    config_file = _path(config) if config else None
    if resume is None:
        # Bad input is refused before JAX loads.
        composed = compose(recipe, config_file, settings)
        check_limits(composed, seeds)
    elif recipe or out or config or init_from or settings or seeds != 1:
        raise InputError("--resume takes every setting from the run; to change one, start a new run with --init-from.")
    else:
        runs_in(_path(resume))

    from qw_jax.api.run_report import write_run_report
    from qw_jax.evaluation.verdict import with_verdict
    from qw_jax.learn import devices
    from qw_jax.recipes.plans import plan
    from qw_jax.recipes.policies import open_policy
    from qw_jax.runs.creation import create_runs
    from qw_jax.runs.training import Trainer, check_resumable

    devices.prepare(cluster)
    devices.warn_of_unused_gpu()
    if resume is None:
        resume = create_runs(
            composed, plan, _path(out) if out else None, seeds, open_policy(init_from) if init_from else None
        )
    runs = runs_in(folder := _path(resume))
    for run in runs:
        check_resumable(run)
    Trainer(plan, on_progress or (lambda _: None), with_verdict).finish(runs)
    for run in runs if devices.is_writer() else ():
        write_run_report(run, eval_runs)
    return folder


def make_env(recipe: str | Recipe | None = None, **settings: Any) -> "Env":
    """A recipe's task as a Brax `Env`, for a learner of your own. `settings` are those of `train`."""
    from qw_jax.learn.devices import speed_up_old_jax
    from qw_jax.recipes.assemble import make_task
    from qw_jax.recipes.checks import check_recipe
    from qw_jax.recipes.compose import compose
    from qw_jax.runs.creation import with_robot
    from qw_jax.tasks.brax_env import BraxEnv

    speed_up_old_jax(every_program=True)
    composed, robot = with_robot(compose(recipe, None, settings))
    check_recipe(composed, robot)
    if composed.controller.selector:
        gaits = ", ".join(composed.controller.gaits)
        raise InputError(f"A selector's task needs trained gaits; make the environment of one of them: {gaits}.")
    return BraxEnv(make_task(composed, robot))


def evaluate(policy: str | Path, **settings: Any) -> dict[str, Any]:
    """Evaluate a policy in C MuJoCo. `settings` are the flags of `qw eval`, and the result is its JSON."""
    from qw_jax.api.evaluation import evaluate_policy, settings_for
    from qw_jax.recipes.policies import open_policy

    opened = open_policy(policy)
    return evaluate_policy(opened, settings_for(opened, settings)).figures


def export(policy: str | Path, out: str | Path, *, flat: bool = False, force: bool = False) -> Path:
    """Write a policy's ONNX file; with `flat`, its `obs` to `actions` form and a YAML file beside it."""
    from qw_jax.recipes.policies import open_policy

    opened, out = open_policy(policy), _path(out)
    if out.suffix != ".onnx":
        raise InputError(f"{out} does not end in .onnx; name it so.")
    if flat:
        from qw_jax.exporter.stacks import flat_files
        from qw_jax.recipes.assemble import make_controller

        files = flat_files(make_controller(opened.recipe, opened.robot), opened.file, opened.robot.name, out)
    elif opened.run and not opened.run.finished:
        from qw_jax.evaluation.verdict import with_verdict

        files = {out: with_verdict(opened.file.read_bytes())}
    elif "digest" in opened.controller.metadata:
        files = {out: opened.file.read_bytes()}
    else:
        from qw_jax.exporter.policy_file import with_metadata

        files = {out: with_metadata(opened.file.read_bytes(), {})}  # an older file gains its digest
    for file, content in files.items():
        same = file.is_file() and file.stat().st_size == len(content) and file.read_bytes() == content
        refuse_to_replace(file, force or same)
    for file, content in files.items():
        write_whole(file, content)
    return out


def video(policy: str | Path, out: str | Path, *, force: bool = False, **settings: Any) -> Path:
    """Film a policy, as an MP4 with simulated footsteps or as a GIF. `settings` are those of `qw play --video`."""
    from qw_jax.evaluation.settings import VideoSettings
    from qw_jax.recipes.policies import open_policy
    from qw_jax.report.video import film

    refuse_to_replace(out := _path(out), force)
    write_whole(out, film(open_policy(policy), out.suffix.lower(), validated(VideoSettings, settings)))
    return out


def reproduce(paper: str, out: str | Path, *, on_progress: Watcher | None = None, **settings: Any) -> dict[str, Any]:
    """Write a paper's reproduction to `out/report.html`, and return its figures. `settings` are `qw reproduce`'s."""
    from qw_jax.evaluation.settings import ReproduceSettings
    from qw_jax.recipes.multigait.paper.study import reproduce_multigait
    from qw_jax.recipes.quiet.paper.study import reproduce_quiet

    studies = {"quiet": reproduce_quiet, "multigait": reproduce_multigait}
    if paper not in studies:
        raise unknown("reproduction", paper, studies)
    return studies[paper](_path(out), validated(ReproduceSettings, settings), on_progress or (lambda _: None))
