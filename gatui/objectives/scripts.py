"""The scripts that a command names, and those that a shell script runs or sources."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from gatui.objectives.command import split
from gatui.objectives.files import locate, locate_script, module_file
from gatui.settings import Objective

Language = Literal["python", "shell", "other"]

_SHELL = r"(ba|da|z|k|c|tc|fi)?sh"
_INTERPRETER = re.compile(
    rf"(python|pypy|{_SHELL}|Rscript|julia|node|perl|ruby|lua|php|octave)[\d.]*"
)
_SCRIPT = re.compile(r".+\.(py|sh|bash|zsh|r|jl|m|js|mjs|ts|pl|rb|lua|php|awk|tcl)", re.IGNORECASE)
_OUTPUT_OPTION = re.compile(r"-o|\d?>>?|--?[\w-]*(out|output|save|log|dest|write)([-_][\w-]*)?")
_SUBSTITUTION = re.compile(r"\$\([^()]*\)|`[^`]*`")
#: A folder that only the shell can work out, such as "$HERE/".
_UNKNOWN_FOLDER = re.compile(r".*\$[^/]*/")
_QUOTED = re.compile(r"""["']([^"'\n]+)["']""")


def scripts(objective: Objective) -> list[Path]:
    """The user's own programs that the command names. Only those sure to run may be missing.

    Stored fingerprints cover exactly these files.
    """
    program, *arguments = (
        word.replace("{project}/", "./") for word in split(objective.command or "")
    )
    found = []
    interpreted = _INTERPRETER.fullmatch(Path(program).name)
    if "/" in program and "{" not in program and not interpreted:
        path = locate_script(objective, program)
        installed = (path.parent.parent / "pyvenv.cfg").exists()
        if _SCRIPT.fullmatch(program) or (_is_inside(objective, path) and not installed):
            found.append(path)
    first = next((word for word in arguments if word != "-u"), "")
    if interpreted and _SCRIPT.fullmatch(first) and "{" not in first and first[0] != "-":
        found.append(locate_script(objective, first))
    words = [part for word in arguments for part in _parts(word)]
    for before, word in zip(["", *words], words, strict=False):
        if before == "-m":
            file = module_file(objective, word)
            if file and _is_inside(objective, file) and "site-packages" not in file.parts:
                found.append(file)
        elif not _OUTPUT_OPTION.fullmatch(before) and is_script(locate_script(objective, word)):
            found.append(locate_script(objective, word))
    return list(dict.fromkeys(found))


def is_script(path: Path) -> bool:
    try:
        if not path.is_file() or _INTERPRETER.fullmatch(path.name):
            return False
        with path.open("rb") as file:
            return bool(_SCRIPT.fullmatch(path.name)) or file.read(2) == b"#!"
    except (OSError, ValueError):
        return False


def language_of(path: Path, content: bytes) -> Language:
    first_line = content[:200].partition(b"\n")[0].decode(errors="replace")
    interpreter = first_line if first_line.startswith("#!") else ""
    if path.suffix == ".py" or "python" in interpreter:
        return "python"
    if re.fullmatch(rf"\.{_SHELL}", path.suffix) or re.search(rf"\b{_SHELL}\b", interpreter):
        return "shell"
    return "other"


def quoted_scripts(text: str) -> list[str]:
    """As in R's source("model.R") and Julia's include("model.jl")."""
    return [name for name in _QUOTED.findall(text) if _SCRIPT.fullmatch(name)]


@dataclass
class ShellReferences:
    """What some lines of a shell name. Paths may start from any of the folders that it works in."""

    #: Each may be a script.
    words: list[str] = field(default_factory=list)
    sourced: list[str] = field(default_factory=list)
    written: list[str] = field(default_factory=list)
    #: After `cd`, and in PYTHONPATH.
    folders: list[str] = field(default_factory=list)
    #: After `-m`, and after `-c`.
    modules: list[str] = field(default_factory=list)
    programs: list[str] = field(default_factory=list)


def shell_references(text: str) -> ShellReferences:
    found = ShellReferences()
    for command in _simple_commands(text.replace("\\\n", "")):
        words = [part for word in command for part in _opened(word)]
        # A copy under the same name may be a backup of the script, in another folder.
        is_backup = Path(words[-1]).name in [Path(word).name for word in words[:-1]]
        if command[0] in ("cp", "mv", "tee") and not is_backup:
            found.written.append(words[-1])
        for before, given in zip(["", *words], words, strict=False):
            word = _UNKNOWN_FOLDER.sub("", given)
            if _OUTPUT_OPTION.fullmatch(before):
                found.written.append(given)
            elif before == "source" or (before == "." and words[0] == "."):
                found.sourced.append(word)
            elif before in ("cd", "pushd", "PYTHONPATH"):
                found.folders += word.split(":")
            elif before == "-m":
                found.modules.append(word)
            elif before == "-c":
                found.programs.append(word)
            elif command[0] not in ("echo", "printf"):
                found.words.append(word)
    return found


def _simple_commands(text: str) -> Iterator[list[str]]:
    for line in text.splitlines():
        while substitutions := _SUBSTITUTION.findall(line):
            for inner in substitutions:
                yield from _simple_commands(inner.removeprefix("$(")[:-1].removeprefix("`"))
            line = _SUBSTITUTION.sub("$_", line)
        command: list[str] = []
        for token in [*_tokens(line), ";"]:
            if token.strip(";|&()"):
                command.append(token)
            elif command:
                yield command
                command = []


def _tokens(line: str) -> list[str]:
    # A # within a word, as in $#, begins no comment.
    lexer = shlex.shlex(re.sub(r"(?<=\S)#", "_", line), posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        return list(lexer)
    except ValueError:  # a quotation that spans lines
        return line.replace('"', " ").replace("'", " ").split()


def _opened(word: str) -> list[str]:
    """NAME=VALUE and --option=VALUE as two words."""
    return word.split("=", 1) if re.match(r"[\w-]+=", word) else [word]


def _parts(word: str) -> list[str]:
    """Opens up --option=file and the text after sh -c."""
    parts = re.split(r"[\s=;]+", word)
    return parts if len(parts) == 1 or word.startswith("-") else [word, *parts]


def _is_inside(objective: Objective, path: Path) -> bool:
    return path.is_relative_to(locate(objective, "."))
