"""Sessions that are made from a config file, and edits of it."""

from pathlib import Path

from gatui.session.create import creating, from_config
from tests.support.project import MODEL

CONFIG = """
[objective]
python = "model.py:score"
[space.params]
x = { low = 0, high = 5 }
kind = ["a", "bb"]
[fitness]
train_factor = 0.5
[search]
population = 12
[budget]
total = 1
"""


def made(project, text=CONFIG, overrides=None):
    project.write("model.py", MODEL)
    with creating(
        "a", from_config(Path(project.write("a.toml", text)), overrides or {})
    ) as session:
        return session


def edit(old, new, name="a.toml"):
    text = Path(name).read_text()
    assert old in text
    Path(name).write_text(text.replace(old, new))
