"""A verdict on each of the paper's claims, for one robot."""

from collections.abc import Collection, Iterable, Sequence
from functools import partial

import numpy as np

from qw_jax.evaluation.claims import (
    CLOSE,
    FAILS,
    HOLDS,
    UNMEASURED,
    Claim,
    ClaimVerdict,
    Finding,
    check_claims,
    untestable,
    whether,
)
from qw_jax.evaluation.tables import PAPER_SPEEDS_M_S, Figures, number
from qw_jax.recipes.multigait.paper.confidence import order, order_of_shares, paired_order, with_interval
from qw_jax.recipes.multigait.paper.controllers import CONTROLLERS
from qw_jax.recipes.multigait.paper.published import GOOD_AT_M_S, SINGLE_GAITS, TABLE_2
from qw_jax.recipes.multigait.protocol.level import (
    AVERAGED_SPEEDS_M_S,
    SPEEDS_M_S,
    at_speed,
    average_costs,
    held_speeds,
)
from qw_jax.terrain.protocol import COURSES

RULE = (
    "A difference counts when it is at least 2% and Welch's test over the runs gives p < 0.05; for successes, Fisher's "
    "exact test; for costs on the mixed course, Student's paired test. A cost is the paper's, unless the claim says "
    "absolute work. Average costs are compared over the speeds that both controllers hold. Tracking is comparable "
    "within 10% or 0.01 m/s. Rough terrain is fractal ground, platforms and gaps. To win on the mixed course is to "
    "cross more often or at less cost, and to be no worse in the other."
)
OURS, SINGLES, ROUGH = "multigait", tuple(SINGLE_GAITS), ("fractal", "platforms", "gaps")
COMPARABLE_SHARE, COMPARABLE_M_S = 0.1, 0.01
NEAR_SHARE = 0.03
CLEAR_PREFERENCE = 0.1  # a difference between two shares of the time
ABSOLUTE = "absolute_cot"
Results = dict[str, Figures]  # by controller


def _label(name: str) -> str:
    return CONTROLLERS[name].label


def _all_lower(orders: Iterable[int]) -> str:
    """The verdict on a claim that one side is lower in each of several comparisons."""
    return {-1: HOLDS, 0: CLOSE, 1: FAILS}[max(orders, default=1)]


def shared_costs(first: Figures, second: Figures, cost: str = "cot") -> tuple[list[float], list[float]]:
    """Each one's average cost in each run, over the speeds that both hold."""
    speeds = [speed for speed in held_speeds(first["by_speed"]) if speed in held_speeds(second["by_speed"])]
    return average_costs(first["by_speed"], speeds, cost), average_costs(second["by_speed"], speeds, cost)


def _cheaper_on_average(results: Results, ours: str, *rivals: str, cost: str = "cot") -> Finding:
    orders, shown = [], []
    for rival in rivals:
        mine, theirs = shared_costs(results[ours], results[rival], cost)
        if mine:
            orders.append(order(mine, theirs))
            shown.append(f"{_label(rival)} {np.mean(theirs):.3f} against {np.mean(mine):.3f}")
        elif results[rival]["speeds_held"]:
            orders.append(1)
            shown.append(f"{_label(rival)} holds only speeds that it does not")
        else:
            shown.append(f"{_label(rival)} holds no speed")
    return _all_lower(orders) if orders else UNMEASURED, f"{'; '.join(shown)}."


def _nearly_as_cheap(results: Results, ours: str, rival: str) -> Finding:
    mine, theirs = shared_costs(results[ours], results[rival], ABSOLUTE)
    held = [results[name]["speeds_held"] for name in (ours, rival)]
    holds = mine and held[0] >= held[1] and np.mean(mine) <= (1 + NEAR_SHARE) * np.mean(theirs)
    return whether(
        holds
    ), f"{with_interval(mine)} against {with_interval(theirs)}; speeds held: {held[0]} and {held[1]}."


def _wins_the_mixed_course(results: Results, *pair: str) -> Finding:
    sides = [results[name]["mixed"] for name in pair]
    (mine, theirs), costs = [(x["crossed"], x["tries"]) for x in sides], [x["each_try"][ABSOLUTE] for x in sides]
    # Costs are compared on the courses that both crossed, or one would gain by failing on the dearer ones.
    both = np.array([each for each in zip(*costs, strict=True) if None not in each]).reshape(-1, 2).T
    orders = order_of_shares(theirs, mine), paired_order(*both)
    shown = (
        f"{_label(name)} crosses {side['crossed']} of {side['tries']}, at {with_interval(x)}"
        for name, side, x in zip(pair, sides, both, strict=True)
    )
    return FAILS if max(orders) > 0 else _all_lower([min(orders)]), f"{'; '.join(shown)}."


