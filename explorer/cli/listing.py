"""`bayes-explorer list`."""

import json
from argparse import Namespace
from textwrap import fill
from typing import Any

from explorer.core.method import method_named, methods_for, versions_of
from explorer.core.registry import LABS, METHODS, PROBLEMS
from explorer.core.settings import Settings, allowed, to_text
from explorer.datasets import BUNDLED


def catalogue() -> dict[str, list[dict[str, Any]]]:
    fits = {name: methods_for(PROBLEMS[name]) for name in PROBLEMS}
    labs = [LABS[name] for name in LABS]
    return {
        "labs": [
            {"name": lab.name, "description": lab.question, "problems": [problem.key for problem in lab.problems]}
            | {"methods": [method.key for method in lab.methods]}
            for lab in labs
        ],
        "problems": [entry_of(PROBLEMS[name]) | {"methods": fits[name]} for name in PROBLEMS],
        "methods": [_method(name, [key for key in fits if name in fits[key]]) for name in METHODS],
        "data": [
            {"name": name, "description": data.description, "credit": data.credit} for name, data in BUNDLED.items()
        ],
    }


def _method(name: str, problems: list[str]) -> dict[str, Any]:
    """On some of its problems, a name may mean another version, with other settings."""
    first, *others = versions_of(name)
    versions = [
        entry_of(kind) | {"problems": [key for key in problems if method_named(name, PROBLEMS[key]) is kind]}
        for kind in others
    ]
    return entry_of(first) | {"problems": problems, "versions": versions}


def entry_of(owner: type[Settings]) -> dict[str, Any]:
    settings = [
        {"name": name, "default": setting.default, "allowed": allowed(setting), "help": setting.doc}
        for name, setting in owner.declared().items()
    ]
    return {"name": owner.key, "description": owner.description(), "settings": settings}


def execute(options: Namespace) -> None:
    if options.json:
        print(json.dumps(catalogue()))
        return
    for section, entries in catalogue().items():
        print(section.upper())
        for entry in entries:
            _print_entry(entry)
        print()


def _print_entry(entry: dict[str, Any]) -> None:
    versions = entry.get("versions", ())
    elsewhere = {key for version in versions for key in version["problems"]}
    partners = [
        f"{kind.capitalize()}: {', '.join(key for key in entry[kind] if key not in elsewhere)}."
        for kind in ("problems", "methods")
        if kind in entry
    ]
    _print_row(f"  {entry['name']}", " ".join([entry["description"], *partners]))
    for setting in entry.get("settings", ()):
        _print_row(f"      {setting['name']}={to_text(setting['default'])}", setting["help"])
    for version in versions:
        _print_entry(version)


def _print_row(name: str, text: str) -> None:
    print(fill(text, width=110, initial_indent=f"{name:<31} ", subsequent_indent=" " * 32))
