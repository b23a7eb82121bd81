"""`bayes-explorer warm`."""

from argparse import Namespace

from tqdm import tqdm

from explorer.numerics.jit import cache_folder
from explorer.ui.running.compiling import compile_now


def execute(_: Namespace) -> None:
    layout = "Compiling |{bar:20}| {percentage:.0f}%, {elapsed}"
    with tqdm(total=1.0, bar_format=layout, leave=False, disable=None) as bar:
        for share in compile_now():
            bar.update(share - bar.n)
    print(f"Every lab is compiled, in {cache_folder()}")
