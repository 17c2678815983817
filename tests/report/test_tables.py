import shutil
import subprocess

import pandas as pd
import pytest

from odpipe.report.tables import Cell, Column, tabulate

FRAME = pd.DataFrame({"model": ["my-net_2 & 5%", "gm_p"], "gain": [-0.25, 0.5], "spread": None})
COLUMNS = [
    Column("Model", "model", "{model}"),
    Column("Gain", "gain", "{gain:+.2f}", "max"),
    Column("Spread", "spread", "{spread:.2f}"),
    Column("Absent", "absent", "{absent}"),
]


def test_empty_columns_are_left_out_and_the_best_is_marked():
    table = tabulate(FRAME, COLUMNS, "Title", "Caption")
    assert table.header == ["Model", "Gain"]
    assert table.rows == [[Cell("my-net_2 & 5%"), Cell("−0.25")], [Cell("gm_p"), Cell("+0.50", best=True)]]
    assert "| **+0.50** |" in table.markdown()


def test_latex_escapes_text():
    latex = tabulate(FRAME, COLUMNS, "Title", "95% of {a}").latex()
    assert r"my-net\_2 \& 5\% & $-$0.25 \\" in latex
    assert r"gm\_p & \textbf{+0.50} \\" in latex
    assert r"\caption{Title. 95\% of \{a\}}" in latex


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs TeX Live; `.ci/run` installs it")
def test_the_latex_compiles_and_fits_the_page(report, tmp_path):
    if subprocess.run(["kpsewhich", "booktabs.sty"], capture_output=True).returncode:
        pytest.skip("needs booktabs, which Debian has in texlive-latex-recommended")
    signs = tabulate(FRAME, COLUMNS, "Title", r"& % $ # _ { } \ ~ ^ < > − ±").latex()
    tables = (report / "table.tex").read_text(encoding="utf-8") + signs
    preamble = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
    (tmp_path / "paper.tex").write_text(f"{preamble}\n{tables}\\end{{document}}\n", encoding="utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert result.returncode == 0, result.stdout
    assert "Overfull" not in result.stdout
    assert (tmp_path / "paper.pdf").stat().st_size
