"""Metamath databases for tests and benchmarks, and the `metamath` program as their referee."""

import json
import re
import shutil
import subprocess
from pathlib import Path

DEBIAN = Path("/usr/share/metamath/databases")
CASES = [
    json.loads(line)
    for line in (Path(__file__).parent / "data/metamath-verdicts.jsonl").read_text().splitlines()
]
LOGIC = """\
$c ( ) -> wff setvar |- A. = T. $.
$v p q r x y z $.
wp $f wff p $.  wq $f wff q $.  wr $f wff r $.
vx $f setvar x $.  vy $f setvar y $.  vz $f setvar z $.
wi $a wff ( p -> q ) $.  wal $a wff A. x p $.  weq $a wff x = y $.  wtru $a wff T. $.
ax-1 $a |- ( p -> ( q -> p ) ) $.
ax-2 $a |- ( ( p -> ( q -> r ) ) -> ( ( p -> q ) -> ( p -> r ) ) ) $.
${ min $e |- p $.  maj $e |- ( p -> q ) $.  ax-mp $a |- q $. $}
${ $d x p $.  ax-5 $a |- ( p -> A. x p ) $. $}
${ $d x y $.  ax-far $a |- ( A. x x = y -> A. y y = y ) $. $}
${ $d x p $.  drop.1 $e |- A. x p $.  ax-drop $a |- p $. $}
ax-tru $a |- T. $.
${
  a1i.1 $e |- p $.
  $( Add an antecedent. $)
  a1i $p |- ( q -> p ) $= wp wq wp wi a1i.1 wp wq ax-1 ax-mp $.
$}
${
  a2i.1 $e |- ( p -> ( q -> r ) ) $.
  a2i $p |- ( ( p -> q ) -> ( p -> r ) ) $=
    wp wq wr wi wi wp wq wi wp wr wi wi a2i.1 wp wq wr ax-2 ax-mp $.
$}
${
  syl.1 $e |- ( p -> q ) $.  syl.2 $e |- ( q -> r ) $.
  syl $p |- ( p -> r ) $=
    wp wq wi wp wr wi syl.1 wp wq wr wq wr wi wp syl.2 a1i a2i ax-mp $.
$}
${ $d x p $.  gen $p |- ( p -> A. x p ) $= wp vx ax-5 $. $}
${ same.1 $e |- p $.  same $p |- p $= same.1 $. $}
true $p |- ( p -> T. ) $= wtru wp ax-tru a1i $.
weak $p |- ( T. -> ( p -> T. ) ) $= wtru wp ax-1 $.
free $p |- ( p -> ( A. x p -> p ) ) $= wp wp vx wal ax-1 $.
"""


def debian(name):
    if not (path := DEBIAN / f"{name}.mm").exists():
        import pytest

        pytest.skip("metamath-databases is not installed")
    return path


def saved(folder, text, name="db.mm"):
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder / name


def opening(name, size):
    """A real database up to the first end of an outermost block after so many characters."""
    # `metamath` wants these marks in pairs.
    text = re.sub(r"\$\( (Begin|End|Skip) \$\[.*", "", debian(name).read_text())
    depth = 0
    for found in re.finditer(r"\$\(\s.*?\$\)|\$[{}]", text, re.DOTALL):
        depth += {"${": 1, "$}": -1}.get(found[0], 0)
        if found[0] == "$}" and not depth and found.end() > size:
            return text[: found.end()] + "\n"
    return text


def metamath(path, *commands, timeout=600):
    if not shutil.which("metamath"):
        import pytest

        pytest.skip("metamath is not installed")
    lines = ["set scroll continuous", f'read "{path.name}"', *commands, "exit", "y"]
    return subprocess.run(
        ["metamath"],
        input="\n".join(lines) + "\n",
        cwd=path.parent,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=timeout,
    ).stdout


def metamath_accepts(path):
    said = metamath(path, "verify proof *")
    is_verified = "All proofs in the database were verified" in said
    return is_verified and "?Error" not in said and "were not proved" not in said


def markup_faults(path):
    said = metamath(path, "verify markup * /file_skip")
    assert "Checking statement comments" in said, said
    return len(re.findall(r"^\?(?:Warning|Error)", said, re.MULTILINE))


def sketched(folder, text, name="db.mm"):
    """Saves a database in which a proof may be `{ its logical steps, the last first }`."""
    from proofgauge.core.search import Proof
    from proofgauge.metamath import _native
    from proofgauge.metamath.database.model import Database
    from proofgauge.metamath.proving.proof_env import MetamathProofEnv

    sketch = re.compile(r"(\S+)( \$p [^$]*\$= )\{ ([^}]*) \}")
    draft = Database(saved(folder, sketch.sub(r"\1\2?", text), name))
    draft.library = _native.Library(draft.native, [])

    def filled(found):
        env = MetamathProofEnv(draft, draft.required(found[1]))
        return found[1] + found[2] + env.text_of(Proof("\n".join(found[3].split())))

    return saved(folder, sketch.sub(filled, text), name)


def saved_again(path):
    """As `metamath` writes it when it saves every proof again. Version 0.195 wraps no comment."""
    commands = ["save proof * /compressed/fast", "write source again.mm /no_versioning"]
    metamath(path, *commands)
    return (path.parent / "again.mm").read_text()
