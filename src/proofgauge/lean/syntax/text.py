"""The little that must be known of Lean's text where Lean's parser is not at hand."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

LEXEME = re.compile(
    r"""/-[-!]?|--[^\n]*|"(?>(?:[^"\\]|\\.)*)"?|(?<![\w'!?)\]])'(?:[^'\\\n]|\\.)'|«[^»\n]*»?"""
    r"""|r(?<![\w'!?.]r)(?P<hashes>#*+)".*?(?:"(?P=hashes)|\Z)""",
    re.DOTALL,
)
# What Lean's own syntax follows with a string whose braces hold terms.
INTERPOLATES = re.compile(
    r"(?<![\w.])(?:[smf]!|println!|dbg_trace|throwError|throwErrorAt\s+\S+|trace\[[\w.]+\])\s*\Z"
)
STRING_PART = re.compile(r'(?>(?:[^"\\{]|\\.)*)(?P<end>["{]?)', re.DOTALL)
LEXEME_OR_BRACE = re.compile(rf"[{{}}]|{LEXEME.pattern}", re.DOTALL)
NESTING = re.compile(r"/-|-/")
MODIFIERS = (
    r"(?>(?:(?:@\[[^\n]*?\]|private|protected|public|noncomputable|nonrec|unsafe|partial|local"
    r"|scoped|(?:open|set_option|variable|omit|include)\b[^\n]*?[ \t]in"
    r"(?=[ \t]+(?:theorem|lemma|example)))"
    r"[ \t]+)*)"
)
COMMAND = re.compile(
    rf"^(?P<indent>[ \t]*+){MODIFIERS}(?P<keyword>@\[|#(?:check|eval|print|exit|guard\w*)\b"
    r"|(?:theorem|lemma|example|def|abbrev|instance"
    r"|structure|class|inductive|axiom|opaque|namespace|section|end|open|variable|universe|set_option"
    r"|attribute|notation|infix[lr]?|macro|syntax|mutual|include|omit|alias"
    r"|macro_rules|elab|elab_rules|deriving[ ]instance|prefix|postfix|export|initialize"
    r"|unseal|seal)(?![\w'.]))"
    r"(?:(?:(?:(?<=theorem)|(?<=lemma)|(?<=def)|(?<=abbrev))\s++|[ \t]++)"
    r"(?P<name>[^\s:({\[⦃]+))?",
    re.MULTILINE,
)
BODY = re.compile(r"\s*(?::=|\||where\b)")
OPEN_ENDING = re.compile(r":=\s*(?:by\s*)?(?:sorry\s*)?\Z")
SORRY = re.compile(r"(?<![\w.'])sorry(?![\w'])")
SIGNATURE_TOKEN = re.compile(
    r"[()\[\]{}⟨⟩⦃⦄]|:=|(?<![\w.'])(?:letI?|haveI?|match|fun|where)(?![\w'])|\n[ ]*\|(?= )"
)
MAX_NAMESPACE = 1000
DECLARATIONS = ("theorem", "lemma", "example", "def", "abbrev", "instance")


@dataclass(frozen=True)
class Command:
    """It runs from the start of its line to the last token before the next command."""

    keyword: str
    start: int
    stop: int
    indent: int
    keyword_at: int
    # As written, if it declares one.
    name: str
    name_span: tuple[int, int]
    namespace: str
    has_sorry: bool

    @property
    def full_name(self) -> str:
        parts = filter(None, [self.namespace, self.name])
        return ".".join(parts).rpartition("_root_.")[2] if self.name else ""


def _comments_and_quotes(text: str) -> Iterator[tuple[int, int, bool]]:
    """Where each starts and stops, and whether it is a comment."""
    start = stop = 0
    # For each brace that is open within a string, whether the string goes on after it.
    braces: list[bool] = []
    while found := (LEXEME_OR_BRACE if braces else LEXEME).search(text, stop):
        start, stop, word = start if braces else found.start(), found.end(), found[0]
        if word == "{":
            braces.append(False)
        elif word.startswith("/-"):
            stop = _end_of_comment(text, stop)
        elif braces.pop() if word == "}" else _is_interpolated(text, found):
            part = STRING_PART.match(text, found.start() + 1)
            assert part
            stop = part.end()
            braces += [True] * (part["end"] == "{")
        if not braces:
            yield start, stop, word.startswith(("/-", "--"))
    if braces:
        yield start, len(text), False


def _is_interpolated(text: str, found: re.Match[str]) -> bool:
    start = found.start()
    has_braces = found[0].startswith('"') and "{" in found[0]
    return has_braces and INTERPOLATES.search(text, max(0, start - 80), start) is not None


def _end_of_comment(text: str, stop: int) -> int:
    depth = 1
    while depth and (bracket := NESTING.search(text, stop)):
        stop, depth = bracket.end(), depth + (1 if bracket[0] == "/-" else -1)
    return len(text) if depth else stop


def masked(text: str) -> str:
    """Of the same length, with blanks for comments and `_` for what is quoted."""
    pieces, position = [], 0
    for start, stop, is_comment in _comments_and_quotes(text):
        hidden = re.sub(r"[^\n]", " ", text[start:stop]) if is_comment else "_" * (stop - start)
        pieces += [text[position:start], hidden]
        position = stop
    return "".join([*pieces, text[position:]])


