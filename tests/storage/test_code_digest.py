import os

import pytest

from tests.support import run

MODEL = 'from . import helper\n\ndef fit():\n    """Docs."""\n    return helper.RATE  # Why.\n'


@pytest.fixture
def digest(tmp_path):
    (tmp_path / "lab").mkdir()

    def of(model=MODEL, helper="RATE = 1", unrelated=""):
        sources = {
            "__init__": "raise SystemExit('imported')",
            "model": model,
            "helper": helper,
            "other": unrelated,
        }
        for name, source in sources.items():
            (tmp_path / "lab" / f"{name}.py").write_text(source)
        script = "from odpipe.storage.code_digest import code_digest; print(code_digest('lab.model'))"
        result = run("python", "-c", script, env=os.environ | {"PYTHONPATH": str(tmp_path)})
        assert result.returncode == 0, result.stderr
        return result.stdout

    return of


def test_comments_docstrings_layout_and_other_modules_do_not_count(digest):
    assert digest() == digest(
        '"""New."""\nfrom . import helper\ndef fit(): return (helper.RATE)', unrelated="X = 2"
    )


def test_code_counts_in_the_module_and_in_what_it_imports(digest):
    assert len({digest(), digest(MODEL.replace("return", "return 2 *")), digest(helper="RATE = 2")}) == 3


@pytest.mark.parametrize(
    "model",
    [
        "from .helper import *\nX = RATE",
        "import lab.helper\nX = lab.helper.RATE",
        "from . import helper as h\nX = getattr(h, 'RATE')",
        "def fit():\n    try:\n        from lab.helper import RATE\n    finally:\n        pass",
    ],
)
def test_another_packages_imports_count_in_any_form(digest, model):
    assert digest(model) != digest(model, helper="RATE = 2")


def test_another_name_from_a_library_counts(digest):
    assert digest("from math import floor as f\nX = f(1.5)") != digest(
        "from math import ceil as f\nX = f(1.5)"
    )
