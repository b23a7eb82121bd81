"""The HTML file itself: BokehJS, the player, and the recorded pictures."""

import gzip
import json
import re
from base64 import b64encode
from collections.abc import Iterable
from html import escape
from importlib.resources import files
from typing import Any

from bokeh.resources import Resources

from explorer import __version__
from explorer.core.plotting import plot_class
from explorer.core.settings import to_text
from explorer.errors import InputError
from explorer.plots.plot import Frame
from explorer.ui.content.hiding import frame_of
from explorer.ui.replay.holding import held, on_axes_of
from explorer.ui.replay.recording import Staging, Still, Take, label_of, record
from explorer.ui.replay.reel import Pool, Reel
from explorer.ui.running.chosen import changes_from, title_of
from explorer.ui.running.effort import Effort

POSITIONS, SECONDS = 13, 60.0
#: Of the pictures before they are compressed. Replays are left out to stay within it, the farthest first.
MOST_CHARACTERS = 30_000_000
#: The runs' share of the time. Packing their pictures has the rest.
RECORDING_SHARE = 0.75
POLICY = "default-src 'none'; script-src 'unsafe-inline' 'unsafe-eval'; style-src 'unsafe-inline'; img-src data:"
#: A caption's advice to click, which only the page can follow.
_CLICKING = re.compile(r"(?:^|(?<=\. ))Click\b.*?\.(?: |$)")


def scene_html(staging: Staging, effort: Effort, positions: int = POSITIONS, seconds: float = SECONDS) -> str:
    takes = record(staging, positions, RECORDING_SHARE * seconds, effort)
    effort.tell(len(takes) / (len(takes) + 1), "Packing the pictures…")
    packed = b64encode(gzip.compress(_reels(staging, takes, effort, seconds).encode(), 6, mtime=0)).decode()
    own = files("explorer.ui.replay")
    style, player = ((own / name).read_text(encoding="utf-8") for name in ("player.css", "player.js"))
    bokeh = "\n".join(Resources(mode="inline", components=["bokeh"], log_level="warn").js_raw)
    return f"""<!DOCTYPE html>
<html lang="en" class="{"dark" if staging.dark else "light"}">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="generator" content="bayes-explorer {__version__}">
<title>{escape(staging.lab.question)}</title>
<link rel="icon" href="data:,">
<style>{style}</style>
</head>
<body>
{_body(staging, len(takes))}
<script id="reels" type="application/octet-stream">{packed}</script>
<script>{bokeh}</script>
<script type="module">{player}</script>
</body>
</html>
"""


def _reels(staging: Staging, takes: list[Take], effort: Effort, until: float) -> str:
    pool, home = Pool(), [take.value for take in takes].index(staging.value)
    reels = [Reel(plot, staging.dark, pool) for plot in staging.plots]
    ghosts = [_ghosts(staging, hidden) for hidden in staging.veils]

    def packed(still: Still, frames: list[Frame], veil: int) -> dict[str, Any]:
        effort.pause()
        states = [reel.state(frame, ghost) for reel, frame, ghost in zip(reels, frames, ghosts[veil], strict=True)]
        return {"plots": states, "readouts": still.readouts, "seconds": still.seconds}

    # Hidden or not, a take's pictures lie side by side, so that a reveal moves no axis.
    films = [(place, veil, film) for place, take in enumerate(takes) for veil, film in enumerate(take.films)]
    by_plot = [held([film.stills[-1].frames[plot] for *_, film in films]) for plot in range(len(reels))]
    ends = {(place, veil): list(frames) for (place, veil, _), *frames in zip(films, *by_plot, strict=True)}
    stills = {(place, veil): [packed(film.stills[-1], ends[place, veil], veil)] for place, veil, film in films}
    if pool.characters > MOST_CHARACTERS:
        raise InputError("This scene's pictures are too large for one file. Enlarge one plot, or use fewer positions.")
    for place, veil, film in sorted(films, key=lambda each: abs(each[0] - home)):
        for still in film.stills[:-1]:
            if pool.characters > MOST_CHARACTERS or (effort.seconds > until and place != home):
                break
            stills[place, veil].insert(-1, packed(still, list(map(on_axes_of, ends[place, veil], still.frames)), veil))
    listed: list[dict[str, Any]] = [{"label": label_of(take.value), "films": []} for take in takes]
    for place, veil, film in films:
        listed[place]["films"].append({"stills": stills[place, veil], "kind": film.kind, "verdict": film.verdict})
    scene = {"home": home, "takes": listed, "figures": [reel.figure() for reel in reels]}
    return f"[{json.dumps(scene)},{pool.to_json()}]"


def _ghosts(staging: Staging, hidden: bool) -> list[Frame | None]:
    pinned = staging.pinned
    drawable = staging.lab.drawable(pinned.problem, pinned.method) if pinned else []
    return [
        frame_of(plot_class(name)(), pinned, hidden) if pinned and name in drawable and plot_class(name).ghost else None
        for name in staging.plots
    ]


def _body(staging: Staging, positions: int) -> str:
    lead, *supports = (
        f"<figure><figcaption><b>{escape(plot.title)}</b> <span>{escape(_CLICKING.sub('', plot.caption))}</span>"
        f'</figcaption><div class="plot" role="img" aria-label="{escape(plot.title)}"></div></figure>'
        for plot in map(plot_class, staging.plots)
    )
    label, about = (staging.parameter.label, staging.parameter.doc or "") if staging.slider else ("", "")
    return f"""<header><h1>{escape(staging.lab.question)}</h1><span>{escape(_settings(staging))}</span></header>
<main style="--lead: {float(staging.lab.lead_height)}">
{f'<p class="note">{escape(staging.note)}</p>' * bool(staging.note)}
<div class="controls">
<button id="play" class="filled">Pause</button>
<label><span>Moment in the run</span><input id="moment" type="range" min="0" value="0"></label>
<label class="main" title="{escape(about)}" {"hidden" * (positions < 2)}>
<span>{escape(label)}: <b id="value"></b></span>
<input id="slider" type="range" min="0" max="{positions - 1}" aria-label="{escape(label)}"></label>
<button id="reveal" {"hidden" * (not staging.hide_exact)}>Reveal the exact answer</button>
<div id="readouts"></div>
</div>
<p id="status" role="status">This file needs JavaScript, and a browser from 2023 or later.</p>
<div class="lead">{lead}</div>
{f'<div class="supports">{"".join(supports)}</div>' * bool(supports)}
</main>"""


def _settings(staging: Staging) -> str:
    """What is run, and what is pinned behind it."""

    def changed(problem: Any, method: Any, *left_out: str, also: Iterable[str] = ()) -> list[str]:
        changes = dict.fromkeys(also) | changes_from(staging.lab, problem, method)
        values = problem.values() | method.values()  # a table goes by its name, and never by its path
        names = [name for name in changes if name in values and name not in left_out]
        return [title_of(method), *(f"{name.replace('_', ' ')} {to_text(values[name])}" for name in names)]

    parts = [title_of(staging.problem), *changed(staging.problem, staging.method, staging.slider)]
    text = ", ".join([*parts, f"seed {staging.seed}"])
    if pinned := staging.pinned:
        reach = f"{pinned.steps:,} {pinned.method.step_unit}"
        contrasts = staging.slider, *changes_from(staging.lab, staging.problem, staging.method)
        text += f". Pinned in grey: {', '.join([*changed(pinned.problem, pinned.method, also=contrasts), reach])}"
    return text