def without_comments(text: str) -> str:
    """A comment takes along the lines that it has to itself."""
    pieces, position = [], 0
    for start, stop, is_comment in _comments_and_quotes(text):
        if is_comment:
            before = text[position:start].rstrip(" ")
            starts_line = not (end := position + len(before)) or text[end - 1] == "\n"
            ends_line = text[stop : stop + 1] in ("\n", "")
            pieces.append(before if ends_line else text[position:start])
            position = stop + (starts_line and ends_line)
    return re.sub(r"\n{3,}", "\n\n", "".join([*pieces, text[position:]]))


def body_start(code: str, start: int, stop: int) -> int:
    """Where the `:=`, `|` or `where` of a declaration stands in masked text, or else `stop`."""
    depth = bindings = 0
    has_match = False
    for token in SIGNATURE_TOKEN.finditer(code, start, stop):
        word = token[0].strip()
        if word in "([{⟨⦃)]}⟩⦄":
            depth += 1 if word in "([{⟨⦃" else -1
        elif depth:
            continue
        elif word in ("let", "have", "letI", "haveI"):
            bindings += 1
        elif word in ("match", "fun"):
            has_match |= word == "match" or code[
                token.end() : token.end() + 80
            ].lstrip().startswith("|")
        elif word == ":=" and bindings:
            bindings -= 1
        elif word != "|" or not has_match:
            return token.start()
    return stop


def commands(text: str, namespace: str = "", code: str | None = None) -> list[Command]:
    """`code` stands in for the masked text."""
    code = masked(text) if code is None else code
    heads: list[re.Match[str]] = []
    for head in COMMAND.finditer(code):
        # Indented further, `open` and `set_option` are tactics.
        is_inside = (
            heads
            and heads[-1]["keyword"] in DECLARATIONS
            and head["keyword"] in ("open", "set_option")
        )
        if not (is_inside and len(head["indent"]) > len(heads[-1]["indent"])):
            heads.append(head)
    found, scopes = [], [namespace]
    for head, following in zip(heads, [*heads[1:], None], strict=False):
        keyword, start = head["keyword"], head.start()
        if text[start : head.end("indent")].strip():
            start = head.end("indent")
        word = text[slice(*head.span("name"))].removesuffix(".") if head["name"] else ""
        body = code[start : following.start() if following else None].rstrip()
        found.append(
            Command(
                keyword=keyword,
                start=start,
                stop=start + len(body),
                indent=len(head["indent"]),
                keyword_at=head.start("keyword"),
                name=word if keyword in (*DECLARATIONS, "axiom") and keyword != "example" else "",
                name_span=(head.start("name"), head.start("name") + len(word)),
                namespace=scopes[-1],
                has_sorry=SORRY.search(body) is not None,
            )
        )
        # Each part of a dotted name opens or closes a scope of its own.
        if keyword in ("namespace", "section", "mutual"):
            for part in word.split(".") if keyword != "mutual" else [""]:
                inner = [scopes[-1], part if keyword == "namespace" else ""]
                scopes.append(".".join(filter(None, inner))[:MAX_NAMESPACE])
        elif keyword == "end":
            del scopes[max(1, len(scopes) - 1 - word.count(".")) :]
    return found


def at_the_margin(tactics: str, column: int) -> str:
    """Tactics that started at `column`, as if at the start of a line."""
    first, *later = tactics.split("\n")
    # Only alternatives may stand as far left as their tactic.
    leads = [len(line) - len(rest) - (rest[0] != "|") for line in later if (rest := line.lstrip())]
    if min(leads, default=column) >= column - 1:
        return "\n".join([first, *(line[column:] for line in later)])
    return "\n".join([first, *(line[max(0, min(leads)) :] for line in later)])


def last_part(name: str) -> str:
    return name.rpartition(".")[2]


def declarations(text: str) -> list[Command]:
    return [command for command in commands(text) if command.keyword in DECLARATIONS]


def is_mutual(text: str) -> bool:
    return (
        "mutual" in text and re.search(r"(?m)(?:^|\bin )[ \t]*+mutual\b", masked(text)) is not None
    )


def is_body(proof: str) -> bool:
    """Whether it brings its own `:=`, `|` or `where`."""
    return BODY.match(masked(proof)) is not None


def is_whole_command(proof: str, is_generated: bool) -> bool:
    """A theorem that a command generates has that command for its proof, or one of ours."""
    return is_mutual(proof) or (is_generated and not is_body(proof))


def without_body(statement: str) -> str:
    """Drops a final `:=`, `:= by` or `sorry`."""
    code = masked(statement)
    ending = OPEN_ENDING.search(code)
    return statement[: len(code[: ending.start() if ending else None].rstrip())]


def release_of(version: str) -> str | None:
    """`4.33` for `4.33.0` and for `leanprover/lean4:v4.33.0-rc2`."""
    found = re.search(r"(?<![\d.])4\.\d+", version)
    return found[0] if found else None
