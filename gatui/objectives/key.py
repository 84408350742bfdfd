"""The server's key: where it comes from, and keeping it out of every text."""

import os
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from html.entities import codepoint2name
from pathlib import Path

from gatui.errors import BadInput, KeyNeeded
from gatui.objectives.files import locate
from gatui.settings import Objective
from gatui.settings.addresses import ADDRESS_KEYS, check_address, has_key_place

_KEY_CHARACTERS = 8_192


def needs_key(objective: Objective) -> bool:
    is_sent = objective.key_field or objective.key_header or has_key_place(objective)
    return bool(objective.url and is_sent)


def check_addresses(objective: Objective, given: Mapping[str, object], typed: str | None) -> None:
    """Refuses settings, by their dotted keys, that would put a key in the session's files."""
    addresses = {name: text for name, text in given.items() if name in ADDRESS_KEYS}
    if not addresses:
        return
    key = typed
    with suppress(BadInput):
        key = key or find_key(objective)
    for name, address in addresses.items():
        check_address(name, str(address), objective, key)


def find_key(objective: Objective) -> str:
    if objective.key_file:
        path = locate(objective, objective.key_file)
        return sendable(_read(path), objective, f"The key in {path}")
    text = os.environ.get(objective.key_env, "")
    if not _trimmed(text):
        raise KeyNeeded(
            f"The server needs a key. Put it in the variable {objective.key_env}, "
            "or name a file that holds it in objective.key_file."
        )
    return sendable(text, objective, f"The key in the variable {objective.key_env}")


def sendable(text: str, objective: Objective, source: str = "The key") -> str:
    """The key in `text`, once it is known that a request can carry it."""
    key = _trimmed(text)
    if not key:
        problem = "is empty"
    elif len(text) > _KEY_CHARACTERS:
        problem = f"is longer than {_KEY_CHARACTERS:,} characters"
    elif not key.isprintable():
        problem = "has a line break or an invisible character in it"
    elif objective.key_header and not key.isascii():
        problem = "has a character that a header cannot carry"
    else:
        return key
    raise BadInput(f"{source} {problem}. Give the key alone, on one line.")


def _trimmed(text: str) -> str:
    return text.strip().removeprefix("\ufeff").strip()


def _read(path: Path) -> str:
    try:
        with path.open(encoding="utf-8") as file:
            return file.read(_KEY_CHARACTERS + 1)
    except OSError as error:
        raise BadInput(f"objective.key_file: cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise BadInput(f"objective.key_file: {path} is not UTF-8 text. Save it so.") from None


def scrubber(key: str | None) -> Callable[[str], str]:
    """A function that hides `key`, in any mixture of URL, JSON and HTML escapes."""
    if not key:
        return lambda text: text
    pattern = re.compile("".join(map(_escaped_forms, key)), re.IGNORECASE)
    return lambda text: pattern.sub("[key]", text)


def _escaped_forms(character: str) -> str:
    code = ord(character)
    entities = [f"#0{{0,6}}{code}", f"#x0{{0,6}}{code:x}"]
    name = "apos" if character == "'" else codepoint2name.get(code)
    if name:
        entities.append(name)
    json_units = re.findall("....", character.encode("utf-16-be").hex())
    forms = [
        "".join(f"%(?:25)?{byte:02x}" for byte in character.encode()),
        "".join(rf"\\{{1,2}}x{byte:02x}" for byte in character.encode()),
        "".join(rf"\\{{1,2}}u{unit}" for unit in json_units),
        f"&(?:amp;)?(?:{'|'.join(entities)});",
        re.escape(character.encode().decode("latin-1")),  # how a header is read
    ]
    if not character.isascii():
        forms.append(re.escape(character))
    if character == " ":
        forms += [r"\+", "%2b"]
    either = f"(?:{'|'.join(forms)})"
    return either if character.isalnum() else r"\\?" + either
