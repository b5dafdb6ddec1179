"""A verdict on each of the paper's claims, computed from our seeds."""

from collections.abc import Callable, Sequence
from functools import partial

from qw_jax.evaluation.tables import MEASURES, Figures, cell, spread
from qw_jax.recipes.quiet.paper.measurements import FIG_3_SPEEDS_M_S, walks
from qw_jax.recipes.quiet.paper.published import CONTROLLERS
from qw_jax.report.reproduction import FAILS, HOLDS, UNTESTABLE, Verdict

RULE = (
    "A difference holds when the means over seeds differ in the claimed direction by more than the larger standard "
    "deviation. Only seeds that walk count: within a tenth of 0.10 m/s, with no fall, a real step a second from every "
    "paw, and slip under a fifth of the distance. Quietness is judged by touchdown speed, the paper's own stand-in."
)
TOUCHDOWN, RAMP, LEVEL = "touchdown_m_s", "steepest_ramp_deg", "simulated_level_db"
Seeds = dict[str, list[Figures]]
Finding = tuple[bool, str]


def _below(low: Sequence[float | None], high: Sequence[float | None]) -> bool:
    (low_mean, low_deviation), (high_mean, high_deviation) = spread(low), spread(high)
    if low_mean is None or high_mean is None:
        return False
    return high_mean - low_mean > max(low_deviation or 0, high_deviation or 0)


def _walking(seeds: Seeds, recipe: str) -> list[Figures]:
    return [seed for seed in seeds[recipe] if walks(seed)]


def _lower(measure: str, low: str, high: str, seeds: Seeds) -> Finding:
    sides = {recipe: _walking(seeds, recipe) for recipe in (low, high)}
    shown = (
        f"{CONTROLLERS[recipe].label} {cell(measure, side) if side else 'never walks'}"
        for recipe, side in sides.items()
    )
    holds = _below(*([seed[measure] for seed in side] for side in sides.values()))
    return holds, f"{MEASURES[measure].label}: {'; '.join(shown)}."


def _touchdown_ratio(seeds: Seeds) -> Finding:
    quiet, baseline = (spread(seed[TOUCHDOWN] for seed in _walking(seeds, name))[0] for name in ("quiet", "baseline"))
    if not quiet or not baseline:
        return False, "One of the two never walks."
    return baseline / quiet >= 3.4, f"{quiet:.3f} against {baseline:.3f} m/s: {baseline / quiet:.1f} times slower."


def _at_speed(seeds: Seeds, recipe: str, index: int) -> list[float | None]:
    """Touchdown speeds of the seeds that reach one of Fig. 3's speeds."""
    points, wanted = (seed["by_speed"][index] for seed in _walking(seeds, recipe)), FIG_3_SPEEDS_M_S[index]
    return [point[TOUCHDOWN] for point in points if abs((point["speed_m_s"] or 0) - wanted) < 0.1 * wanted]


def _quieter_at_every_speed(seeds: Seeds) -> Finding:
    pairs = [[_at_speed(seeds, name, i) for name in ("quiet", "baseline")] for i in range(len(FIG_3_SPEEDS_M_S))]
    lower = [f"{100 * speed:.0f}" for speed, pair in zip(FIG_3_SPEEDS_M_S, pairs, strict=True) if _below(*pair)]
    return len(lower) == len(pairs), f"Of 5, 7, 9 and 11 cm/s, it lands more softly at: {', '.join(lower) or 'none'}."


def _louder_with_speed(seeds: Seeds) -> Finding:
    slow, fast = _at_speed(seeds, "quiet", 0), _at_speed(seeds, "quiet", -1)
    shown = [cell(TOUCHDOWN, [{TOUCHDOWN: speed} for speed in side]) for side in (slow, fast)]
    return _below(slow, fast), f"Proposed lands at {shown[0]} m/s when walking at 5 cm/s, and {shown[1]} at 11."


def _never_walks(recipe: str, seeds: Seeds) -> Finding:
    walking = _walking(seeds, recipe)
    found = f"{len(walking)} of {len(seeds[recipe])} seeds walk here"
    return not walking, found + (f", and land at {cell(TOUCHDOWN, walking)} m/s." if walking else ".")


def _softens_to_land(seeds: Seeds) -> Finding:
    parts = ("gain_in_swing", "gain_before_touchdown", "gain_in_stance")
    swing, landing, stance = ([seed[part] for seed in _walking(seeds, "quiet")] for part in parts)
    if not swing:
        return False, "Proposed never walks."
    means = (spread(part)[0] for part in (swing, landing, stance))
    evidence = "Mean gain scale {:.2f} in swing, {:.2f} in the 50 ms before touchdown, {:.2f} in stance.".format(*means)
    return _below(landing, swing) and _below(landing, stance), evidence


CLAIMS: dict[str, Callable[[Seeds], Finding] | str] = {
    "The proposed policy lands 3.4 times slower than the baseline": _touchdown_ratio,
    "Its joints accelerate less": partial(_lower, "joint_acceleration_rad_s2", "quiet", "baseline"),
    "Its trunk accelerates less": partial(_lower, "trunk_acceleration_rad_s2", "quiet", "baseline"),
    "It is quieter than the baseline at every speed": _quieter_at_every_speed,
    "Walking faster is louder": _louder_with_speed,
    "It softens a leg to land, and firms it to stand": _softens_to_land,
    "Setting its own gains makes it quieter": partial(_lower, TOUCHDOWN, "quiet", "fixed-pd"),
    "Mild penalties alone leave it louder": partial(_lower, TOUCHDOWN, "quiet", "mild"),
    "With strict penalties from the start, it never learns to walk": partial(_never_walks, "strict"),
    "Without paw switches, it never learns to walk": partial(_never_walks, "no-switches"),
    "It climbs less than the baseline": partial(_lower, RAMP, "quiet", "baseline"),
    "Wider friction in training makes it climb more": partial(_lower, RAMP, "quiet", "wide-friction"),
    "Wider friction in training makes it louder": partial(_lower, TOUCHDOWN, "quiet", "wide-friction"),
    "Higher bumps in training make it climb more": partial(_lower, RAMP, "quiet", "high-bumps"),
    "Higher bumps in training make it louder": partial(_lower, TOUCHDOWN, "quiet", "high-bumps"),
    "Slower touchdowns make less sound": "Our sound is synthesised from touchdown speed, so it is no evidence.",
    "It is quieter than Sony's two controllers": "They are closed, and are only quoted here.",
    "It runs on the real robot without tuning": "Our aibo is a stand-in model.",
}


def verdicts(seeds: Seeds) -> list[Verdict]:
    """Claims about a recipe that was left out of `seeds` are left out too."""
    found = []
    for claim, test in CLAIMS.items():
        if isinstance(test, str):
            found.append(Verdict(claim, UNTESTABLE, test))
        elif all(recipe in seeds for recipe in _recipes_of(test)):
            holds, evidence = test(seeds)
            found.append(Verdict(claim, HOLDS if holds else FAILS, evidence))
    return found


def _recipes_of(test: Callable[[Seeds], Finding]) -> list[str]:
    return [name for name in test.args if name in CONTROLLERS] if isinstance(test, partial) else ["quiet", "baseline"]
