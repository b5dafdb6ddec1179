"""The manual lists every term, and its links lead somewhere."""

import re
from pathlib import Path

import pytest

import qw_jax.recipes.assemble  # noqa: F401  (it imports every built-in term)
from qw_jax.control.terms import ObservationTerm
from qw_jax.tasks.rewards import NEED_CLOCK, REWARDS
from qw_jax.tasks.terminations import TERMINATIONS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(encoding="utf-8"), flags=re.MULTILINE | re.DOTALL)


def listed(heading):
    """The rest of each table row in one section of terms.md, by the name that begins it."""
    section = prose(ROOT / "docs/terms.md").split(f"\n## {heading}\n")[1].split("\n## ")[0]
    return dict(re.findall(r"^\| `(\w+)` (.*)", section, flags=re.MULTILINE))


def built_in(terms):
    """Other tests register the examples' terms."""
    return {name for name, term in terms.items() if term.__module__.startswith("qw_jax.")}


def descendants(parent):
    return [each for child in parent.__subclasses__() for each in (child, *descendants(child))]


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), flags=re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_listed_rewards_are_the_registered_ones():
    rows = listed("Rewards")
    assert set(rows) == built_in(REWARDS)
    assert {name for name, row in rows.items() if row.endswith("| yes |")} == set(NEED_CLOCK)


def test_the_listed_terminations_are_the_registered_ones():
    assert set(listed("Terminations")) == built_in(TERMINATIONS)


def test_the_listed_observations_are_the_built_in_ones():
    terms = {term.name: term for term in descendants(ObservationTerm) if hasattr(term, "name")}
    assert set(listed("Observations")) == built_in(terms)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_resolve(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert not broken
