"""An independent checker of proofs in lean4export's format, such as lean4lean or nanoda."""

import json
import re
import shutil
import tempfile
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from proofgauge.core import InputError
from proofgauge.core.text import decoded
from proofgauge.lean.checking.config import STANDARD_AXIOMS, CheckConfig
from proofgauge.lean.sandbox.limits import Limits, WorkerError, WorkerTerminated
from proofgauge.lean.sandbox.program import Program
from proofgauge.lean.toolchain.install import Toolchain

SHIPPED = ("lean4lean", "nanoda_bin", "con-leche", "con-ron")
# By the convention of Lean's kernel arena, a checker declines with this status.
DECLINES = 2
GIVES_UP = re.compile(
    r"time ?out|deep recursion|excessive memory|out of memory|memory allocation|overflow"
    r"|not support|unsupported|out of fuel|src/parser\.rs",
    re.IGNORECASE,
)
Call = Callable[[Path, Sequence[str] | None], list[str | Path]]


def _with_settings(export: Path, axioms: Sequence[str] | None) -> list[str | Path]:
    """As nanoda is called."""
    settings = export.with_suffix(".json")
    content = {
        "export_file_path": str(export),
        "use_stdin": False,
        "permitted_axioms": []
        if axioms is None
        else [re.sub("[«»]", "", name) for name in (*STANDARD_AXIOMS, *axioms)],
        "unpermitted_axiom_hard_error": axioms is not None,
        "unsafe_permit_all_axioms": axioms is None,
        "nat_extension": True,
        "string_extension": True,
    }
    settings.write_text(json.dumps(content), "utf-8")
    return [settings]


CALLS: tuple[Call, ...] = (
    lambda export, _: ["--import", export],
    _with_settings,
    lambda export, _: [export],
)


def _sample(is_sound: bool) -> bytes:
    """`∀ p : Prop, p → p`, by `fun p h => h` or else by `fun p h => p`."""

    def binder(type_: int, body: int) -> dict[str, object]:
        return {"binderInfo": "default", "body": body, "name": 1, "type": type_}

    terms: list[dict[str, object]] = [
        {"sort": 0},
        {"bvar": 0},
        {"bvar": 1},
        {"forallE": binder(1, 2)},
        {"forallE": binder(0, 3)},
        {"lam": binder(1, 1 if is_sound else 2)},
        {"lam": binder(0, 5)},
    ]
    about = {"name": "proofgauge", "version": "3.1.0"}
    lean = {"githash": "", "version": ""}
    lines = [
        {"meta": {"exporter": about, "format": {"version": "3.1.0"}, "lean": lean}},
        {"in": 1, "str": {"pre": 0, "str": "p"}},
        *({"ie": index, **term} for index, term in enumerate(terms)),
        {"thm": {"all": [1], "levelParams": [], "name": 1, "type": 4, "value": 6}},
    ]
    return "".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines).encode()


@dataclass(frozen=True)
class Opinion:
    # None where it could not tell.
    holds: bool | None
    words: str = ""


class SecondKernel:
    def __init__(self, path: Path, config: CheckConfig, closed: threading.Event) -> None:
        """Finds how it is called, by showing it a right proof and a wrong one."""
        self.name = path.name
        self._program = Program(path.resolve(), config.sandbox, closed)
        said = []
        for self._call in CALLS:
            opinion = self.check(_sample(True), (), config.for_contexts)
            said.append(opinion.words[-300:])
            if opinion.holds:
                if self.check(_sample(False), (), config.for_contexts).holds is not False:
                    raise InputError("it is no kernel: it does not refuse a wrong proof", path)
                return
        raise InputError(
            "it does not accept a right proof in version 3.1.0 of lean4export's format. Give the "
            "kernel's own program, since a script cannot run in the sandbox.\n"
            + "\n".join(dict.fromkeys(said)),
            path,
        )

    def check(self, export: bytes, axioms: Sequence[str] | None, limits: Limits) -> Opinion:
        try:
            with tempfile.TemporaryDirectory(prefix="proofgauge-") as name:
                file = Path(name).resolve() / "proof.ndjson"
                file.write_bytes(export)
                finished = self._program.run(self._call(file, axioms), limits, [file.parent])
        except (WorkerTerminated, WorkerError, OSError) as failure:
            return Opinion(None, str(failure))
        words = decoded(finished.output[-2000:]).strip()
        if finished.status == 0:
            return Opinion(True)
        gave_up = finished.status < 0 or finished.status == DECLINES or GIVES_UP.search(words)
        return Opinion(None if gave_up else False, words)


def shipped_with(toolchain: Toolchain) -> Path | None:
    programs = (toolchain.prefix / "bin" / name for name in SHIPPED)
    return next((program for program in programs if program.is_file()), None)


def find_kernel(given: Path, toolchain: Toolchain) -> Path:
    """A bare name may also be one of the toolchain's programs, or one on the PATH."""
    for place in (given.absolute(), toolchain.prefix / "bin" / given, given):
        if found := shutil.which(place):
            return Path(found)
    raise InputError("--confirm-with needs a program, and this is none", given)
