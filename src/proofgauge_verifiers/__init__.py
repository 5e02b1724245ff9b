"""The `verifiers` library finds a taskset by the name of a top-level package."""

from proofgauge.adapters.verifiers_taskset import ChatHarness, ProofTaskset

__all__ = ["ChatHarness", "ProofTaskset"]
