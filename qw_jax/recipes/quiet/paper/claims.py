"""A verdict on each of the paper's claims, computed from our seeds."""

from collections.abc import Sequence
from functools import partial

from qw_jax.evaluation.claims import CLOSE, FAILS, Claim, ClaimVerdict, Finding, check_claims, untestable, whether
from qw_jax.evaluation.tables import MEASURES, Figures, cell, spread
from qw_jax.recipes.quiet.paper.measurements import FIG_3_SPEEDS_M_S, walks
from qw_jax.recipes.quiet.paper.published import CONTROLLERS

RULE = (
    "A difference holds when the means over seeds differ in the claimed direction by more than the larger standard "
    "deviation. Only seeds that walk count: within a tenth of 0.10 m/s, with no fall, a real step a second from every "
    "paw, and slip under a fifth of the distance. Quietness is judged by touchdown speed, the paper's own stand-in."
)
TOUCHDOWN, RAMP, LEVEL = "touchdown_m_s", "steepest_ramp_deg", "simulated_level_db"
MAIN_PAIR = ("quiet", "baseline")
Seeds = dict[str, list[Figures]]  # each seed's figures, by recipe


def label(recipe: str) -> str:
    return CONTROLLERS[recipe].label


def _below(low: Sequence[float | None], high: Sequence[float | None]) -> bool:
    """Whether the first mean is lower than the second by more than the larger standard deviation."""
    (low_mean, low_deviation), (high_mean, high_deviation) = spread(low), spread(high)
    if low_mean is None or high_mean is None:
        return False
    return high_mean - low_mean > max(low_deviation or 0, high_deviation or 0)


def _walking(seeds: Seeds, recipe: str) -> list[Figures]:
    return [seed for seed in seeds[recipe] if walks(seed)]


def _lower(measure: str, seeds: Seeds, low: str, high: str) -> Finding:
    sides = {recipe: _walking(seeds, recipe) for recipe in (low, high)}
    shown = (f"{label(recipe)} {cell(measure, side) if side else 'never walks'}" for recipe, side in sides.items())
    holds = _below(*([seed[measure] for seed in side] for side in sides.values()))
    return whether(holds), f"{MEASURES[measure].label}: {'; '.join(shown)}."


def _touchdown_ratio(seeds: Seeds, *pair: str) -> Finding:
    quiet, baseline = (spread(seed[TOUCHDOWN] for seed in _walking(seeds, name))[0] for name in pair)
    if not quiet or not baseline:
        return FAILS, "One of the two never walks."
    ratio = baseline / quiet
    return whether(ratio >= 3.4), f"{quiet:.3f} against {baseline:.3f} m/s: {ratio:.1f} times slower."


def _at_speed(seeds: Seeds, recipe: str, index: int) -> list[float | None]:
    """Touchdown speeds of the seeds that reach one of Fig. 3's speeds."""
    points, wanted = (seed["by_speed"][index] for seed in _walking(seeds, recipe)), FIG_3_SPEEDS_M_S[index]
    return [point[TOUCHDOWN] for point in points if abs((point["speed_m_s"] or 0) - wanted) < 0.1 * wanted]


def _quieter_at_every_speed(seeds: Seeds, *recipes: str) -> Finding:
    pairs = [[_at_speed(seeds, name, i) for name in recipes] for i in range(len(FIG_3_SPEEDS_M_S))]
    lower = [f"{100 * speed:.0f}" for speed, pair in zip(FIG_3_SPEEDS_M_S, pairs, strict=True) if _below(*pair)]
    evidence = f"Of 5, 7, 9 and 11 cm/s, it lands more softly at: {', '.join(lower) or 'none'}."
    return whether(len(lower) == len(pairs)), evidence


