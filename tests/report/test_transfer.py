import pytest

from odpipe.maps.style import house_style, save
from odpipe.report.charts import Chart
from odpipe.report.tables import Table
from odpipe.report.transfer import transfer_items
from odpipe.settings import load_settings

SCORES = "rmse,smape,cpc,rmse_std,smape_std,cpc_std,masks"
FILES = {
    "table": f"""scenario,model,cells,{SCORES},known_flows,known_from,hidden_features,status
        a-b,gravity,all,9,0.5,0.7,1,0.1,0.01,3,10000,all,40,ok
        a-b,ce_ofp,all,8,0.6,0.6,1,0.1,0.02,3,10000,all,40,ok
        a-b,ce_ofp,nonzero,7,0.4,0.8,2,0.2,0.03,3,10000,all,40,ok
        a-b,gravity,nonzero,6,0.3,0.9,2,0.2,0.04,3,10000,all,40,ok
        a-b,gat_target,all,,,,,,,,,,,not run: no flow is known
        a-c,gravity,all,,,,,,,,,,,not run: there are no flows""",
    "ablations": "scenario,model",
    "reconstruction": """scenario,model,mse,log_likelihood,mse_std,log_likelihood_std,masks
        a-b,ae,0.5,,,,1
        a-b,vae,0.6,-1.1,,,1""",
    "causal_graph": """city,cause,effect,weight
        06037,population,poi_cafe,0.4
        06037,population,poi_food,-0.2
        06037,poi_cafe,poi_food,0.9""",
    "curves": f"""scenario,experiment,value,model,cells,{SCORES}
        a-b,known_flows,1000,ce_ofp,nonzero,5,1,1,,,,1
        a-b,known_flows,0,ce_ofp,nonzero,9,1,1,,,,1
        a-b,known_flows,0,ce_ofp,all,2,1,1,,,,1
        a-b,beta,0.1,ce_ofp,nonzero,4,1,1,,,,1""",
}


def present(root):
    with house_style():
        items = list(transfer_items(root))
        charts = {item.name: item.figure for item in items if isinstance(item, Chart)}
        for figure in charts.values():
            save(figure, root / "figure.png", synthetic=True)
    return items, [item for item in items if isinstance(item, Table)], charts


@pytest.fixture(scope="module")
def shown(tmp_path_factory):
    root = tmp_path_factory.mktemp("shown")
    (root / "transfer").mkdir()
    for name, text in FILES.items():
        (root / "transfer" / f"{name}.csv").write_text("\n".join(map(str.strip, text.splitlines())))
    return present(root)


def test_tables_join_both_kinds_of_cells_and_name_what_did_not_run(shown):
    items, (flows, reconstruction), _ = shown
    gravity = dict(zip(flows.header, flows.rows[0], strict=True))
    assert gravity["RMSE, all cells"] == ("9.00 ± 1.00", False)
    assert gravity["CPC, non-zero cells"] == ("0.900 ± 0.040", True)
    assert [[cell.text for cell in row] for row in reconstruction.rows] == [
        ["ae", "0.500", ""],
        ["vae", "0.600", "−1.100"],
    ]
    assert "The scenario a-c was not run: there are no flows." in items
    assert "In the scenario a-b, these models were not run: no flow is known (gat_target)." in items


def test_charts_draw_what_is_built(shown):
    *_, charts = shown
    assert list(charts) == ["causal_graph_06037", "transfer_data_a-b", "transfer_settings_a-b"]
    assert list(charts["transfer_data_a-b"].axes[0].lines[0].get_ydata()) == [9, 5]
    assert charts["causal_graph_06037"].axes[0].get_title("left").startswith("The 2 strongest")


@pytest.mark.slow
def test_the_files_that_the_experiments_write_are_all_shown():
    from odpipe.transfer.experiments.study import Study
    from odpipe.transfer.experiments.tables import ensure_tables

    study = Study(load_settings(dataset="sample", masks=1, experiments="graph_overlap,latent_size"))
    study.dataset.build(study.states)
    ensure_tables(study)
    _, tables, charts = present(study.root)
    assert [table.title.split()[0] for table in tables] == ["Flows", "Reconstruction", "Ablations", "Overlap"]
    kinds = {"_".join(name.split("_")[:2]) for name in charts}
    assert kinds == {
        "causal_graph",
        "causal_search",
        "transfer_spread",
        "transfer_training",
        "transfer_settings",
    }
