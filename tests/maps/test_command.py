import pytest
from PIL import Image

from odpipe.errors import InputError
from odpipe.io.zones import read_zones
from odpipe.maps.reading import zones_map
from tests.maps.support import draw, page_data


@pytest.mark.parametrize("suffix", ["html", "png"])
def test_antipodes_are_a_map(tmp_path, suffix):
    (tmp_path / "zones.csv").write_text("zone,lon,lat\na,10,40\nb,10,40\nc,-170,-40\n")
    (tmp_path / "flows.csv").write_text("origin,destination,flow\na,c,5\n")
    draw(tmp_path / "zones.csv", tmp_path / "flows.csv", "-o", tmp_path / f"map.{suffix}")
    flow_map = zones_map(read_zones(tmp_path / "zones.csv"), tmp_path / "flows.csv")
    assert flow_map.trip_lengths().mean_km == pytest.approx(20_004, abs=1)


@pytest.mark.parametrize("suffix", ["html", "PNG"])
@pytest.mark.parametrize("flow", [0, 7])
def test_one_point_is_a_map(tmp_path, suffix, flow):
    (tmp_path / "zones.csv").write_text("zone,lon,lat\na,5,52\n")
    (tmp_path / "flows.csv").write_text(f"origin,destination,flow\na,a,{flow}\n")
    output = tmp_path / f"map.{suffix}"
    result = draw(tmp_path / "zones.csv", tmp_path / "flows.csv", "-o", output, "--title", r"$\frac{ $")
    assert f"1 zone, {flow} commuters" in result.output
    assert page_data(output)["shapes"][0] if suffix == "html" else Image.open(output).width == 1500


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("ZONES FLOWS -o map.pdf", "End its name with .html or .png"),
        ("ZONES FLOWS --tiles https://tiles/{s}/{z}/{x}/{y} -o map.html", "no other field"),
        ("ZONES FLOWS --tiles https://tiles/{z}/{x}/{y} -o map.png", "A picture has no base map"),
        (f"ZONES FLOWS --title {'x' * 501} -o map.png", "Shorten it to 500"),
        ("ZONES -o map.html", "Give ZONES and FLOWS"),
        ("ZONES FLOWS --county 99001 -o map.html", "Give ZONES and FLOWS"),
        ("ZONES FLOWS --name label -o map.html", "no column 'label'.*--name"),
    ],
)
def test_mistaken_arguments_are_explained(town, arguments, message):
    files = dict(zip(("ZONES", "FLOWS"), town(), strict=True))
    with pytest.raises(InputError, match=message):
        draw(*(files.get(word, word) for word in arguments.split()))
