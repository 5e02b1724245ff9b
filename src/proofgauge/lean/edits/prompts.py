"""An edit task's files, as a prompt shows them."""

from collections.abc import Callable

from proofgauge.core import Task
from proofgauge.core.text import normalised
from proofgauge.lean.proving.context import Fit, Fitter


def shown_files(task: Task, fit: Fit, fenced: bool = True) -> str:
    """A file that is too long keeps its start and its end."""
    files = task.files or {}
    count: Callable[[str], int] = fit.count
    sizes = {path: count(text or "") for path, text in files.items()}
    left, shown = fit.tokens, {}
    for done, path in enumerate(sorted(files, key=sizes.__getitem__)):
        share = left // (len(files) - done)
        text = Fitter("", Fit(tokens=share, count=count)).cut_to_size(normalised(files[path] or ""))
        left -= min(share, sizes[path])
        body = f"````lean\n{text.rstrip()}\n````" if fenced else text.rstrip()
        shown[path] = f"{path}:\n{body}" if files[path] else f"{path} does not exist yet."
    return "\n\n".join(shown[path] for path in files)
