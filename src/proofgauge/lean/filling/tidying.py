"""Makes a fill one that a maintainer would keep. Each change is checked like the fill itself."""

import re
import textwrap
from collections.abc import Generator
from contextlib import closing, suppress

from proofgauge.core import Session
from proofgauge.core.search import EnvFault
from proofgauge.lean.proving.proof_env import NO_LIMIT, LeanProofEnv
from proofgauge.lean.proving.queries import Apply
from proofgauge.lean.proving.suggestions import with_suggestions
from proofgauge.lean.syntax.text import masked

# What is left of a goal by such a call changes with each new `simp` lemma of the library.
SIMP = re.compile(
    r"(?<![\w.'])(?P<name>simp_all|simp)(?![\w'?!])(?>(?: [+-]\w+)*)(?! only)"
    r"(?P<lemmas> \[[^\[\]]*\])?(?: at [\w*⊢' ]*[\w*⊢'])?"
)
TERM = re.compile(r"(?:exact (?P<term>[^\n;]+)|(?P<atom>rfl|trivial))")
SECONDS = 5.0


def proves(session: Session, script: str) -> bool:
    return bool(session.check("by\n" + textwrap.indent(script, "  "), timeout=SECONDS))


def as_term(session: Session, script: str) -> str | None:
    """The same proof with no `by`, if it is one term."""
    if not (found := TERM.fullmatch(script)) or "<;>" in script:
        return None
    term = found["term"] or found["atom"]
    return term if found["term"] or proves(session, f"exact {term}") else None


def _replacements(session: Session, script: str, call: re.Match[str]) -> Generator[str, None, None]:
    before, after = script[: call.start()], script[call.end() :]
    lead = before.rpartition("\n")[2]
    if not lead.strip(" ·") and after.startswith("\n"):
        lines = after.split("\n")[1:]
        inside = next((n for n, line in enumerate(lines) if line[: len(lead)].strip()), len(lines))
        if inside:
            yield before + after[1 + len(lead) :]
        for closer in dict.fromkeys(("omega", "grind", f"grind{call['lemmas'] or ''}")):
            yield "\n".join([before + closer, *lines[inside:]])
    asking = f"{script[: call.end('name')]}?{script[call.end('name') :]}"
    with suppress(EnvFault), closing(LeanProofEnv(session, lemma_index=False)) as env:
        (stepped,) = env.ask(Apply((), [asking], NO_LIMIT))
        yield with_suggestions(asking, stepped.notes)


def tidied(session: Session, script: str) -> str:
    """A `simp` or `simp_all` that leaves goals is dropped, or replaced with what follows it by a
    tactic that closes the goal, or else told its lemmas by `only`."""
    for place in reversed([call.start() for call in SIMP.finditer(masked(script))]):
        call = SIMP.match(script, place)
        if not call or not script[call.end() :].strip():
            continue
        closing_it = f"{script[:place]}(focus ({call[0]}; done)){script[call.end() :]}"
        if not proves(session, closing_it):
            with closing(others := _replacements(session, script, call)):
                script = next((other for other in others if proves(session, other)), script)
    return script
