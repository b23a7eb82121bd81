"""`bayes-explorer run`."""

import json
import sys
from argparse import Namespace
from contextlib import redirect_stdout

import explorer as ex
from explorer.core.problem import Problem
from explorer.core.registry import LIKELIHOODS, METHODS, PROBLEMS
from explorer.core.result import Result
from explorer.core.settings import from_text, share_out
from explorer.errors import InputError


def execute(options: Namespace) -> None:
    in_file = options.problem.lower().endswith(".py")
    with redirect_stdout(sys.stderr):  # what a user's file prints must not spoil the JSON
        result = _run(ex.load_model(options.problem) if in_file else PROBLEMS[options.problem](), options)
    if options.json and (provenance := result.problem.provenance()):
        print(*provenance, file=sys.stderr)
    print(json.dumps(result.to_dict(), allow_nan=False) if options.json else result)


def _run(problem: Problem, options: Namespace) -> Result:
    method = METHODS[options.method or problem.default_method]()
    texts = {name: text for name in ("data", "columns") if (text := getattr(options, name)) is not None}
    for assignment in options.set:
        name, equals, text = assignment.partition("=")
        if not equals:
            raise InputError(f"--set takes NAME=VALUE, not {assignment!r}.")
        texts[name.strip().replace("-", "_")] = text
    if "likelihood" in texts:
        method = type(method)(likelihood=LIKELIHOODS[texts.pop("likelihood").strip().lower()]())
    changed = [
        owner.replace(**{name: from_text(owner.declared()[name], text) for name, text in share.items()})
        for owner, share in zip((problem, method), share_out(texts, type(problem), type(method)), strict=True)
    ]
    return ex.run(*changed, seed=options.seed, seconds=options.seconds, threads=options.threads)
