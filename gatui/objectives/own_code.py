"""The user's own code that an objective runs, as far as reading that code can tell."""

import importlib.util
import os
import sys
import sysconfig
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

from gatui.objectives import files, scripts
from gatui.objectives.file_index import FileIndex
from gatui.objectives.imports import PROCESS_LIBRARIES, references_in
from gatui.objectives.scripts import Language
from gatui.settings import Objective

_INSTALLED = (Path(sysconfig.get_path("stdlib")), Path(__file__).parents[1])
#: How far above a file a folder that it adds to `sys.path` is looked for.
_PARENTS = 3


@dataclass
class OwnCode:
    """Files by their paths from the objective's directory."""

    sources: dict[str, bytes] = field(default_factory=dict)
    #: The folders that its modules are imported from.
    import_path: list[str] = field(default_factory=list)
    #: Some of it is read from the disk as it runs, so that no snapshot can hold it still.
    is_read_live: bool = False
    #: The executor puts here the other modules that the function turns out to import.
    imported: dict[str, bytes] = field(default_factory=dict)


def entry_files(objective: Objective) -> list[Path]:
    """Those that the settings name."""
    if objective.command:
        return scripts.scripts(objective)
    file = files.reference(objective).file if objective.python else None
    return [file] if file else []


def find_own_code(
    objective: Objective,
    index: FileIndex,
    *,
    modules: Sequence[str] = (),
    loaded: Sequence[str] = (),
    is_left_out: Callable[[str], bool] = lambda name: False,
) -> OwnCode:
    """`modules` are those that a pickled function needs, and `loaded` were seen to be imported."""
    search = _Search(objective, index, is_left_out)
    setting = "objective.command" if objective.command else "objective.python"
    for path in entry_files(objective):
        search.add_entry(path, setting)
    if objective.command:
        command = objective.command.replace("{project}", ".")
        search.read_shell(command, files.locate(objective, objective.cwd or "."))
    elif objective.python and (module := files.reference(objective).module):
        search.want(module)
    for module in modules:
        search.want(module)
    for name in loaded:
        search.add(search.directory / name)
    code = search.finish()
    if objective.command or any(name.partition(".")[0] in PROCESS_LIBRARIES for name in modules):
        code.is_read_live = True
    return code


def is_installed(path: Path) -> bool:
    return (
        any(map(path.is_relative_to, _INSTALLED))
        or not {"site-packages", "dist-packages"}.isdisjoint(path.parts)
        or (path.parent.name == "bin" and _is_environment(path.parent.parent))
    )


