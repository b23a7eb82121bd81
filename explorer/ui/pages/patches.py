"""What a browser may change in its page.

Bokeh would let it set any property of any model, and Panel acts on some: a page's logo is read from the server's disk.
"""

from functools import wraps
from typing import Any

from bokeh.document import Document
from panel.io.document import init_doc

from explorer.ui.parts.hooks import require_hooks

require_hooks(Document, "apply_json_patch", "replace_with_json")

#: What the controls and plots report. Anything else that a page has to say goes as a message, to a handler of ours.
REPORTED = frozenset(
    {
        "value",
        "value_input",
        "value_throttled",
        "active",
        "open",
        "dark_theme",
        "sidebar_open",
        "inner_width",
        "inner_height",
    }
)


def is_allowed(event: dict[str, Any]) -> bool:
    return event["kind"] == "MessageSent" or (event["kind"] == "ModelChanged" and event["attr"] in REPORTED)


def guard(document: Any) -> None:
    # As it readies a document, Panel 1.12 replaces this method, unless what it finds bears its own mark.
    apply = init_doc(document).apply_json_patch

    @wraps(apply)
    def apply_allowed(patch: Any, **options: Any) -> None:
        content = getattr(patch, "content", patch)  # it comes wrapped, with its buffers
        content["events"] = list(filter(is_allowed, content["events"]))
        if content["events"]:
            apply(patch, **options)

    document.apply_json_patch = apply_allowed
    document.replace_with_json = lambda _: None  # Bokeh would also take a whole new page from a client
