"""`qw bench`: physics and training speed. Each measurement has a process of its own, and no compile cache."""

import logging
import multiprocessing
from collections.abc import Callable
from typing import Any

from qw_jax.api import bench_probes
from qw_jax.api.settings import BenchSettings
from qw_jax.errors import TrainingError
from qw_jax.evaluation.tables import Table

SET_UP_LIMIT_S = 900.0  # for all that a measurement does besides its timed calls

log = logging.getLogger(__name__)


def alone(probe: Callable[..., Any], *arguments: Any, limit_s: float = SET_UP_LIMIT_S) -> Any:
    """The probe's result, from a process of its own, which is ended if it takes longer than `limit_s`."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        try:
            return pool.apply_async(probe, arguments).get(limit_s)
        except multiprocessing.TimeoutError:
            raise TrainingError(f"A measurement gave no result in {limit_s:.0f} s; try fewer --robots.") from None


def bench(chosen: BenchSettings) -> dict[str, Any]:
    machine, usual_robots = alone(bench_probes.machine, chosen.recipe)
    results: dict[str, Any] = {"machine": machine, "recipe": chosen.recipe, "physics": [], "training": []}
    for robots in chosen.robots or (usual_robots,):
        plan = [("physics", engine) for engine in (*chosen.engines, "mujoco.batch")]
        for kind, engine in plan + [("training", engine) for engine in chosen.engines]:
            log.info("Measuring %s on %s with %d robots", kind, engine, robots)
            job = chosen.recipe, engine, robots, chosen.seconds
            measured = alone(getattr(bench_probes, kind), *job, limit_s=SET_UP_LIMIT_S + chosen.seconds)
            results[kind].append({"engine": engine, "robots": robots, **measured})
    return results


def bench_tables(results: dict[str, Any]) -> list[Table]:
    columns = {
        "robots": ("Robots", "{:,}"),
        "steps_per_s": ("Steps/s", "{:,.0f}"),
        "times_mjx": ("× MJX", "{:.1f}"),
        "error_rad_s": ("Error (rad/s)", "{:.0e}"),
        "compile_s": ("Compile (s)", "{:.0f}"),
        "peak_memory_gb": ("Peak memory (GB)", "{:.2f}"),
    }
    tables = []
    for kind in ("physics", "training"):
        mjx = {row["robots"]: row["steps_per_s"] for row in results[kind] if row["engine"] == "mjx"}
        rows = [row | {"times_mjx": row["steps_per_s"] / mjx[row["robots"]]} if mjx else row for row in results[kind]]
        shown = {name: column for name, column in columns.items() if name in rows[0]}
        cells = [[row["engine"], *(text.format(row[name]) for name, (_, text) in shown.items())] for row in rows]
        tables.append(Table([kind.capitalize(), *(title for title, _ in shown.values())], cells))
    return tables
