"""Small SVG plots that need no script and no plotting library."""

from collections.abc import Mapping, Sequence

import numpy as np
from markupsafe import Markup

Point = tuple[float, float]

_WIDTH, _HEIGHT = 340, 240
_LEFT, _RIGHT, _TOP, _BOTTOM = 56, 16, 12, 42


class _Axis:
    def __init__(self, low: float, high: float, start: float, end: float) -> None:
        span = max(high - low, 1e-6)
        power = 10 ** np.floor(np.log10(span / 5))
        step = power * next(size for size in (1, 2, 5, 10) if size * power * 5.001 >= span)
        first, last = np.floor(low / step + 1e-6), np.ceil(high / step - 1e-6)
        self.ticks = np.arange(first, max(last, first + 1) + 1) * step + 0.0
        self._start, self._end = start, end

    def __call__(self, value: float) -> str:
        return f"{np.interp(value, self.ticks[[0, -1]], [self._start, self._end]):.0f}"


def _render_svg(parts: Sequence[Markup], width: int, height: int, title: str) -> Markup:
    opening = Markup(
        '<svg class="plot" viewBox="0 0 {0} {1}" width="{0}" role="img" aria-label="{2}">'
    )
    return opening.format(width, height, title) + Markup().join(parts) + Markup("</svg>")


def _render_text(x: object, y: object, text: object, css_class: str = "") -> Markup:
    return Markup('<text x="{}" y="{}" class="{}">{}</text>').format(x, y, css_class, text)


def _render_line(x1: object, y1: object, x2: object, y2: object, css_class: str) -> Markup:
    return Markup('<path d="M{} {}L{} {}" class="{}"/>').format(x1, y1, x2, y2, css_class)


def _render_dot(x: object, y: object) -> Markup:
    return Markup('<circle cx="{}" cy="{}" r="3.5"/>').format(x, y)


def render_line_plot(
    points: Sequence[Point],
    x_label: str,
    y_label: str,
    guide: Sequence[Point] = (),
    include: Sequence[Point] = (),
) -> Markup:
    """A line, with a dashed `guide`. The axis ranges also cover the points of `include`."""
    xs, ys = zip(*points, *guide, *include, strict=True)
    x = _Axis(min(xs), max(xs), _LEFT, _WIDTH - _RIGHT)
    y = _Axis(min(ys), max(ys), _HEIGHT - _BOTTOM, _TOP)
    parts = [_render_text(x(tick), _HEIGHT - _BOTTOM + 16, f"{tick:g}") for tick in x.ticks]
    for tick in y.ticks:
        parts.append(_render_line(_LEFT, y(tick), _WIDTH - _RIGHT, y(tick), "grid"))
        parts.append(_render_text(_LEFT - 6, y(tick), f"{tick:g}", "left"))
    for line, css_class in ((guide, "guide"), (points, "line")):
        path = " ".join(f"{x(a)},{y(b)}" for a, b in line)
        parts.append(Markup('<polyline points="{}" class="{}"/>').format(path, css_class))
    if len(points) <= 12:
        parts += [_render_dot(x(a), y(b)) for a, b in points]
    parts.append(_render_text((_LEFT + _WIDTH - _RIGHT) // 2, _HEIGHT - 6, x_label))
    parts.append(_render_text(-(_TOP + _HEIGHT - _BOTTOM) // 2, 12, y_label, "upright"))
    return _render_svg(parts, _WIDTH, _HEIGHT, f"{y_label} against {x_label}")


def render_interval_plot(
    rows: Mapping[str, tuple[float, float, float]], x_label: str, guide: float | None = None
) -> Markup:
    """A dot and a bar for each name's (value, low, high), with a dashed line at `guide`."""
    left = 16 + 7 * max(map(len, rows))
    width, bottom = left + 380, _TOP + 22 * len(rows)
    ends = [end for row in rows.values() for end in row] + ([] if guide is None else [guide])
    x = _Axis(min(ends), max(ends), left, width - _RIGHT)
    parts = []
    for tick in x.ticks:
        parts += [
            _render_line(x(tick), _TOP, x(tick), bottom, "grid"),
            _render_text(x(tick), bottom + 16, f"{tick:g}"),
        ]
    if guide is not None:
        parts.append(_render_line(x(guide), _TOP, x(guide), bottom, "guide"))
    for index, (name, (value, low, high)) in enumerate(rows.items()):
        y = _TOP + 11 + 22 * index
        parts += [
            _render_text(left - 10, y, name, "left"),
            _render_line(x(low), y, x(high), y, "line"),
            _render_dot(x(value), y),
        ]
    parts.append(_render_text((left + width) // 2, bottom + 36, x_label))
    return _render_svg(parts, width, bottom + _BOTTOM, x_label)
