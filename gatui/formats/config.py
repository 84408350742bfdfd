"""A config file, as dotted keys."""

import tomllib
from pathlib import Path

from gatui import limits
from gatui.errors import BadInput
from gatui.formats.files import read_text
from gatui.settings.changes import Changes, flattened


def read_config(path: Path) -> Changes:
    text = read_text(path, limits.CONFIG_BYTES)
    try:
        return dict(flattened(tomllib.loads(text + "\n")))  # so that an error has a line
    except RecursionError:
        raise BadInput(f"{path} has values that are nested too deeply") from None
    except ValueError as error:
        # The line is not quoted: it might hold a secret.
        raise BadInput(f"{path} is not valid TOML: {error}") from None
