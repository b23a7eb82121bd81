"""What a page is asked to show."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from explorer.core.lab import Lab
from explorer.ui.running.job import Stored


@dataclass(frozen=True)
class Stage:
    """A lab, with where its work is done and where it came from.

    Attributes
    ----------
    version
        For a model's file: which of its versions the lab was made from, in words.
    fault
        What is wrong with the file now, if it has been broken since.
    name, models
        For a file with several models: which this is, and the labs of them all.
    address
        The entries of a URL that lead to this stage rather than another.
    stored, frozen
        A saved run to open with, and whether that is all there is, because nothing here can run its model.
    """

    lab: Lab
    seed: int = 1
    workers: Any = None
    version: str = ""
    fault: str = ""
    name: str = ""
    models: Mapping[str, Lab] = field(default_factory=dict)
    address: Mapping[str, str] = field(default_factory=dict)
    stored: Stored | None = None
    frozen: bool = False
