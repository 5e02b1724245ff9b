"""Notices which snippets start alike. A wrong guess costs time only: Lean checks each cut."""

import re
import threading
from collections import OrderedDict
from collections.abc import Sequence

# Where a command most likely starts.
CUT = re.compile(
    r"\n(?=/--|@\[|#[a-z]|(?:theorem|lemma|example|def|abbrev|instance|structure|class|inductive"
    r"|namespace|section|end|open|variable|set_option|private|protected|public|noncomputable)\b)"
)
REMEMBERED = 50_000
# A snapshot costs a fork, so a short prefix gets one only once it has proved popular.
LONG_ENOUGH = 200
POPULAR = 32
# So many more snippets must share a prefix whose snapshot failed, before it is tried again.
BACK_OFF = 16

Cut = tuple[int, int]


class Prefixes:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._uses: OrderedDict[int, int] = OrderedDict()

    def note(self, text: str) -> list[Cut]:
        """Gives each place where the text could be cut, with a hash of all before it."""
        cuts, start, digest = [], 0, 0
        for found in CUT.finditer(text):
            digest = hash((digest, text[start : found.end()]))
            start = found.end()
            cuts.append((start, digest))
            if len(cuts) > REMEMBERED // 10:
                break
        with self._lock:
            for _, digest in cuts:
                self._uses[digest] = self._uses.pop(digest, 0) + 1
            while len(self._uses) > REMEMBERED:
                self._uses.popitem(last=False)
        return cuts

    def longest_shared(self, cuts: Sequence[Cut], opening: int) -> Cut | None:
        """`opening` is the length of the imports, which are shared anyway."""
        best, reached = None, opening
        with self._lock:
            for place, digest in cuts:
                uses = self._uses.get(digest, 0)
                if uses < 2:
                    break
                if place - reached >= (1 if uses >= POPULAR else LONG_ENOUGH):
                    best, reached = (place, digest), place
        return best

    def give_up(self, cut: Cut) -> None:
        with self._lock:
            self._uses[cut[1]] = -BACK_OFF
