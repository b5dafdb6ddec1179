"""The rows of a field test as tables of text."""

from qw_jax.evaluation.crossing import OUTCOMES
from qw_jax.evaluation.obstacles import DIAL_PLACES
from qw_jax.evaluation.tables import Figures, Table, cell, number
from qw_jax.terrain.protocol.house import OBSTACLES

WALKS = ("latency", "carpet", "payload", "switches")


def _of(row: Figures, count: str) -> str:
    return f"{row[count]} of {row['tries']}"


def _commands_table(rows: Figures) -> Table:
    lines = [
        [
            name,
            f"{row['asked']:.2f}",
            f"{row['made']:z.2f}",
            f"{row['share']:z.0%}",
            _of(row, "falls"),
            number(row["dial"], ".2f"),
        ]
        for name, row in rows.items()
    ]
    return Table(["Command", "Asked", "Made", "Share", "Falls", "Dial"], lines)


def _shove_table(row: Figures) -> Table:
    lines = [["Stays up", f"{row['tries'] - row['falls']} of {row['tries']}"]]
    if "lowest_dial" in row:
        lines += [
            ["Lowest dial", number(row["lowest_dial"], ".2f")],
            ["Dial back over 0.9", f"{row['quiet_again']} of {row['tries'] - row['falls']}"],
            ["Seconds until then", number(row["quiet_again_s"], ".1f")],
        ]
    return Table(["Shove", f"{row['shove_m_s']:g} m/s"], lines)


def _obstacles_table(rows: Figures) -> Table:
    lines = [
        [f"{name.removeprefix('high_').replace('_', ' ')}, {100 * row['riser_m']:.2g} cm"]
        + [str(row[outcome]) for outcome in OUTCOMES]
        + [" ".join(number(row[f"dial_{place}"], ".2f") for place in DIAL_PLACES)]
        for name, row in rows.items()
    ]
    command = next(iter(rows.values()))["command_m_s"]
    return Table([f"At {command:.2f} m/s", *map(str.capitalize, OUTCOMES), "Dial before, on, after"], lines)


def _walk_line(name: str, row: Figures) -> list[str]:
    label = f"payload, {row['payload_kg']:.2g} kg" if "payload_kg" in row else name
    label = f"switches {label}" if "stopped" in row else label
    end = f"{row['falls']} fell" if row["falls"] else "–"
    if row.get("stopped"):
        end = f"guard stops {row['stopped']} at {row['stopped_at_s']:.0f} s" + (f", {end}" if row["falls"] else "")
    measures = (cell(measure, [row]) for measure in ("speed_m_s", "touchdown_m_s", "steps_per_s"))
    return [label, *measures, number(row.get("dial"), ".2f"), end]


def _walks_table(parts: Figures) -> Table:
    rows = {name: row for part in WALKS for name, row in parts.get(part, {}).items()}
    lines = [_walk_line(name, row) for name, row in rows.items()]
    if parts.get("switches") == {}:
        lines.append(["switches stuck", "", "", "", "", "it reads none"])
    told = next((f"Told {row['command_m_s']:.2f} m/s" for row in rows.values()), "")
    return Table([told, "Speed", "Touchdown", "Steps/s", "Dial", "Falls"], lines)


def detail_tables(figures: Figures) -> list[Table]:
    parts, tables = figures["field"], []
    if "commands" in parts:
        tables.append(_commands_table(parts["commands"]))
    if "shove" in parts:
        tables.append(_shove_table(parts["shove"]["shove"]))
    if obstacles := {name: parts[name][name] for name in OBSTACLES if name in parts}:
        tables.append(_obstacles_table(obstacles))
    return tables + ([_walks_table(parts)] if parts.keys() & set(WALKS) else [])
