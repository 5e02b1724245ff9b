"""The little that must be known of Lean's text where no Lean is at hand: loading and prompting.

Nothing here bears on a verdict. A wrong cut gives a broken task, which is reported.
"""

import re
from dataclasses import dataclass

LEXEME = re.compile(
    r"""/-|--[^\n]*|"(?:[^"\\]|\\.)*+"|(?<![\w'!?)\]])'(?:[^'\\\n]|\\.)'|«[^»\n]*»""", re.DOTALL
)
NESTING = re.compile(r"/-|-/")
MODIFIERS = (
    r"(?:(?:@\[[^\n]*?\]|private|protected|public|noncomputable|nonrec|unsafe|partial|local|scoped"
    r"|(?:open|set_option|variable|omit|include)\b[^\n]*?[ \t]in"
    r"(?=[ \t]+(?:theorem|lemma|example)))"
    r"[ \t]+)*+"
)
COMMAND = re.compile(
    rf"^(?P<indent>[ \t]*+){MODIFIERS}(?P<keyword>@\[|#(?:check|eval|print|exit|guard\w*)\b"
    r"|(?:theorem|lemma|example|def|abbrev|instance"
    r"|structure|class|inductive|axiom|opaque|namespace|section|end|open|variable|universe|set_option"
    r"|attribute|notation|infix[lr]?|macro|syntax|mutual|include|omit|alias"
    r"|macro_rules|elab|elab_rules|deriving[ ]instance|prefix|postfix|export|initialize)(?![\w'.]))"
    r"(?:[ \t]+(?P<name>[^\s:({\[⦃]+))?",
    re.MULTILINE,
)
OPEN_ENDING = re.compile(r":=\s*(?:by\s*)?(?:sorry\s*)?\Z")
DECLARATIONS = ("theorem", "lemma", "example", "def", "abbrev", "instance")


@dataclass(frozen=True)
class Declaration:
    keyword: str
    name: str
    start: int
    stop: int
    has_sorry: bool


def masked(text: str) -> str:
    """Of the same length, with blanks for comments and `_` for what is quoted."""
    pieces, position = [], 0
    while found := LEXEME.search(text, position):
        stop, depth = found.end(), int(found[0] == "/-")
        while depth and (bracket := NESTING.search(text, stop)):
            stop, depth = bracket.end(), depth + (1 if bracket[0] == "/-" else -1)
        stop = len(text) if depth else stop
        hidden = text[found.start() : stop]
        is_comment = hidden.startswith(("/-", "--"))
        pieces += [
            text[position : found.start()],
            re.sub(r"[^\n]", " ", hidden) if is_comment else "_" * len(hidden),
        ]
        position = stop
    return "".join([*pieces, text[position:]])


def declarations(text: str) -> list[Declaration]:
    """Each runs from the start of its line to the last token before the next command."""
    code = masked(text)
    commands: list[re.Match[str]] = []
    for command in COMMAND.finditer(code):
        # Indented further, `open` and `set_option` are tactics.
        is_inside = (
            commands
            and commands[-1]["keyword"] in DECLARATIONS
            and command["keyword"] in ("open", "set_option")
        )
        if not (is_inside and len(command["indent"]) > len(commands[-1]["indent"])):
            commands.append(command)
    found, scopes = [], []
    for command, following in zip(commands, [*commands[1:], None], strict=False):
        keyword = command["keyword"]
        start = command.start()
        if text[start : command.end("indent")].strip():
            start = command.end("indent")
        name = text[slice(*command.span("name"))].removesuffix(".") if command["name"] else ""
        if keyword in ("namespace", "section", "mutual"):
            scopes.append(name if keyword == "namespace" else "")
        elif keyword == "end":
            del scopes[-1:]
        elif keyword in DECLARATIONS:
            body = code[start : following.start() if following else None].rstrip()
            is_named = name and keyword != "example"
            full_name = (
                ".".join([*filter(None, scopes), name]).rpartition("_root_.")[2] if is_named else ""
            )
            has_sorry = re.search(r"(?<![\w.'])sorry(?![\w'])", body) is not None
            found.append(Declaration(keyword, full_name, start, start + len(body), has_sorry))
    return found


def without_body(statement: str) -> str:
    """Drops a final `:=`, `:= by` or `sorry`."""
    code = masked(statement)
    ending = OPEN_ENDING.search(code)
    return statement[: len(code[: ending.start() if ending else None].rstrip())]


def release_of(version: str) -> str | None:
    """`4.33` for `4.33.0` and for `leanprover/lean4:v4.33.0-rc2`."""
    found = re.search(r"(?<![\d.])4\.\d+", version)
    return found[0] if found else None
