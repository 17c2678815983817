"""Tables of text, ready for HTML, Markdown or LaTeX."""

import textwrap
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

import pandas as pd

from odpipe.benchmark.summary import markdown_rows

_LATEX_ESCAPES = str.maketrans(
    {mark: f"\\{mark}" for mark in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": "$<$", ">": "$>$", "−": "$-$", "±": r"$\pm$"}
)


class Column(NamedTuple):
    """How to show one column of a frame.

    `form` is a format string over a row's fields, and the cell is empty where the field `key` is. `best` says
    which extreme of `key` is marked.
    """

    title: str
    key: str
    form: str
    best: Literal["max", "min"] | None = None


class Cell(NamedTuple):
    """A cell's text, and whether it has the best value of its column."""

    text: str
    best: bool = False


class Table(NamedTuple):
    """A table whose values are already text."""

    title: str
    caption: str
    header: list[str]
    rows: list[list[Cell]]

    def markdown(self) -> str:
        """A section with the title as its heading, and the best cells in bold."""
        rows = markdown_rows(self.header, self._texts(str, "**{}**"))
        return f"## {self.title}\n\n{textwrap.fill(self.caption, 110, break_on_hyphens=False)}\n\n{rows}"

    def latex(self) -> str:
        """A `table*` environment, which needs the packages booktabs and graphicx."""
        header, *body = [map(_latex, self.header), *self._texts(_latex, r"\textbf{{{}}}")]
        lines = [
            r"\begin{table*}",
            r"\centering",
            rf"\caption{{{_latex(self.title)}. {_latex(self.caption)}}}",
            r"\resizebox{\textwidth}{!}{%",
            rf"\begin{{tabular}}{{l{'r' * (len(self.header) - 1)}}}",
            r"\toprule",
            " & ".join(header) + r" \\",
            r"\midrule",
            *(" & ".join(row) + r" \\" for row in body),
            r"\bottomrule",
            r"\end{tabular}}",
            r"\end{table*}",
        ]
        return "\n".join(lines) + "\n"

    def _texts(self, escape: Callable[[str], str], bold: str) -> list[list[str]]:
        return [[(bold if best else "{}").format(escape(text)) for text, best in row] for row in self.rows]


def tabulate(frame: pd.DataFrame, columns: Sequence[Column], title: str, caption: str) -> Table:
    """Format a row of `frame` as a row of the table. Columns that it lacks, or has empty, are left out."""
    shown = [column for column in columns if column.key in frame and frame[column.key].notna().any()]
    rows = [list(row) for row in zip(*(_cells(frame, column) for column in shown), strict=True)]
    return Table(title, caption, [column.title for column in shown], rows)


def _cells(frame: pd.DataFrame, column: Column) -> list[Cell]:
    values = frame[column.key]
    best = values.agg(column.best) if column.best and values.count() > 1 else None
    return [
        Cell("") if pd.isna(value) else Cell(_typeset(column.form.format(**row), value), bool(value == best))
        for value, row in zip(values, frame.to_dict("records"), strict=True)
    ]


def _typeset(text: str, value: object) -> str:
    """Numbers get a true minus sign. Names keep their hyphens."""
    return text if isinstance(value, str) else text.replace("-", "−")


def _latex(text: str) -> str:
    return text.translate(_LATEX_ESCAPES)
