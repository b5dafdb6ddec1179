"""The details of an evaluation as tables of text."""

from qw_jax.evaluation.crossing import crossings_table
from qw_jax.evaluation.tables import Figures, Table, number
from qw_jax.recipes.multigait.protocol.level import COSTS
from qw_jax.recipes.multigait.protocol.terrain import BLIND, MIXED


def _status(row: Figures) -> str:
    if row["falls"]:
        return f"{row['falls']} of {row['runs']} fell"
    return "feasible" if row["feasible"] else "held" if row["held"] else "not held"


def speeds_table(rows: list[Figures]) -> Table:
    forms = {"speed_m_s": ".3f", "rmse_m_s": ".4f", **dict.fromkeys(COSTS, ".3f"), "contact_agreement": ".0%"}
    lines = [
        [
            f"{row['command_m_s']:g}",
            *(number(row[name], form) for name, form in forms.items()),
            f"{row['gait']} {row['stride_hz']:.1f}" if row["stride_hz"] else "–",
            _status(row),
        ]
        for row in rows
    ]
    return Table(["m/s", "Speed", "RMSE", "Cost", "Pos.", "Abs.", "On clock", "Gait, Hz", ""], lines)


def _ramp_table(ramp: Figures) -> Table:
    row = [
        f"0 to {ramp['top_command_m_s']:.2f} m/s",
        number(ramp["top_speed_m_s"], ".2f"),
        number(ramp["rmse_m_s"]),
        f"{ramp['falls']} of {ramp['runs']}",
        ", ".join(ramp["gaits"]) or "–",
    ]
    return Table(["Speed ramp", "Top speed", "RMSE", "Falls", "Gaits"], [row])


def detail_tables(figures: Figures) -> list[Table]:
    tables = [speeds_table(figures["by_speed"])]
    ours = {name: figures[name] for name in (BLIND, MIXED) if figures[name]}
    groups = [figures["terrains"] | ours, *figures["faster_terrains"].values()]
    tables += [crossings_table(results) for results in groups if results]
    return tables + ([_ramp_table(figures["speed_ramp"])] if figures["speed_ramp"] else [])
