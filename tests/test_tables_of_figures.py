"""Scripts write the manual's tables of figures."""

import re
import subprocess
import sys

import pytest

from benchmarks.figures import print_table
from scripts.write_tables import MARKED_TABLE, ROOT, manual_pages, marked_tables, write_tables

# scripts/results.py writes the whole of results.md.
PAGES = [page for page in manual_pages() if page.name != "results.md"]
MEASUREMENT = re.compile(r"\| [*+−]*\d[\d,]*(\.\d|%| s\b)")
PAGE = "Before.\n\n<!-- benchmarks/some.py: one -->\n| Old |\n|--:|\n| 1.0 |\n\nAfter.\n"


@pytest.fixture
def page(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["benchmarks/some.py"])
    (tmp_path / "page.md").write_text(PAGE)
    return tmp_path / "page.md"


def test_a_printed_table_replaces_the_one_under_its_comment(page, capsys):
    def rows():
        print("Measuring.")
        yield [r"C:\new", 2.5]
        yield ["Short"]

    print_table("one", ["Run", "Seconds"], rows())
    assert write_tables(capsys.readouterr().out, [page]) == [page]
    table = "| Run | Seconds |\n|---|--:|\n| C:\\new | 2.5 |\n| Short |  |\n"
    assert page.read_text() == f"Before.\n\n<!-- benchmarks/some.py: one -->\n{table}\nAfter.\n"


def test_nothing_is_written_if_a_table_has_no_place(page, capsys):
    for name in ("one", "two"):
        print_table(name, ["Run"], [["New"]])
    with pytest.raises(LookupError, match="two"):
        write_tables(capsys.readouterr().out, [page])
    assert page.read_text() == PAGE


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_table_of_figures_names_its_script(page):
    text = page.read_text()
    for name, table in marked_tables(text).items():
        assert "print_table" in (ROOT / name.partition(":")[0]).read_text()
        assert table.count("\n") > 3, f"{name} has no rows"
    for table in re.findall(r"(?:^\|.*\n)+", MARKED_TABLE.sub("", text), re.MULTILINE):
        assert len(MEASUREMENT.findall(table)) < 3, table


def test_the_readme_repeats_the_current_figures():
    printed = subprocess.check_output([sys.executable, "-m", "scripts.headlines"], cwd=ROOT, text=True)
    assert marked_tables(printed) == marked_tables((ROOT / "README.md").read_text())
