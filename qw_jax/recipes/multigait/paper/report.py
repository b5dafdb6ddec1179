"""The reproduction as one page."""

from qw_jax.evaluation.tables import Figures, Table
from qw_jax.recipes.multigait.paper import claims, figures, tables
from qw_jax.recipes.multigait.paper.claims import OURS, Results
from qw_jax.recipes.multigait.paper.controllers import BLEND_S
from qw_jax.recipes.multigait.paper.published import TABLE_2_CONTROLLERS
from qw_jax.report.page import Block, Plot, render_page

LEAD = (
    "Wang et al., FITEE 2025. Our figures come from the exported controllers in C MuJoCo, with PD at 1 kHz. The paper "
    "does not say which robot its figures are for, and its terrains are unpublished, so ours differ from them."
)
INTERVALS = (
    "± is a 95% confidence interval over runs, each with its own start, latency, motor strength and sensor noise. "
    "The MPC alone has perfect hardware. A range in brackets is Wilson's 95% interval "
    "of a success rate. They do not show how much another training seed would differ. A speed is held if no run falls "
    "and the mean is within 10% or 0.05 m/s of the command. Averages are over the held speeds of 0.25, 0.5, … 2.5 m/s."
)
ROWS = (
    "The FSM switches among the six single gaits where their measured costs cross; with all frequencies, it has every "
    "choice that the selector has. The table picks what earned most in the survey, on level ground or among obstacles. "
    "All time their changes of gait alike. With its weights zeroed, the selector takes the last feasible choice. "
    f"Blending fades one gait's policy into the next over {BLEND_S} s. The controller "
    "with leg springs is trained and judged on a robot that has them."
)
COST_CAPTION = "A line is broken where its controller does not hold the speed. Stars are the paper's Table 3."
RATIO_CAPTION = (
    "Peak joint speed in the second after a change of gait, over that of the steady new gait. Bars count switches."
)
MAP_CAPTION = "The gait with most time on the terrain, the clock's mean frequency, and the mean lift."


def _robot_sections(results: Results, verdicts: list[Figures]) -> dict[str, list[Block]]:
    in_table_2 = [name for name in results if name in TABLE_2_CONTROLLERS]
    others = [name for name in results if name not in TABLE_2_CONTROLLERS]
    groups = [in_table_2, others and [name for name in results if name == OURS or name in others]]
    ratios, switching = figures.ratios(results), tables.transitions_table(results)
    harder = tables.harder_terrain_table(results)
    choices = results.get(OURS, {}).get("choices")
    sections: dict[str, list[Block]] = {
        "the paper's claims": [Table(["Claim", "Verdict", "Evidence"], [list(v.values()) for v in verdicts])],
        "Table 2, tracking, cost and terrain": [tables.table_2(results)] if in_table_2 else [],
        "Table 3, against EG and convex MPC": [tables.table_3(results)],
        "Fig. 1, cost against speed": [Plot(figures.costs(results, names), COST_CAPTION) for names in groups if names],
        "average cost, with blending and springs": [tables.averages_table(results), ROWS],
        "terrain at speed, without a map, and mixed": [harder] if harder.rows else [],
        "Fig. 2, transitions": [
            *([Plot(ratios, RATIO_CAPTION)] if ratios else []),
            *[switching] * bool(switching.rows),
        ],
        "feasible ranges": [tables.feasible_table(results)],
        "what the selector picks": [Plot(figures.choices(choices), MAP_CAPTION)] if choices else [],
    }
    return sections if results else dict(list(sections.items())[:1])


def render(found: Figures) -> str:
    missing = f"These policies are missing, so what needs them is not measured: {', '.join(found['missing'])}."
    sections: dict[str, list[Block]] = {
        "Missing": [missing] if found["missing"] else [],
        "How to read this": [found["provenance"], INTERVALS, claims.RULE],
    }
    for robot, results in found["robots"].items():
        for title, blocks in _robot_sections(results, found["claims"][robot]).items():
            sections[f"{robot.title()}: {title}"] = blocks
    return render_page("Energy-efficient multi-gait locomotion, reproduced", LEAD, sections)
