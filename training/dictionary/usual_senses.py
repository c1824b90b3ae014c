"""What people mean by each ambiguous word alone. Our labels say so for frequent words, and a model for the rest."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from lexsem.models.terms.extension import Extension
from lexsem.models.terms.lexicon import Lexicon
from lexsem.models.terms.reading import POS_BITS
from lexsem.models.terms.sense_ids import ADDED_ID
from lexsem.models.terms.text import Case, key
from lexsem.models.terms.weighing import NEW_NAME_BONUS
from lexsem.training.data import glossary, people
from lexsem.training.data.labels import table
from lexsem.training.recipe import Score
from lexsem.training.terms.senses import fit_weights

MARGIN = 1.2  # in log odds, by which a labelled sense leads
LEAST_PRIOR = -5.5  # of a new sense, so that a sentence or a hint can still bring it out
MOST_LOWERED = 1.5  # by the model, for the same reason
KIND_FEATURES = 4
COSINE_SCALE = 10  # cosines differ little, and the fit penalises large weights


class SenseLabel(NamedTuple):
    entry: int
    case: Case
    meant: Tensor  # for each of the entry's candidates. Senses that are nearly equal may all be right
    best: int  # the place of the first that the label names


def labels(lexicon: Lexicon, name: str) -> Iterator[SenseLabel]:
    rows = {name: row for row, name in enumerate(lexicon.sense_ids)}

    def sense(name: str) -> int:
        return rows[name] if name in rows else int(lexicon.on_host.sense[lexicon.read(name).candidate])

    for form, names in table(name):
        entry = lexicon.index.get(key(form), 0)
        wanted = [sense(each) for each in names.split() if each in rows or not ADDED_ID.fullmatch(each)]
        senses = lexicon.on_host.sense[lexicon.candidates_of(entry)].tolist()
        if len(senses) > 1 and (named := [each for each in wanted if each in senses]):
            meant = torch.tensor([each in named for each in senses])
            yield SenseLabel(entry, Case.of(form), meant, senses.index(named[0]))


def stated_kinds() -> dict[str, list[str]]:
    """What our other label files say that each word is a kind of, the first named first."""
    kinds = defaultdict[str, list[str]](list)
    for word in glossary.words():
        kinds[key(word.word)] += word.kinds + word.synonyms
    for source in "things", "words", "terms":
        for term, names in glossary.clear_memberships(source).items():
            kinds[key(term)] += names
    for category in glossary.categories():
        for member in category.members:
            kinds[key(member)].append(category.name)
    return kinds


def kind_features(lexicon: Lexicon, senses: Tensor, kinds: list[str]) -> Tensor:
    """(senses, 4): how well each fits the first of a word's stated kinds and all of them, by path and by vector."""
    entries = [entry for kind in kinds if (entry := lexicon.find(kind)[0])]
    if not entries:
        return torch.zeros(len(senses), KIND_FEATURES)
    above = lexicon.taxonomy.above[senses]
    of_kinds = [lexicon.sense[lexicon.starts[entry] : lexicon.starts[entry + 1]] for entry in entries]
    has_path = torch.stack([torch.isin(above, each).any(1) for each in of_kinds], dim=1).float()
    usual = lexicon.sense_vectors(lexicon.rows(lexicon.usual_candidates[entries, 0]))
    closeness = COSINE_SCALE * lexicon.sense_vectors(senses) @ usual.T
    return torch.stack([has_path[:, 0], has_path.mean(1), closeness[:, 0], closeness.mean(1)], dim=1)


def features(lexicon: Lexicon) -> Tensor:
    """(candidates, features). The first is the prior so far."""
    senses, kinds = lexicon.sense.long(), stated_kinds()
    by_kind = torch.zeros(len(senses), KIND_FEATURES)
    for form, names in kinds.items():
        if len(run := lexicon.candidates_of(lexicon.index.get(form, 0))) > 1:
            by_kind[run.start : run.stop] = kind_features(lexicon, senses[run.start : run.stop], names)
    is_new, is_name = senses >= len(lexicon.codes), lexicon.case > 0
    tops = [people.sense_rows()[name] for name in ("artifact.n.01", "food.n.01", "food.n.02", "person.n.01")]
    is_below = [(lexicon.taxonomy.above == top).any(1)[senses] for top in tops]
    flags = [is_new, is_name, lexicon.pos == POS_BITS["v"], lexicon.pos == POS_BITS["a"], *is_below]
    return torch.cat([lexicon.prior.float()[:, None], by_kind, torch.stack(flags, dim=1).float()], dim=1)


def case_bonuses(lexicon: Lexicon, label: SenseLabel) -> Tensor:
    """What the label's capitals add to each candidate."""
    run = list(lexicon.candidates_of(label.entry))
    bonus = torch.where(lexicon.sense[run] < len(lexicon.codes), lexicon.case_bonus, NEW_NAME_BONUS)
    return bonus * ((lexicon.case[run] == label.case) & (label.case > 0))


def predicted_priors(lexicon: Lexicon, known: list[SenseLabel]) -> Tensor:
    """Every candidate's log odds, by a conditional logit. It keeps the old priors' scale, which others rely on."""
    evidence, lower_case = features(lexicon), [label for label in known if not label.case]
    rows = pad_sequence([evidence[list(lexicon.candidates_of(label.entry))] for label in lower_case], batch_first=True)
    meant = pad_sequence([label.meant for label in lower_case], batch_first=True)
    present = pad_sequence([torch.ones_like(label.meant) for label in lower_case], batch_first=True)
    weights = fit_weights(rows, present, meant)
    logits, old = normalised(lexicon, evidence @ (weights / weights[0])), lexicon.prior.float()
    return torch.where(lexicon.is_slur, old, logits.maximum(old - MOST_LOWERED))