def _louder_with_speed(seeds: Seeds, recipe: str, *_: str) -> Finding:
    slow, fast = _at_speed(seeds, recipe, 0), _at_speed(seeds, recipe, -1)
    shown = [cell(TOUCHDOWN, [{TOUCHDOWN: speed} for speed in side]) for side in (slow, fast)]
    evidence = f"Proposed lands at {shown[0]} m/s when walking at 5 cm/s, and {shown[1]} at 11."
    return whether(_below(slow, fast)), evidence


def _never_walks(seeds: Seeds, recipe: str, control: str) -> Finding:
    """A failure to walk says something of the ablated part only if the control, which has that part, walks."""
    walking, controls = _walking(seeds, recipe), _walking(seeds, control)
    landing = f", and land at {cell(TOUCHDOWN, walking)} m/s" if walking else ""
    evidence = (
        f"{len(walking)} of {len(seeds[recipe])} seeds walk{landing}. "
        f"Of its control, {label(control).lower()}, {len(controls)} of {len(seeds[control])} do."
    )
    return whether(not walking) if walking or controls else CLOSE, evidence


def _softens_to_land(seeds: Seeds, recipe: str, *_: str) -> Finding:
    parts = ("gain_in_swing", "gain_before_touchdown", "gain_in_stance")
    swing, landing, stance = ([seed[part] for seed in _walking(seeds, recipe)] for part in parts)
    if not swing:
        return FAILS, "Proposed never walks."
    means = (spread(part)[0] for part in (swing, landing, stance))
    evidence = "Mean gain scale {:.2f} in swing, {:.2f} in the 50 ms before touchdown, {:.2f} in stance.".format(*means)
    return whether(_below(landing, swing) and _below(landing, stance)), evidence


CLAIMS = {
    "The proposed policy lands 3.4 times slower than the baseline": Claim(_touchdown_ratio, MAIN_PAIR),
    "Its joints accelerate less": Claim(partial(_lower, "joint_acceleration_rad_s2"), MAIN_PAIR),
    "Its trunk accelerates less": Claim(partial(_lower, "trunk_acceleration_rad_s2"), MAIN_PAIR),
    "It is quieter than the baseline at every speed": Claim(_quieter_at_every_speed, MAIN_PAIR),
    "Walking faster is louder": Claim(_louder_with_speed, MAIN_PAIR),
    "It softens a leg to land, and firms it to stand": Claim(_softens_to_land, MAIN_PAIR),
    "Setting its own gains makes it quieter": Claim(partial(_lower, TOUCHDOWN), ("quiet", "fixed-pd")),
    "Mild penalties alone leave it louder": Claim(partial(_lower, TOUCHDOWN), ("quiet", "mild")),
    "With strict penalties from the start, it never learns to walk": Claim(_never_walks, ("strict", "unaided")),
    "Without paw switches, it never learns to walk": Claim(_never_walks, ("no-switches", "unaided")),
    "It climbs less than the baseline": Claim(partial(_lower, RAMP), MAIN_PAIR),
    "Wider friction in training makes it climb more": Claim(partial(_lower, RAMP), ("quiet", "wide-friction")),
    "Wider friction in training makes it louder": Claim(partial(_lower, TOUCHDOWN), ("quiet", "wide-friction")),
    "Higher bumps in training make it climb more": Claim(partial(_lower, RAMP), ("quiet", "high-bumps")),
    "Higher bumps in training make it louder": Claim(partial(_lower, TOUCHDOWN), ("quiet", "high-bumps")),
    "Slower touchdowns make less sound": untestable(
        "Our sound is synthesised from touchdown speed, so it is no evidence."
    ),
    "It is quieter than Sony's two controllers": untestable("They are closed, and are only quoted here."),
    "It runs on the real robot without tuning": untestable("Our aibo is a stand-in model."),
}


def verdicts(seeds: Seeds) -> list[ClaimVerdict]:
    """Claims about a recipe that was left out of `seeds` are left out too."""
    return check_claims(CLAIMS, seeds, seeds, label)
