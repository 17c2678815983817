"""An area: its zones, what is known about them, and perhaps its flows."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from odpipe.errors import StoreError
from odpipe.features import FEATURE_NAMES

if TYPE_CHECKING:
    import pandas as pd
    from torch_geometric.data import Data

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]
Arrays = dict[str, NDArray[Any]]
Counts = Literal["jobs", "people"]


@dataclass(frozen=True, eq=False, repr=False)
class Area:
    """N zones. Every array follows the order of `zones`, and NaN means unknown.

    Attributes:
        features: (N, 131), with the columns of `odpipe.features.FEATURE_NAMES`.
        distance_m: (N, N), between centroids.
        adjacent: (N, N), true where two different zones touch.
        flows: (N, N) jobs, row = home and column = work; None where unknown.
        workers, jobs: (N,) all employed residents and all jobs, with those that cross the area's edge.
        smallest_flow: The source lists no flow below this, so a 0 in `flows` means less than this.
        counts: What the flows count: jobs at the employer's address, as LODES does, or people, as a census.
        group: That of a user's place, such as its country. A US county has none.
    """

    id: str
    zones: tuple[str, ...]
    lon: Floats
    lat: Floats
    land_area_m2: Floats
    features: Floats
    distance_m: Floats
    adjacent: Flags
    flows: Floats | None = None
    workers: Floats | None = None
    jobs: Floats | None = None
    smallest_flow: float = 0
    counts: Counts = "jobs"
    group: str = ""

    def __len__(self) -> int:
        return len(self.zones)

    def __repr__(self) -> str:
        jobs = "flows unknown" if self.flows is None else f"{self.flows.sum(dtype=np.float64):,.0f} jobs"
        return f"<Area {self.id}: {len(self):,} zones, {jobs}>"

    @property
    def population(self) -> Floats:
        """(N,) residents."""
        return self.features[:, FEATURE_NAMES.index("population")]

    @property
    def known_flows(self) -> Floats:
        """`flows`, for code that cannot do without them. Raises `StoreError` if they are unknown."""
        if self.flows is None:
            raise StoreError(f"The flows of {self.id} are unknown; `odpipe generate` can estimate them.")
        return self.flows

    def without_flows(self) -> Self:
        """The same area with its flows unknown, as a model should get it."""
        return replace(self, flows=None)

    def take(self, index: Integers) -> Self:
        """The area made of the zones at `index`, in that order."""
        pairs = np.ix_(index, index)
        return replace(
            self,
            zones=tuple(self.zones[i] for i in index),
            lon=self.lon[index],
            lat=self.lat[index],
            land_area_m2=self.land_area_m2[index],
            features=self.features[index],
            distance_m=self.distance_m[pairs],
            adjacent=self.adjacent[pairs],
            flows=None if self.flows is None else self.flows[pairs],
            workers=None if self.workers is None else self.workers[index],
            jobs=None if self.jobs is None else self.jobs[index],
        )

    def to_pyg(self) -> Data:
        """The area as a PyTorch Geometric graph, which its `DataLoader` can batch. Numbers are float32.

        Nodes have `x` (N, 131), the features with 0 for unknown; `x_known`; `pos` (N, 2), longitude and
        latitude; and `land_area_m2`. `edge_index` joins the zones that touch, and `edge_attr` (E, 1) is their
        distance in metres. `od_index` (2, N²) lists all pairs of home and work, row by row, with their
        `od_distance_m` and, if the flows are known, `y`. `y.reshape(N, N)` is the matrix.
        """
        import torch
        from torch_geometric.data import Data

        numbers = {
            "x": np.nan_to_num(self.features),
            "pos": np.column_stack([self.lon, self.lat]),
            "land_area_m2": self.land_area_m2,
            "edge_attr": self.distance_m[self.adjacent][:, None],
            "od_distance_m": self.distance_m.ravel(),
        } | ({} if self.flows is None else {"y": self.flows.ravel()})
        return Data(
            **{name: torch.tensor(values, dtype=torch.float32) for name, values in numbers.items()},
            x_known=torch.tensor(np.isfinite(self.features)),
            edge_index=torch.tensor(np.stack(np.nonzero(self.adjacent))),
            od_index=torch.tensor(np.indices(self.adjacent.shape).reshape(2, -1)),
            id=self.id,
            zones=list(self.zones),
        )

    def zone_table(self) -> pd.DataFrame:
        """A row a zone: `zone`, `lon`, `lat`, `land_area_m2` and the features."""
        import pandas as pd

        places = {"zone": self.zones, "lon": self.lon, "lat": self.lat, "land_area_m2": self.land_area_m2}
        return pd.DataFrame(places | dict(zip(FEATURE_NAMES, self.features.T, strict=True)))

    def flow_table(self) -> pd.DataFrame:
        """A row a non-zero pair: `origin`, `destination`, `flow`."""
        import pandas as pd

        zones = pd.array(self.zones, dtype="str")
        home, work = np.nonzero(self.known_flows)
        return pd.DataFrame(
            {
                "origin": zones.take(home),
                "destination": zones.take(work),
                "flow": self.known_flows[home, work],
            }
        )
