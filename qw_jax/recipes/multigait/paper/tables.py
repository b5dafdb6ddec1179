"""One robot's tables. A controller that was not measured has dashes."""

from collections.abc import Callable, Iterable
from functools import partial

from qw_jax.evaluation.tables import GAIT_MEASURES, PAPER_SPEEDS_M_S, Figures, Table, number
from qw_jax.recipes.multigait.paper import published
from qw_jax.recipes.multigait.paper.claims import OURS, Results, shared_costs
from qw_jax.recipes.multigait.paper.confidence import share_interval, with_interval
from qw_jax.recipes.multigait.paper.controllers import CONTROLLERS
from qw_jax.recipes.multigait.protocol.level import COSTS, at_speed, average_costs, cruising_costs, held_speeds
from qw_jax.recipes.multigait.protocol.terrain import BLIND, FASTER_M_S, MIXED
from qw_jax.terrain.protocol import COURSES

Cell = Callable[[Figures], str]


def _labels(names: Iterable[str]) -> list[str]:
    return [CONTROLLERS[name].label for name in names]


def _at(measure: str, speed_m_s: float, form: str, figures: Figures) -> str:
    row = at_speed(figures["by_speed"], speed_m_s)
    note = f" ({row['falls']} of {row['runs']} fell)" if row["falls"] else "" if row["held"] else " (not held)"
    return with_interval(row["each_run"][measure], form) + note


def _average(cost: str, figures: Figures) -> str:
    return with_interval(average_costs(figures["by_speed"], held_speeds(figures["by_speed"]), cost))


def _success(terrain: str, figures: Figures) -> str:
    return share_interval(figures["terrains"][terrain]["crossed"], figures["terrains"][terrain]["tries"])


def _beside_selector(results: Results, cost: str, figures: Figures) -> str:
    """The selector's average over the speeds that another holds."""
    if OURS not in results or not set(held_speeds(figures["by_speed"])) <= set(held_speeds(results[OURS]["by_speed"])):
        return "–"
    return with_interval(shared_costs(results[OURS], figures, cost)[0])


def _average_cells(results: Results) -> dict[str, Cell]:
    return {
        "Speeds held (of 10)": lambda figures: str(figures["speeds_held"]),
        "Average cost": partial(_average, "cot"),
        "Selector's, at the same speeds": partial(_beside_selector, results, "cot"),
        "Average positive-work cost": partial(_average, "positive_cot"),
        "Selector's positive-work cost, at the same speeds": partial(_beside_selector, results, "positive_cot"),
        "Average absolute-work cost": partial(_average, "absolute_cot"),
        "Selector's absolute-work cost, at the same speeds": partial(_beside_selector, results, "absolute_cot"),
        "Absolute-work cost, 0.6 to 1.6 m/s": lambda x: with_interval(cruising_costs(x["by_speed"], "absolute_cot")),
    }


def table_2(results: Results) -> Table:
    names, averages = published.TABLE_2_CONTROLLERS, _average_cells(results)
    cells: dict[str, Cell] = {
        **{f"rmse_{name}_m_s": partial(_at, "rmse_m_s", speed, ".4f") for name, speed in PAPER_SPEEDS_M_S.items()},
        "cot_avg": averages.pop("Average cost"),
        **{f"success_{terrain}": partial(_success, terrain) for terrain in COURSES},
    }
    rows = []
    for measure, cell in cells.items():
        label, form = GAIT_MEASURES[measure].label, ".2f" if measure.startswith("success") else ".4f"
        rows.append([f"{label}, paper", *(format(value, form) for value in published.TABLE_2[measure])])
        for title, shown in ({f"{label}, ours": cell} | (averages if measure == "cot_avg" else {})).items():
            rows.append([title, *(shown(results[name]) if name in results else "–" for name in names)])
    return Table(["", *_labels(names)], rows)


