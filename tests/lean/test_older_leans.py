"""The portable back end must rest on what Lean has had since 4.7. No such Lean is run here."""

import json
import re
import shutil
from pathlib import Path

import pytest
from helpers import cli

from proofgauge.core.files.cache import cache_dir
from proofgauge.lean.portable import replayed
from proofgauge.lean.toolchain.modules import Module, as_lake_builds_it
from proofgauge.lean.toolchain.workspace import Workspace
from proofgauge.lean.worker import build

pytestmark = pytest.mark.slow

BACKPORTS = (build.SOURCES / "Worker" / "Backports.lean").read_text("utf-8")
BACKPORTED = re.findall(r"^backport (\S+)", BACKPORTS, re.MULTILINE)
# A name that is spelled otherwise is missing, and so its backport is declared and used.
HIDDEN = re.compile(
    r"\b(flatMapM?|isOk|fromUTF8\?|(?<=Std\.)HashMap|privateToUserName|isInternalDetail"
    r"|getNumHeadForalls|getNames|addDeclWithoutChecking)(?![\w?])"
)
SAME = r"""
open Lean
#guard #[1, 2].oldflatMap (fun n => #[n, 7]) == #[1, 7, 2, 7]
#guard [1, 2].oldflatMap (fun n => [n, 7]) == [1, 7, 2, 7]
#guard [1, 2].oldflatMapM (fun n => some [n, 7]) == some [1, 7, 2, 7]
#guard (.ok 1 : Except Unit Nat).oldisOk && !(.error () : Except Unit Nat).oldisOk
#guard ["", "a", "é∀𝓝 z"].all fun text => String.oldfromUTF8? text.toUTF8 == some text
#guard [#[128], #[195], #[192, 128], #[237, 160, 128], #[195, 65], #[244, 144, 128, 128]].all
  fun bytes => (String.oldfromUTF8? ⟨bytes⟩).isNone
#guard [`a.b, `a._b, `a.eq_1, `a.eq_def, `a.match_1_2, `a.proof_x, `_a.b, .num `a 1].all
  fun name => name.oldisInternalDetail == name.isInternalDetail
#guard oldprivateToUserName (mkPrivateNameCore `M `a.b) == `a.b
#guard (mkForall `a .default default (mkMData {} (mkForall `b .default default (.bvar 0))))
  |>.oldgetNumHeadForalls |> (· == 2)
#guard [.quotDecl, .inductDecl [] 0 [⟨`T, default, [⟨`T.c, default⟩]⟩] false].all
  fun decl : Declaration => decl.oldgetNames == decl.getNames
def table := (((Std.oldHashMap.insert {} 1 2).insert 3 4).insert 1 5 : Std.oldHashMap Nat Nat)
#guard (table.size, table.get? 1, table.get? 2) == (2, some 5, none)
"""


def as_on_an_older_lean(text):
    return HIDDEN.sub(r"old\1", text)


def test_every_name_that_it_takes_from_lean_is_old_or_backported(toolchain):
    """The list is kept by hand. A member of a newer type is on it if the older type has it too."""
    used = set()
    for file in replayed.replay_for(toolchain, True).rglob("*.ilean"):
        keys = (json.loads(key).get("c") for key in json.loads(file.read_bytes())["references"])
        if file.stem != "Backports":
            used |= {k["n"] for k in keys if k and not k["m"].startswith(("Worker", "Portable"))}
    listed = (Path(__file__).parents[1] / "data" / "lean-4.7-names.txt").read_text("utf-8").split()
    assert "Lean.importModules" in used
    assert sorted(used - {*listed, *BACKPORTED}) == []


def test_backports_do_what_leans_own_do(toolchain, tmp_path):
    (tmp_path / "Old.lean").write_text(as_on_an_older_lean(BACKPORTS) + SAME, "utf-8")
    toolchain.run("lean", tmp_path / "Old.lean")


@pytest.mark.exhaustive
def test_known_cases_get_their_verdicts_from_the_backports(toolchain, tmp_path, monkeypatch):
    sources = shutil.copytree(build.SOURCES, tmp_path / "src")
    for file in sources.rglob("*.lean"):
        file.write_text(as_on_an_older_lean(file.read_text("utf-8")), "utf-8")
    for module in (build, replayed):
        monkeypatch.setattr(module, "SOURCES", sources)
    monkeypatch.setenv("PROOFGAUGE_LEAN", str(toolchain.prefix))
    monkeypatch.setenv("PROOFGAUGE_CACHE", str(tmp_path / "cache"))
    said = cli("doctor", "--backend", "portable").stdout
    assert "portable, " in said and "guarantee replay" in said and "WRONG" not in said
    assert b"oldflatMapM" in next(cache_dir().rglob("Encode.olean")).read_bytes()


def test_options_are_read_as_an_older_lake_prints_them(toolchain, tmp_path):
    (tmp_path / "bin").mkdir()
    said = {"paths": {"oleanPath": []}, "setupOptions": {"autoImplicit": False}}
    (tmp_path / "bin" / "lake").write_text(f"#!/bin/sh\necho '{json.dumps(said)}'\n")
    (tmp_path / "bin" / "lake").chmod(0o755)
    older = type(toolchain)(tmp_path, "4.7.0", "", "")
    module = as_lake_builds_it(Workspace(older, tmp_path), Module(tmp_path / "A.lean", "", "A"))
    assert (module.name, module.options) == ("A", {"autoImplicit": False})
