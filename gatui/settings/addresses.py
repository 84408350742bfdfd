"""A server's address is stored, so it must hold no key: `{key}` stands for that."""

import re
from urllib.parse import unquote, unquote_plus

from gatui.errors import BadSetting
from gatui.settings.schema import Objective
from gatui.text import one_line

KEY_PLACE = "{key}"
ADDRESS_KEYS = ("objective.url", "objective.errors_path", "objective.submit_path")

#: The last word of a parameter's name, which may be run together with the word before it.
_SECRET_NAME = re.compile(
    r"(?:^|[^a-z]|api|access|auth|secret|client|app|user|team|private|subscription)"
    r"(?:key|token|secret|password|passwd|pass|pwd|auth|authorization|sig|signature|credentials?)$"
)
#: No key is one of these, whatever its name.
_TRIVIAL = re.compile(r"[0-9]{0,4}|true|false", re.IGNORECASE)
#: A long run of letters and digits mixed, or a UUID.
_RANDOM = re.compile(
    r"(?=[a-z]{0,64}[0-9])(?=[0-9]{0,64}[a-z])[a-z0-9]{16}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}",
    re.IGNORECASE,
)
#: A key of this length is not part of an address by chance.
_DISTINCT = 12


def has_key_place(objective: Objective) -> bool:
    texts = (objective.url or "", objective.errors_path, objective.submit_path)
    return any(KEY_PLACE in text for text in texts)


def without_query(address: str) -> str:
    """For messages, where the address may come from a session of 0.1.0 or be refused."""
    return re.sub(r"(?s)([?#]).+", r"\1…", address)


def check_no_password(setting: str, address: str) -> None:
    if re.match(r"[^/?]*//[^/]*@", address):
        raise BadSetting(
            setting, f"{setting} is stored, so it must hold no password: use key_header"
        )


def check_address(setting: str, address: str, objective: Objective, key: str | None) -> None:
    """Refuses one that holds `key`, or what looks like a key, and repeats none of it."""
    check_no_password(setting, address)
    mend = f"write {KEY_PLACE} in its place, and put it in the variable {objective.key_env}"
    parameters = _parameters(address)
    if key and _holds(address, parameters, key):
        raise BadSetting(setting, f"{setting} holds the key, which is never stored: {mend}")
    for name, value in parameters:
        if name not in objective.public_query and _looks_secret(name, value, objective):
            shown = "a parameter" if _RANDOM.search(name) else one_line(name, 40)
            raise BadSetting(
                setting,
                f"{setting} is stored, and {shown} in its query looks like a key: {mend}. "
                "If it is no secret, list its name in objective.public_query",
            )


def _parameters(address: str) -> list[tuple[str, str]]:
    """Of the query, and of a fragment, which is stored though it is never sent."""
    query = "".join(re.split("[?#]", address, maxsplit=1)[1:])
    parts = (part.partition("=") for part in re.split("[&;?#]", query))
    return [(unquote_plus(name), unquote_plus(value)) for name, _, value in parts]


def _holds(address: str, parameters: list[tuple[str, str]], key: str) -> bool:
    if len(key) >= _DISTINCT:
        return any(key in text for text in (address, unquote(address), unquote_plus(address)))
    return any(key == (value or name) for name, value in parameters)


def _looks_secret(name: str, value: str, objective: Objective) -> bool:
    if KEY_PLACE in value:
        return False
    if _RANDOM.search(value or name):
        return True
    words = re.sub("(?<=[a-z])(?=[A-Z])", "_", name).lower()
    is_secret_name = name == objective.key_field or bool(_SECRET_NAME.search(words))
    return is_secret_name and not _TRIVIAL.fullmatch(value)
