"""A file's facts as the rows of ntp-toolkit, in its folders and its field names."""

import hashlib
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import msgspec

from proofgauge.lean.proving.context import Fit, Fitter
from proofgauge.lean.proving.tactic_prompt import tagged
from proofgauge.lean.syntax.text import SORRY, at_the_margin, masked
from proofgauge.lean.worker.facts import CommandFacts, Facts, Step
from proofgauge.provers.prompts import BUILT_IN, fill, read_template

Row = dict[str, object]
# They only arrange other tactics, which are steps themselves.
STRUCTURE = re.compile(r"[·.{(]")
REST_OF_LINE = re.compile(r"[ \t]*(?:--.*)?$", re.MULTILINE)


def examples_of(command: CommandFacts, source: str) -> list[Step]:
    return [step for step in command.steps if not STRUCTURE.match(source, step.start)]


def tactic_at(source: str, start: int, stop: int) -> str:
    return at_the_margin(source[start:stop], start - source.rfind("\n", 0, start) - 1)


@dataclass
class Toolkit:
    module: str
    file: str
    source: str
    facts: Facts
    fit: Fit
    split: str | None

    def tables(self) -> dict[str, Iterator[Row]]:
        return {name: rows(self) for name, rows in TABLES.items()}

    def source_with_states(self) -> str:
        steps = [step for command in self.facts.commands for step in command.steps]
        return self._with_states(0, len(self.source), steps)

    def _with_states(self, start: int, stop: int, steps: list[Step]) -> str:
        """After each line that a tactic ends, the goals that the innermost such tactic leaves."""
        last_of_line: dict[int, Step] = {}
        for step in sorted(steps, key=lambda step: -step.depth):
            if rest := REST_OF_LINE.match(self.source, step.stop):
                last_of_line.setdefault(min(rest.end(), stop), step)
        parts = []
        for end, step in sorted(last_of_line.items()):
            column = step.start - self.source.rfind("\n", 0, step.start) - 1
            line_start = step.start - column
            lead = re.match(r"[ ·]*", self.source[line_start : step.start])
            indent = "\n" + " " * max(2, lead.end() if lead else 0)
            state = (step.after or "no goals").replace("/-", "/ -").replace("-/", "- /")
            lines = ["/- tactic state:", *state.split("\n"), "-/"]
            parts += [self.source[start:end], *(indent + line if line else "\n" for line in lines)]
            start = end
        return "".join(parts) + self.source[start:stop]

    def _id(self, command: CommandFacts) -> str:
        digest = hashlib.sha256(self.source[command.start : command.stop].encode()).hexdigest()
        return f"{self.module}.{self.source.count(chr(10), 0, command.start) + 1}.{digest[:12]}"

    def _decl(self, command: CommandFacts) -> str:
        """A command that is no declaration is shown up to its first tactic."""
        stop = command.signature_end or min((s.start for s in command.steps), default=command.stop)
        return self.source[command.start : stop]

    def _tactics(self) -> Iterator[Row]:
        for command in self.facts.commands:
            about = {
                "declId": self._id(command),
                "declName": command.name,
                "decl": self._decl(command),
            }
            for step in examples_of(command, self.source):
                yield {
                    **about,
                    "state": step.before,
                    "nextTactic": self.source[step.start : step.stop],
                    "declUpToTactic": self.source[command.start : step.start],
                    "srcUpToTactic": self.source[: step.start],
                }

    @cached_property
    def _theorems(self) -> list[CommandFacts]:
        return [
            command
            for command in self.facts.commands
            if command.signature_end
            and any(d.name == command.name and d.kind == "theorem" for d in command.declared)
        ]

    def _proof(self, command: CommandFacts, with_states: bool) -> str:
        assert command.signature_end
        steps = [s for s in command.steps if with_states and s.start > command.signature_end]
        return self._with_states(command.signature_end, command.stop, steps).lstrip()

    def _proofs(self, with_states: bool) -> Iterator[Row]:
        for command in self._theorems:
            yield {
                "declId": self._id(command),
                "declName": command.name,
                "decl": self._decl(command),
                "proof": self._proof(command, with_states),
                "module": self.module,
                "file": self.file,
                "srcUpToDecl": self.source[: command.start],
            }

    def _premises(self) -> Iterator[Row]:
        for command in self.facts.commands:
            for declared in command.declared:
                used = sorted(declared.premises, key=lambda premise: premise.name)
                dependents = [
                    msgspec.structs.replace(p, module=p.module or self.module) for p in used
                ]
                yield {"name": declared.name, "dependents": dependents}

    def _declarations(self) -> Iterator[Row]:
        imports = "\n".join(f"import {i.name}" for i in self.facts.imports if i.is_direct)
        for command in self.facts.commands:
            for declared in command.declared:
                doc = declared.doc and declared.doc.strip()
                words = [declared.kind, declared.name, *declared.type_args, ":", declared.type_body]
                fields = msgspec.to_builtins(msgspec.structs.replace(declared, premises=[]))
                del fields["premises"]
                yield fields | {
                    "doc": doc,
                    "signature": (f"/-- {doc} -/\n" if doc else "") + " ".join(words),
                    "module": self.module,
                    "scope": "\n\n".join(filter(None, [imports, command.scope])),
                    "src": self.source[command.start : command.stop],
                    "isHumanTheorem": declared.kind == "theorem" and declared.name == command.name,
                }

    def _instructions(self) -> Iterator[Row]:
        fitter = Fitter(self.source, self.fit)
        for_tactic = read_template(BUILT_IN / "next_tactic.txt", ("state",))
        for_proof = read_template(BUILT_IN / "full_proof.txt", ("decl",))
        theorems = set(map(id, self._theorems))
        for command in self.facts.commands:
            is_theorem = id(command) in theorems
            if not (is_theorem or command.steps) or SORRY.search(
                masked(self.source[command.start : command.stop])
            ):
                continue
            decl = self._decl(command)
            before = fitter.before(command.start, decl)
            pairs = []
            for step in examples_of(command, self.source):
                context = before + self.source[command.start : step.start]
                tactic = tactic_at(self.source, step.start, step.stop)
                pairs.append(
                    ("state_tactic", for_tactic, {"state": step.before}, context, tactic, "TAC")
                )
            for name, tag in (("full_proof", "PROOF"), ("full_proof_states", "PROOF-WITH-STATES")):
                if is_theorem:
                    proof = self._proof(command, with_states=tag != "PROOF")
                    pairs.append((name, for_proof, {"decl": decl, "tag": tag}, before, proof, tag))
            about = {"declId": self._id(command), "declName": command.name, "module": self.module}
            for name, template, values, context, answer, tag in pairs:
                for prefix, shown in (
                    ("", ""),
                    ("context_", tagged("CTX", context)),
                ):
                    yield {
                        "prompt_name": prefix + name,
                        "prompt": fill(template, {**values, "context": shown}),
                        "completion": f"{answer}\n[/{tag}]",
                        "split": self.split,
                        "metadata": about,
                    }


TABLES: dict[str, Callable[[Toolkit], Iterator[Row]]] = {
    "TacticPrediction": Toolkit._tactics,
    "FullProof": lambda kit: kit._proofs(with_states=False),
    "FullProofWithStates": lambda kit: kit._proofs(with_states=True),
    "Premises": Toolkit._premises,
    "Declarations": Toolkit._declarations,
    "Imports": lambda kit: iter(msgspec.to_builtins(kit.facts.imports)),
    "Instructions": Toolkit._instructions,
}
