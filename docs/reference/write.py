"""Write the pages of this folder from the declarations that the widgets and flags also come from: `make reference`."""

import inspect
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import explorer as ex
from explorer.cli.listing import catalogue, entry_of
from explorer.core.registry import LIKELIHOODS, METHODS, PROBLEMS
from explorer.core.settings import to_text

HERE = Path(__file__).parent


def _table(heads: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    heads = list(heads)
    cells = (
        [" ".join(cell.split()).replace("|", r"\|") for cell in row] for row in (heads, ["---"] * len(heads), *rows)
    )
    return "\n".join(f"| {' | '.join(row)} |" for row in cells)


def _links(names: Iterable[str], page: str) -> str:
    return ", ".join(f"[{name}]({page}.md#{name})" for name in names)


def _settings(entry: dict[str, Any]) -> Iterator[str]:
    rows = [
        (
            f"`{each['name']}`",
            "auto" if each["default"] is None else to_text(each["default"]),
            each["allowed"],
            each["help"],
        )
        for each in entry["settings"]
    ]
    if rows:
        yield _table(("Setting", "Default", "Takes", "Meaning"), rows)


def _sections(entries: list[dict[str, Any]], registry: Any) -> Iterator[str]:
    for entry in sorted(entries, key=lambda each: each["name"]):
        yield f"## {entry['name']}"
        yield f"`ex.{registry[entry['name']].__name__}`. {entry['description']}"
        if "methods" in entry:
            yield f"Methods: {_links(sorted(entry['methods']), 'methods')}."
        yield from _settings(entry)
        for version in entry.get("versions", ()):
            if version["problems"]:
                yield f"On {_links(version['problems'], 'problems')}, the name means this: {version['description']}"
                yield from _settings(version)


def _python() -> Iterator[str]:
    registered = {registry[name] for registry in (PROBLEMS, METHODS, LIKELIHOODS) for name in registry}
    for name in sorted(ex.__all__, key=str.lower):
        if (thing := getattr(ex, name)) not in registered:
            arguments = ", ".join(inspect.signature(thing).parameters) if inspect.isfunction(thing) else None
            yield f"## ex.{name}" + f"({arguments})" * (arguments is not None)
            summary, _, rest = inspect.cleandoc(thing.__doc__ or "").partition("\n\n")
            yield summary
            if rest:
                yield f"```text\n{rest}\n```"


def pages() -> dict[str, str]:
    listed = catalogue()
    labs = (
        (f"`{lab['name']}`", lab["description"], _links(lab["problems"], "problems"), _links(lab["methods"], "methods"))
        for lab in listed["labs"]
    )
    likelihoods = [entry_of(LIKELIHOODS[name]) | {"name": name} for name in LIKELIHOODS]
    contents = {
        "labs": ("Labs", [_table(("Lab", "Question", "Problems", "Methods"), labs)]),
        "problems": ("Problems", _sections(listed["problems"], PROBLEMS)),
        "methods": ("Methods", _sections(listed["methods"], METHODS)),
        "likelihoods": ("Estimated likelihoods", _sections(likelihoods, LIKELIHOODS)),
        "python": ("Functions and classes", _python()),
    }
    index = "\n".join(f"- [{title}]({name}.md)" for name, (title, _) in contents.items())
    usage = "A setting has one name: as a keyword in Python, after `--set`, and in a page's address."
    contents["README"] = "Reference", [usage, index]
    notice = "<!-- Written by `make reference`. Edit the declarations instead. -->"
    return {
        f"{name}.md": "\n\n".join([notice, f"# {title}", *parts]) + "\n" for name, (title, parts) in contents.items()
    }


if __name__ == "__main__":
    for name, text in pages().items():
        (HERE / name).write_text(text, encoding="utf-8")
