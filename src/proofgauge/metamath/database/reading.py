"""Reads a database with the native core, and puts its faults into words."""

import os
from pathlib import Path

from proofgauge.core.errors import InputError
from proofgauge.core.machine import usable_cores
from proofgauge.metamath import _native


class InvalidDatabase(InputError):
    """It could be read, and breaks the specification or a limit."""


def words_of(fault: _native.Fault) -> str:
    place = ", ".join(filter(None, [fault.label, f"step {fault.step}" if fault.step else ""]))
    formulas = f"\n  expected: {fault.expected}\n  found:    {fault.found}" if fault.found else ""
    return f"{place}{': ' if place else ''}{fault.cause}{formulas}"


def error_of(fault: _native.Fault) -> InputError:
    kind = InputError if fault.kind == "unreadable" else InvalidDatabase
    return kind(words_of(fault), fault.file or None, fault.line or None)


def read(path: Path) -> _native.Database:
    if "\0" in str(path):
        raise InputError("a path cannot hold a null character")
    try:
        return _native.read_database(os.fsencode(path))
    except _native.Refusal as refusal:
        raise error_of(refusal.args[0]) from None


def verify(native: _native.Database, jobs: int | None = None) -> list[_native.Fault]:
    return native.verify(min(jobs or usable_cores(), 256))
