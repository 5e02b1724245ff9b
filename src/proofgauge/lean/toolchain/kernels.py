"""Which versions of Lean's kernel have a known way to accept `False`, by Lean's release notes."""

import re
from dataclasses import dataclass

Release = tuple[int, int, int]
# A release comes after its candidates.
FINAL = 1000


@dataclass(frozen=True)
class Bug:
    # The pull requests of leanprover/lean4 that mend it.
    fixes: tuple[int, ...]
    what: str
    # The first release with the fix, in each series up to the one that all later ones follow.
    mended_in: tuple[str, ...]


BUGS = (
    Bug((14498,), "an opaque constant with free variables", ("4.32.1", "4.33.0")),
    Bug((14577,), "unchecked parameters of a nested inductive type", ("4.32.2", "4.33.0")),
    Bug((14609,), "a partial definition that passes for safe in another module", ("4.33.0",)),
    Bug((14613,), "a universe that is Prop only once it is normalised", ("4.33.0",)),
    Bug((14616,), "a reference to the kernel's own auxiliary types", ("4.33.0",)),
    Bug((14582,), "an inductive type used at other parameters", ("4.33.1", "4.34.0-rc2")),
    Bug((14806, 14808), "a cache that makes equality transitive", ("4.33.1", "4.34.0-rc2")),
    Bug((14807, 14843), "a proposition whose sort is stuck", ("4.33.1", "4.34.0-rc2")),
    Bug((14833,), "wrong arithmetic in GMP before 6.3", ("4.33.1", "4.34.0-rc2")),
    Bug((14838,), "a reference count that overflows", ("4.33.1", "4.34.0-rc2")),
    Bug((15241, 15288, 15289), "further overflows in the runtime", ("4.34.1",)),
)


def _release(version: str) -> Release | None:
    found = re.fullmatch(r"4\.(\d+)\.(\d+)(?:-rc(\d+)|(-.+))?", version)
    if not found:
        return None
    return int(found[1]), int(found[2]), int(found[3] or (0 if found[4] else FINAL))


def bugs_of(version: str) -> list[Bug]:
    """A version that cannot be read is taken to have them all."""
    ours = _release(version)

    def is_mended(bug: Bug) -> bool:
        releases = [release for release in map(_release, bug.mended_in) if release]
        return ours is not None and (
            ours >= releases[-1] or any(ours >= one and ours[0] == one[0] for one in releases)
        )

    return [bug for bug in BUGS if not is_mended(bug)]


def describe_kernel(version: str) -> str:
    count = len(bugs_of(version))
    bugs = f"affected by {count} known soundness bug{'s' * (count > 1)}"
    return f"Lean {version}, {bugs if count else 'with no known soundness bug'}"
