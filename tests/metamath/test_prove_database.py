import re

from databases import LOGIC, metamath_accepts, saved
from helpers import cli, steps

HOLES = """
${
  first.1 $e |- p $.
  $( Its comment stays. $)
  first $p |- ( r -> ( q -> p ) ) $= ? $.
$}
second $p |- ( q -> T. ) $= wtru wq ? a1i $.
"""


def test_diff_is_printed_and_then_written_with_the_files_own_line_ends(tmp_path):
    saved(tmp_path, LOGIC, "logic.mm")
    path = saved(tmp_path, text := f"\ufeff$[ logic.mm $]{HOLES}".replace("\n", "\r\n"))
    prove = ("prove", path, *steps(200))
    assert "+  first $p |- ( r -> ( q -> p ) ) $=\n+    ( " in cli(*prove).stdout
    assert path.read_bytes() == text.encode()
    assert "db.mm:5: first: filled, and rests on ax-1, ax-" in cli(*prove, "--write").stderr
    new = path.read_bytes()
    assert new.startswith(text.partition(" ? $.")[0].encode())
    assert new.count(b"\n") == new.count(b"\r\n")
    assert metamath_accepts(saved(tmp_path, new[3:]))


def test_no_fill_rests_on_an_unproved_theorem(tmp_path):
    path = saved(tmp_path, f"{LOGIC}false $p |- p $= ? $.\nalso $p |- q $= ? $.{HOLES}")
    done = cli("prove", path, *steps(200), "--write", status=1)
    assert "also: left: no proof was found" in done.stderr
    assert "0 are wrong and 2 incomplete" in cli("mm", "verify", path, status=1).stdout


CONVENTIONS = """
$c A B C D E $.  wa $a wff A $.  wb $a wff B $.  wc $a wff C $.  wd $a wff D $.  we $a wff E $.
$( (New usage is discouraged.) $)
ax-a $a |- A $.
ax-b $a |- B $.  ax-c $a |- C $.  ax-d $a |- D $.
shunned $p |- A $= ? $.
$( (Proof modification is discouraged.) $)
frozen $p |- T. $= ? $.
avoiding $p |- B $= ? $.
below $p |- C $= ? $.
above $p |- C $= below $.
plain $p |- D $= ? $.
strict $p |- T. $= ax-tru $.
$( $j usage 'avoiding' avoids 'ax-b'; usage 'above' avoids 'ax-c';
      usage 'strict' avoids 'ax-d'; $)
$( Mathbox for Ann $)
ax-e $a |- E $.
own $p |- E $= ? $.
$( Mathbox for Bo $)
foreign $p |- E $= ? $.
"""


def test_fills_keep_the_conventions_of_a_database_of_several_files(tmp_path):
    saved(tmp_path, CONVENTIONS, "customs.mm")
    path = saved(tmp_path, f"{LOGIC}$[ customs.mm $]\n")
    done = cli("prove", path, *steps(200), status=1)
    assert dict(re.findall(r"mm:\d+: (\w+): (.*)", done.stderr)) == {
        **dict.fromkeys(["shunned", "avoiding", "below", "foreign"], "left: no proof was found"),
        "frozen": "left: changes to its proof are discouraged",
        "plain": "filled, and rests on ax-d",
        "own": "filled, and rests on ax-e",
    }


def test_invalid_database_is_refused(tmp_path):
    path = saved(tmp_path, f"{LOGIC}bad $p |- p $= ax-tru $.{HOLES}")
    assert "bad: the proof proves something else" in cli("prove", path, status=2).stderr


def test_failed_model_is_told_apart_from_a_failed_search(server, tmp_path):
    server.script = lambda exchange: exchange.refuse(500, "down")
    flags = ("--model", "m", "--base-url", server.url, "--retries", 0)
    assert "down" in cli("prove", saved(tmp_path, LOGIC + HOLES), *flags, status=3).stderr
