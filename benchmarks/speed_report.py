"""The Markdown table and the SVG plot of `benchmarks.speed`."""

import math
from dataclasses import dataclass

_PANEL_WIDTH, _PANEL_HEIGHT = 420, 270
_LEFT, _RIGHT, _TOP, _BOTTOM = 60, 24, 34, 48
_PEERS = ("SetFit", "Infinity")
_LABEL_OFFSETS = {
    "SetFit": (-8, 4, "end"),
    "Infinity": (0, 18, "middle"),
    "instant": (0, 18, "middle"),
}
_RATE_TITLES = {"bulk_rate": "bulk", "http_rate": "16 HTTP clients"}


@dataclass
class Measurement:
    """Rates are in answers per second."""

    suite: str
    method: str
    score: float | None = None
    is_score_supplied: bool = False
    bulk_rate: float = 0
    http_rate: float = 0
    grpc_rate: float = 0
    latency_ms: float = 0


def format_table(rows: list[Measurement], metrics: dict[str, str]) -> str:
    """`metrics` names each suite's score."""
    header = ["Suite", "Method", "Score", "Bulk", "× SetFit", "16 clients, HTTP", "× SetFit"]
    header += ["× Infinity", "16 clients, gRPC", "1 client, ms"]
    lines = [header, ["---"] * len(header)]
    rows_by_key = {(row.suite, row.method): row for row in rows}

    def format_ratio(row: Measurement, peer_name: str, field: str) -> str:
        peer = rows_by_key.get((row.suite, peer_name))
        return f"{getattr(row, field) / getattr(peer, field):.1f}" if peer else ""

    for suite, metric in metrics.items():
        for index, row in enumerate(row for row in rows if row.suite == suite):
            lines.append(
                [
                    "" if index else f"{suite} ({metric})",
                    row.method if row.method in _PEERS else f"`{row.method}`",
                    "" if row.score is None else f"{row.score:.3f}{'†' * row.is_score_supplied}",
                    f"{row.bulk_rate:,.0f}",
                    format_ratio(row, "SetFit", "bulk_rate"),
                    f"{row.http_rate:,.0f}",
                    *(format_ratio(row, peer_name, "http_rate") for peer_name in _PEERS),
                    f"{row.grpc_rate:,.0f}" if row.grpc_rate else "",
                    f"{row.latency_ms:.1f}",
                ]
            )
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def render_plot(rows: list[Measurement], metrics: dict[str, str]) -> str:
    """A row of panels per suite. Written as SVG, to avoid a dependency for one plot."""
    width, height = len(_RATE_TITLES) * _PANEL_WIDTH, len(metrics) * _PANEL_HEIGHT
    elements = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="12" fill="#222">',
        f'<rect width="{width}" height="{height}" fill="white"/>',
    ]
    for row_index, (suite, metric) in enumerate(metrics.items()):
        scored_rows = [row for row in rows if row.suite == suite and row.score is not None]
        for column_index, field in enumerate(_RATE_TITLES if scored_rows else ()):
            offset = f"{column_index * _PANEL_WIDTH} {row_index * _PANEL_HEIGHT}"
            panel = _render_panel(scored_rows, field, metric)
            elements += [f'<g transform="translate({offset})">', *panel, "</g>"]
    return "\n".join([*elements, "</svg>\n"])


def _render_panel(rows: list[Measurement], field: str, metric: str) -> list[str]:
    log_rates = [math.log10(getattr(row, field)) for row in rows]
    min_exponent, max_exponent = math.floor(min(log_rates) - 0.1), math.ceil(max(log_rates) + 0.1)
    scores = [row.score for row in rows]
    # The score axis is in steps of 0.05.
    min_step, max_step = math.floor(20 * min(scores) - 0.2), math.ceil(20 * max(scores) + 0.4)
    right, bottom = _PANEL_WIDTH - _RIGHT, _PANEL_HEIGHT - _BOTTOM

    def scale_x(log_rate: float) -> float:
        fraction = (log_rate - min_exponent) / (max_exponent - min_exponent)
        return round(_LEFT + (right - _LEFT) * fraction, 1)

    def scale_y(score: float) -> float:
        return round(bottom - (bottom - _TOP) * (20 * score - min_step) / (max_step - min_step), 1)

    def render_text(x: float, y: float, text: str, anchor: str = "middle", extra: str = "") -> str:
        return f'<text x="{x:g}" y="{y:g}" text-anchor="{anchor}" {extra}>{text}</text>'

    title = f"{rows[0].suite}, {_RATE_TITLES[field]}"
    elements = [
        render_text(_LEFT, _TOP - 12, title, "start", 'font-weight="bold"'),
        render_text((_LEFT + right) / 2, bottom + 34, "Answers per second (log scale)"),
        render_text(-(_TOP + bottom) / 2, 18, metric, extra='transform="rotate(-90)"'),
    ]
    for exponent in range(min_exponent, max_exponent + 1):
        elements.append(f'<path d="M{scale_x(exponent)} {_TOP}V{bottom}" stroke="#ddd"/>')
        elements.append(render_text(scale_x(exponent), bottom + 16, f"{10**exponent:,}"))
    for score in (step / 20 for step in range(min_step, max_step + 1)):
        elements.append(f'<path d="M{_LEFT} {scale_y(score)}H{right}" stroke="#ddd"/>')
        elements.append(render_text(_LEFT - 6, scale_y(score) + 4, f"{score:.2f}", "end"))
    for row, log_rate in zip(rows, log_rates, strict=True):
        x, y, is_peer = scale_x(log_rate), scale_y(row.score), row.method in _PEERS
        fill = f'fill="{"#b45309" if is_peer else "#1d4ed8"}"'
        elements.append(f'<circle cx="{x}" cy="{y}" r="5" {fill}/>')
        # Labels go on different sides, because `fast` and the peers can be close together.
        dx, dy, anchor = _LABEL_OFFSETS.get(row.method, (0, -9, "middle"))
        elements.append(render_text(x + dx, y + dy, row.method, anchor, fill))
    return elements
