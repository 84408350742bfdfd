"""A plot, as coordinates for the page's SVG."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from gatui.analysis.axes import Scale, tick_labels
from gatui.space import Floats

WIDTH = 880
HEIGHT = 300
_LEFT = 84
_RIGHT = WIDTH - 24
_TOP = 24
_BOTTOM = HEIGHT - 44
_TICKS = 7


@dataclass(frozen=True)
class Axis:
    """A scale, laid out between two coordinates of the picture."""

    name: str
    scale: Scale
    start: float
    end: float
    #: Its values are counts.
    whole: bool = False

    @classmethod
    def horizontal(cls, name: str, scale: Scale, *, whole: bool = False) -> "Axis":
        return cls(name, scale, _LEFT, _RIGHT, whole)

    @classmethod
    def vertical(cls, name: str, scale: Scale) -> "Axis":
        return cls(name, scale, _BOTTOM, _TOP)

    @property
    def title(self) -> str:
        return f"{self.name} (log scale)" if self.scale.log else self.name

    @property
    def ticks(self) -> list[tuple[float, str]]:
        """The coordinate and the label of each."""
        values = self.scale.ticks(_TICKS)
        if self.whole:
            values = [value for value in values if value == round(value)]
        labels = [f"{value:,.0f}" for value in values] if self.whole else tick_labels(values)
        return list(zip(self.place(values).tolist(), labels, strict=True))

    def place(self, values: ArrayLike) -> Floats:
        """What lies outside the scale is drawn on its edge."""
        shares = self.scale.place(np.clip(values, self.scale.least, self.scale.greatest))
        return np.asarray(self.start + shares * (self.end - self.start)).round(1)


@dataclass(frozen=True)
class Trace:
    """One line, or one set of dots."""

    label: str
    #: Its classes in the stylesheet.
    style: str
    path: str


@dataclass(frozen=True)
class MarkLabel:
    """The marks at one place of a plot."""

    x: float
    letter: str
    summary: str


@dataclass(frozen=True)
class Figure:
    """One plot."""

    title: str
    x: Axis
    y: Axis
    traces: list[Trace]
    flags: list[MarkLabel] = field(default_factory=list)
    note: str = ""
