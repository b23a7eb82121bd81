"""Our guards replace or override parts of Panel and Bokeh. If a part were renamed, its guard would never be called."""

from typing import Any


def require_hooks(owner: Any, *names: str) -> None:
    """Refuse to go on unless a library's class or module still has these names."""
    if missing := [name for name in names if not hasattr(owner, name)]:
        raise ImportError(
            f"{owner.__name__} has no {' or '.join(missing)}, which bayes-explorer needs to guard its pages. "
            "Install bayes-explorer again, to get versions of Panel and Bokeh that it works with."
        )
