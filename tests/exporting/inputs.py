"""Four zones with awkward ids, and their flows with an external zone and a further column."""

import pandas as pd

ZONES = pd.DataFrame({"zone": ["10", "2", "=x", "7"], "lon": [7.40, 7.41, 7.42, 7.43], "lat": 43.73})


FLOWS = pd.DataFrame(
    {
        "origin": ["10", "10", "2", "=x", "external:09"],
        "destination": ["10", "2", "=x", "10", "2"],
        "flow": [5, 1.5, 3, 2, 8],
        "se01": [1, 0, 2, 2, 4],
    }
)
