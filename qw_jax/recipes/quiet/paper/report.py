"""The reproduction as one page."""

from collections.abc import Mapping, Sequence

from qw_jax.evaluation.tables import MEASURES, Figures, Table, cell
from qw_jax.evaluation.trace import Trace
from qw_jax.recipes.quiet.paper import claims, figures, published
from qw_jax.recipes.quiet.paper.claims import Seeds
from qw_jax.recipes.quiet.paper.measurements import walks
from qw_jax.recipes.shared.dial_evaluation import dial_tables
from qw_jax.report.page import Block, Plot, Sounds, render_page, sound_clips
from qw_jax.runs.policy import StoredPolicy

SHOWN = ("touchdown_m_s", "simulated_level_db", "steepest_ramp_deg", "swing_height_m", "steps_per_s", "slip_share")
LEAD = (
    "Watanabe et al., ICRA 2025, on a stand-in model of the aibo. Our figures come from the exported policies in "
    "C MuJoCo at a measured 0.10 m/s, as mean ± standard deviation over the seeds that walk. Our sound is simulated."
)
FIG_4_CAPTION = "Lower right is better. Large dots are means, small ones seeds; a line is one policy as its dial turns."


def table_iii(seeds: Seeds) -> Table:
    recipes = [recipe for recipe in ("baseline", "quiet", "whisper") if recipe in seeds]
    header = ["Over 10 s", "Paper: RL baseline", "Paper: proposed", *(f"Ours: {recipe}" for recipe in recipes)]
    rows = [
        [MEASURES[name].label, *map(str, paper.values()), *(cell(name, list(filter(walks, seeds[r]))) for r in recipes)]
        for name, paper in published.TABLE_III.items()
    ]
    return Table(header, rows)


def _controllers(seeds: Seeds) -> Table:
    rows = []
    for recipe, runs in seeds.items():
        walking = list(filter(walks, runs))
        ours = [f"{len(walking)} of {len(runs)}", *(cell(name, walking) for name in SHOWN)]
        rows.append([claims.label(recipe), published.CONTROLLERS[recipe].text, *ours])
    rows += [[entry.label, entry.text, *"–" * (1 + len(SHOWN))] for entry in published.SONY]
    return Table(["Controller", "Paper", "Seeds that walk", *(MEASURES[name].label for name in SHOWN)], rows)


def _each_policy(seeds: Seeds) -> Table:
    names = ("command_m_s", "speed_m_s", *SHOWN, "falls")
    rows = [
        [f"{recipe}, {seed['seed']}", "yes" if walks(seed) else "no", *(cell(name, [seed]) for name in names)]
        for recipe, runs in seeds.items()
        for seed in runs
    ]
    return Table(["Recipe, seed", "Walks", *(MEASURES[name].label for name in names)], rows)


def render(
    seeds: Seeds, dials: Sequence[Figures], examples: Mapping[str, tuple[StoredPolicy, Trace]], provenance: str
) -> str:
    step = figures.one_step(*examples["quiet"]) if "quiet" in examples else None
    sections: dict[str, list[Block]] = {
        "The paper's claims": [Table(["Claim", "Verdict", "Evidence"], claims.verdicts(seeds)), claims.RULE],
        "Table III: touchdown speed and accelerations": [table_iii(seeds)],
        "Fig. 3: level against speed": [
            Plot(figures.level_against_speed(seeds), "A line for each of our seeds. Only differences in dB compare.")
        ],
        "Fig. 4: level against the steepest ramp": [
            Plot(figures.level_against_ramp(seeds, dials), FIG_4_CAPTION),
            _controllers(seeds),
            *(table for dial in dials for table in dial_tables(dial)),
        ],
        "Fig. 5: one step of the right foreleg": [Plot(step, "The proposed policy; shaded in contact.")]
        if step
        else [],
        "Footsteps": [
            "Synthesised from each contact, and played at one common gain.",
            Sounds({claims.label(recipe): sound_clips(trace) for recipe, (_, trace) in examples.items()}),
        ]
        if examples
        else [],
        "Every seed": [provenance, _each_policy(seeds)],
    }
    return render_page("Learning quiet walking, reproduced", LEAD, sections)
