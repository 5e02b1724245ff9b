"""The theorems of a file that are left as `sorry`, found without Lean.

Each `sorry` is placed in a command of a known kind. Where that is in doubt, the text is refused.
"""

import re

import msgspec

from proofgauge.lean.syntax.text import MODIFIERS, Command, body_start, commands, masked

# `stop` is also a common name, so it counts only where a tactic starts.
HOLE = re.compile(
    r"(?<![\w.'`])(?:sorry|admit|sorryAx|(?:(?<=\bby )|(?<=· ))stop|(?<=  )stop(?= *\n +[a-z]))"
    r"(?![\w'!?])"
)
PROOFS = ("theorem", "lemma", "example")
BRACKET = re.compile(r"`\(|@\[|[(\[{⟨⦃]|[)\]}⟩⦄]")
# No term or tactic has these words, so they start a command wherever they stand.
STARTS_ANYWHERE = re.compile(
    rf"(?<![\w.'`!?@]){MODIFIERS}(?:(?:theorem|example|def|abbrev|structure|inductive|axiom|opaque"
    r"|namespace|section|end|mutual|variable|universe|(?<!deriving )instance|attribute|notation"
    r"|macro|macro_rules|syntax|#(?:check|eval|print|exit|guard\w*))(?![\w'.!?])|lemma(?=\s+\w))"
)
IS_AN_ARGUMENT = re.compile(r"(?:\bclass|\battribute\s*\[[^]]*)\s*\Z")
# `open N in` is a term or a tactic, unless a command follows it.
SCOPE = r"(?:open|set_option)\b.*?\bin\b"
LOCAL_SCOPE = re.compile(rf"^[ \t]*+({SCOPE})", re.MULTILINE)
COMMAND_FOLLOWS = re.compile(
    rf"(?>(?:\s+{SCOPE})*)\s*(?:@\[|(?:private|protected|public|noncomputable|nonrec|unsafe"
    rf"|partial|local|scoped|include|omit|class|deriving|elab|infix[lr]?|prefix|postfix)\b"
    rf"|{STARTS_ANYWHERE.pattern})"
)
GOES_ON = r"(?!(?:sorry|admit|by|where|termination_by|decreasing_by|deriving|fun|then|else)\b)"
AT_THE_MARGIN = re.compile(rf"\n(?={GOES_ON}[A-Za-z#])")
AFTER_A_GAP = re.compile(rf"\n[ ]*\n(?={GOES_ON}[A-Za-z#])")
# Syntax of the file's own, after which a comment or a string may not be one.
NEW_TOKEN = re.compile(r'interpolatedStr|"[^"\n]*(?:--|/-|\\"|«)[^"\n]*"')
SYNTAX_COMMANDS = ("syntax", "macro", "elab", "notation", "prefix", "postfix", "infix")


class Unproved(msgspec.Struct, rename="camel"):
    # In full. An `example` has none.
    name: str
    # Where its context ends, which is before a block around it such as `mutual`.
    outer: int
    start: int
    keyword_at: int
    stop: int


class Sorries(msgspec.Struct):
    found: list[Unproved]
    # The place of each `sorry` that is in no theorem or example.
    others: list[int]


class Doubt(ValueError):
    def __init__(self, cause: str, position: int) -> None:
        super().__init__(cause)
        self.position = position


def _laid_out(text: str) -> str:
    """Masked text of the same length, in which just the commands start lines with their keywords.
    A quotation is only data, and is masked too."""
    code = masked(text)
    letters = list(code)
    opened: list[re.Match[str]] = []
    for bracket in BRACKET.finditer(code):
        if bracket[0] not in ")]}⟩⦄":
            opened.append(bracket)
        elif opened and (first := opened.pop())[0] in ("`(", "@["):
            letters[first.end() : bracket.start()] = "_" * (bracket.start() - first.end())
    code = "".join(letters)
    for head in STARTS_ANYWHERE.finditer(code):
        before = code[code.rfind("\n", 0, head.start()) + 1 : head.start()]
        if before.strip() and before[-1].isspace() and not IS_AN_ARGUMENT.search(before):
            letters[head.start() - 1] = "\n"
    for scope in LOCAL_SCOPE.finditer(code):
        if not COMMAND_FOLLOWS.match(code, scope.end()):
            letters[scope.start(1)] = "_"
    return "".join(letters)


def commands_of(text: str) -> list[Command]:
    """For source, where `commands` is also for replies, whose prose may hold any word."""
    return commands(text, code=_laid_out(text))


def sorries_in(text: str) -> Sorries:
    """Raises `Doubt`."""
    code = _laid_out(text)
    found = commands(text, code=code)
    _require_plain_tokens(text, code, found)
    if stray := HOLE.search(code, 0, found[0].start if found else len(code)):
        raise Doubt("this `sorry` is in no command of a known kind", stray.start())
    sorries, block = Sorries([], []), None
    for command in found:
        block = {"mutual": command.start, "end": None}.get(command.keyword, block)
        if not (holes := [one.start() for one in HOLE.finditer(code, command.start, command.stop)]):
            continue
        _require_one_command(code, command, holes[-1])
        if command.keyword in PROOFS:
            outer = command.start if block is None else block
            sorries.found.append(
                Unproved(command.full_name, outer, command.start, command.keyword_at, command.stop)
            )
        else:
            sorries.others += holes
    return sorries


def _require_plain_tokens(text: str, code: str, found: list[Command]) -> None:
    """A `sorry` in a comment or a string is no task, if that really is one."""
    hidden = [one.start() for one in HOLE.finditer(text) if code[one.start()] != one[0][0]]
    if hidden and not masked(f"{text}\n.").endswith("."):
        raise Doubt("a comment or a string may hide this `sorry`, as one has no end", hidden[-1])
    for command in found:
        is_syntax = command.keyword.startswith(SYNTAX_COMMANDS)
        is_risky = is_syntax and NEW_TOKEN.search(text, command.start, command.stop)
        if is_risky and (later := [place for place in hidden if place > command.start]):
            raise Doubt("the file's own syntax may hide this `sorry`", later[0])


def _require_one_command(code: str, command: Command, last_hole: int) -> None:
    if glued := STARTS_ANYWHERE.search(code, command.keyword_at + 1, command.stop):
        before = code[command.start : glued.start()]
        if not IS_AN_ARGUMENT.search(before):
            raise Doubt("it is not plain which command has this `sorry`", last_hole)
    body = body_start(code, command.start, command.stop)
    body = command.keyword_at if body == command.stop and command.keyword not in PROOFS else body
    # A proof's first lines may stand at the margin too.
    is_proof = command.keyword in PROOFS and re.match(r":=\s*(by\s*)?\n\S", code[body:last_hole])
    if (AFTER_A_GAP if is_proof else AT_THE_MARGIN).search(code, body, last_hole):
        raise Doubt("this `sorry` may be in a command of an unknown kind", last_hole)
