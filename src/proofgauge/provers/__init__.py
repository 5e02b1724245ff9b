"""Provers that know no language."""

from proofgauge.provers.reference import ReferenceProver
from proofgauge.provers.whole_proof import WholeProofProver

__all__ = ["ReferenceProver", "WholeProofProver"]
