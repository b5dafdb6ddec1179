"""Confidence intervals, and when a difference counts."""

from collections.abc import Iterable

import numpy as np
from scipy import stats

LEVEL = 0.95
TIE_SHARE = 0.02
Values = Iterable[float | None]


def _existing(values: Values) -> np.ndarray:
    return np.array([value for value in values if value is not None], float)


def mean_interval(values: Values) -> tuple[float | None, float | None]:
    """The mean, and the half-width of Student's interval."""
    kept = _existing(values)
    half = float(stats.sem(kept) * stats.t.ppf((1 + LEVEL) / 2, len(kept) - 1)) if len(kept) > 1 else None
    return float(kept.mean()) if len(kept) else None, half


def with_interval(values: Values, form: str = ".3f") -> str:
    mean, half = mean_interval(values)
    return "–" if mean is None else format(mean, form) + ("" if half is None else f" ± {half:{form}}")


def share_interval(successes: int, tries: int) -> str:
    low, high = stats.binomtest(successes, tries).proportion_ci(LEVEL, "wilson")
    return f"{successes / tries:.2f} ({low:.2f}–{high:.2f})"


def order(first: Values, second: Values) -> int:
    """-1 if the first is clearly lower, 1 if clearly higher, else 0. Having no value at all is highest."""
    a, b = _existing(first), _existing(second)
    if not len(a) or not len(b):
        return int(np.sign(len(b) - len(a)))
    gap = a.mean() - b.mean()
    if min(len(a), len(b)) < 2 or abs(gap) < TIE_SHARE * max(a.mean(), b.mean()):
        return 0
    sides = [figure for x in (a, b) for figure in (x.mean(), x.std(ddof=1) + 1e-12, len(x))]
    return int(np.sign(gap)) if stats.ttest_ind_from_stats(*sides, equal_var=False).pvalue < 1 - LEVEL else 0


def paired_order(first: np.ndarray, second: np.ndarray) -> int:
    """The same for values that come in pairs, by Student's test on their differences."""
    if len(first) < 2 or abs(gap := np.mean(first - second)) < TIE_SHARE * max(first.mean(), second.mean()):
        return 0
    _, half = mean_interval(first - second)
    return int(np.sign(gap)) if abs(gap) > (half or 0) else 0


def order_of_shares(first: tuple[int, int], second: tuple[int, int]) -> int:
    """The same for two (successes, tries), by Fisher's exact test."""
    clear = stats.fisher_exact([[k, n - k] for k, n in (first, second)]).pvalue < 1 - LEVEL
    return int(np.sign(first[0] / first[1] - second[0] / second[1])) if clear else 0
