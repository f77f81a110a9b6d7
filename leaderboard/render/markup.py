"""Tables as Markdown and LaTeX, in which any cell's text stays text."""

import re
from collections.abc import Sequence

Table = Sequence[Sequence[str]]

_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "[": "{[}",
        "]": "{]}",
        "*": "{*}",
        "µ": r"\textmu{}",
        "–": "--",
    }
)


def one_line(text: str) -> str:
    """Without line breaks, or the control characters that a terminal would obey."""
    return "".join(character if character.isprintable() else " " for character in text)


def markdown_text(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$@]|:(?=//)|(?<=www)\.)", r"\\\1", one_line(text))


def markdown_table(table: Table) -> str:
    lines = ["| " + " | ".join(map(markdown_text, row)) + " |" for row in table]
    return "\n".join([lines[0], "|" + "---|" * len(table[0]), *lines[1:]]) + "\n"


def latex_table(table: Table, caption: str) -> str:
    """Needs the packages booktabs and graphicx."""
    lines = [" & ".join(one_line(cell).translate(_LATEX) for cell in row) + r" \\" for row in table]
    return "\n".join(
        [
            r"\begin{table}\centering",
            rf"\caption{{{one_line(caption).translate(_LATEX)}}}",
            rf"\resizebox{{\linewidth}}{{!}}{{\begin{{tabular}}{{{'l' * len(table[0])}}}",
            r"\toprule",
            lines[0],
            r"\midrule",
            *lines[1:],
            r"\bottomrule",
            r"\end{tabular}}",
            r"\end{table}",
            "",
        ]
    )
