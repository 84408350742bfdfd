"""What a Python source imports, and which scripts it may run. It is parsed, and never run."""

import ast
import re
import warnings
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache

#: Libraries whose processes read the user's modules from the disk again.
PROCESS_LIBRARIES = frozenset({"subprocess", "multiprocessing", "concurrent", "joblib", "loky"})
_PROCESS_FUNCTIONS = ("os.system", "os.popen", "runpy.run_path")
_PATH_FUNCTIONS = ("path.insert", "path.append", "path.extend", "site.addsitedir")
_IMPORT_LINE = re.compile(rb"^[ \t]*((?:from +[\w.]+ +)?import +(?:\([^)]*\)|.*))", re.MULTILINE)


@dataclass
class References:
    """All that one source refers to, wherever in it."""

    #: Dotted names. A relative one begins with its dots, and `package.*` is any of its modules.
    modules: list[str] = field(default_factory=list)
    #: The literal parts of each folder that it adds to `sys.path`.
    path_entries: list[list[str]] = field(default_factory=list)
    #: Its string literals, but for docstrings.
    texts: list[str] = field(default_factory=list)
    starts_processes: bool = False


@lru_cache(maxsize=4096)
def references_in(source: bytes) -> References:
    found = References()
    docstrings = set()
    for node in ast.walk(_parsed(source)):
        match node:
            case ast.Import():
                found.modules += [alias.name for alias in node.names]
            case ast.ImportFrom():
                found.modules += imported_names(
                    node.module or "", node.level, [alias.name for alias in node.names]
                )
            case ast.Call():
                _add_call(found, node)
            case ast.Expr(value=ast.Constant()):
                docstrings.add(node.value)
            case ast.Constant(value=str(text)) if node not in docstrings:
                found.texts.append(text)
    if any(module.partition(".")[0] in PROCESS_LIBRARIES for module in found.modules):
        found.starts_processes = True
    return found


def imported_names(module: str, level: int, members: list[str]) -> list[str]:
    """The modules that `from module import members` may load: each member could be one."""
    package = "." * level + module
    prefix = f"{package}." if module else package
    return [package, *(prefix + member for member in members)]


def _parsed(source: bytes) -> ast.AST:
    with warnings.catch_warnings(action="ignore"):
        with suppress(SyntaxError, ValueError, RecursionError, MemoryError):
            return ast.parse(source)
        # A command's Python may be newer than ours, but its import statements read the same.
        statements: list[ast.stmt] = []
        for line in _IMPORT_LINE.findall(source):
            with suppress(SyntaxError, ValueError, RecursionError, MemoryError):
                statements += ast.parse(line).body
    return ast.Module(statements, [])


def _add_call(found: References, call: ast.Call) -> None:
    name = _dotted_name(call.func)
    if name in _PROCESS_FUNCTIONS:
        found.starts_processes = True
    elif name.endswith(_PATH_FUNCTIONS):
        literals = [node for node in ast.walk(call) if isinstance(node, ast.Constant)]
        literals.sort(key=lambda node: (node.lineno, node.col_offset))
        found.path_entries.append([node.value for node in literals if isinstance(node.value, str)])
    elif name.endswith(("import_module", "__import__")) and call.args:
        found.modules += _modules_named_by(call.args[0])


def _modules_named_by(argument: ast.expr) -> list[str]:
    match argument:
        case ast.Constant(value=str(name)):
            return [name]
        case (
            ast.JoinedStr(values=[ast.Constant(value=str(start)), *_])
            | ast.BinOp(left=ast.Constant(value=str(start)))
        ) if "." in start:
            return [start.rpartition(".")[0] + ".*"]
    return []


def _dotted_name(node: ast.expr) -> str:
    """Its last two parts."""
    match node:
        case ast.Name(id=name):
            return name
        case ast.Attribute(value=ast.Name(id=owner) | ast.Attribute(attr=owner), attr=name):
            return f"{owner}.{name}"
    return ""
