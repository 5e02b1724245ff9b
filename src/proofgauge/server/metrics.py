"""What Prometheus is told."""

from collections.abc import Iterable

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from proofgauge.api.service import Service
from proofgauge.core import Verdict
from proofgauge.lean.snippets.types import SnippetOutcome

BUCKETS = (0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300)


class Metrics:
    def __init__(self, service: Service) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)

        def gauge(name: str, text: str) -> Gauge:
            return Gauge(f"proofgauge_{name}", text, registry=registry)

        def counter(name: str, text: str, *labels: str) -> Counter:
            return Counter(f"proofgauge_{name}", text, labels, registry=registry)

        def histogram(name: str, text: str, *labels: str) -> Histogram:
            return Histogram(f"proofgauge_{name}", text, labels, registry=registry, buckets=BUCKETS)

        self.requests = counter(
            "requests", "Requests. 499 is a client that hung up.", "route", "status"
        )
        self.request_seconds = histogram("request_seconds", "From request to reply.", "route")
        self.queued = gauge("queued", "Snippets and answers of requests that have no reply yet.")
        self._checks = counter("checks", "Snippets and answers, by outcome.", "kind", "outcome")
        self._check_seconds = histogram("check_seconds", "CPU time charged to a check.", "kind")
        self._shared = counter("shared_prefixes", "Snippets that started from a prefix snapshot.")
        gauge("jobs", "Checks that can run at a time.").set(service.jobs)
        gauge("cached_imports", "Sets of imports held.").set_function(lambda: service.cache()[0])
        gauge("cached_parents", "Contexts held.").set_function(lambda: service.cache()[1])
        gauge("cache_bytes", "The memory of both.").set_function(lambda: service.cache()[2])

    def count_verdicts(self, verdicts: Iterable[Verdict]) -> None:
        for verdict in verdicts:
            self._count("answer", verdict.reason or "accepted", verdict.seconds)

    def count_snippets(self, outcomes: Iterable[SnippetOutcome]) -> None:
        for outcome in outcomes:
            said = outcome.elaboration
            status = said and ("error" if said.has_errors else "sorry" if said.sorries else "valid")
            self._count("snippet", status or str(outcome.failure), outcome.seconds)
            self._shared.inc(outcome.shared > 0)

    def _count(self, kind: str, outcome: str, seconds: float) -> None:
        self._checks.labels(kind, outcome).inc()
        self._check_seconds.labels(kind).observe(seconds)
