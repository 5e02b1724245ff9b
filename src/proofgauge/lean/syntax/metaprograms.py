"""Tells from its words whether a text may build declarations or terms directly.

This is for where Lean's compiler cannot be watched, as `worker/src/Worker/Metaprograms.lean` does.
"""

import re

# Anywhere else, what looks like a comment may be in a string that holds code.
PLAIN_COMMENT = re.compile(r'^[ \t]*--(?:(?!-/)[^"{}»\n])*$', re.MULTILINE)
BUILDS = re.compile(
    r"(?<![\w'])(?:elab|elab_rules|by_elab|run_(?:cmd|tac|elab|meta|conv)\w*|\w*simproc\w*"
    r"|\w+_elab|delab|app_delab|unsafe\w*|extern|implemented_by|csimp|skipKernelTC"
    r"|(?:Core|Meta|Tactic|TermElab|CommandElab|Simp|Attr)M|TermElab|CommandElab|addDecl\w*"
    r"|addAndCompile|[gs]etEnv|modifyEnv|mk[AC]?[iI]dent\w*|mkNode|mkAtom|Syntax\.\w+)(?![\w'])"
    r"|#eval!|@\[\s*(?:tactic|norm_num|positivity)\b"
)
EVALUATES = re.compile(r"#eval|eval%")
OF_LEAN = re.compile(r"(?<![\w'])(?:Lean|Meta|Elab)(?![\w'])")
OPENS_LEAN = re.compile(r"\b(?:open|namespace)\b[^\n]*\bLean\b")


def metaprogram_in(text: str, header: str = "") -> str | None:
    code = re.sub(r"(?m)^import [\w.]+$", "", PLAIN_COMMENT.sub("", text))
    if found := BUILDS.search(code):
        return f"code with `{found[0][:100]}`"
    if EVALUATES.search(code) and (OF_LEAN.search(code) or OPENS_LEAN.search(header)):
        return "an `#eval` that has Lean's own functions at hand"
    return None