def normalised(lexicon: Lexicon, logits: Tensor) -> Tensor:
    entries = lexicon.candidate_entries()
    totals = torch.zeros(len(lexicon.forms)).index_add(0, entries, logits.exp())
    return logits - totals.log()[entries]


def capped_by_wordnet(lexicon: Lexicon, logits: Tensor) -> Tensor:
    """Only a label lets a new sense displace the usual one of an old word, even where it is a name with its capital."""
    is_new, entries = lexicon.sense >= len(lexicon.codes), lexicon.candidate_entries()
    best = torch.full((len(lexicon.forms),), -torch.inf)
    best.scatter_reduce_(0, entries[~is_new], logits[~is_new], "amax")
    most = best[entries] - MARGIN - NEW_NAME_BONUS * (lexicon.case > 0)
    return torch.where(is_new & most.isfinite(), logits.minimum(most), logits)


def names_by_capital(lexicon: Lexicon) -> Iterator[SenseLabel]:
    """Where a capital makes a word one of WordNet's names, as it does `Turkey`, the new priors must keep that."""
    entries, is_name = lexicon.candidate_entries(), (lexicon.case > 0) & (lexicon.sense < len(lexicon.codes))
    for entry, case in torch.stack([entries, lexicon.case.long()], dim=1)[is_name].unique(dim=0).tolist():
        run = lexicon.candidates_of(entry)
        if len(run) > 1:
            label = SenseLabel(entry, Case(case), lexicon.case[run.start : run.stop] == case, 0)
            best = int((lexicon.prior[run.start : run.stop] + case_bonuses(lexicon, label)).argmax())
            if label.meant[best] and not label.meant.all():
                yield label._replace(best=best)


def plurals_like_singulars(lexicon: Lexicon, logits: Tensor) -> Tensor:
    """`bats` has an entry of its own. What it gives to the senses of `bat` is shared out as `bat` shares it."""
    entries, lemmas = lexicon.candidate_entries(), lexicon.lemma.long()
    own = dict(zip(zip(entries.tolist(), lexicon.sense.tolist(), strict=True), logits.tolist(), strict=True))
    groups = defaultdict[tuple[int, int, int], list[int]](list)
    for each in (lemmas != entries).nonzero()[:, 0].tolist():
        groups[int(entries[each]), int(lemmas[each]), int(lexicon.on_host.pos[each])].append(each)
    logits = logits.clone()
    for (_, lemma, _), run in groups.items():
        shares = torch.tensor([own.get((lemma, sense), LEAST_PRIOR) for sense in lexicon.on_host.sense[run].tolist()])
        logits[run] = shares.log_softmax(0) + logits[run].logsumexp(0)
    return logits


def with_labels(lexicon: Lexicon, logits: Tensor, known: list[SenseLabel]) -> Tensor:
    """Raise each labelled sense until it leads. Labels with capitals come last, since their rivals may have risen."""
    logits = logits.clone()
    for label in sorted(known, key=lambda label: label.case):
        run = lexicon.candidates_of(label.entry)
        own, scores = logits[run.start : run.stop], logits[run.start : run.stop] + case_bonuses(lexicon, label)
        bonus = float(scores[label.best] - own[label.best])
        margin = min(MARGIN, bonus - MARGIN) if bonus else MARGIN  # or it would lead without its capital too
        least = scores.masked_fill(label.meant, -torch.inf).max() + margin
        if scores[label.meant].max() < least:
            own[label.best] += least - scores[label.best]
    return logits


def accuracy(lexicon: Lexicon, logits: Tensor, tested: list[SenseLabel]) -> float:
    scores = (logits[list(lexicon.candidates_of(label.entry))] + case_bonuses(lexicon, label) for label in tested)
    return sum(bool(label.meant[each.argmax()]) for label, each in zip(tested, scores, strict=True)) / len(tested)


def correct(lexicon: Lexicon, extension: Extension) -> Score:
    """Replace the extension's priors. The lexicon is extended with it on the way."""
    lexicon.extend(extension)
    known = [*labels(lexicon, "usual_senses"), *labels(lexicon, "usual_senses_frequent")]
    by_model = normalised(lexicon, capped_by_wordnet(lexicon, predicted_priors(lexicon, known)))
    labelled = {(label.entry, label.case) for label in known}
    known += [label for label in names_by_capital(lexicon) if (label.entry, label.case) not in labelled]
    logits = plurals_like_singulars(lexicon, with_labels(lexicon, by_model, known))
    logits = normalised(lexicon, with_labels(lexicon, logits, known))  # a plural may have a label of its own
    extension.priors = torch.where(lexicon.sense < len(lexicon.codes), logits, logits.clamp(min=LEAST_PRIOR))
    tested = list(labels(lexicon, "usual_senses_test"))
    measure = "Usual sense of an ambiguous form that no label covers, accuracy (model-labelled)"
    before = accuracy(lexicon, lexicon.prior.float(), tested)
    return Score(measure, accuracy(lexicon, extension.priors, tested), "the lexicon's own priors", before)
