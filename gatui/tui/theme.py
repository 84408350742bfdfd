"""The styles of text."""

from rich.style import Style

# Only the terminal's own colours, on its own background: they suit it, light or dark.
BOLD = Style(bold=True)
DIM = Style(dim=True)
ACCENT = Style(color="cyan")
KEY = Style(color="cyan", bold=True)
GOOD = Style(color="green")
BEST = Style(color="green", bold=True)
NOTE = Style(color="magenta")
WARN = Style(color="yellow", bold=True)
BAD = Style(color="red", bold=True)
MATCH = Style(color="yellow", bold=True, underline=True)
HIGHER = Style(color="magenta")
LOWER = Style(color="cyan")
TAB = Style(color="cyan", bold=True, reverse=True)
TAB_KEY = Style(color="cyan", bold=True, underline=True)
CURSOR = Style(reverse=True)
