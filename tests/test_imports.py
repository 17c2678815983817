import pytest

from tests.support import run


@pytest.mark.parametrize(
    ("module", "absent"),
    [
        ("odpipe", ["torch", "geopandas", "dagster", "numpy"]),
        ("odpipe.commands.app", ["torch", "geopandas", "dagster", "pandas"]),
        (
            "odpipe.assets",
            ["torch", "geopandas", "pandas", "lightgbm", "celery", "redis", "dagster_postgres"],
        ),
        ("odpipe.generation.shipped", ["lightgbm", "sklearn", "torch_geometric", "dagster"]),
    ],
)
def test_start_up_leaves_heavy_libraries_alone(module, absent):
    result = run(
        "python", "-c", f"import sys, {module}; print([name for name in {absent} if name in sys.modules])"
    )
    assert result.stdout.strip() == "[]", result.stderr
