"""miniCTX's rows, read and written."""

import re
from pathlib import PurePosixPath
from typing import Any

import msgspec

from proofgauge.core import Task
from proofgauge.core.task import Created, Premises
from proofgauge.core.text import normalised
from proofgauge.lean.syntax.text import (
    SORRY,
    commands,
    is_body,
    is_mutual,
    is_whole_command,
    masked,
)


class _Position(msgspec.Struct, rename="camel"):
    line_in_file: int | None = None
    token_position_in_file: int | None = None
    theorem_position_in_file: int | None = None


class _Dependencies(msgspec.Struct, rename="camel"):
    in_file_premises: bool | None = None
    num_in_file_premises: int | None = None
    repository_premises: bool | None = None
    num_repository_premises: int | None = None
    num_premises: int | None = None


class _Proof(msgspec.Struct, rename="camel"):
    has_proof: bool | None = None
    proof: str | None = None
    proof_type: str | None = None
    proof_length_lines: int | None = None
    proof_length_tokens: int | None = None


class Row(msgspec.Struct, rename="camel", kw_only=True):
    src_context: str
    theorem_statement: str
    theorem_name: str | None = None
    file_created: Created | None = None
    theorem_created: Created | None = None
    file: str | None = None
    module: str | None = None
    split: str | None = None
    position_metadata: _Position | None = None
    dependency_metadata: _Dependencies | None = None
    proof_metadata: _Proof | None = None
    # Ours, without which a task of a Lake project may not elaborate.
    lean_options: dict[str, bool | int | str] | None = None
    toolchain: str | None = None


def recognises(row: dict[str, Any]) -> bool:
    return "theoremStatement" in row


def _module_of(file: str | None) -> str | None:
    """A path starts with the repository's folder."""
    parts = PurePosixPath((file or "").removesuffix(".lean")).parts
    return ".".join(parts[1:] or parts) or None


def _name_of(row: Row) -> str:
    """miniCTX gives none for an instance."""
    statement = re.sub(r"\(priority\s*:=[^)]*\)", "", normalised(row.theorem_statement))
    namespace = commands(f"{normalised(row.src_context)}\nexample")[-1:]
    found = commands(statement, namespace[0].namespace if namespace else "")
    named = next((command.full_name for command in found if command.name), None)
    return named or f"instance#{Task(id='', statement=statement).mark}"


def _after_statement(proof: str) -> str:
    if proof.startswith("|"):
        return f"\n  {proof}"
    return f" {proof}" if is_body(proof) else f" := {proof}"


def load(fields: dict[str, Any]) -> Task:
    row = msgspec.convert(fields, Row, strict=False)
    if not row.theorem_statement.strip():
        raise ValueError("`theoremStatement` is empty")
    proof, uses = row.proof_metadata or _Proof(), row.dependency_metadata or _Dependencies()
    reference = normalised(proof.proof or "").strip() if proof.has_proof is not False else ""
    if not (is_whole := proof.proof_type == "command") and reference:
        reference = _after_statement(reference)
    module = row.module or _module_of(row.file)
    name = row.theorem_name or _name_of(row)
    return Task(
        id=f"{module}:{name}" if module else name,
        header=normalised(row.src_context),
        statement=normalised(row.theorem_statement).rstrip(),
        reference=reference or None,
        tags=["generated"] if is_whole and not is_mutual(reference) else None,
        split=row.split,
        module=module,
        line=row.position_metadata.line_in_file if row.position_metadata else None,
        options=row.lean_options,
        toolchain=row.toolchain,
        created=row.theorem_created if row.theorem_created and row.theorem_created.date else None,
        file_created=row.file_created if row.file_created and row.file_created.date else None,
        premises=Premises(
            uses.in_file_premises
            if uses.num_in_file_premises is None
            else uses.num_in_file_premises,
            uses.repository_premises
            if uses.num_repository_premises is None
            else uses.num_repository_premises,
            uses.num_premises,
        ),
    )


def _told(count: int | bool | None) -> tuple[bool | None, int | None]:
    return None if count is None else bool(count), None if isinstance(count, bool) else count


def row_of(task: Task, header: str, position: int) -> object:
    """`position` counts the tasks of its file before it. miniCTX's "tokens" are characters."""
    proof, uses = (task.reference or "").strip(), task.premises or Premises()
    code = masked(proof)
    is_whole = is_whole_command(proof, "generated" in task.labels)
    kind = "tactic" if re.match(r"\s*(:=\s*)?by\b", code) else "term"
    return Row(
        src_context=header,
        theorem_statement=task.statement,
        theorem_name=re.sub(r"(#[\da-f]+)+$", "", task.id.removeprefix(f"{task.module}:")),
        file_created=task.file_created or Created(),
        theorem_created=task.created or Created(),
        file=task.module
        and f"{task.module.partition('.')[0]}/{task.module.replace('.', '/')}.lean",
        module=task.module,
        split=task.split,
        position_metadata=_Position(header.count("\n") + 1, len(header), position),
        dependency_metadata=_Dependencies(
            *_told(uses.in_file), *_told(uses.cross_file), uses.total
        ),
        proof_metadata=_Proof(
            has_proof=bool(proof) and not SORRY.search(code),
            proof=proof,
            proof_type="command" if is_whole else kind,
            proof_length_lines=proof.count("\n"),
            proof_length_tokens=len(proof),
        ),
        lean_options=task.options,
        toolchain=task.toolchain,
    )
