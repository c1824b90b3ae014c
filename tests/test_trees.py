import pytest

from lexsem.training.data import trees


@pytest.mark.parametrize("tree", [trees.shopify, trees.mesh])
def test_no_name_of_a_tested_branch_trains(data, tree):
    tested, trained = ({node.name for node in tree(part)} for part in ("test", "train"))
    assert 0.03 < len(tested) / len(trained) < 0.3
    assert tested.isdisjoint(trained)


def test_no_title_of_a_tested_occupation_trains(data):
    tested, trained = ({title for job in trees.occupations(part) for title in job.titles} for part in ("test", "train"))
    assert len(tested) > 5000
    assert tested.isdisjoint(trained)
