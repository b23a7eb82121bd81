"""Axes that stay still while the slider moves, for as long as every picture stays readable on them."""

from collections.abc import Sequence
from dataclasses import replace

from explorer.plots.plot import Axis, Frame

#: No picture is squeezed into less than this share of an axis.
LEAST_SHARE = 0.4


def held(frames: Sequence[Frame]) -> list[Frame]:
    """One plot's last frames along the slider. Neighbours share their axes."""
    xs, ys = (_shared([None if _laid_out(frame) else getattr(frame, side) for frame in frames]) for side in "xy")
    return [replace(frame, x=x or frame.x, y=y or frame.y) for frame, x, y in zip(frames, xs, ys, strict=True)]


def on_axes_of(last: Frame, frame: Frame) -> Frame:
    """An earlier frame of a run, on its last frame's axes wherever it fits on those."""
    if _laid_out(frame) or _laid_out(last):
        return frame
    x, y = (
        end if _union(end, own) == end and _span(own) >= LEAST_SHARE * _span(end) else own
        for end, own in ((last.x, frame.x), (last.y, frame.y))
    )
    return replace(frame, x=x, y=y)


def _laid_out(frame: Frame) -> bool:
    """Whether its axes are only a canvas for a message or for panels."""
    return frame.blank or bool(frame.panels or frame.scaffolding)


def _shared(axes: Sequence[Axis | None]) -> list[Axis | None]:
    shared: list[Axis | None] = []
    first, narrowest = 0, 0.0
    for place, axis in enumerate(axes):
        both = _union(before, axis) if axis and place and (before := shared[-1]) else None
        narrowest = min(narrowest, _span(axis))
        if not (both and narrowest >= LEAST_SHARE * _span(both)):
            first, narrowest, both = place, _span(axis), axis
        shared[first:] = [both] * (place + 1 - first)
    return shared


def _span(axis: Axis | None) -> float:
    return axis.high - axis.low if axis else 0.0


def _union(one: Axis, other: Axis) -> Axis | None:
    """None unless they measure the same thing, and one has all of the other's ticks."""
    fewer, more = sorted([other.ticks or {}, one.ticks or {}], key=len)
    alike = (one.label, one.padding, one.ticks is None) == (other.label, other.padding, other.ticks is None)
    if not (alike and fewer.items() <= more.items()):
        return None
    return replace(one, low=min(one.low, other.low), high=max(one.high, other.high), ticks=one.ticks and more)
