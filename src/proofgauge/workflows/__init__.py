"""One function for each job: the only place that wires the other packages together."""
