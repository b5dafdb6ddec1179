"""The protocol's crossings: the paper's five terrains at three speeds, low platforms blind, and the mixed course."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from qw_jax.evaluation import crossing
from qw_jax.evaluation.jobs import Job, PolicySpec
from qw_jax.evaluation.tables import Figures
from qw_jax.terrain.protocol import COURSES

FASTER_M_S = (1.0, 1.5)
BLIND, MIXED = "blind", "mixed"

Jobs = list[tuple[str, Job]]  # each with the name of the part that it belongs to


def _jobs(part: str, spec: PolicySpec, terrain: str, tries: int, speed_m_s: float) -> Jobs:
    return [(part, Job(spec, crossing.crossings, (terrain, batch, speed_m_s))) for batch in crossing.batches(tries)]


def course_jobs(spec: PolicySpec, tries: int, speed_m_s: float = crossing.CROSSING_M_S) -> Jobs:
    """The paper's five terrains, and the low platforms without a map."""
    blind = replace(spec, conditions=replace(spec.conditions, height_map=False))
    mapped = [job for name in COURSES for job in _jobs(name, spec, name, tries, speed_m_s)]
    return mapped + _jobs(BLIND, blind, "scattered", tries, speed_m_s)


def faster_jobs(spec: PolicySpec, tries: int, speeds_m_s: Sequence[float] = FASTER_M_S) -> Jobs:
    return [job for v in speeds_m_s for name in COURSES for job in _jobs(f"{name}/{v:g}", spec, name, tries, v)]


def mixed_jobs(spec: PolicySpec, tries: int) -> Jobs:
    return _jobs(MIXED, spec, MIXED, tries, crossing.CROSSING_M_S)


def terrain_figures(records: Mapping[str, list[Figures]]) -> Figures:
    """From the records of those parts that were run."""

    def at(suffix: str) -> Figures:
        return {name: crossing.success(records[name + suffix]) for name in COURSES if name + suffix in records}

    terrains, faster = at(""), {f"{v:g}": at(f"/{v:g}") for v in FASTER_M_S}
    ours = {name: crossing.success(records[name]) if name in records else None for name in (BLIND, MIXED)}
    return {
        **{f"success_{name}": each["crossed"] / each["tries"] for name, each in (terrains | ours).items() if each},
        "terrains": terrains,
        "faster_terrains": {speed: results for speed, results in faster.items() if results},
        **ours,
    }
