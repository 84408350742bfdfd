"""A config file, as dotted keys."""

import tomllib
from pathlib import Path

from gatui import limits
from gatui.errors import BadInput
from gatui.formats.files import read_text
from gatui.settings.changes import Changes, flattened, parse_toml


def read_config(path: Path) -> Changes:
    try:
        return dict(flattened(parse_toml(read_text(path, limits.CONFIG_BYTES))))
    except tomllib.TOMLDecodeError as error:
        # The line is not quoted: it might hold a secret.
        raise BadInput(f"{path} is not valid TOML: {error}") from None
