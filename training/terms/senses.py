"""Which senses a form can have, and how likely people are to mean each."""

import math
import re
from collections import defaultdict
from functools import cache
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence
from wordfreq import zipf_frequency

from lexsem.models.terms.reading import ANY_POS, POS_BITS
from lexsem.models.terms.text import Case, key, stems
from lexsem.training.data import norms, wordnet
from lexsem.training.data.labels import table
from lexsem.training.data.wordnet import ancestors
from lexsem.training.teachers import embed

AMERICAN = [("our", "or"), (r"re\b", "er"), (r"([iy])s(e|ation|ing)", r"\1z\2"), ("[ao]e", "e"), ("ogue", "og"),
            ("ence", "ense"), ("ll", "l"), ("grey", "gray"), ("ould", "old"), (r"mme\b", "m")]  # fmt: skip
SAME_WORD_OVERLAP = 0.7  # the share of their senses that two spellings must have in common
LEXICOGRAPHER_FILES = 45
FOLDS = 5


class Candidate(NamedTuple):
    sense: int
    lemma: str
    pos: str
    rank: int
    count_in_corpus: int
    case: Case


@cache
def dictionary() -> tuple[dict[str, list[Candidate]], dict[str, tuple[str, int]]]:
    """Each form's candidates, and the forms that only stand for another: `geese`, `colour`."""
    net = wordnet.read()
    own = defaultdict(list)
    for (lemma, pos), senses in net.senses.items():
        for rank, sense in enumerate(senses, 1):
            case = min(Case.of(written) for written in net.synsets[sense].lemmas if written.lower() == lemma)
            own[key(lemma)].append(Candidate(sense, key(lemma), pos, rank, net.counts.get((lemma, sense), 0), case))
    inherited: dict[str, list[Candidate]] = defaultdict(list)
    plurals = {(form, "n"): [stem for stem in stems(form) if len(stem) > 2] for form in own}
    for (form, pos), lemmas in [*net.irregular.items(), *plurals.items()]:
        for lemma in map(key, lemmas):
            if pos != "a" and lemma != key(form):
                inherited[key(form)] += [c for c in own.get(lemma, []) if c.pos == pos and c.case == Case.LOWER]
    forms, aliases = {}, {}
    for form in sorted(own.keys() | inherited.keys()):
        candidates = [*own.get(form, []), *inherited.get(form, [])]
        if form not in own and len({c.lemma for c in candidates}) == 1:
            aliases[form] = candidates[0].lemma, ANY_POS if any(c.pos == "n" for c in candidates) else POS_BITS["v"]
        elif candidates:
            forms[form] = [c for at, c in enumerate(candidates) if all(c.sense != d.sense for d in candidates[:at])]
    for form, candidates in own.items():
        for american in {re.sub(*change, form) for change in AMERICAN} - {form}:
            ours, theirs = {c.sense for c in candidates}, {c.sense for c in own.get(american, [])}
            if len(ours & theirs) >= SAME_WORD_OVERLAP * len(ours | theirs):
                aliases[form] = american, ANY_POS
    return forms, aliases


def as_shown(form: str, candidate: Candidate) -> Candidate:
    """`pants` stays `pants` in a sense that is marked as plural. Such a sense has no rank under that lemma."""
    net = wordnet.read()
    synset = net.synsets[candidate.sense]
    plural = net.senses["plural", "n"][0] in synset.links.get(wordnet.USAGE, []) or "plural)" in synset.gloss
    return candidate._replace(lemma=form, rank=0) if plural and candidate.lemma != form else candidate


