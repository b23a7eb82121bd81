"""A plot of one subject, ready to be shown or saved."""

from io import BytesIO
from typing import TYPE_CHECKING, Any

from explorer.core.writing import Destination, format_of, write_whole
from explorer.errors import unknown
from explorer.plots.layers import holoviews
from explorer.plots.notebook import prepare_notebook, still_output
from explorer.plots.sizes import DPI, WIDTH, Length, checked_dpi, inches

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from explorer.plots.plot import Plot

MEDIA_TYPES = {"pdf": "application/pdf", "svg": "image/svg+xml", "png": "image/png"}
#: So that the same picture is always the same file.
UNDATED: dict[str, dict[str, Any]] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}, "png": {}}


class Picture:
    """It shows itself in a notebook or in Panel through HoloViews, and saves itself through Matplotlib.

    Each library is imported only when it is needed. Attributes that it lacks, such as `opts`, are its overlay's.
    """

    def __init__(self, plot: "Plot", subject: Any) -> None:
        self.plot, self.subject, self.frame = plot, subject, plot.frame(subject)

    def figure(self, width: Length = WIDTH, height: Length | None = None) -> "Figure":
        """A Matplotlib figure to edit. Lengths are inches, or text such as "85mm", "8.5cm" or "3.3in"."""
        size = inches("width", width), None if height is None else inches("height", height)
        from explorer.plots.paper import figure_of

        return figure_of(self, *size)

    def save(
        self, path: Destination, width: Length = WIDTH, height: Length | None = None, dpi: float = DPI
    ) -> "Figure":
        """Write a .pdf, .svg or .png file of exactly this width, and return its figure."""
        figure, content = self._rendered(format_of(path, MEDIA_TYPES), width, height, dpi)
        write_whole(path, content)
        return figure

    def to_bytes(self, format: str, width: Length = WIDTH, height: Length | None = None, dpi: float = DPI) -> bytes:
        """What `save` would write as "pdf", "svg" or "png"."""
        if format not in MEDIA_TYPES:
            raise unknown("figure format", format, MEDIA_TYPES)
        return self._rendered(format, width, height, dpi)[1]

    def _rendered(self, format: str, width: Length, height: Length | None, dpi: float) -> tuple["Figure", bytes]:
        figure, file = self.figure(width, height), BytesIO()
        metadata = {"Title": self.plot.title, **UNDATED[format]}
        if warnings := getattr(self.subject, "warnings", ()):
            metadata["Subject" if format == "pdf" else "Description"] = " ".join(f"Warning: {w}" for w in warnings)
        figure.savefig(file, format=format, dpi=checked_dpi(dpi, figure.get_size_inches()), metadata=metadata)
        return figure, file.getvalue()

    def overlay(self) -> Any:
        """The plot as a HoloViews overlay."""
        from bokeh.models import PlainText

        from explorer.plots.plot import plain_ticks

        prepare_notebook()
        hv, frame, layers = holoviews(), self.frame, self.plot.all_layers
        # If a layer's roles are all one integer, HoloViews takes that for a colour, and an almost clear one.
        elements = [
            layers[name].element(marks | {"color": marks["color"].astype(float)})
            for name, marks in frame.filled(layers).items()
        ]
        options: dict[str, Any] = {}
        for name, axis in (("x", frame.x), ("y", frame.y)):
            options |= {f"{name}label": axis.label, f"{name}lim": axis.limits()}
            if axis.ticks is not None:
                options[f"{name}ticks"] = list(axis.ticks.items()) or 0
            if axis.bare:
                options[f"{name}axis"] = None

        if frame.square:
            options["data_aspect"] = 1

        def keep_labels_plain(rendered: Any, _: Any) -> None:  # Bokeh would typeset a column named between dollars
            rendered.state.xaxis.axis_label, rendered.state.yaxis.axis_label = map(
                PlainText, (frame.x.label, frame.y.label)
            )
            rendered.state.xaxis.major_label_overrides = plain_ticks(frame.x)
            rendered.state.yaxis.major_label_overrides = plain_ticks(frame.y)

        width = round(frame.x.high - frame.x.low) + 20 if self.plot.to_scale and frame.square else 720
        return hv.Overlay(elements or [hv.Points([])]).opts(
            title=self.plot.title, width=width, height=400, hooks=[keep_labels_plain], backend="bokeh", **options
        )

    def as_overlay(self) -> Any:
        """An overlay that does all that the picture does. HoloViews' own functions accept nothing else."""
        overlay = self.overlay()
        vars(overlay).update(
            vars(self), save=self.save, figure=self.figure, to_bytes=self.to_bytes, overlay=self.overlay
        )
        vars(overlay)["_repr_mimebundle_"] = lambda include=None, exclude=None: still_output(overlay)
        return overlay

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):  # Python and IPython look for many such names, and none is worth an import
            raise AttributeError(name)
        return getattr(self.overlay(), name)

    def __add__(self, other: Any) -> Any:
        return self.overlay() + _plain(other)

    def __mul__(self, other: Any) -> Any:
        return self.overlay() * _plain(other)

    def __panel__(self) -> Any:
        return self.overlay()

    def _repr_mimebundle_(self, include: Any = None, exclude: Any = None) -> Any:
        return still_output(self.overlay())

    def __repr__(self) -> str:
        return f'<{self.plot.title}: a picture to show in a notebook, or to .save("figure.pdf")>'


def _plain(other: Any) -> Any:
    return other.overlay() if isinstance(other, Picture) else other
