"""The evaluation protocols, by the name that a recipe or `--protocol` gives."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from qw_jax.evaluation.settings import EvalSettings
from qw_jax.evaluation.tables import Figures, Table
from qw_jax.evaluation.trace import Trace
from qw_jax.recipes.home.protocol import evaluation as field
from qw_jax.recipes.home.protocol import tables as field_tables
from qw_jax.recipes.multigait.protocol import evaluation as gaits
from qw_jax.recipes.multigait.protocol.tables import detail_tables
from qw_jax.recipes.quiet import protocol as quiet
from qw_jax.runs.policy import StoredPolicy

if TYPE_CHECKING:
    from qw_jax.report.page import Block


class Protocol(NamedTuple):
    """What one protocol measures of a policy, and how the results are shown."""

    measure: Callable[[StoredPolicy, EvalSettings], tuple[Figures, Trace | None]]
    level_falls: Callable[[Figures], list[str]]  # where the robot fell on a level floor, in the words of a verdict
    report_sections: Callable[[StoredPolicy, Figures, Trace], dict[str, list["Block"]]]
    detail_tables: Callable[[Figures], list[Table]] = lambda figures: []
    defaults: Mapping[str, Any] = {}  # its own, for the settings that a user leaves out
    sweeps_dial: bool = True


PROTOCOLS = {
    "quiet": Protocol(quiet.evaluate_quiet, quiet.level_falls, quiet.report_sections),
    "gaits": Protocol(gaits.evaluate_gaits, gaits.level_falls, gaits.report_sections, detail_tables, gaits.DEFAULTS),
    "field": Protocol(
        field.evaluate_field,
        quiet.level_falls,
        quiet.report_sections,
        field_tables.detail_tables,
        field.DEFAULTS,
        False,
    ),
}