class _Search:
    """Follows imports and the names of scripts, from file to file."""

    def __init__(
        self, objective: Objective, index: FileIndex, is_left_out: Callable[[str], bool]
    ) -> None:
        self.directory = _normal(files.locate(objective, "."))
        self._index = index
        self._is_left_out = is_left_out
        self._code = OwnCode()
        self._entries: set[str] = set()
        self._written: set[str] = set()
        self._unread: list[tuple[Path, Language]] = []
        self._roots = [self.directory]
        #: The absolute imports, and the roots that each has been looked for in.
        self._wanted: dict[str, set[Path]] = {}
        path = str(objective.env.get("PYTHONPATH", os.environ.get("PYTHONPATH", "")))
        for entry in filter(None, path.replace("{project}", ".").split(os.pathsep)):
            self._add_root(self.directory / entry)

    def add_entry(self, path: Path, setting: str) -> None:
        self._index.look_at(path)
        self._entries.add(self._name(path))
        self._keep(_normal(path), files.read(path, setting), None)
        self._add_root_of(path)

    def add(self, path: Path, language: Language | None = None) -> None:
        path = _normal(path)
        name = self._name(path)
        if name in self._code.sources or is_installed(path) or self._is_left_out(name):
            return
        if self._index.is_file(path) and os.access(path, os.R_OK):
            self._keep(path, files.read(path, "the objective"), language)

    def want(self, module: str) -> None:
        self._wanted.setdefault(module, set())

    def finish(self) -> OwnCode:
        # A file may add a root, in which an earlier import is then found.
        while True:
            for module, searched in self._wanted.items():
                for root in self._roots_for(module.partition(".")[0]):
                    if root not in searched:
                        searched.add(root)
                        self._import_from_root(root, module)
            if not self._unread:
                break
            while self._unread:
                self._read(*self._unread.pop())
        for name in self._written - self._entries:
            self._code.sources.pop(name, None)
        return self._code

    def read_shell(self, text: str, home: Path) -> None:
        found = scripts.shell_references(text)
        folders = [self.directory, home]
        for name in found.folders:
            folders += [base / name for base in (self.directory, home) if name]
        folders = list(dict.fromkeys(folders))
        self._written.update(map(self._name, _places(folders, found.written)))
        for path in _places(folders, found.sourced):
            self._add_script(path, "shell")
        for path in filter(scripts.is_script, _places(folders, found.words)):
            self._add_script(path)
        for folder in folders:
            self._add_root(folder)
        for module in found.modules:
            self.want(f"{module}.__main__")
        for program in found.programs:
            self.read_shell(program, home)
            self._read_python(program.encode(errors="replace"), home)

    def _keep(self, path: Path, content: bytes, language: Language | None) -> None:
        self._code.sources[self._name(path)] = content
        if not is_installed(path):
            self._unread.append((path, language or scripts.language_of(path, content)))

    def _add_script(self, path: Path, language: Language | None = None) -> None:
        """The system's scripts and the user's profile are no part of the project."""
        is_elsewhere = ".." not in path.parts and not any(map(path.is_relative_to, self._roots))
        if not is_elsewhere and self._index.is_file(path):
            self.add(path, language)
            self._add_root_of(path)

    def _read(self, path: Path, language: Language) -> None:
        content = self._code.sources[self._name(path)]
        if language == "python":
            self._read_python(content, path.parent)
            return
        self._code.is_read_live = True
        if b"\0" in content[:1024]:  # compiled
            return
        text = content.decode(errors="replace")
        if language == "shell":
            self.read_shell(text, path.parent)
            return
        for script in _places([self.directory, path.parent], scripts.quoted_scripts(text)):
            self._add_script(script)

    def _read_python(self, source: bytes, folder: Path) -> None:
        found = references_in(source)
        for module in found.modules:
            name = module.lstrip(".")
            if name == module:
                self.want(module)
            else:
                levels = len(module) - len(name)
                package = _normal(folder.joinpath(*[".."] * (levels - 1)))
                self.add(package / "__init__.py")
                self._import(package, name)
        for parts in found.path_entries:
            for base in (self.directory, folder, *folder.parents[:_PARENTS]):
                self._add_root(base.joinpath(*parts))
                self._add_root(base.joinpath(*(part.lstrip("/") for part in parts)))
        if found.starts_processes:
            self._code.is_read_live = True
            self.read_shell("\n".join(found.texts), folder)

    def _roots_for(self, package: str) -> list[Path]:
        """An editable install counts only for a package that the project itself lacks."""
        editable = _editable_roots(package)
        names = [f"{package}.py", f"{package}/__init__.py"]
        if editable and any(map(os.path.isfile, _places(self._roots, names))):
            return self._roots
        return [*self._roots, *editable]

    def _import_from_root(self, root: Path, module: str) -> None:
        before = len(self._code.sources)
        self._import(root, module)
        name = self._name(root)
        if len(self._code.sources) > before and name not in self._code.import_path:
            self._code.import_path.append(name)

    def _import(self, folder: Path, module: str) -> None:
        """Adds the module, and the packages above it."""
        for part in module.split("."):
            if part == "*" and folder not in self._roots:
                for path in sorted([*folder.glob("*.py"), *folder.glob("*/__init__.py")]):
                    self.add(path)
            if not part.isidentifier():
                return
            is_folder = os.path.isdir(folder / part)  # noqa: PTH112 - never raises
            if is_folder and self._index.is_file(folder / part / "__init__.py"):
                self.add(folder / part / "__init__.py")
            else:
                self.add(folder / f"{part}.py")
                for suffix in EXTENSION_SUFFIXES:
                    if os.path.isfile(folder / (part + suffix)):  # noqa: PTH113 - never raises
                        self.add(folder / (part + suffix))
            folder = folder / part
            if not is_folder:
                return

    def _add_root_of(self, script: Path) -> None:
        self._add_root(script.parent)
        if script.is_symlink():  # Python then imports from beside the target
            self._add_root(script.resolve().parent)

    def _add_root(self, folder: Path) -> None:
        folder = _normal(folder)
        if folder not in self._roots and os.path.isdir(folder) and not is_installed(folder):  # noqa: PTH112
            self._roots.append(folder)

    def _name(self, path: Path) -> str:
        return os.path.relpath(path, self.directory)


def _places(folders: Iterable[Path], names: Sequence[str]) -> list[Path]:
    return [folder / name for folder in folders for name in names if name and "\0" not in name]


def _normal(path: Path) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100 - links stay as they are


def _is_environment(folder: Path) -> bool:
    return os.path.exists(folder / "pyvenv.cfg") or os.path.exists(folder / "conda-meta")  # noqa: PTH110


@cache
def _editable_roots(package: str) -> list[Path]:
    """Where this Python finds a package that lies outside it, as after pip install -e."""
    if package in sys.stdlib_module_names or not package.isidentifier():
        return []
    try:
        spec = importlib.util.find_spec(package)
    except (ImportError, ValueError):
        return []
    if spec is None:
        return []
    places = spec.submodule_search_locations or [spec.origin or ""]
    return [Path(place).parent for place in places if place and not is_installed(Path(place))]
