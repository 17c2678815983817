from odpipe.io.ids import distinct_zones, match_ids


def test_ids_match_across_spellings_unless_that_is_ambiguous():
    zones = ["0101", "7", "07", "101.10", "O'Hare", "Mill End", "100"]
    ids = ["101", "7", "007", "101.1", "O\u2019Hare", "MILL  END", "1", "100.0"]
    assert match_ids(ids, zones).tolist() == [0, 1, -1, 3, 4, 5, -1, 6]
    assert distinct_zones([["0101", "7", "07"], ["101", "7"]]).tolist() == ["0101", "07", "7"]
