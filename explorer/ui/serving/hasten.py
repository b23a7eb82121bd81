"""Much of what a page costs is Bokeh and Panel working out the same facts about a class again and again.

These wrappers remember the answers, batch the work, or leave out what no page of ours uses. None changes what is seen.
"""

from collections.abc import Callable
from functools import cache, wraps
from typing import Any

import panel_material_ui as pmui
from bokeh.core.has_props import HasProps
from bokeh.core.property.bases import ParameterizedProperty
from bokeh.core.property.descriptors import PropertyDescriptor
from bokeh.core.property.singletons import Undefined
from bokeh.document import document as bokeh_document
from bokeh.model import util as model_util
from bokeh.settings import settings
from panel.custom import ReactiveESM
from panel.io import document as panel_document
from panel.io import resources
from panel.links import Callback
from panel.reactive import Syncable
from panel.viewable import Viewable
from panel_material_ui.base import MaterialComponent
from param import parameterized
from tornado.concurrent import Future, chain_future

from explorer.ui.pages.patches import REPORTED

UNCHANGING = (type(None), bool, int, float, str, type(Undefined))
CONTAINERS = list, dict
#: Those of Material's components that a served page may hold, besides our subclasses. No other will work in it.
COMPONENTS = (
    *("Button", "Dialog", "IconButton", "MenuButton", "MultiChoice", "Page", "RadioButtonGroup", "Select"),
    *("Switch", "TabMenu", "TextAreaInput", "TextInput"),
)


@cache
def hasten() -> None:
    """For a process that does nothing but serve guarded pages."""
    settings.perform_error_diagnostics.set_value(False)  # it inspects the signature of each of Panel's callbacks
    settings.perform_document_validation.set_value(False)
    HasProps.themed_values = lambda self: vars(self).get("__themed_values__")  # a failed `getattr` is slow here
    _remember_defaults()
    _remember_stability()
    _remember_facts_of_classes()
    _remember_names_of_types()
    _remember_bundles()
    _pass_over_plain_values()
    _send_only_what_is_used()
    _listen_only_to_reports()
    _skip_unlinked()
    _write_whole_messages()


def _remember_defaults() -> None:
    default_of, known = PropertyDescriptor._get_default, dict[Any, Any]()

    @wraps(default_of)
    def remembered(descriptor: Any, model: Any) -> Any:
        key, themed = (descriptor, type(model)), descriptor.name in (model.themed_values() or ())
        if not themed and key in known:
            return known[key]
        default = default_of(descriptor, model)
        if not themed and isinstance(default, UNCHANGING) and not descriptor.has_unstable_default(model):
            known[key] = default
        return default

    PropertyDescriptor._get_default = remembered


def _remember_stability() -> None:
    is_unstable, known = PropertyDescriptor.has_unstable_default, {}

    @wraps(is_unstable)
    def remembered(descriptor: Any, model: Any) -> bool:
        if (key := (descriptor, type(model))) not in known:
            known[key] = is_unstable(descriptor, model)
        return known[key]

    PropertyDescriptor.has_unstable_default = remembered


def _by_class(fact: Callable[[Any], Any]) -> Callable[[Any], Any]:
    known = dict[type, Any]()

    def remembered(instance: Any) -> Any:
        if (kind := type(instance)) not in known:
            known[kind] = fact(instance)
        return known[kind]

    return remembered


def _remember_facts_of_classes() -> None:
    for kind in Syncable, MaterialComponent:
        kind._synced_params = property(_by_class(kind._synced_params.fget))
    parameterized._is_mutable_container = _by_class(parameterized._is_mutable_container)
    overrides: Any = cache(HasProps._overridden_defaults.__func__)
    HasProps._overridden_defaults = classmethod(overrides)


def _remember_names_of_types() -> None:
    """Bokeh words its complaint about a dictionary before it has looked at it."""
    name_of = ParameterizedProperty.__str__

    def remembered(kind: Any) -> str:
        if "_worded" not in vars(kind):
            kind._worded = name_of(kind)
        return kind._worded

    ParameterizedProperty.__str__ = remembered