def _reaches_the_papers_cost(results: Results, ours: str) -> Finding:
    cost, held = results[ours]["cot_avg"], results[ours]["speeds_held"]
    holds = held == len(AVERAGED_SPEEDS_M_S) and cost <= TABLE_2["cot_avg"][-1]
    return whether(holds), f"{number(cost)}, over the {held} of 10 speeds that it holds."


def _held_costs(figures: Figures, speed_m_s: float) -> list[float]:
    row = at_speed(figures["by_speed"], speed_m_s)
    return row["each_run"]["cot"] if row["held"] else []


def _never_dearer(results: Results, ours: str, *rivals: str) -> Finding:
    beaten = []
    for speed in SPEEDS_M_S:
        mine, theirs = _held_costs(results[ours], speed), {name: _held_costs(results[name], speed) for name in rivals}
        if cheaper := {name: np.mean(costs) for name, costs in theirs.items() if order(mine, costs) > 0}:
            best, own = min(cheaper, key=cheaper.__getitem__), f"{np.mean(mine):.3f}" if mine else "not held"
            beaten.append(f"{speed:g} m/s: {_label(best)} {cheaper[best]:.3f} against {own}")
    if beaten:
        return FAILS, f"Another is cheaper at {'; '.join(beaten)}."
    return whether(results[ours]["speeds_held"]), "No other is clearly cheaper at any speed."


def _cheaper_at_three_speeds(results: Results, *pair: str) -> Finding:
    rows = [[at_speed(results[name]["by_speed"], speed) for name in pair] for speed in PAPER_SPEEDS_M_S.values()]
    orders = [order(mine["each_run"]["cot"], theirs["each_run"]["cot"]) if mine["held"] else 1 for mine, theirs in rows]
    shown = (f"{number(mine['cot'])} against {number(theirs['cot'])}" for mine, theirs in rows)
    return _all_lower(orders), f"At 0.375, 0.9 and 1.5 m/s: {'; '.join(shown)}."


def _tracks_comparably(results: Results, ours: str, *rivals: str) -> Finding:
    holds, shown = True, []
    for name in PAPER_SPEEDS_M_S:
        mine, *theirs = (results[each][f"rmse_{name}_m_s"] for each in (ours, *rivals))
        best = min((rmse for rmse in theirs if rmse is not None), default=None)
        holds &= mine is not None and (best is None or mine <= best + max(COMPARABLE_SHARE * best, COMPARABLE_M_S))
        shown.append(f"{number(mine, '.4f')} against {number(best, '.4f')}")
    return whether(holds), f"RMSE at 0.375, 0.9 and 1.5 m/s: {'; '.join(shown)}."


def _crossed(figures: Figures, terrains: Iterable[str]) -> tuple[int, int]:
    chosen = [figures["terrains"][name] for name in terrains]
    return sum(result["crossed"] for result in chosen), sum(result["tries"] for result in chosen)


def _crosses(terrains: Sequence[str], ties: bool, results: Results, ours: str, *rivals: str) -> Finding:
    """More often than the best rival; with `ties`, as often is enough."""
    counts = {name: _crossed(results[name], terrains) for name in (ours, *rivals)}
    best = max(rivals, key=counts.__getitem__)
    verdict = (
        HOLDS
        if ties and counts[ours][0] >= max(1, counts[best][0])
        else _all_lower([order_of_shares(counts[best], counts[ours])])
    )
    shown = (f"{_label(name)} {counts[name][0]} of {counts[name][1]}" for name in (ours, best))
    return verdict, f"Crossings: {'; '.join(shown)}."


def _prefers_trot(results: Results, ours: str) -> Finding:
    """It must trot most of the time there, and more than it does on level ground at the same speeds."""
    rough, level = (
        np.mean([cell["gait_shares"].get("trot", 0) for name in grounds for cell in results[ours]["choices"][name]])
        for grounds in (ROUGH, ["level"])
    )
    more = int(np.sign(level - rough)) if abs(level - rough) >= CLEAR_PREFERENCE else 0
    shown = f"Time in trot, over all speeds: {rough:.0%} on rough terrain, and {level:.0%} on level ground."
    return _all_lower([more]) if rough > 0.5 else FAILS, shown


def _lower_ratio(ratio: str, results: Results, *pair: str) -> Finding:
    sides = [results[name]["transitions"]["each_run"][ratio] for name in pair]
    if not all(any(side) for side in sides):
        return UNMEASURED, "One of the two never changes gait."
    falls = [results[name]["transitions"]["falls"] for name in pair]
    shown = (
        f"{_label(name)} {with_interval(x, '.2f')}, {n} falls" for name, x, n in zip(pair, sides, falls, strict=True)
    )
    verdict = FAILS if falls[0] > falls[1] else _all_lower([order(*sides)])
    return verdict, f"Ratio to the steady gait: {'; '.join(shown)}."


def _tops(results: Results, gait: str) -> list[float]:
    """The top of its feasible range at the lower and at the higher frequency."""
    return [(results[name]["feasible_m_s"] or [0, 0])[1] for name in SINGLES if SINGLE_GAITS[name][0] == gait]


