import pytest

from gatui.errors import BadInput
from gatui.objectives.command import CommandTemplate


@pytest.mark.parametrize(
    ("command", "arguments"),
    [
        ("t --lr={lr} {kind}", ["t", "--lr=1e-05", "a b"]),
        ("t \\\n  '{lr} {lr}'", ["t", "1e-05 1e-05"]),
        ("t {vector} {on}", ["t", '[1e-05, "a b", true]', "true"]),
        ("""t '{"a": {"lr": {lr}}}' {}""", ["t", '{"a": {"lr": 1e-05}}', "{}"]),
        ("awk {{print}} {{lr}} ${HOME} *", ["awk", "{print}", "{lr}", "${HOME}", "*"]),
    ],
)
def test_values_fill_their_places(command, arguments):
    assert (
        CommandTemplate(command, ("lr", "kind", "on")).arguments([1e-5, "a b", True]) == arguments
    )


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("t {rl}", r"unknown {rl}. It can use {lr}, {vector}"),
        ("t {lr:.3f}", "unknown {lr:.3f}"),
        ("t {0}", r"unknown \{0\}"),
        ("t 'open", "No closing quotation"),
        ("  ", "Name a program"),
    ],
)
def test_mistakes(command, words):
    with pytest.raises(BadInput, match=words):
        CommandTemplate(command, ("lr",))
