"""The table keeps parts of vectors, so each test compares it with the vectors worked out in full."""

import pytest
import torch
from torch.nn import functional as F

from lexsem.models.runtime.packing import unpack_nibbles
from lexsem.models.terms.sense_table import ANCESTOR_DECAY


@pytest.fixture
def lexicon(engine):
    return engine.networks.space


def sample(start, end, *shape):
    return torch.randint(start, end, shape, generator=torch.Generator().manual_seed(0))


def in_full(own, ancestors, steps):
    with_ancestors = own + ANCESTOR_DECAY ** steps.float() @ ancestors
    return F.normalize(torch.cat([own, F.normalize(with_ancestors, dim=0)]), dim=0)


def test_a_stored_sense_has_its_gloss_beside_the_mean_over_its_own_ancestors(lexicon):
    taxonomy, senses = lexicon.taxonomy, sample(0, len(lexicon.codes) - 1, 1000)
    parent_counts = set()
    for sense, vector in zip(senses.tolist(), lexicon.sense_vectors(senses), strict=True):
        run = slice(*taxonomy.starts[sense : sense + 2].tolist())
        rows = [sense, *taxonomy.inner[taxonomy.ancestors[run].long()].tolist()]
        glosses = F.normalize(unpack_nibbles(lexicon.codes[rows], lexicon.steps))
        assert torch.allclose(vector, in_full(glosses[0], glosses[1:], taxonomy.steps[run]), atol=1e-3)
        parent_counts.add(int((taxonomy.steps[run] == 1).sum()))
    assert parent_counts >= {0, 1, 2}


def test_so_has_an_added_sense(lexicon):
    senses = sample(len(lexicon.codes), len(lexicon.table), 300)
    for sense, vector in zip(senses.tolist(), lexicon.sense_vectors(senses), strict=True):
        steps = lexicon.taxonomy.ancestors_of(sense)
        glosses = lexicon.gloss_vectors(torch.tensor([sense, *steps]))
        assert torch.allclose(vector, in_full(glosses[0], glosses[1:], torch.tensor([*steps.values()])), atol=1e-3)


def test_the_empty_sense_is_zero(lexicon):
    assert not lexicon.sense_vectors(torch.tensor(len(lexicon.codes) - 1)).any()


def test_a_mixture_is_the_weighted_sum_of_the_vectors_and_its_shares_can_be_trained(lexicon):
    senses, shares = sample(0, len(lexicon.table), 50, 5), sample(0, 5, 50, 5).float().softmax(1).requires_grad_()
    quick, slow = lexicon.mixed(senses, shares), (shares[..., None] * lexicon.sense_vectors(senses)).sum(1)
    assert torch.allclose(quick, slow, atol=1e-3)
    gradients = [torch.autograd.grad(vectors.square().sum(), shares)[0] for vectors in (quick, slow)]
    assert torch.allclose(*gradients, atol=0.01)


@pytest.mark.parametrize("pos", [None, "noun", "verb"])
def test_rare_senses_are_the_next_that_weighing_gives(lexicon, pos):
    readings = [lexicon.read(word, pos=pos) for word in ("run", "head", "crane", "bat", "dog", "break", "spoon")]
    candidates, weights = map(torch.from_numpy, lexicon.embed(readings).all_senses)
    weighed, logits = lexicon.weigh(readings, None)
    order = logits.argsort(descending=True, stable=True)[:, : weights.shape[1]]
    is_open = logits.gather(1, order).isfinite()
    assert torch.equal(weights > 0, is_open)
    assert torch.equal(candidates[is_open], weighed.gather(1, order)[is_open])
