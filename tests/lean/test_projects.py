"""What the imports of a built project rest on, its native code and its files."""

import os
import shutil

import pytest
from helpers import outcome, task, words

from proofgauge import Checker
from proofgauge.lean.worker import axioms

STRUCTURES = "".join(f"structure S{n} where x : Fin (pick + 1)\n" for n in range(12))
FILES = {
    "lakefile.toml": 'name = "p"\n[[lean_lib]]\nname = "Lib"\n',
    "Lib.lean": f"def pick : Nat := sorry\n{STRUCTURES}structure Fine where x : Nat\n",
    "Lib/Hidden.lean": "module\nimport Lib.Proof\npublic theorem shown : 0 + 1 = 1 := deep\n",
    "Lib/Proof.lean": "module\npublic theorem deep : 0 + 1 = 1 := by sorry\n",
    "Lib/data.txt": "inner",
    "Lib/.env": "hunter2",
    "data.txt": "outer",
}
NATIVE = {
    "lakefile.lean": """import Lake
open Lake DSL
package n where precompileModules := true
lean_lib Ffi
extern_lib seven pkg := do
  let source ← inputTextFile (pkg.dir / "seven.c")
  let object ← buildO (pkg.buildDir / "seven.o") source #[] #["-fPIC"]
  buildStaticLib (pkg.staticLibDir / nameToStaticLib "seven") #[object]
""",
    "seven.c": "unsigned seven(unsigned n) { return n + 7; }\n",
    "Ffi.lean": '@[extern "seven"] opaque seven : UInt32 → UInt32\n'
    "initialize start : UInt32 ← pure (seven 1)\n",
}
SOME_TYPE = "theorem goal : ∃ T : Type, T = T"


def built(root, files, toolchain, *targets):
    for name, text in files.items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text(text)
    toolchain.run("lake", "build", *targets, cwd=root)
    return root


@pytest.fixture(scope="module")
def project(tmp_path_factory, toolchain):
    return built(tmp_path_factory.mktemp("project"), FILES, toolchain, "Lib", "Lib.Hidden")


@pytest.fixture(scope="module")
def on_project(project):
    with Checker(project, jobs=1) as checker:
        yield checker


def test_sorry_behind_any_imported_structure_is_found(on_project):
    names = ["Fine", *(f"S{n}" for n in range(12))]
    verdicts = on_project.check_batch(
        (task(SOME_TYPE, "import Lib\n"), f"⟨{n}, rfl⟩") for n in names
    )
    assert list(map(outcome, verdicts)) == ["accepted", *["hole"] * 12]
    statements = [task(f"example : {name} = {name}", "import Lib\n") for name in names]
    verdicts = on_project.check_batch((statement, "rfl") for statement in statements)
    assert list(map(outcome, verdicts)) == ["accepted", *["broken_task"] * 12]


def test_tables_are_made_once_and_again_after_a_change_below(
    project, toolchain, tmp_path, monkeypatch
):
    copy = shutil.copytree(project, tmp_path / "copy")
    made, store = [], axioms._Build.store
    monkeypatch.setattr(
        axioms._Build,
        "store",
        lambda self, reply: made.extend(m.module for m in reply.value) or store(self, reply),
    )

    def check():
        made.clear()
        with Checker(copy, jobs=1) as checker:
            verdict = checker.check(
                task("example : 0 + 1 = 1", "module\nimport Lib.Hidden\n"), "shown"
            )
        return outcome(verdict), [module for module in made if module.startswith("Lib")]

    both = ["Lib/Proof", "Lib/Hidden"]
    assert check() == ("hole", both)
    assert check() == ("hole", [])
    mended = {"Lib/Proof.lean": FILES["Lib/Proof.lean"].replace("sorry", "rfl")}
    built(copy, mended, toolchain, "Lib.Hidden")
    assert check() == ("accepted", both)
    stored = axioms._file(copy.resolve() / ".lake/build/lib/lean")
    os.truncate(stored, stored.stat().st_size - 1)
    assert check() == ("accepted", both)


def test_header_reads_the_projects_files_from_where_its_module_is(on_project):
    header = 'def text := include_str "data.txt"\n'
    assert on_project.check(task('example : text = "outer"', header), "rfl")
    assert on_project.check(task('example : text = "inner"', header, module="Lib.Proof"), "rfl")
    assert on_project.check(task('example : (include_str "data.txt") = "outer"'), "rfl")
    assert on_project.check(task(header='#eval IO.FS.readFile "Lib/data.txt"\n'), "omega")


def test_hidden_files_and_answers_stay_shut_out_and_are_told_so(on_project):
    hidden = on_project.check(task(header='#eval include_str "Lib/.env"\n'), "omega")
    model_options = on_project.check(task("example : String"), 'include_str "data.txt"')
    assert (outcome(hidden), outcome(model_options)) == ("broken_task", "error")
    for verdict in (hidden, model_options):
        assert "The sandbox refused this" in words(verdict)
        assert "hunter2" not in words(verdict)


def test_native_libraries_of_a_project_are_loaded(tmp_path, toolchain):
    goal = task(header="import Ffi\n#guard seven 2 == 9\n")
    with Checker(built(tmp_path, NATIVE, toolchain, "Ffi"), jobs=1) as checker:
        verdict = checker.check(goal, "by omega\n\n#eval seven start")
    assert (outcome(verdict), words(verdict)) == ("accepted", "15")
