"""A commit's sources and build products: built once with Lake, and then restored from the store."""

import fcntl
import hashlib
import logging
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from proofgauge.core import InputError, ProofgaugeError, SetupError
from proofgauge.core.files.jsonl import writing
from proofgauge.core.text import decoded
from proofgauge.lean.edits.building.base import Base, module_path
from proofgauge.lean.edits.building.repository import Repository
from proofgauge.lean.edits.building.store import SNAPSHOT_FORMAT, Library, Manifest, Store
from proofgauge.lean.syntax.imports import imports_in
from proofgauge.lean.syntax.text import masked
from proofgauge.lean.toolchain.install import Toolchain, project_toolchain
from proofgauge.lean.toolchain.modules import Module, as_lake_builds_it
from proofgauge.lean.toolchain.workspace import Workspace, lake_workspace

log = logging.getLogger("proofgauge")
# What an import reads.
PRODUCTS = (".olean", ".olean.server", ".olean.private", ".ir", ".ir.sig")
# A build that ends so may succeed another time.
PASSING = re.compile(r"No space left|out of memory|exited with code (?!1\b)\d+", re.IGNORECASE)
LEAN_LIB = re.compile(
    r"(?P<default>@\[[^\]]*default_target[^\]]*\]\s*)?lean_lib\s+«?(?P<name>[^\s»]+)"
)


class DoesNotBuild(ProofgaugeError):
    pass


class Snapshots:
    def __init__(self, repository: Repository, store: Store) -> None:
        self.repository = repository
        self._store = store
        # One folder follows the history, so that Lake builds only what a commit changes.
        self._home = (
            store.root / "builders" / hashlib.sha256(bytes(repository.project)).hexdigest()[:16]
        )
        self._toolchains: dict[str | None, Toolchain] = {}

    def _toolchain(self, tree: str) -> Toolchain:
        pin = self.repository.file_in(tree, "lean-toolchain")
        if pin not in self._toolchains:
            folder = self._home / "pins" / hashlib.sha256(repr(pin).encode()).hexdigest()[:16]
            with writing(folder):
                folder.mkdir(parents=True, exist_ok=True)
                (folder / "lean-toolchain").write_text(pin or "", "utf-8")
            self._toolchains[pin] = project_toolchain(folder, strict=False)
        return self._toolchains[pin]

    def at(self, commit: str) -> Base:
        """Raises `DoesNotBuild`, which is remembered too."""
        tree = self.repository.tree_of(commit)
        toolchain = self._toolchain(tree)
        key = hashlib.sha256(f"{tree} {toolchain.version} {toolchain.commit}".encode()).hexdigest()[
            :32
        ]
        if not (manifest := self._store.manifest(key)):
            with (self._home / "lock").open("ab") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                manifest = self._store.manifest(key) or self._build(key, commit, tree, toolchain)
        if manifest.failure:
            raise DoesNotBuild(
                f"commit {commit[:12]} does not build on Lean {toolchain.version}: "
                f"{manifest.failure}"
            )
        root = self._store.restore(key, manifest)
        workspace = Workspace(
            toolchain, root, tuple(root / folder for folder in manifest.search_path)
        )
        return Base(workspace, root, manifest.libraries)

    def _build(self, key: str, commit: str, tree: str, toolchain: Toolchain) -> Manifest:
        log.info("Building commit %s", commit[:12])
        folder = self._home / "work"
        with writing(folder):
            folder.mkdir(exist_ok=True)
        tracked = self.repository.write_out(tree, folder, self._home / "index")
        manifest = Manifest(format=SNAPSHOT_FORMAT, commit=commit, lean=toolchain.version)
        try:
            manifest.libraries = _built_libraries(toolchain, folder, tracked)
        except SetupError as error:
            # A lost connection or a full disk may pass, so only Lean's own word counts.
            found = re.search(r"^error: \S+\.(?:lean|toml)\b.*", str(error), re.MULTILINE)
            if not found or PASSING.search(str(error)):
                raise
            manifest.failure = found[0].removeprefix("error: ").replace(f"{folder}/", "")
            return self._store.add(key, manifest, {})
        places = [place for place in lake_workspace(toolchain, folder).libraries if place.is_dir()]
        if outside := [place for place in places if not place.is_relative_to(folder.resolve())]:
            raise InputError(
                f"a snapshot cannot hold the dependency in {outside[0]}", self.repository.project
            )
        manifest.search_path = [str(place.relative_to(folder.resolve())) for place in places]
        files = {
            name: folder / name
            for name in tracked
            if name.endswith(".lean") and not (folder / name).is_symlink()
        }
        files |= {str(path.relative_to(folder)): path for path in _products(folder, manifest)}
        return self._store.add(key, manifest, files)


