"""Changes to settings, as dotted keys: from a config's tables, or typed as KEY=VALUE."""

import json
import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import msgspec

from gatui.errors import BadInput, BadSetting
from gatui.settings.catalog import GENE_RANGES, METRICS, PARAMS, catalog, setting
from gatui.settings.schema import Metric, Param, Settings
from gatui.text import one_line

Changes = dict[str, Any]
_BARE_KEY = re.compile(r"[A-Za-z0-9_-]+")
_OFF = ("", "none", "null", "off")


def parse_assignments(assignments: Iterable[str]) -> Changes:
    changes = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals:
            raise BadInput(
                f"{one_line(assignment, 80)!r} is not KEY=VALUE, as in fitness.train_factor=1"
            )
        key = key.strip().lower() if key.strip().lower() in catalog() else key.strip()
        changes[key] = parse_value(key, text)
    return changes


def parse_value(key: str, text: str) -> Any:
    """TOML, where a bare word is a string and `none` turns an optional setting off."""
    text = text.strip()
    known = catalog().get(key)
    optional = known.optional if known else key.startswith(f"{METRICS}.")
    if optional and text.lower() in _OFF:
        return None
    if known and known.textual and not text.startswith(("'", '"')):
        return text
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except (ValueError, RecursionError):
        try:
            return float(text)  # people type .5
        except ValueError:
            return text


def as_text(value: object) -> str:
    """A setting's value as it would be typed. `parse_value` reads it back."""
    return "none" if value is None else value if isinstance(value, str) else _toml(value)


def _toml(value: object) -> str:
    value = msgspec.to_builtins(value)
    if isinstance(value, dict):
        pairs = (
            f"{k if _BARE_KEY.fullmatch(k) else json.dumps(k)} = {_toml(v)}"
            for k, v in value.items()
        )
        return f"{{ {', '.join(pairs)} }}" if value else "{}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_toml, value))}]"
    return json.dumps(value, ensure_ascii=False)


def flattened(tables: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in tables.items():
        key = f"{prefix}{name}"
        is_table = _is_table(key.lower())
        if is_table or key.lower() in catalog():
            key = key.lower()
        if is_table and value == {}:
            yield key, value  # an empty [search.sbx] still chooses its strategy
        elif is_table and isinstance(value, Mapping):
            yield from flattened(value, f"{key}.")
        else:
            if isinstance(value, Mapping) and value and "." not in key:
                key += f".{next(iter(value))}"  # a whole key finds a better nearest one
            yield key, value


def _is_table(key: str) -> bool:
    return any(known.startswith(f"{key}.") for known in catalog())


def checked_changes(settings: Settings, changes: Mapping[str, Any]) -> Changes:
    """Each value checked by itself, in plain JSON types, under a key of the catalog."""
    checked: Changes = {}
    for key, value in flattened(changes):
        if value == {} and _is_table(key):
            continue
        if key == PARAMS and isinstance(value, Mapping):
            checked[key] = {name: _param(f"{key}.{name}", spec) for name, spec in value.items()}
        elif key.startswith(f"{PARAMS}."):
            checked.setdefault(PARAMS, msgspec.to_builtins(settings.space.params))
            params = checked[PARAMS]
            name, _, field = key.removeprefix(f"{PARAMS}.").partition(".")
            spec = params.get(name, {}) | {field: value} if field else value
            params[name] = _param(f"{PARAMS}.{name}", spec)
        elif key == METRICS and isinstance(value, Mapping):
            checked[key] = {name: _metric(f"{key}.{name}", spec) for name, spec in value.items()}
        elif key.startswith(f"{METRICS}."):
            checked.setdefault(METRICS, msgspec.to_builtins(settings.fitness.metrics))
            _change_metric(checked[METRICS], key.removeprefix(f"{METRICS}."), value)
        elif key.startswith(f"{GENE_RANGES}."):
            ranges = checked.get(GENE_RANGES, settings.search.sbx.gene_ranges)
            ranges = ranges | {key.removeprefix(f"{GENE_RANGES}."): value}
            checked[GENE_RANGES] = setting(GENE_RANGES).checked(ranges)
        else:
            checked[key] = setting(key).checked(value)
    return {key: _as_stored(key, value) for key, value in checked.items()}


def _as_stored(key: str, value: object) -> Any:
    try:
        return msgspec.json.decode(msgspec.json.encode(value))
    except UnicodeEncodeError as error:
        shown = error.object.encode(errors="backslashreplace").decode()
        raise BadSetting(
            key, f"{key} would be {shown}, but a session stores only UTF-8 names: rename it"
        ) from None


def with_changes(settings: Settings, changes: Mapping[str, Any]) -> Settings:
    """Applies changes that have been checked."""
    tables = msgspec.to_builtins(settings)
    for key, value in changes.items():
        *path, name = key.split(".")
        table = tables
        for step in path:
            table = table[step]
        table[name] = value
    return msgspec.convert(tables, Settings)


def _param(key: str, spec: object) -> Any:
    if isinstance(spec, list | tuple):
        spec = {"choices": spec}
    if not isinstance(spec, Mapping):
        raise BadSetting(
            key, f"{key} must be a table, such as {{ low = 0, high = 1 }} or {{ choices = [1, 2] }}"
        )
    return msgspec.to_builtins(Param(**_checked_fields(key, spec)))


def _change_metric(metrics: dict[str, Any], place: str, value: object) -> None:
    """`place` is NAME or NAME.FIELD, and a name may hold dots of its own."""
    name, _, field = place.rpartition(".")
    is_whole = not name or place in metrics or isinstance(value, Mapping)
    if not is_whole:
        metrics[name] = _metric(f"{METRICS}.{name}", metrics.get(name, {}) | {field: value})
    elif value is not None:
        metrics[place] = _metric(f"{METRICS}.{place}", value)
    elif metrics.pop(place, None) is None:
        raise BadSetting(METRICS, f"{METRICS} has no {one_line(place, 60)} to remove")


def _metric(key: str, spec: object) -> Any:
    if isinstance(spec, str):
        spec = {"goal": spec}
    if not isinstance(spec, Mapping):
        raise BadSetting(
            key, f'{key} must be a table, such as {{ goal = "max" }} or {{ at_most = 4 }}'
        )
    return msgspec.to_builtins(Metric(**_checked_fields(key, spec)))


def _checked_fields(key: str, spec: Mapping[str, Any]) -> dict[str, Any]:
    return {name: setting(f"{key}.{name}").checked(value) for name, value in spec.items()}
