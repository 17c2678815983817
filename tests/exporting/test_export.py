import numpy as np
import pandas as pd
import pytest

import odpipe
from odpipe.errors import InputError
from odpipe.io import exports
from odpipe.io.labels import read_label
from tests.exporting.inputs import FLOWS, ZONES
from tests.generation.town import town


@pytest.mark.parametrize("suffix", [".parquet", ".csv", ".omx"])
def test_flows_pass_through_a_format_unchanged(tmp_path, suffix):
    written = odpipe.export(ZONES, FLOWS[::-1], tmp_path / f"flows{suffix}")
    pd.testing.assert_frame_equal(written, FLOWS)
    pd.testing.assert_frame_equal(
        odpipe.export(ZONES, tmp_path / f"flows{suffix}", tmp_path / "b.csv"), FLOWS
    )


@pytest.mark.parametrize("suffix", [".parquet", ".csv", ".omx", ".gpkg", ".geojson"])
def test_generated_flows_keep_their_label_and_intervals(tmp_path, suffix):
    flows = odpipe.generate(town(), intervals=True)
    odpipe.export(town(), flows, tmp_path / f"flows{suffix}")
    again = odpipe.export(town(), tmp_path / f"flows{suffix}", tmp_path / "again.parquet")
    pd.testing.assert_frame_equal(again, flows)
    assert read_label(tmp_path / "again.parquet").items() >= {"generated": True, "intervals": True}.items()


def test_a_square_has_every_zone_in_the_order_of_their_numbers_and_reads_back(tmp_path):
    odpipe.export(ZONES, FLOWS, tmp_path / "square.csv", format="square")
    assert (tmp_path / "square.csv").read_text().replace('"', "").splitlines() == [
        "origin,2,7,10,'=x,external:09",
        "2,0,0,0,3,0",
        "7,0,0,0,0,0",
        "10,1.5,0,5,0,0",
        "'=x,0,0,2,0,0",
        "external:09,8,0,0,0,0",
    ]
    back = odpipe.export(ZONES, tmp_path / "square.csv", tmp_path / "back.csv")
    pd.testing.assert_frame_equal(back, FLOWS.drop(columns="se01"))


@pytest.mark.parametrize("suffix", [".parquet", ".csv", ".omx", ".gpkg"])
def test_a_scenario_keeps_its_losses_and_the_pairs_that_end(tmp_path, suffix):
    flows = FLOWS[:4].assign(base=[7, 1, 3, 0], flow=[0, 1.5, 3, 2], change=[-7, 0.5, 0, 2])
    flows = flows[["origin", "destination", "base", "flow", "change"]]
    flows.attrs = {"generated": True}
    odpipe.export(ZONES, flows, tmp_path / f"plan{suffix}")
    again = odpipe.export(ZONES, tmp_path / f"plan{suffix}", tmp_path / "again.csv")
    pd.testing.assert_frame_equal(again, flows)
    before = odpipe.export(
        ZONES, tmp_path / "again.csv", tmp_path / "am.xml", columns="origin,destination,base"
    )
    assert before["flow"].tolist() == [7, 1, 3]


def test_synthetic_zones_make_a_synthetic_file_and_foreign_notes_stay_out(tmp_path):
    zones, flows = ZONES.copy(), FLOWS.copy()
    zones.attrs, flows.attrs = {"synthetic": True}, {"loaded": pd.Timestamp(0)}
    assert odpipe.export(zones, flows, tmp_path / "flows.csv").attrs == {"synthetic": True}


def test_other_columns_get_names_that_every_format_takes(tmp_path):
    flows = FLOWS.rename(columns={"se01": "=Car, van/lorry"})
    for suffix in (".csv", ".omx", ".gpkg"):
        assert list(odpipe.export(ZONES, flows, tmp_path / f"flows{suffix}"))[3:] == ["car_van_lorry"]


def test_a_chosen_column_becomes_the_flow(tmp_path):
    written = odpipe.export(ZONES, FLOWS, tmp_path / "a.csv", columns="origin,destination,se01")
    assert list(written) == ["origin", "destination", "flow"]
    np.testing.assert_array_equal(written["flow"], FLOWS["se01"])


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("a.csv", {"format": "visum"}, "Give square or sumo"),
        ("a.omx", {"format": "square"}, r"End the name in \.csv"),
        ("a.csv", {"format": "sumo"}, r"End the name in \.xml"),
        ("a.csv", {"share": 0.5}, "for SUMO only"),
        ("a.xml", {"share": 30}, "0.3 for 30%"),
        ("a.xml", {"hour": 28_800}, "below 24"),
        ("a.csv", {"format": "square"}, "the limit is 3"),
        ("a.omx", {}, "the limit is 3"),
    ],
)
def test_bad_requests_name_their_cause(tmp_path, monkeypatch, name, options, message):
    monkeypatch.setattr(exports, "MAX_DENSE_ZONES", 3)
    with pytest.raises(InputError, match=message):
        odpipe.export(ZONES, FLOWS, tmp_path / name, **options)
    assert not list(tmp_path.iterdir())


def test_no_flows_make_no_file(tmp_path):
    with pytest.raises(InputError, match="nothing to export"):
        odpipe.export(ZONES, FLOWS[:0], tmp_path / "a.csv")


def test_lines_say_how_many_commuters_they_leave_out(tmp_path, caplog):
    odpipe.export(ZONES, FLOWS, tmp_path / "a.gpkg")
    assert "their 8 commuters have no lines" in caplog.text


def test_a_scenario_needs_only_the_zones_of_the_state_that_is_exported(tmp_path, caplog):
    plan = pd.DataFrame(
        {"origin": ["2", "7", "10"], "destination": "2", "flow": [4, 0, 3], "base": [5, 6, 0]}
    )
    plan.to_csv(path := tmp_path / "plan.csv", index=False)
    before, after = (ZONES[ZONES["zone"].isin(["2", zone])] for zone in ("7", "10"))
    written = odpipe.export(after, path, tmp_path / "plan.omx")
    assert written.set_index("origin")["base"].to_dict() == {"2": 5, "7": 6, "10": 0}
    assert odpipe.export(after, path, tmp_path / "plan.xml")["flow"].sum() == 7
    assert odpipe.export(before, f"{path}:base", tmp_path / "base.csv", format="square")["flow"].sum() == 11
    odpipe.export(after, path, tmp_path / "plan.gpkg")
    assert "their 6 commuters have no lines" in caplog.text
    with pytest.raises(InputError, match="'10' is not a zone"):
        odpipe.export(before, path, tmp_path / "plan.omx")


@pytest.mark.parametrize("cells", [["12", "A7", "A7", "A7", "A7"], ["2018.06.30"] * 5, [3, "*", 4, 5, 6]])
def test_a_column_that_is_partly_numbers_is_left_out(tmp_path, caplog, cells):
    pd.testing.assert_frame_equal(odpipe.export(ZONES, FLOWS.assign(other=cells), tmp_path / "a.csv"), FLOWS)
    assert "column 'other'" in caplog.text


def test_flows_of_other_zones_are_refused(tmp_path):
    with pytest.raises(InputError, match="'10' is not a zone"):
        odpipe.export(ZONES[1:], FLOWS, tmp_path / "a.csv")
