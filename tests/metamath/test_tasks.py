import hashlib

import pytest
from databases import LOGIC, debian, opening, saved
from helpers import cli
from hypothesis import given
from hypothesis import strategies as st
from scripted_server import Exchange

from proofgauge import ProofgaugeError, load_tasks
from proofgauge.metamath.database.download import pinned_set_mm
from proofgauge.metamath.database.model import Database
from proofgauge.metamath.database.splits import canonical

TWINS = """
${ h $e |- r $. a1iALT $p |- ( p -> r ) $= wr wp h a1i $. $}
${ b $e |- ( p -> q ) $. a $e |- ( r -> p ) $. turned $p |- ( r -> q ) $= wr wp wq a b syl $. $}
trueOLD $p |- T. $= ax-tru $.
"""


def extracted(path, folder, *flags):
    cli("extract", path, *flags, "-o", folder / "tasks.jsonl")
    return {task.id: task for task in load_tasks(folder / "tasks.jsonl")}


def test_splits_stay_as_the_database_grows(tmp_path):
    small = extracted(saved(tmp_path, opening("iset", 400_000)), tmp_path)
    large = extracted(debian("iset"), tmp_path)
    assert {task.split for task in small.values()} == {"train", "valid", "test"}
    assert len(large) > 3 * len(small)
    assert all(large[label].split == task.split for label, task in small.items())


@pytest.mark.parametrize("flags", [(), ("--split-by", "position")])
def test_twins_share_a_split(flags, tmp_path):
    tasks = extracted(saved(tmp_path, LOGIC + TWINS), tmp_path, "--held-out", 0.33, *flags)
    assert len({task.split for task in tasks.values()}) > 1
    for one, other in [("a1i", "a1iALT"), ("syl", "turned"), ("true", "trueOLD")]:
        assert tasks[one].split == tasks[other].split


def test_own_lists_and_direct_instances(tmp_path):
    labels = saved(tmp_path, "\ufeffweak, syl\r\n\r\n# mine\r\n", "test.txt")
    tasks = extracted(saved(tmp_path, LOGIC + TWINS), tmp_path, "--labels", f"test={labels}")
    assert [tasks[name].split for name in ("syl", "turned", "a1i")] == [
        "test",
        "duplicate",
        "train",
    ]
    assert (tasks["weak"].tags, tasks["syl"].tags) == (["direct instance"], ["no direct instance"])
    labels.write_text("weak\nnone\n")
    done = cli("extract", tmp_path / "db.mm", "--labels", f"test={labels}", "-o", "x", status=2)
    assert "test.txt:2: the database has no theorem 'none'" in done.stderr
    labels.write_text("")
    done = cli("extract", tmp_path / "db.mm", "--labels", f"test={labels}", "-o", "x", status=2)
    assert "test.txt: it names no theorem" in done.stderr


def test_statement_shows_no_dummy_variable(tmp_path):
    more = "${ $d x p $. $d z p $. t $p |- ( p -> A. x p ) $= wp vx gen $. $}"
    statement = extracted(saved(tmp_path, LOGIC + more), tmp_path)["t"].statement
    assert statement == "$d x p $.\nt $p |- ( p -> A. x p )"


def test_invalid_database_gives_no_tasks(tmp_path):
    path = saved(tmp_path, LOGIC + "bad $p |- p $= ax-tru $.")
    assert "bad: the proof proves" in cli("extract", path, "-o", tmp_path / "t", status=2).stderr
    assert not (tmp_path / "t").exists()


def test_download_is_kept_only_if_it_is_the_pinned_file(server, monkeypatch, tmp_path):
    monkeypatch.setenv("PROOFGAUGE_CACHE", str(tmp_path))
    monkeypatch.setattr(Exchange, "do_GET", lambda self: self.raw(LOGIC.encode()), raising=False)
    assert "is not set.mm" in cli("setup", "metamath", "--url", server.url, status=2).stderr
    with pytest.raises(ProofgaugeError):
        pinned_set_mm(server.url)
    blob = hashlib.sha1(f"blob {len(LOGIC)}\0{LOGIC}".encode()).hexdigest()
    assert pinned_set_mm(server.url, blob).read_text() == LOGIC


HYPOTHESES = ["|- p", "|- r", "|- ( p -> ( r -> q ) )", "|- ( r -> r )", "|- A. x p", "|- x = y"]


@given(st.lists(st.sampled_from(HYPOTHESES), min_size=2, unique=True), st.randoms())
def test_order_of_hypotheses_and_names_make_no_other_statement(tmp_path_factory, some, rng):
    def block(label, hypotheses):
        given = "".join(f"{label}.{n} $e {one} $. " for n, one in enumerate(hypotheses))
        return f"${{ {given}{label} $a |- q $. $}}\n"

    renamed = [one.translate(str.maketrans("prxy", "rpyz")) for one in rng.sample(some, len(some))]
    text = LOGIC + block("a", some) + block("b", renamed) + block("c", some[1:])
    database = Database(saved(tmp_path_factory.getbasetemp(), text, "twins.mm"))
    a, b, c = (canonical(database, one) for one in database.of_kinds("a")[-3:])
    assert a == b != c
