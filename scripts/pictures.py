"""Draw the manual's maps: the page of King County, and the guides' pictures by their own commands.

    python scripts/pictures.py monaco.osm.pbf

The counties come from the published dataset, which must be built under ODPIPE_DATA. The other two maps are
synthetic. The page needs Chromium on PATH. scripts/results.py draws the leaderboard.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

from odpipe.settings import load_settings

DOCS = Path(__file__).parents[1] / "docs"
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)
PROGRAMS = {"sh": ["bash", "-ec"], "python": [sys.executable, "-c"]}
IMAGES = {
    "king.png": "map.png",
    "providence.png": "county.png",
    "change.png": "scenario.png",
    "monaco.png": "generated.png",
}


def blocks_up_to(guide: str, picture: str) -> list[list[str]]:
    """The guide's blocks of code as commands, up to the one that writes `picture`."""
    blocks = BLOCK.findall((DOCS / "guides" / f"{guide}.md").read_text(encoding="utf-8"))
    commands = [[*PROGRAMS[language], code] for language, code in blocks if language in PROGRAMS]
    last = next(index for index, command in enumerate(commands) if picture in command[-1])
    return commands[: last + 1]


def screenshot(page: Path, picture: Path) -> None:
    """Save what a browser of 1,400 by 900 pixels shows of `page`."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        tab = browser.new_page(viewport={"width": 1400, "height": 900}, offline=True)
        tab.goto(page.as_uri())
        tab.screenshot(path=picture)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("extract", type=Path, help="OpenStreetMap's extract of Monaco")
    extract = parser.parse_args().extract
    published = {"ODPIPE_DATASET": "published", "ODPIPE_DATA": str(load_settings().data.resolve())}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        shutil.copy(extract, folder / "monaco.osm.pbf")
        sample = {"ODPIPE_DATASET": "sample", "ODPIPE_DATA": str(folder / "data")}

        def run(commands: list[list[str]], settings: dict[str, str]) -> None:
            for command in commands:
                subprocess.run(command, cwd=folder, env=os.environ | settings, check=True)

        run([["odpipe", "map", "--county", "53033", "-o", "king.html"]], published)
        screenshot(folder / "king.html", folder / "king.png")
        run(blocks_up_to("data-engineer", "providence.png")[-1:], published)
        run(blocks_up_to("us-planner", "change.png"), sample)
        run(blocks_up_to("planner-anywhere", "monaco.png"), sample)
        for picture, image in IMAGES.items():
            # A palette makes the file a third as large, and looks the same.
            Image.open(folder / picture).convert("RGB").quantize().save(
                DOCS / "images" / image, optimize=True
            )


if __name__ == "__main__":
    main()
