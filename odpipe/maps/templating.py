"""The templates of the pages."""

from pathlib import Path
from typing import Any

import jinja2

from odpipe.maps.style import SYNTHETIC

TEMPLATES = Path(__file__).with_name("templates")


def render(template: Path, **values: Any) -> str:
    """Fill a Jinja template. Every value is escaped, so that users' text stays text."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([template.parent, TEMPLATES]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {
        "separators": (",", ":"),
        "allow_nan": False,
        "ensure_ascii": False,
    }
    return environment.get_template(template.name).render(synthetic_label=SYNTHETIC, **values)
