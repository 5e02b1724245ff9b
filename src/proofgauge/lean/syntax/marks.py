"""Cuts a reply at its fences, tags and tokens, where those are not text inside Lean or a quote."""

import re
from dataclasses import dataclass
from functools import cached_property

REASONING = "think|thinking|thought|reasoning|scratchpad|reflection|analysis|seed:think"
ANSWER = "answer|final_answer|final|solution|proof|output|response"
TURN_OF_THE_MODEL = (
    r"<\|im_start\|>assistant|<\|start\|>assistant|<start_of_turn>model|<\|assistant\|>"
    r"|<\|start_header_id\|>assistant<\|end_header_id\|>|<｜Assistant｜>"
)
END_OF_TURN = (
    r"<\|(?:im_end|endoftext|end_of_text|eot_id|eom_id|return|EOT|END_OF_TURN_TOKEN)\|>"
    r"|<｜end▁of▁sentence｜>|<end_of_turn>|<eos>|<seed:eos>"
)
MARK = re.compile(
    r"""(?=[`~<\[◁/\-"'«r])(?:(?P<fence>`{3,}|~{3,})|(?P<ticks>(?P<run>``?)[^`\n]{1,500}(?P=run)(?!`))"""
    rf"|(?P<think>(?i:<(?:{REASONING})>)|\[THINK\]|◁think▷|<\|begin_of_thought\|>"
    r"|<\|channel\|>analysis<\|message\|>)"
    rf"|(?P<thought>(?i:</(?:{REASONING})>)|\[/THINK\]|◁/think▷|<\|end_of_thought\|>"
    r"|<\|channel\|>final<\|message\|>)"
    rf"|(?P<answer>(?i:<(?:{ANSWER})>)|<\|begin_of_solution\|>)"
    rf"|(?P<answered>(?i:</(?:{ANSWER})>)|<\|end_of_solution\|>)"
    # Some models write these between the parts of one turn.
    rf"|(?P<pause>(?:(?:{END_OF_TURN})\s{{0,9}})?(?:{TURN_OF_THE_MODEL})|</?s>|<\|end\|>|<pad>"
    r"|</?(?:code|lean4?)>)"
    rf"|(?P<end>{END_OF_TURN}|<\|im_start\|>)"
    r"""|(?P<comment>/-)|(?P<remark>--)|(?P<string>"|(?<![\w'.])r#{0,99}")"""
    r"""|(?P<literal>(?<![\w'!?)\]])'(?:[^'\\\n]|\\.)'|«[^»\n]{0,500}»))"""
)
NESTING = re.compile(r"/-|-/")
REST_OF_STRING = re.compile(r'(?>(?:[^"\\]|\\.)*)"', re.DOTALL)
REST_OF_INTERPOLATED = re.compile(
    r'(?>(?:[^"\\{]|\\.|\{(?>(?:[^"}]|"(?>(?:[^"\\]|\\.)*)")*)\})*)"', re.DOTALL
)
STARTS_PROSE = re.compile(r"\s*+(?:[A-Z][a-z']*[ ,:!]|I |#+ |\*|\d+\. )")
LINE_FENCE = re.compile(r"^[ \t>]*+(?:`{3,}|~{3,})[ \t]*+(\w?)", re.MULTILINE)
CONTAINERS = re.compile(r"(?>(?:[ \t]*+(?:>|[-*+](?= )|\d{1,9}[.)](?= )))*)[ \t]*+")
INFO = re.compile(r"[ \t]*+\{?\.?(?P<tag>[\w+#-]*+)(?P<rest>.*)")
STARTS_CODE = re.compile(r"\s+(?:theorem|lemma|example|import|open|def|by)\b")
LIKE_CODE = re.compile(r"\s|--|/-|by\b|exact\b|.*:=")
SENTENCE_END = re.compile(r"(?:\A|\n)[^\w\s(\[⟨·<@/|-]*+[A-Z][^\n]*[.:!*]\s*\Z|:\s*\Z")
# What is looked at around a mark, so that one long line costs no more than many short ones.
REACH = 2000
# Each comment or string that never ends costs a search to the end of the reply.
MAX_UNENDED = 16


@dataclass(frozen=True)
class Fence:
    run: str
    tag: str
    # The marks of block quotes and lists before it.
    containers: str = ""
    is_inline: bool = False


