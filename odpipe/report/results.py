"""The stored benchmark, as the report and the results page state it."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd

from odpipe.benchmark.comparison import large_areas, leaderboard
from odpipe.benchmark.profiles import LARGE_ABOVE_ZONES
from odpipe.benchmark.selection import Selection
from odpipe.benchmark.summary import PAPER
from odpipe.benchmark.table import setup_sentences, table_output
from odpipe.maps.style import SYNTHETIC
from odpipe.report.glossary import spelled_out
from odpipe.report.tables import Column, Table, tabulate
from odpipe.tables.split import PARTS

# The two ways to score, by whether the trips inside a zone count.
RULES = {True: "Diagonal kept", False: "Diagonal zeroed"}
PAPER_NOTE = (
    "The paper's figures are its authors' own (Table 2 of 'A Large-scale Benchmark Dataset for Commuting "
    "Origin-destination Matrix Generation'), from a random split of their own and, for WeDAN alone, without "
    "the diagonal. They are a reference, not a like-for-like comparison."
)

MODEL, CPC = Column("Model", "model", "{model}"), Column("CPC", "cpc", "{cpc:.3f}", "max")
CPC_INTERVAL = Column("95% interval", "cpc_low", "{cpc_low:.3f} to {cpc_high:.3f}")
LARGE_CPC = Column(f"CPC, over {LARGE_ABOVE_ZONES} zones", "large_cpc", "{large_cpc:.3f}", "max")
RMSE = Column("RMSE", "rmse", "{rmse:.1f}", "min")
BEHIND_LEADER = Column("CPC less the leader's", "difference", "{difference:+.3f}")
PAIRED_INTERVAL = Column("95% interval", "low", "{low:+.3f} to {high:+.3f}")
_SCORES = (
    MODEL,
    CPC,
    CPC_INTERVAL,
    Column("Seed SD", "cpc_std", "{cpc_std:.4f}"),
    LARGE_CPC,
    RMSE,
    Column("NRMSE", "nrmse", "{nrmse:.3f}", "min"),
    Column("JSD inflow", "jsd_inflow", "{jsd_inflow:.3f}", "min"),
    Column("JSD outflow", "jsd_outflow", "{jsd_outflow:.3f}", "min"),
    Column("JSD OD", "jsd_od", "{jsd_od:.3f}", "min"),
)
_DIFFERENCES = (
    MODEL,
    BEHIND_LEADER,
    PAIRED_INTERVAL,
    Column(f"The same, over {LARGE_ABOVE_ZONES} zones", "large_difference", "{large_difference:+.3f}"),
    Column("Its 95% interval", "large_low", "{large_low:+.3f} to {large_high:+.3f}"),
)
_TRACKS = (
    MODEL,
    Column("Population only", "cpc_population", "{cpc_population:.3f}", "max"),
    Column("All features", "cpc", "{cpc:.3f}", "max"),
    Column("All features and both totals", "cpc_totals", "{cpc_totals:.3f}", "max"),
)
_BESIDE_PAPER = (
    MODEL,
    Column("Diagonal", "rule", "{rule}"),
    Column("CPC here", "cpc", "{cpc:.3f}"),
    Column("Paper's CPC", "paper_cpc", "{paper_cpc:.3f}"),
    Column("RMSE here", "rmse", "{rmse:.1f}"),
    Column("Paper's RMSE", "paper_rmse", "{paper_rmse:.1f}"),
)


def plural(count: int, one: str, many: str = "") -> str:
    """A count with its noun, as in `1 seed` or `1,200 counties`. `many` defaults to `one` with an s."""
    return f"{count:,} {one if count == 1 else many or one + 's'}"


@dataclass(frozen=True)
class Results:
    """The latest benchmark table under the selection's protocol. It must have been built for `selection`."""

    selection: Selection

    @cached_property
    def folder(self) -> Path:
        return self.selection.root / table_output(self.selection).name

    @cached_property
    def scores(self) -> pd.DataFrame:
        """A row for each model, seed, test area and diagonal rule."""
        return pd.read_parquet(self.folder / "scores.parquet")

    @cached_property
    def table(self) -> pd.DataFrame:
        """The means: a row for each model and diagonal rule."""
        return pd.read_csv(self.folder / "table.csv", dtype={"model": "str"})

    @cached_property
    def boards(self) -> dict[bool, pd.DataFrame]:
        """By whether the diagonal counts, the leaderboard: a row a model, the best CPC first."""
        return {diagonal: leaderboard(self.table, self.scores, diagonal=diagonal) for diagonal in RULES}

    @property
    def label(self) -> str:
        """The warning that must lead any text about synthetic scores. It is empty for real data."""
        return f"{SYNTHETIC} " if self.selection.settings.synthetic else ""

    @property
    def nouns(self) -> tuple[str, str]:
        """What one area is called, and several, as in `("county", "counties")`."""
        return self.selection.settings.area_nouns

    @property
    def leader(self) -> str:
        """The model with the best CPC, diagonal kept."""
        return str(self.boards[True].index[0])

    @property
    def tested(self) -> str:
        """The test areas in words, as in `202 test counties`."""
        return plural(len(self.selection.ids("test")), *(f"test {noun}" for noun in self.nouns))

    @property
    def seeds(self) -> str:
        """The seeds in words, as in `3 seeds`."""
        return plural(self.selection.settings.seeds, "seed")

    @property
    def scope(self) -> str:
        """Sentences on the dataset, the split, the seeds, and whatever differs from the defaults."""
        counts = ", ".join(f"{len(self.selection.ids(part)):,} {part}" for part in PARTS)
        present = {county[:2] for county in self.selection.counties}
        states = [state.postal for state in self.selection.dataset.states if state.fips in present]
        where = ", ".join(states) if len(states) <= 12 else f"{len(states)} states or equivalents"
        options = {name: self.selection.options(name) for name in self.selection.models}
        changed = "".join(f" Options of {name}: {own}." for name, own in options.items() if own)
        changed += "".join(f" {sentence}" for sentence in setup_sentences(self.selection))
        dataset = self.selection.root.name + (f" ({where})" if states else "")
        return f"Dataset: {dataset}. {self.nouns[1].capitalize()}: {counts}. {self.seeds} a model.{changed}"

    @property
    def headline(self) -> str:
        """Sentences on the leader's CPC, and on whether its lead over the second model is significant."""
        board = self.boards[True]
        verb = "leads with" if len(board) > 1 else "has"
        score = f"a common part of commuters (CPC) of {board['cpc'].iloc[0]:.3f}"
        text = f"{self.label}{spelled_out(self.leader)} {verb} {score} over {self.tested}"
        if len(board) == 1:
            return f"{text}."
        second = board.iloc[1]
        lead = f"{text}. It is {abs(second['difference']):.3f} ahead of {spelled_out(str(second.name))}"
        if pd.isna(second["high"]):
            return f"{lead}, but one {self.nouns[0]} cannot show whether that is significant."
        verdict = "significant" if second["high"] < 0 else "not significant"
        interval = f"{-second['high']:.3f} to {-second['low']:.3f}".replace("-", "−")
        return f"{lead}, and that lead is {verdict} (95% interval {interval})."

    def score_table(self, *, diagonal: bool) -> Table:
        """Every metric of every model, under one diagonal rule."""
        large = len(large_areas(self.scores))
        caption = (
            f"Means over {self.tested} of the {self.selection.root.name} dataset "
            f"({large or 'none'} of over {LARGE_ABOVE_ZONES} zones) and {self.seeds}. Higher CPC is better, "
            f"and lower is better elsewhere. The interval is a bootstrap over {self.nouns[1]}."
        )
        return tabulate(self.boards[diagonal].reset_index(), _SCORES, RULES[diagonal], self.label + caption)

    def difference_table(self, *, diagonal: bool) -> Table:
        """Each model's paired difference in CPC from the leader, under one diagonal rule."""
        board = self.boards[diagonal]
        caption = (
            f"Each model less {board.index[0]}, {self.nouns[0]} by {self.nouns[0]}, over {self.tested}. "
            f"Where the interval holds 0, these {self.nouns[1]} do not tell the two models apart."
        )
        wins = Column(f"{self.nouns[1].capitalize()} where it beats the leader", "wins", "{wins:.0%}")
        title = f"Paired differences, {RULES[diagonal].lower()}"
        return tabulate(board[1:].reset_index(), [*_DIFFERENCES, wins], title, self.label + caption)

    def track_table(self) -> Table:
        """Each model's CPC given population only, all features, or also the true row and column sums."""
        caption = (
            f"Mean CPC over {self.tested}, with the diagonal, by what a model is told. With both totals, its "
            "prediction is scaled by iterative proportional fitting (IPF) to the true row and column sums. "
        ) + (
            "With population only, it is fitted anew with no other feature."
            if "cpc_population" in self.table
            else "ODPIPE_TRACKS=all adds fits on population only."
        )
        return tabulate(self.boards[True].reset_index(), _TRACKS, "Tracks", self.label + caption)

    def paper_table(self) -> Table:
        """Each model under the diagonal rule that the paper's code applied to it. Empty on other datasets."""
        quoted = self.table[pd.MultiIndex.from_frame(self.table[["model", "diagonal"]]).isin(list(PAPER))]
        quoted = quoted.assign(rule=quoted["diagonal"].map({True: "kept", False: "zeroed"}))
        return tabulate(
            quoted if "paper_cpc" in quoted else quoted[:0], _BESIDE_PAPER, "Beside the paper", PAPER_NOTE
        )
