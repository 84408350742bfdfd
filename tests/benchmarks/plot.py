"""Convergence plots, for a benchmark's `--plot`."""

import numpy as np

COLOURS = {
    "auto": "#d55e00",
    "SLSQP": "#0072b2",
    "COBYQA": "#009e73",
    "lq-CMA-ES": "#cc79a7",
    "CMA-ES": "#56b4e9",
    "TPE": "#e69f00",
    "sbx": "#555555",
    "cma": "#999999",
}


def plot_curves(path, panels, label, levels=None):
    """`panels` maps a title to each solver's curve. With `levels` the axes are logarithmic."""
    from matplotlib.figure import Figure

    figure = Figure((max(7.5, 5 * len(panels)), 4), dpi=110, layout="constrained")
    for axes, (title, curves) in zip(
        figure.subplots(1, len(panels), squeeze=False)[0], panels.items(), strict=True
    ):
        for solver, curve in curves.items():
            style = {"color": COLOURS.get(solver), "linewidth": 2.4 if solver == "auto" else 1.2}
            axes.plot(np.arange(len(curve)) + 1, curve, label=solver, **style)
        for name, level in (levels or {}).items():
            axes.axhline(level, color="grey", linewidth=0.8, linestyle=":")
            axes.annotate(name, (10, level), (2, 3), textcoords="offset points", color="grey")
        axes.set(title=title, xlabel="evaluations", ylabel=label)
        if levels:
            axes.set(
                xscale="log",
                yscale="log",
                xlim=(10, None),
                ylim=(min(levels.values()) / 1.5, 50 * max(levels.values())),
            )
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right center", frameon=False)
    figure.savefig(path)
