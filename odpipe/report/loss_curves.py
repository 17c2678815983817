"""A model's training loss and validation score, step by step."""

import base64
import io
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from odpipe.maps.style import house_style
from odpipe.report.charts import panels


def loss_curves_url(histories: Mapping[int, Sequence[Mapping[str, Any]]]) -> str:
    """A PNG as a data URL, from each seed's `Model.history`. A row is a stage, and a line a seed."""
    points = pd.DataFrame({"seed": seed, **row} for seed, history in histories.items() for row in history)
    stages = points.reindex(columns=["seed", "stage", "step", "loss", "validation"]).fillna({"stage": ""})
    count = stages["stage"].nunique()
    with house_style():
        figure, axes = panels(count, 2, 2.6 * count)
        for stage, rows in stages.groupby("stage", sort=False):
            for column, title in (("loss", "Training loss"), ("validation", "Validation score")):
                panel = axes.pop(0)
                for seed, line in rows.groupby("seed"):
                    panel.plot(line["step"], line[column], marker=".", label=f"Seed {seed}")
                panel.set(title=f"{title}: {stage}" if stage else title, xlabel="Step")
        panel.legend()
        figure.savefig(picture := io.BytesIO(), format="png", dpi=80)
    return f"data:image/png;base64,{base64.b64encode(picture.getvalue()).decode()}"
