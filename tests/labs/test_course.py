"""The path through the labs, and the help that goes with them."""

import re
from pathlib import Path

import pytest

from explorer.core.course import CHAPTERS, steps_of
from explorer.core.method import versions_of
from explorer.core.registry import LABS, LIKELIHOODS, METHODS, PROBLEMS
from explorer.ui.panels.lesson import lesson_pane, neighbours

STEPS = steps_of(CHAPTERS)
TEACHING = (Path(__file__).parents[2] / "docs/teaching.md").read_text(encoding="utf-8")
#: Openings that lean on the label or on another setting, which help shown alone cannot do.
FRAGMENT = re.compile(r"(Of|Its|Their|Those|That|Against|Between|By default|In|With \d|The other's)\b")


def rows(heading):
    section = TEACHING.partition(f"## {heading}\n")[2].partition("\n## ")[0]
    return [names for line in section.splitlines() if line[:1] == "|" and (names := re.findall("`(.+?)`", line))]


def unmet(names):
    return [(name, need) for place, name in enumerate(names) for need in STEPS[name].after if need not in names[:place]]


def test_every_lab_is_on_the_path_once_and_after_all_that_it_needs():
    assert sorted(step.name for chapter in CHAPTERS for step in chapter.steps) == sorted(LABS)
    assert unmet(list(STEPS)) == []  # so there is no cycle
    assert [name for name, step in STEPS.items() if not step.after] == ["first-steps"]


def test_the_manual_gives_the_same_path_and_courses_that_meet_their_prerequisites():
    assert rows("The path") == [[step.name for step in chapter.steps] for chapter in CHAPTERS]
    assert [unmet(course) for course in rows("Courses")] == [[]] * 5


def test_a_lesson_ends_with_its_neighbours_which_are_not_links_away_from_the_gallery():
    assert neighbours(LABS["temperatures"]) == {
        "Read first": ["first-steps"],
        "Next": ["evidence"],
        "Also leads to": ["planets", "noisy-nested"],
    }
    assert neighbours(LABS[list(STEPS)[-1]])["Next"] == []
    ending = lesson_pane(LABS["temperatures"]).object.partition("<nav")[2]
    assert LABS["evidence"].question in ending
    assert "href" not in ending


@pytest.mark.parametrize("registry", [PROBLEMS, METHODS, LIKELIHOODS], ids=lambda registry: registry.kind)
def test_everything_on_offer_has_a_sentence_of_its_own(registry):
    kinds = [kind for name in registry for kind in (versions_of(name) if registry is METHODS else [registry[name]])]
    descriptions = [kind.description() for kind in kinds]
    assert len(set(descriptions)) == len(kinds)
    assert max(map(len, descriptions)) <= 120  # three lines of the sidebar
    helps = {*descriptions, *(setting.doc for kind in kinds for setting in kind.declared().values())}
    assert sorted(text for text in helps if len(text.split()) < 3 or text[-1] != "." or FRAGMENT.match(text)) == []