def _library_names(folder: Path) -> list[str]:
    """Those that the project builds by default, or else all."""
    if (path := folder / "lakefile.lean").is_file():
        text = decoded(path.read_bytes())
        found = list(LEAN_LIB.finditer(masked(text)))
        names = [text[slice(*one.span("name"))].strip('"«»') for one in found]
        return [name for name, one in zip(names, found, strict=True) if one["default"]] or names
    with suppress(OSError, ValueError, KeyError, TypeError):
        settings = tomllib.loads((folder / "lakefile.toml").read_text("utf-8-sig"))
        names = [library["name"] for library in settings["lean_lib"]]
        return [name for name in names if name in settings.get("defaultTargets", ())] or names
    raise SetupError("error: lakefile.toml is missing, or names no lean_lib")


def _built_libraries(toolchain: Toolchain, folder: Path, tracked: list[str]) -> list[Library]:
    names = _library_names(folder)
    has_cache = "Cache/Main.lean" in tracked or (
        "lake-manifest.json" in tracked
        and re.search(r'"name":\s*"mathlib"', decoded((folder / "lake-manifest.json").read_bytes()))
    )
    if has_cache:
        with suppress(SetupError):
            toolchain.run("lake", "exe", "cache", "get", cwd=folder)
    failed: set[str] = set()
    try:
        toolchain.run("lake", "build", *toolchain.quiet_lake, *names, cwd=folder)
    except SetupError as error:
        listed = str(error).rpartition("logged failures:")
        failed = set(re.findall(r"^- ([^\s:]+)$", listed[2], re.MULTILINE))
        if not (listed[1] and failed) or PASSING.search(str(error)):
            raise
    libraries = [_library(toolchain, folder, name, set(tracked)) for name in names]
    broken = Base(Workspace(toolchain), folder, libraries).with_importers(failed)
    for library in libraries:
        library.broken = sorted(broken.intersection(library.modules))
        library.modules = sorted(set(library.modules) - broken)
        for name in library.modules[:1]:
            first = Module(folder / library.folder / module_path(name), "", name)
            library.options = as_lake_builds_it(Workspace(toolchain, folder), first).options
    return [library for library in libraries if library.modules or library.broken]


def _library(toolchain: Toolchain, folder: Path, name: str, tracked: set[str]) -> Library:
    if not toolchain.has_recent_lake:
        return _library_by_files(folder, name, tracked)
    listing = toolchain.run("lake", "query", "--json", f"{name}:modules", cwd=folder)
    modules = msgspec.json.decode(listing.strip().rpartition("\n")[2], type=list[str])
    # Lake does not tell a library's folder, so it is the one in which its modules lie.
    ends = [module_path(module) for module in modules]
    homes = [
        path.removesuffix(end)
        for end in ends[:1]
        for path in tracked
        if f"/{path}".endswith(f"/{end}")
    ]
    home = max(
        sorted(homes, key=len),
        key=lambda home: sum(home + end in tracked for end in ends),
        default="",
    )
    return Library(home, {}, modules)


def _library_by_files(folder: Path, name: str, tracked: set[str]) -> Library:
    """An older Lake lists no modules. They are taken to be those that the root module imports,
    in the project's own folder, as Mathlib's are."""
    modules, waiting = {name}, [name]
    if module_path(name) not in tracked:
        raise SetupError(f"error: {module_path(name)} is missing, which this older Lake needs")
    while waiting:
        imports = imports_in(decoded((folder / module_path(waiting.pop())).read_bytes()))
        own = {one for one in imports if one.startswith(f"{name}.")} - modules
        waiting += (found := [one for one in own if module_path(one) in tracked])
        modules.update(found)
    return Library("", {}, sorted(modules))


def _products(folder: Path, manifest: Manifest) -> Iterator[Path]:
    """The working folder also has those of other commits, which may hold a task's answer."""
    own = [
        module_path(name).removesuffix(".lean")
        for library in manifest.libraries
        for name in library.modules
    ]
    for place in manifest.search_path:
        if place.startswith(".lake/packages/"):
            yield from (
                path for path in (folder / place).rglob("*") if path.name.endswith(PRODUCTS)
            )
        else:
            yield from filter(
                Path.is_file, (folder / place / (stem + end) for stem in own for end in PRODUCTS)
            )