# That of a completion, which the prompt opened.
OF_THE_PROMPT = Fence("```", "lean")


@dataclass(frozen=True)
class Stretch:
    start: int
    stop: int
    fence: Fence | None
    # Whether it follows nothing but reasoning or a tag, and so may be Lean from its first word.
    leads: bool
    in_answer_tags: bool


def stretches(reply: str) -> list[Stretch]:
    """In order, with no reasoning and nothing after the end of the turn."""
    return _Scanner(reply).run()


class _Scanner:
    def __init__(self, text: str) -> None:
        self._text = text
        self._found: list[Stretch] = []
        self._start = 0
        self._fence: Fence | None = None
        self._leads = True
        self._in_answer_tags = False
        self._thinking = False
        self._unended = 0

    @cached_property
    def _has_thought(self) -> bool:
        return any(mark["thought"] for mark in MARK.finditer(self._text))

    def run(self) -> list[Stretch]:
        position = 0
        while mark := MARK.search(self._text, position):
            if mark["end"] and (self._found or self._text[self._start : mark.start()].strip()):
                self._cut(mark.start(), len(self._text))
                return self._found
            if mark["fence"]:
                position = self._close(mark) if self._fence else self._open(mark)
            elif mark.lastgroup in ("ticks", "comment", "remark", "string", "literal"):
                position = self._past_text(mark)
            else:
                self._on_tag(mark)
                position = mark.end()
        self._cut(len(self._text), len(self._text))
        return self._found

    def _cut(self, stop: int, start: int, fence: Fence | None = None, leads: bool = False) -> None:
        """Ends the current stretch, and begins the next."""
        if not self._thinking and self._text[self._start : stop].strip():
            self._found.append(
                Stretch(self._start, stop, self._fence, self._leads, self._in_answer_tags)
            )
        self._start, self._fence, self._leads = start, fence, leads and not self._thinking

    def _around(self, mark: re.Match[str]) -> tuple[str, str]:
        before = self._text[max(self._start, mark.start() - REACH) : mark.start()]
        after = self._text[mark.end() : mark.end() + REACH]
        return before.rpartition("\n")[2], after.partition("\n")[0]

    def _on_tag(self, mark: re.Match[str]) -> None:
        if mark["think"] and self._around(mark)[0].strip() and not self._has_thought:
            return
        if mark["thought"] and not self._thinking and self._is_mentioned(mark):
            return
        self._cut(mark.start(), mark.end(), leads=True)
        if mark["thought"] and not self._thinking:
            # The prompt opened it.
            self._found = [found for found in self._found[:1] if found.fence is OF_THE_PROMPT]
        if mark["answer"] and self._thinking and self._has_thought:
            return
        if mark["think"] or mark["thought"] or mark["answer"]:
            self._thinking = bool(mark["think"])
            self._leads = not self._thinking
        if mark["answer"] or mark["answered"]:
            self._in_answer_tags = self._leads = bool(mark["answer"])

    def _is_mentioned(self, mark: re.Match[str]) -> bool:
        """As a word of a sentence, after code."""
        before, after = self._around(mark)
        follows_code = self._fence is None and bool(self._found) and bool(self._found[-1].fence)
        return (
            follows_code and before.endswith(" ") and re.match(r"[.,)]| [a-z]", after) is not None
        )

    def _open(self, mark: re.Match[str]) -> int:
        (before, after), run = self._around(mark), mark["fence"]
        info = INFO.match(after)
        assert info
        tag, rest = info["tag"].lower(), info["rest"]
        is_lean = tag.startswith("lean")
        if run[0] == "`" and (length := after.find(run)) > 0:
            start = mark.end() + (info.end("tag") if is_lean else 0)
            self._cut(mark.start(), start, Fence(run, tag if is_lean else "", is_inline=True))
            self._cut(mark.end() + length, mark.end() + length + len(run))
            return self._start
        starts_line = CONTAINERS.fullmatch(before) is not None
        if not tag and self._ends_a_completion(mark, starts_line, after):
            self._fence = OF_THE_PROMPT
            self._cut(mark.start(), mark.end())
            return mark.end()
        has_code = is_lean and STARTS_CODE.match(rest)
        ends_line = not rest.strip() and (is_lean or before.rstrip().endswith(":"))
        if not (starts_line or (run[0] == "`" and (ends_line or has_code))):
            return mark.end()
        start = mark.end() + (info.end("tag") if has_code else len(after) + 1)
        containers = CONTAINERS.match(before)
        self._cut(mark.start(), start, Fence(run, tag, containers[0] if containers else ""))
        return start

    def _ends_a_completion(self, mark: re.Match[str], starts_line: bool, after: str) -> bool:
        """If so, the fences with no tag that follow it pair off without it."""
        if self._start or mark["fence"][0] != "`" or (after.strip() and not starts_line):
            return False
        lead = self._text[max(0, mark.start() - REACH) : mark.start()]
        if SENTENCE_END.search(lead) and "--" not in lead.rstrip().rpartition("\n")[2]:
            return False
        if not starts_line:
            return True
        later = [bool(fence[1]) for fence in LINE_FENCE.finditer(self._text, mark.end())]
        bare = later.index(True) if True in later else len(later)
        return bare % 2 == 0 and (bool(lead.strip()) or bare < len(later))

    def _close(self, mark: re.Match[str]) -> int:
        assert self._fence
        (before, after), run, opened = self._around(mark), mark["fence"], self._fence
        starts_line = not before.strip(" \t>")
        is_tagged = starts_line and re.fullmatch(r"[\w+-]+\s*", after)
        # As in a block of Markdown that shows one of Lean.
        is_inner = is_tagged and after.lower().startswith("lean")
        if not is_inner and not (run.startswith(opened.run) and (starts_line or run[0] == "`")):
            return mark.end()
        stop = mark.start() - (len(before) if starts_line else 0)
        self._cut(stop, stop if is_tagged else mark.end())
        return self._open(mark) if is_tagged else mark.end()

    def _past_text(self, mark: re.Match[str]) -> int:
        """Where a string or a comment ends. Prose has quotes and dashes of its own."""
        in_fence = self._fence is not None
        if mark["ticks"]:
            return mark.start() + len(mark["run"]) if in_fence else mark.end()
        if mark["literal"] or (not in_fence and not self._leads and not mark["string"]):
            return mark.end()
        before, after = self._around(mark)
        is_code = in_fence or (self._leads and LIKE_CODE.match(before + mark[0] + after))
        if mark["remark"]:
            if not is_code and after.rstrip().endswith((">", "`", "lean", "lean4")):
                return mark.end()
            if self._thinking and after.rstrip().endswith(">") and not self._is_closed(mark):
                return mark.end()
            stop = self._text.find("\n", mark.end())
            return len(self._text) if stop < 0 else stop
        if self._unended >= MAX_UNENDED or (
            mark["comment"] and not in_fence and before[-1:].strip()
        ):
            return mark.end()
        end = self._end_of_comment(mark) if mark["comment"] else self._end_of_string(mark)
        self._unended += end is None
        if end is None or mark["comment"] or end <= mark.end() + len(after):
            return end or mark.end()
        if not (is_code or (self._leads and not STARTS_PROSE.match(self._text, self._start))):
            return mark.end()
        # A stray quote would take the next block's first string to end it, and leave an odd one.
        if LINE_FENCE.search(self._text, mark.end(), end):
            closer = LINE_FENCE.search(self._text, end, end + 10 * REACH)
            if self._text.count('"', end, closer.start() if closer else end + 10 * REACH) % 2:
                return mark.end()
        return end

    def _is_closed(self, mark: re.Match[str]) -> bool:
        closer = LINE_FENCE.search(self._text, mark.end(), mark.end() + 10 * REACH)
        return closer is not None and not closer[1]

    def _end_of_comment(self, mark: re.Match[str]) -> int | None:
        depth = 1
        for bracket in NESTING.finditer(self._text, mark.end()):
            depth += 1 if bracket[0] == "/-" else -1
            if depth == 0:
                return bracket.end()
        return None

    def _end_of_string(self, mark: re.Match[str]) -> int | None:
        if mark[0] == '"' and self._text.endswith("!", 0, mark.start()):
            rest = REST_OF_INTERPOLATED.match(self._text, mark.end())
            return rest.end() if rest else None
        if mark[0] == '"':
            rest = REST_OF_STRING.match(self._text, mark.end())
            return rest.end() if rest else None
        closer = '"' + "#" * mark[0].count("#")
        stop = self._text.find(closer, mark.end())
        return stop + len(closer) if stop >= 0 else None
