"""The gallery: the labs in chapters, with what each builds on, and a search."""

from base64 import b64encode
from collections.abc import Mapping
from html import escape
from pathlib import Path
from typing import Any

import panel as pn
import panel_material_ui as pmui
import param
from panel.custom import JSComponent

from explorer.core.course import CHAPTERS, Chapter, Step, steps_of
from explorer.core.lab import Lab
from explorer.core.registry import LABS
from explorer.ui.pages.pages import uploaded_run_page
from explorer.ui.pages.shell import page_shell
from explorer.ui.panels.opener import Opener
from explorer.ui.parts import style
from explorer.ui.parts.frames import Frames
from explorer.ui.running.chosen import title_of

HERE = Path(__file__)
INITIALS = ("abc", "hmc", "mcmc")
HEADER = """<header><div><h1>Watch Bayesian computation work</h1>
<p>Each lab asks one question. Move a slider and see the answer respond, beside the exact one where it is known.
Follow the chapters in order, or go straight to what you need.</p></div>
<search><input type="search" aria-label="Search the labs" placeholder="Search, as in PMMH or evidence"></search>
</header>"""
#: For a teacher's lab that has no picture.
BELL = """<svg viewBox="0 0 200 100" aria-hidden="true">
<path d="M20 84C70 84 72 18 92 18S120 84 180 84Z" vector-effect="non-scaling-stroke"/></svg>"""


class Gallery(JSComponent):
    markup = param.String()
    pictures = param.List(doc="The address of each image in the markup. Only those of the present theme are sent.")
    dark = param.Boolean()

    _esm = HERE.with_suffix(".js").read_text(encoding="utf-8")
    _stylesheets = [HERE.with_suffix(".css").read_text(encoding="utf-8")]  # noqa: RUF012


def gallery_page(workers: Any = None, own: Mapping[str, Lab] | None = None) -> pmui.Page:
    """Any `own` labs, by name, are the first chapter."""
    if page := uploaded_run_page(gallery=True):
        return page
    frames = Frames(lambda: False, lambda: None)
    pn.state.on_session_destroyed(lambda _: frames.close())
    chapters = _own_chapter(own or {}) + CHAPTERS
    labs = {name: own[name] if own and name in own else LABS[name] for name in steps_of(chapters)}
    thumbnails = {name: lab.thumbnail for name, lab in labs.items() if lab.thumbnail and lab.thumbnail.is_file()}
    gallery = Gallery(markup=_markup(chapters, labs, thumbnails), sizing_mode="stretch_width", margin=0)
    opener = Opener(frames, workers, new_tab=False, margin=(28, 0))
    column = pn.Column(
        gallery, opener.panel, frames.link,
        sizing_mode="stretch_width", max_width=1280, styles={"margin": "0 auto", "padding": "0 24px"},
    )  # fmt: skip
    page = page_shell(title="bayes-explorer", site_url="", main=[column])

    def follow_theme(*_: Any) -> None:
        dark = page.dark_theme
        gallery.param.update(dark=dark, pictures=[_picture(each, dark) for each in thumbnails.values()])

    page.param.watch(follow_theme, "dark_theme")
    follow_theme()
    return page


def _own_chapter(own: Mapping[str, Lab]) -> tuple[Chapter, ...]:
    steps = tuple(Step(name, tuple(lab.after)) for name, lab in own.items())
    return (Chapter("For this course", "Labs that your teacher has written.", steps),) if own else ()


def _markup(chapters: tuple[Chapter, ...], labs: Mapping[str, Lab], thumbnails: Mapping[str, Path]) -> str:
    # A teacher's chapter is 0, so that the others keep the numbers that the manual gives them.
    numbered = dict(enumerate(chapters, start=1 + len(CHAPTERS) - len(chapters)))
    numbers = {
        step.name: f"{number}.{place}"
        for number, chapter in numbered.items()
        for place, step in enumerate(chapter.steps, start=1)
    }

    def link(name: str) -> str:
        title = escape(labs[name].question)
        words = " ".join(word.upper() if word in INITIALS else word for word in name.split("-"))
        return f'<a href="./{escape(name)}" title="{title}">{numbers[name]} {escape(words)}</a>'

    def card(step: Step) -> str:
        lab, after = labs[step.name], ", ".join(link(name) for name in step.after if name in labs)
        about = f"{step.name} {lab.question} {lab.summary} {step.aliases}"
        return f"""<li data-about="{escape(about)}" data-uses="{escape(_uses(lab))}">
        {'<img alt="">' if step.name in thumbnails else BELL}
        <h3><span class="number">{numbers[step.name]}</span> <a href="./{escape(step.name)}">{escape(lab.question)}</a>
        </h3>{style.paragraphs(lab.summary)}<p class="after">{f"After {after}" if after else "Needs no other lab"}</p>
        </li>"""

    contents = "".join(f"<button><b>{number}</b> {each.title}</button>" for number, each in numbered.items())
    sections = "".join(
        f'<section><h2 tabindex="-1"><span class="number">{number}</span> {each.title}</h2><p>{each.about}</p>'
        f"<ol>{''.join(card(step) for step in each.steps)}</ol></section>"
        for number, each in numbered.items()
    )
    return f'{HEADER}<nav aria-label="Chapters">{contents}</nav><p role="status"></p>{sections}'


def _uses(lab: Lab) -> str:
    """Its problems and methods, in words to search."""
    methods = [*lab.methods, *(method for methods in lab.own_methods.values() for method in methods)]
    choices = (f"{each.key} {title_of(each)} {each.description()}" for each in (*lab.problems, *methods))
    return " ".join(dict.fromkeys(choices))


def _picture(thumbnail: Path, dark: bool) -> str:
    darker = thumbnail.with_stem(f"{thumbnail.stem}-dark")
    file = darker if dark and darker.is_file() else thumbnail
    return f"data:image/png;base64,{b64encode(file.read_bytes()).decode()}"
