"""`train`."""

from pathlib import Path

from proofgauge.benchmarks import load_tasks
from proofgauge.core.options.checking import LocalOptions
from proofgauge.domains import domain_of_all
from proofgauge.lean import training as on_tactics
from proofgauge.metamath.learning import train as on_steps
from proofgauge.training.options import TrainOptions


def train(source: str, folder: Path, how: TrainOptions, options: LocalOptions) -> None:
    domain = domain_of_all(tasks := load_tasks(source), source=source)
    how = how.with_method(domain.training_methods)
    trainer = on_tactics if how.method == "next-tactic" else on_steps
    trainer.train(tasks, source, folder, how, domain.configure(options))