def _pass_over_plain_values() -> None:
    """Bokeh searches for models again and again, and is slowest over the commonest values: None and empty lists."""
    visit = model_util.visit_value_and_its_immediate_references

    def visit_unless_plain(value: Any, visitor: Any) -> None:
        if not (isinstance(value, UNCHANGING) or (isinstance(value, CONTAINERS) and not value)):
            visit(value, visitor)

    model_util.visit_value_and_its_immediate_references = visit_unless_plain


def _remember_bundles() -> None:
    """Each widget would search the disk for its class's JavaScript."""
    for kind, name in (ReactiveESM, "_bundle_path"), (ReactiveESM, "_bundle_css"), (MaterialComponent, "_bundle_css"):
        path = vars(kind)[name]
        path.f = cache(path.f)
    resources._is_subpath = cache(resources._is_subpath)


def _send_only_what_is_used() -> None:
    """Two thirds of a page would be definitions of all Material's components, and each widget's list of web imports."""
    kinds = parameterized.descendents(MaterialComponent)
    theirs = {kind for kind in kinds if kind.__module__.startswith(pmui.__name__)}
    unused = {kind._data_model for kind in theirs - {getattr(pmui, name) for name in COMPONENTS}}
    is_defined = bokeh_document.is_DataModel
    bokeh_document.is_DataModel = lambda model: model not in unused and is_defined(model)
    # The bundle imports nothing, but the browser looks here for a name that begins with @mui.
    MaterialComponent._process_importmap = classmethod(lambda *_: {"imports": {"@mui/material/": "./"}})


def _listen_only_to_reports() -> None:
    """Panel would keep a callback for every property of every widget, though a browser may change very few."""
    link = Syncable._link_props

    @wraps(link)
    def link_reported(component: Any, model: Any, properties: Any, *given: Any, **named: Any) -> None:
        kept = [each for each in properties if not isinstance(each, str) or each.rpartition(".")[2] in REPORTED]
        link(component, model, kept, *given, **named)

    Syncable._link_props = link_reported


def _skip_unlinked() -> None:
    """Each change of a layout would walk the whole page six times, for links to kinds of pane that it never has."""
    hooks = Viewable._preprocessing_hooks
    hooks[:] = [hook for hook in hooks if not hook.__module__.startswith(("panel.pane.", "panel.param"))]
    if hasattr(Callback, "_links_new_objects"):  # later versions see to it, and add links from other threads
        return
    process = Callback._process_callbacks

    def where_linked(root: Any, model: Any, changed: Any = None, old_models: Any = None) -> None:
        sources = list(Callback.registry.items())
        linked = [end for source, links in sources for link in links for end in (source, getattr(link, "target", None))]
        parts = changed.select(Viewable) if changed is not None else linked
        if any(end in parts or not isinstance(end, Viewable | None) for end in linked):
            process(root, model, changed, old_models)

    hooks[:] = [hook for hook in hooks if hook != process]
    hooks.append(where_linked)
    Callback._process_callbacks = staticmethod(where_linked)


def _write_whole_messages() -> None:
    """A frame is dozens of websocket messages. Written one by one, each would wait its turn for the GIL."""
    dispatch = panel_document.dispatch_tornado

    @wraps(dispatch)
    def at_once(connection: Any, *given: Any, **named: Any) -> Any:
        stream = getattr(connection._socket.ws_connection, "stream", None)
        if stream is None or stream.closed():
            return dispatch(connection, *given, **named)
        parts, written = list[bytes](), Future[None]()

        def keep(part: bytes) -> Future[None]:
            parts.append(part)
            return written

        stream.write = keep
        try:
            return dispatch(connection, *given, **named)
        finally:
            del stream.write
            chain_future(stream.write(b"".join(parts)), written)

    panel_document.dispatch_tornado = at_once