def features(forms: dict[str, list[Candidate]], glosses: Tensor) -> list[Tensor]:
    """For each form, a row of evidence for each of its candidates."""
    net, concreteness = wordnet.read(), norms.brysbaert()
    physical = net.senses["physical entity", "n"][0]
    kinds_below = torch.tensor([above for sense in range(len(net.synsets)) for above in ancestors(sense)])
    below = kinds_below.bincount(minlength=len(net.synsets)).log1p().tolist()
    tables = []
    for (form, candidates), word in zip(forms.items(), embed(list(forms)), strict=True):
        synsets = [net.synsets[c.sense] for c in candidates]
        close = (glosses[[c.sense for c in candidates]] @ word).tolist()
        parents = [(synset.parents or [c.sense])[0] for c, synset in zip(candidates, synsets, strict=True)]
        total = sum(c.count_in_corpus + 0.5 for c in candidates)
        rows = [
            [
                math.log((c.count_in_corpus + 0.5) / total),
                (c.count_in_corpus + 0.5) / total,
                math.log(c.rank),
                c.rank == 1,
                10 * closeness,
                10 * parent_closeness * bool(synset.parents),
                key(synset.lemmas[0]) == c.lemma,
                math.log(len(synset.lemmas)),
                math.log1p(sum(net.counts.get((lemma.lower(), c.sense), 0) for lemma in synset.lemmas)),
                below[c.sense],
                math.log1p(sum(map(len, synset.links.values()))),
                c.case != Case.LOWER,
                synset.is_instance,
                wordnet.USAGE in synset.links or wordnet.REGION in synset.links,
                wordnet.TOPIC in synset.links,
                c.pos == "v",
                c.pos == "a",
                c.lemma != form,
                c.lemma != form and c.pos == "v",
                c.lemma != form and zipf_frequency(form, "en") - zipf_frequency(c.lemma, "en"),
                physical in ancestors(c.sense) and concreteness.get(c.lemma, 4) - 3,
            ]
            for c, synset, closeness, parent_closeness in zip(
                candidates, synsets, close, (glosses[parents] @ word).tolist(), strict=True
            )
        ]
        files = F.one_hot(torch.tensor([synset.lexicographer_file for synset in synsets]), LEXICOGRAPHER_FILES)
        tables.append(torch.cat([torch.tensor(rows), files], dim=1))
    return tables


def fit_weights(evidence: Tensor, present: Tensor, meant: Tensor) -> Tensor:
    """A conditional logit over (forms, candidates, features)."""
    weights = torch.zeros(evidence.shape[2], requires_grad=True)
    optimiser = torch.optim.LBFGS([weights], max_iter=200, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimiser.zero_grad()
        log_probabilities = (evidence @ weights).masked_fill(~present, -1e4).log_softmax(1)
        value = 0.5 * weights.square().sum() - log_probabilities.masked_fill(~meant, -1e4).logsumexp(1).sum()
        value.backward()
        return value

    optimiser.step(loss)
    return weights.detach()


def priors(glosses: Tensor) -> tuple[dict[str, Tensor], Tensor, dict[str, float]]:
    """Each ambiguous form's log odds, the bonus for matching capitals, and the cross-validated accuracy."""
    net, (forms, _) = wordnet.read(), dictionary()
    ambiguous = {form: candidates for form, candidates in forms.items() if len(candidates) > 1}
    tables = dict(zip(ambiguous, features(ambiguous, glosses), strict=True))
    rows, answers = [], []
    for form, names in table("usual_senses"):
        ids = [name.rsplit(".", 2) for name in names.split()]
        usual = {net.senses[lemma.lower().replace("_", " "), pos][int(rank) - 1] for lemma, pos, rank in ids}
        candidates = ambiguous.get(key(form), [])
        if any(c.sense in usual for c in candidates):
            cased = torch.tensor([[c.case == Case.of(form) != Case.LOWER] for c in candidates])
            rows.append(torch.cat([tables[key(form)], cased], dim=1))
            answers.append(torch.tensor([c.sense in usual for c in candidates]))
    evidence, meant = pad_sequence(rows, batch_first=True), pad_sequence(answers, batch_first=True)
    present, fold = evidence.any(2), torch.arange(len(rows)) % FOLDS
    chosen = torch.zeros(len(rows), 1, dtype=torch.long)
    for test in (fold == k for k in range(FOLDS)):
        logits = evidence[test] @ fit_weights(evidence[~test], present[~test], meant[~test])
        chosen[test] = logits.masked_fill(~present[test], -torch.inf).argmax(1, keepdim=True)
    accuracy = {"ours": meant.gather(1, chosen).float().mean().item(), "first": meant[:, 0].float().mean().item()}
    weights = fit_weights(evidence, present, meant)
    feature_weights, case_bonus = weights[:-1], weights[-1].clone()
    return {form: (row @ feature_weights).log_softmax(0) for form, row in tables.items()}, case_bonus, accuracy
