from collections import Counter

import pytest

from lexsem.training.data import sources
from lexsem.training.evaluation import semeval

FILTER = ("air", "filter")
GOLD = {FILTER: Counter({"a filter for the air": 3, "filter for air": 1, "filters that clean air": 2})}


@pytest.mark.parametrize(
    ("templates", "expected"),
    [
        (semeval.TASK_BASELINE, (0.134560, 0.395338, 10)),
        (["H of M"], (0.030130, 0.848759, 1)),
        (["H of M"] * 10, (0.060993, 0.848759, 10)),
    ],
)
def test_known_answers(data, templates, expected):
    gold = {}  # the rows exactly as they stand: three stray control characters move the fourth decimal
    for modifier, head, paraphrase, count in sources.rows("semeval2013/test_gold.txt"):
        gold.setdefault((modifier, head), Counter())[paraphrase] += int(count)
    assert semeval.Scorer(gold)(semeval.constant(templates, gold)) == pytest.approx(expected, abs=1e-6)


def test_words_match_by_prefix():
    assert semeval.word_match("cut", "cuts") == (6 / 7) ** 2
    assert semeval.word_match("on", "onto") == semeval.word_match("con", "conceptualisations") == 0


def test_a_gold_row_is_taken_once_and_weighed_by_rank():
    assert semeval.Scorer(GOLD)({FILTER: ["filter for air"] * 2}) == pytest.approx((1 / (1 + 8 / 9), 1, 2))


def test_the_two_nouns_alone_and_no_answer_score_nothing():
    assert semeval.Scorer(GOLD)({FILTER: ["filter of air", "filter", ""]})[:2] == (0, 0)
    assert semeval.Scorer(GOLD)({}) == (0, 0, 0)


def test_attested_precision_counts_distinct_specific_outputs():
    outputs = {FILTER: ["filter is for air", "The filter which clean airs", "filters clean air", "filter eats air"]}
    assert [semeval.attested_precision(outputs, GOLD, k) for k in (1, 2, 5)] == [1, 1 / 2, 1 / 5]
    assert semeval.attested_precision({}, GOLD, 1) == 0
