"""A paper's claims, and the verdict on each from our measurements."""

from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple

HOLDS = "holds"
FAILS = "does not hold"
CLOSE = "too close to call"
UNMEASURED = "not measured"
UNTESTABLE = "cannot be tested in simulation"

Finding = tuple[str, str]  # a verdict, and its evidence


class Claim(NamedTuple):
    """How one claim is tested: `test` gets the results by controller, and then the names in `controllers`."""

    test: Callable[..., Finding]
    controllers: tuple[str, ...] = ()


class ClaimVerdict(NamedTuple):
    claim: str
    verdict: str
    evidence: str


def whether(holds: object) -> str:
    return HOLDS if holds else FAILS


def untestable(reason: str) -> Claim:
    """A claim on which a simulation can give no evidence."""
    return Claim(lambda results: (UNTESTABLE, reason))


def check_claims(
    claims: Mapping[str, Claim], results: Mapping[str, Any], asked: Collection[str], label: Callable[[str], str]
) -> list[ClaimVerdict]:
    """The verdict on each claim whose controllers were all `asked` for. One without results is "not measured"."""
    verdicts = []
    for text, (test, controllers) in claims.items():
        if not all(name in asked for name in controllers):
            continue
        if absent := [label(name) for name in controllers if name not in results]:
            verdicts.append(ClaimVerdict(text, UNMEASURED, f"No policy for: {'; '.join(absent)}."))
        else:
            verdicts.append(ClaimVerdict(text, *test(results, *controllers)))
    return verdicts
