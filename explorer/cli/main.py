"""The command's arguments. Each subcommand is imported only when it is chosen, so that `--help` is instant."""

import argparse
import gc
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Any, NoReturn

from explorer import __version__
from explorer.errors import InputError, unknown

MISTAKE, INTERRUPTED = 2, 130
#: With Python's usual threshold, a sixth of a short command goes on looking for garbage among the libraries.
OBJECTS_PER_COLLECTION = 10_000


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See '{self.prog} --help'.")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="bayes-explorer", description="Watch Bayesian computation work. With no command, serve the gallery."
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")

    serve = commands.add_parser("serve", help="serve the gallery and its labs, and open a browser")
    serve.add_argument(
        "file", metavar="FILE", nargs="?", help="models or a lab (.py), a lecture (.toml) or a saved run (.nc)"
    )
    serve.add_argument("--gallery", nargs="+", default=[], metavar="LAB.py", help="your labs, as its first chapter")
    serve.add_argument("--port", type=int, metavar="N", help="default: 5006, or any free port")
    serve.add_argument("--host", metavar="H", help="serve a class at this address, such as 0.0.0.0, with a password")
    serve.add_argument("--url", help="serve a class through a proxy, which shows it at this address")
    serve.add_argument("--password", metavar="P", help="for a class; default: $BAYES_EXPLORER_PASSWORD, or a new one")
    serve.add_argument("--no-browser", action="store_true", help="do not open a browser")
    serve.add_argument("--workers", type=int, metavar="N", help="processes for work that runs as Python")
    serve.add_argument("--scheduler", metavar="ADDRESS", help="use the workers of this Dask scheduler")

    commands.add_parser("warm", help="compile everything now, so that no lab has to wait for it")

    listing = commands.add_parser("list", help="list the labs, problems, methods and data, with their settings")
    listing.add_argument("--json", action="store_true", help="print one JSON object")

    run = commands.add_parser("run", help="run a method on a problem and print the result")
    run.add_argument("problem", metavar="PROBLEM", help="a name from 'list', or a Python file with 'model' or 'models'")
    run.add_argument("method", metavar="METHOD", nargs="?", help="default: the problem's own choice")
    _add_settings(run)
    _add_effort(run)
    _add_run_exports(run)
    run.add_argument("--out", metavar="RUN.nc", help="save the run there as it goes, so that it can be resumed")

    resume = commands.add_parser("resume", help="take up a saved run, or print it if it has finished")
    resume.add_argument("run", metavar="RUN.nc", help="a file that 'run --out' wrote")
    resume.add_argument("--model", metavar="FILE", help="the Python file with the run's model, if that is your own")
    resume.add_argument("--steps", type=int, metavar="N", help="go on to this many steps in all")
    resume.add_argument("--out", metavar="NEW.nc", help="save there, and leave RUN.nc as it is")
    resume.add_argument("--restart", action="store_true", help="begin again from the seed if the state cannot be used")
    _add_effort(resume)
    _add_run_exports(resume)

    compare = _add_study(commands, "compare", "run methods on a problem at equal time or work, several times over")
    compare.add_argument("methods", metavar="METHOD", nargs="+", help="a name, with any settings: smc:particles=500")
    compare.add_argument("--work", type=float, metavar="N", help="calls or simulations a run, in place of --seconds")

    sweep = _add_study(commands, "sweep", "run a method at each value of one or two settings, several times over")
    sweep.add_argument("method", metavar="METHOD", nargs="?", help="default: the problem's own choice")
    over = "a setting and its values, or just its name for its usual range; may be given twice"
    sweep.add_argument("--over", action="append", required=True, metavar="NAME=A,B,C", help=over)

    calibrate = _add_study(commands, "calibrate", "check a method on simulated data, and the model on the real data")
    calibrate.add_argument("method", metavar="METHOD", nargs="?", help="default: the problem's own choice")
    calibrate.add_argument("--false-alarm", type=float, metavar="P", help="of accusing a right method; default: 0.01")
    return parser


def _add_study(commands: Any, name: str, purpose: str) -> argparse.ArgumentParser:
    command = commands.add_parser(name, help=purpose)
    add = command.add_argument
    add("problem", metavar="PROBLEM", help="a name from 'list', or a Python file with 'model'")
    add("--repeats", type=int, metavar="N", help="independent runs of each")
    add("--out", metavar="STUDY.jsonl", help="note each finished run in this journal, and continue from it")
    _add_settings(command)
    _add_effort(command)
    _add_exports(command)
    return command


def _add_exports(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("--table", metavar="FILE", help="save the table as .csv or .tex")
    add("--figure", metavar="FILE", help="save a plot as .pdf, .svg or .png")
    add("--plot", metavar="NAME", help="which plot --figure saves; default: the most telling")
    add("--report", metavar="FILE", help="save a self-contained .html report")


def _add_run_exports(command: argparse.ArgumentParser) -> None:
    _add_exports(command)
    command.add_argument("--partition", metavar="FILE", help="for a clustering: save each row's group as .csv")
    command.add_argument("--segmentation", metavar="FILE", help="for an image: save each pixel's label as .png or .tif")


def _add_settings(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("--data", metavar="NAME|FILE", help="a bundled data set, or a text or Excel file")
    add("--sheet", metavar="NAME", help="which sheet of that workbook; default: the first that holds data")
    add("--columns", metavar="A,B", help="the columns to use")
    add("--set", action="append", default=[], metavar="NAME=VALUE", help="any setting; may be repeated")
    add("--seed", type=int, metavar="N", help="default: a fresh one, which is reported")


def _add_effort(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("--seconds", type=float, metavar="S", help="stop each run after this long and keep what there is")
    add("--threads", type=int, metavar="N", help="for each run; default: one for each core, or one in a study")
    where = command.add_mutually_exclusive_group().add_argument
    where("--workers", type=int, metavar="N", help="processes for a study, or for a model that runs as Python")
    where("--scheduler", metavar="ADDRESS", help="use the workers of this Dask scheduler")
    add("--json", action="store_true", help="print one JSON object")


COMMANDS = {
    "serve": "explorer.cli.serve",
    "warm": "explorer.cli.warm",
    "list": "explorer.cli.listing",
    "run": "explorer.cli.run",
    "resume": "explorer.cli.resume",
    "compare": "explorer.cli.compare",
    "sweep": "explorer.cli.sweep",
    "calibrate": "explorer.cli.calibrate",
}


def main(arguments: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if arguments is None else arguments)
    if not words or (words[0].startswith("-") and words[0] not in ("-h", "--help", "--version")):
        words.insert(0, "serve")
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        if not words[0].startswith("-") and words[0] not in COMMANDS:
            raise unknown("command", words[0], COMMANDS)
        options = _parser().parse_args(words, argparse.Namespace(whole_process=arguments is None))
        if options.whole_process:
            gc.set_threshold(OBJECTS_PER_COLLECTION)
        import_module(COMMANDS[options.command]).execute(options)
        sys.stdout.flush()
        # Python's last collections take 0.3 s. They matter only to a user's code, which may have left a file open.
        if options.whole_process and not any(".py" in word.lower() for word in words):
            gc.freeze()
    except InputError as error:
        from explorer.datasets.phrases import for_terminal  # it brings in NumPy, for which --help should not wait

        print(f"bayes-explorer: {for_terminal(str(error))}", file=sys.stderr)
        return MISTAKE
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:  # as after `| head`; without this, the flush at exit would fail too
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return 0