def _gaits_cover_their_speeds(results: Results, *_: str) -> Finding:
    tops = {gait: max(_tops(results, gait)) for gait in GOOD_AT_M_S}
    shown = ", ".join(f"{gait} {top:g}" for gait, top in tops.items())
    return whether(all(tops[gait] >= speed for gait, speed in GOOD_AT_M_S.items())), f"Feasible up to (m/s): {shown}."


def _walk_is_cheapest_when_slow(results: Results, *singles: str) -> Finding:
    costs = {name: _held_costs(results[name], SPEEDS_M_S[0]) for name in singles}
    ranked = sorted(singles, key=lambda name: np.mean(costs[name] or np.inf))
    walk, other = (next(name for name in ranked if name.startswith("walk") == wanted) for wanted in (True, False))
    shown = "; ".join(f"{_label(name)} {with_interval(costs[name])}" for name in (walk, other))
    return _all_lower([order(costs[walk], costs[other])]), f"At {SPEEDS_M_S[0]} m/s: {shown}."


_less_work = partial(_cheaper_on_average, cost=ABSOLUTE)
_smoother, _TERRAINS = partial(_lower_ratio, "joint_velocity_ratio"), tuple(COURSES)
CLAIMS = {
    "The selector's average cost of transport is 0.4306 or less": Claim(_reaches_the_papers_cost, (OURS,)),
    "It is lower than that of each single gait": Claim(_cheaper_on_average, (OURS, *SINGLES)),
    "It is lower than the FSM's": Claim(_cheaper_on_average, (OURS, "fsm")),
    "It is lower than that of an FSM with all frequencies (our test)": Claim(_cheaper_on_average, (OURS, "fsm-all")),
    "It is lower than EG's and the MPC's": Claim(_cheaper_on_average, (OURS, "eg", "mpc")),
    "In absolute work, it costs less than each single gait (our test)": Claim(_less_work, (OURS, *SINGLES)),
    "In absolute work, it costs less than the FSM (our test)": Claim(_less_work, (OURS, "fsm")),
    "In absolute work, it costs less than EG and the MPC (our test)": Claim(_less_work, (OURS, "eg", "mpc")),
    "In absolute work, it is within 3% of the table (our test)": Claim(_nearly_as_cheap, (OURS, "table")),
    "In absolute work, it costs less than with its weights zeroed (our test)": Claim(_less_work, (OURS, "zeroed")),
    "It beats the table on the mixed course (our test)": Claim(_wins_the_mixed_course, (OURS, "table")),
    "It beats the FSM on the mixed course (our test)": Claim(_wins_the_mixed_course, (OURS, "fsm")),
    "No single gait or FSM costs less at any speed": Claim(_never_dearer, (OURS, *SINGLES, "fsm")),
    "The selector costs less than EG at three speeds": Claim(_cheaper_at_three_speeds, (OURS, "eg")),
    "It costs less than the MPC at three speeds": Claim(_cheaper_at_three_speeds, (OURS, "mpc")),
    "It tracks about as well as the best single gait": Claim(_tracks_comparably, (OURS, *SINGLES)),
    "It crosses terrain as often as any single gait": Claim(partial(_crosses, _TERRAINS, True), (OURS, *SINGLES)),
    "It crosses terrain as often as the FSM": Claim(partial(_crosses, _TERRAINS, True), (OURS, "fsm")),
    "It crosses platforms more often than a gallop": Claim(
        partial(_crosses, ["platforms"], False), (OURS, *SINGLES[-2:])
    ),
    "It prefers to trot on rough terrain": Claim(_prefers_trot, (OURS,)),
    "Its transitions are smoother than the FSM's": Claim(_smoother, (OURS, "fsm")),
    "Its cost spikes less than the FSM's at transitions": Claim(partial(_lower_ratio, "power_ratio"), (OURS, "fsm")),
    "Walk is the cheapest gait at low speed": Claim(_walk_is_cheapest_when_slow, SINGLES),
    "Walk reaches 0.5 m/s, trot 1.5 and gallop over 2": Claim(_gaits_cover_their_speeds, SINGLES),
    "A higher frequency lets a gait go faster": untestable(
        "Training and the controller both limit a gait's command by its frequency, so this is true by construction."
    ),
    "A slow trot is surer on rough terrain than a fast one": Claim(
        partial(_crosses, ROUGH, False),
        ("trot-1.2", "trot-2.4"),
    ),
    "Future work: blending makes transitions smoother still": Claim(_smoother, ("blended", OURS)),
    "Future work: leg springs lower the absolute work": Claim(_less_work, ("springs", OURS)),
}


def verdicts(results: Results, asked: Collection[str]) -> list[ClaimVerdict]:
    return check_claims(CLAIMS, results, asked, _label)
