"""Names that some output would take for code, data under them for each family, and checks that they stayed text."""

import csv
import io
import re
from base64 import b64decode
from html.parser import HTMLParser
from itertools import combinations
from xml.etree import ElementTree

import numpy as np

import explorer as ex
from explorer.datasets import parse_table

#: Short, since plots cut long names. Each of the first two has something for every output.
NAMES = [
    "=<blink>$$\\frac$$'\"\x1b[2J{0}",
    '@" loose="\\input{x}%s\n&lt;/',
    "+a;=b()|[l](//h)**b**",
    "-$x_$ </script>\u202e\\",
    "\\(y\\) '''#é",
]
A, B, C, D, E = NAMES
FILE = "=it's <blink> $$x$$ \x1b[2J.csv"


def as_csv(columns):
    csv.writer(text := io.StringIO()).writerows([list(columns), *zip(*columns.values(), strict=True)])
    return text.getvalue()


def _columns():
    rng = np.random.default_rng(1)
    x, y, z = rng.normal(size=(3, 40)).round(3)
    groups, halves, days = NAMES * 8, [A] * 20 + [B] * 20, np.arange(40)
    orders = np.array([rng.permutation(NAMES) for _ in range(12)])
    hours = np.arange(0, 60, 6)
    return {
        ex.Mixture: {A: x, B: y},
        ex.LinearRegression: {B: x, C: y, A: x + z},
        ex.LogisticRegression: {B: x, C: y, A: (z > 0) * 1},
        ex.ReducedRankRegression: {A: x, B: y, C: x + z, D: y - z**2},
        ex.WideNetwork: {A: x, B: y},
        ex.IntrinsicDimension: {A: x, B: y, C: z},
        ex.GridGame: {A: x},
        ex.Coin: {A: (x > 0) * 1},
        ex.HierarchicalNormal: {B: groups, A: x},
        ex.MA2: {A: x},
        ex.LocalLevel: {A: x},
        ex.Diffusion: {"time": days, A: x},
        ex.INAR: {A: rng.poisson(3, 40)},
        ex.GeneExpression: {"time": days[1:9], A: rng.poisson(5, 8)},
        ex.TreatmentEffect: {"treated": halves, C: groups, D: x, "outcome": y},
        ex.ProfileRegression: {C: groups, D: x, "outcome": halves},
        ex.Tracking: {"time": days[:12], A: x[:12], B: y[:12]},
        ex.Planets: {"time": days * 3.1, "rv": 9 * x, "error": 1 + y**2, "instrument": halves},
        ex.YeastGrowth: {"hours": hours}
        | {name: (9000 / (1 + 90 * np.exp(-hours / 6 + x[:10] / 9))).round() + at for at, name in enumerate(NAMES)},
        ex.HouseholdEpidemic: {
            "household": np.repeat(NAMES, 8),
            "person": [C, D] * 20,
            "age group": [A, B] * 20,
            "week": np.tile(np.repeat(range(4), 2), 5),
            "result": (x > 0) * 1,
        },
        ex.Mallows: dict(zip(("first", "second", "third", "fourth", "fifth"), orders.T, strict=True)),
        ex.ERGM: dict(zip(("from", "to"), zip(*list(combinations(NAMES, 2))[::2], strict=True), strict=True)),
        ex.Potts: {"row": days // 8, "column": days % 8, A: rng.choice([A, B], 40)},
    }


COLUMNS = _columns()


def problem_with_awkward_names(kind, name="pasted text"):
    return kind(data=parse_table(as_csv(COLUMNS[kind]), name))


class _Tags(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.found = []
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.found += [tag, *dict(attributes)]


def assert_inert_html(page):
    assert not {"blink", "loose"} & set(_Tags(page).found)
    for image in re.findall(r'<img [^>]*src="data:image/svg\+xml;base64,([^"]+)', page):
        assert not [each for each in ElementTree.fromstring(b64decode(image)).iter() if "blink" in each.tag]


def assert_inert_csv(text):
    for separator in ",;":
        cells = [cell for row in csv.reader(io.StringIO(text), delimiter=separator) for cell in row]
        assert [cell for cell in cells if re.match(r"\s*[=+\-@](?![\d.]|inf|$)", cell)] == []


def assert_inert_latex(text):
    assert not re.search(r"\\input|\\frac|\\\(|(?<!\\)(#|%s|\$\$|&lt)", text)
    bare = re.sub(r"\\[\\{}]", "", text)
    assert bare.count("{") == bare.count("}")


def assert_inert_in_a_terminal(text):
    assert not re.search("[\0-\t\v-\x1f\x7f-\x9f\u202e]", text)
