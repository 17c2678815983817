"""Flow maps of the counties and places in the store."""

from dataclasses import replace
from pathlib import Path

import shapely

from odpipe.errors import StoreError
from odpipe.io.flows import Columns
from odpipe.maps.flow_map import FlowMap
from odpipe.maps.ground import Ground
from odpipe.maps.names import Names, area_title
from odpipe.maps.reading import read_map, user_names
from odpipe.settings import Settings, load_settings
from odpipe.storage.store import Store, area_name


def county_map(
    county: str, flows: Path | None = None, dataset: str | None = None, columns: Columns = None
) -> FlowMap:
    """A county or a named area, with the flows of a file, or else its observed or generated ones."""
    settings = load_settings(dataset=dataset)
    store, county = Store(settings.dataset_dir), area_name(county)
    names = stored_names(settings, county)
    flow_map = read_map(flows or _stored_flows(store, county), columns, names, area_title(county))
    source = flows.name if flows else f"the {store.root.name} dataset"
    note = flow_map.note or f"Flows from {source}."
    return replace(flow_map, note=note, synthetic=flow_map.synthetic or settings.synthetic)


def stored_names(settings: Settings, area: str) -> Names:
    """The zones of a built area. Only a place's own file has their names."""
    zones = Store(settings.dataset_dir).read("zones", area)
    if settings.dataset == "places":
        from odpipe.io.zones import read_zones
        from odpipe.tables.places import PlacesDataset

        if place := PlacesDataset(settings).places.get(area):
            return user_names(read_zones(place.zones_file, options=()), None)
    return Names(zones["zone"].to_pylist(), Ground.of(shapely.from_wkb(zones["geometry"].to_numpy())))


def _stored_flows(store: Store, county: str) -> Path:
    if (observed := store.path("od", county)).exists():
        return observed
    from odpipe.generation.counties import FOLDER

    if (generated := store.root / FOLDER / observed.name).exists():
        return generated
    raise StoreError(
        f"The flows of {county} are unknown. Run `odpipe generate`, and add its file to this command."
    )
