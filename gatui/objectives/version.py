"""Tells one objective from another, so that scores of different versions are not mixed."""

import hashlib
import re

from gatui.objectives import command, files
from gatui.settings import Objective
from gatui.text import one_line


def fingerprint(objective: Objective) -> str:
    """Changes when the objective does, and not when its folder moves. Runs none of its code."""
    digests = b"".join(hashlib.sha256(part).digest() for part in _identity(objective))
    return hashlib.sha256(digests).hexdigest()[:12]


def _identity(objective: Objective) -> list[bytes]:
    contents = []
    if objective.url:
        words = ["url", objective.url.rstrip("/"), objective.errors_path.lstrip("/")]
        words += objective.scores_at
    elif objective.python:
        reference = files.reference(objective)
        words = ["python", reference.attribute]
        if reference.file:
            contents = [files.read(reference.file, "objective.python")]
        else:
            words.append(objective.python)
    elif objective.command:
        words = ["command", objective.command]
        contents = [files.read(path, "objective.command") for path in command.scripts(objective)]
    elif objective.function:
        words = ["function", objective.function]
    else:
        words = ["demo"]
    return [word.encode(errors="surrogatepass") for word in words] + contents


def describe(objective: Objective) -> str:
    if objective.url:
        # A password or a query may be a secret.
        phrase = "the server " + re.sub(r"(?<=//)[^/]*@|[?#].*", "", objective.url)
    elif objective.command:
        phrase = f"the command {objective.command}"
    elif objective.python or objective.function:
        phrase = f"the function {objective.python or objective.function}"
    else:
        phrase = "the practice server"
    return one_line(phrase, 80)
