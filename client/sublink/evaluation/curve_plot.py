"""Precision, recall and F1 against the threshold, as an SVG image."""

from collections.abc import Iterator, Mapping
from html import escape

from sublink.evaluation.linking import Score

_LEFT, _TOP, _WIDTH, _HEIGHT = 56, 64, 560, 300
_LINES = (("precision", "#0072b2", "6 3"), ("recall", "#d55e00", "2 3"), ("f1", "#000", "none"))


def _text(x: float, y: float, content: str, anchor: str = "middle") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{escape(content)}</text>'


def _line(points: list[tuple[float, float]], colour: str, dashes: str = "none", width: int = 1) -> str:
    path = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
    style = f'stroke="{colour}" stroke-width="{width}" stroke-dasharray="{dashes}"'
    return f'<polyline points="{path}" fill="none" {style}/>'


def _elements(curve: Mapping[float, Score], chosen: float, title: str) -> Iterator[str]:
    low, high = min(curve), max(max(curve), min(curve) + 0.01)

    def x(theta: float) -> float:
        return _LEFT + _WIDTH * (theta - low) / (high - low)

    def y(percent: float) -> float:
        return _TOP + _HEIGHT * (1 - percent / 100)

    yield _text(_LEFT, 20, title, "start")
    for step in range(6):
        theta, percent = low + step * (high - low) / 5, 20 * step
        yield _line([(x(low), y(percent)), (x(high), y(percent))], "#ddd")
        yield _text(_LEFT - 8, y(percent) + 4, f"{percent}%", "end")
        yield _text(x(theta), y(0) + 20, f"{theta:.2f}")
    yield _text(_LEFT + _WIDTH / 2, y(0) + 42, "threshold θ")
    yield _line([(x(chosen), y(0)), (x(chosen), y(100))], "#777")
    yield _text(x(chosen), _TOP - 6, f"θ = {chosen}")
    for place, (field, colour, dashes) in enumerate(_LINES):
        points = [(x(theta), y(getattr(score, field))) for theta, score in curve.items()]
        left = _LEFT + 130 * place
        yield _line(points, colour, dashes, 2)
        yield _line([(left, 36), (left + 28, 36)], colour, dashes, 2)
        yield _text(left + 34, 40, field.capitalize(), "start")


def plot_curve(curve: Mapping[float, Score], chosen: float, title: str) -> str:
    size = f"0 0 {_LEFT + _WIDTH + 30} {_TOP + _HEIGHT + 54}"
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="{size}" font-family="sans-serif" font-size="13">'
    )
    paper = '<rect width="100%" height="100%" fill="#fff"/>'
    return "\n".join([head, paper, *_elements(curve, chosen, title), "</svg>\n"])