def table_3(results: Results) -> Table:
    rows = []
    for name, paper in published.TABLE_3.items():
        rows.append([f"{CONTROLLERS[name].label}, paper", *(f"{cost:.4f}" for cost in paper)])
        for cost, title in zip(COSTS, ("ours", "positive work", "absolute work"), strict=True):
            ours = (_at(cost, v, ".3f", results[name]) if name in results else "–" for v in PAPER_SPEEDS_M_S.values())
            rows.append([f"{CONTROLLERS[name].label}, {title}", *ours])
    return Table(["Cost of transport", *(f"{speed} m/s" for speed in PAPER_SPEEDS_M_S.values())], rows)


def averages_table(results: Results) -> Table:
    cells = _average_cells(results)
    rows = [[CONTROLLERS[name].label, *(cell(figures) for cell in cells.values())] for name, figures in results.items()]
    return Table(["Controller", *cells], rows)


def _count(result: Figures | None) -> str:
    return f"{result['crossed']} of {result['tries']}" if result else "–"


def harder_terrain_table(results: Results) -> Table:
    """Crossings at the higher speeds, without a map, and of the mixed course."""
    crossing = {name: figures for name, figures in results.items() if figures[MIXED]}
    rows = [
        [
            f"{terrain.title()} at {v:g} m/s",
            *(_count(x["faster_terrains"][f"{v:g}"][terrain]) for x in crossing.values()),
        ]
        for v in FASTER_M_S
        for terrain in COURSES
    ]
    rows += [
        ["Low platforms without a map", *(_count(x[BLIND]) for x in crossing.values())],
        ["Mixed course", *(_count(x[MIXED]) for x in crossing.values())],
        ["Its absolute-work cost", *(with_interval(x[MIXED]["each_try"]["absolute_cot"]) for x in crossing.values())],
    ]
    return Table(["Crossings", *_labels(crossing)], rows if crossing else [])


def transitions_table(results: Results) -> Table:
    rows = []
    for name, figures in results.items():
        if found := figures["transitions"]:
            ratios = [switch["joint_velocity_ratio"] for switch in found["switches"] if switch["joint_velocity_ratio"]]
            counts = f"{len(found['switches']) / found['runs']:.1f}", f"{len(ratios)} of {len(found['switches'])}"
            means = (with_interval(values, ".2f") for values in found["each_run"].values())
            worst, falls = number(max(ratios, default=None), ".2f"), f"{found['falls']} of {found['runs']}"
            rows.append([CONTROLLERS[name].label, *counts, *means, worst, falls])
    header = ["Switches a run", "With a ratio", "Joint-velocity ratio", "Power ratio", "Worst joint ratio", "Falls"]
    return Table(["Controller", *header], rows)


def _span(speeds_m_s: list[float] | None) -> str:
    return "{:g} to {:g}".format(*speeds_m_s) if speeds_m_s else "none"


def feasible_table(results: Results) -> Table:
    trained = {
        (entry["gait"], entry["frequency_hz"]): entry["speeds_m_s"]
        for entry in results.get(OURS, {}).get("feasible_in_training", [])
    }
    rows = [
        [
            CONTROLLERS[name].label,
            _span(figures["feasible_m_s"]),
            _span(trained.get(published.SINGLE_GAITS[name])) if trained and name in published.SINGLE_GAITS else "–",
            number(figures["contact_agreement"], ".1%"),
        ]
        for name, figures in results.items()
    ]
    return Table(["Controller", "Feasible in C MuJoCo (m/s)", "In training", "Contact agreement where held"], rows)


def choice_text(cell: Figures) -> str:
    """The gait with most time, its share if another had some, the mean frequency and lift, and any failures."""
    failures = "" if cell["crossed"] == cell["tries"] else f", {cell['crossed']} of {cell['tries']} crossed"
    if not cell["gait_shares"]:
        return f"–{failures}"
    gait, share = max(cell["gait_shares"].items(), key=lambda item: item[1])
    lift = "" if cell["lift"] is None else f", lift {cell['lift']:.2f}"
    return f"{gait}{'' if share > 0.95 else f' {share:.0%}'}, {cell['stride_hz']:.1f} Hz{lift}{failures}"


def choices_table(choices: dict[str, list[Figures]]) -> Table:
    header = ["Ground", *(f"{cell['command_m_s']:g} m/s" for cell in choices["level"])]
    return Table(header, [[ground, *map(choice_text, cells)] for ground, cells in choices.items()])
