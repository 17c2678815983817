import numpy as np
from torch_geometric.loader import DataLoader

from tests.support import make_area


def test_graphs_batch_with_their_pairs_and_have_no_nan():
    areas = [make_area(4), make_area(6)]
    areas[1].features[2, 5] = np.nan
    (batch,) = DataLoader([area.to_pyg() for area in areas], batch_size=2)
    assert batch.x.isfinite().all()
    assert (~batch.x_known).nonzero().tolist() == [[6, 5]]
    matrix, touching = np.zeros((10, 10)), np.zeros((10, 10), dtype=bool)
    matrix[tuple(batch.od_index)], touching[tuple(batch.edge_index)] = batch.y, True
    np.testing.assert_array_equal(matrix[4:, 4:], areas[1].flows)
    np.testing.assert_array_equal(touching[4:, 4:], areas[1].adjacent)
    assert not matrix[:4, 4:].any()
    assert areas[0].without_flows().to_pyg().y is None
