"""Train the proposer and the ranker of /hypernyms, over a pair network that is already trained."""

import random
from collections import Counter
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional as F

from lexsem.models.api.tasks import HypernymOptions
from lexsem.models.entailment.hypernyms import HypernymConfig, HypernymModel, nouns_preferred
from lexsem.models.entailment.model import EntailmentModel
from lexsem.models.entailment.stored_kinds import StoredKinds
from lexsem.models.papers.word2attr import LayerConfig
from lexsem.models.runtime.arrays import tensor
from lexsem.models.runtime.devices import CPU
from lexsem.models.runtime.network import chunks
from lexsem.models.terms.lexicon import Lexicon
from lexsem.models.terms.qualities import as_qualities
from lexsem.models.terms.reading import Reading
from lexsem.models.terms.text import key
from lexsem.training.data import glossary, pairs
from lexsem.training.data.exclusions import Exclusions, held_out, held_out_from_pairs
from lexsem.training.data.labels import table
from lexsem.training.data.splits import is_drawn
from lexsem.training.device import current_device, mixed_precision
from lexsem.training.entailment import default
from lexsem.training.entailment.fine_tuning import coarsen
from lexsem.training.entailment.pair_sources import is_kept_for_ranker
from lexsem.training.evaluation.entailment import discovery_score
from lexsem.training.recipe import Run, Score, Trained, fit, shuffled

CATEGORIES = 1800  # the commonest hypernyms, which are the proposer's outputs
GOOD_GRADE = 7  # of 10, for a graded category to count as one that people would name
PUBLIC_REPEATS = 4  # of SemEval-2018's lists, which are few beside ours
LATER_NAME_TARGET = 0.6  # for a hypernym that people name, but not first
SCREEN_FORMS = 2000  # drawn from the dictionary, beside the ranker's terms
SCREENED_OUT = 0.02  # the share of the default lists' scores that the screen may lose
HypernymLists = list[tuple[str, list[str]]]  # terms, with the hypernyms that people would name, in order


def is_development(term: str) -> bool:
    """One term in sixteen is kept from the proposer of hypernyms, to fit their ranking on."""
    return is_drawn(key(term), one_in=16)


def hypernym_lists(excluded: Exclusions) -> tuple[HypernymLists, HypernymLists]:
    """Lists to learn proposals from, and lists to learn their ranking from."""
    excluded |= Exclusions.of(terms=[row[0] for row in table("modern_dev")])
    complete = [(entry.word, entry.kinds) for entry in glossary.words()]
    incomplete = [
        (member, [category.name, *category.broader])
        for category in glossary.categories()
        for member in category.members
    ]
    incomplete += [(entry.term, [entry.kind, entry.broader or entry.kind]) for entry in glossary.entries()]
    incomplete += [
        (term, [name for name in grades if grades[name] >= GOOD_GRADE])
        for term, grades in glossary.memberships("terms").items()
    ]
    public = pairs.semeval2018("train").items()
    for_proposer = [(term, names) for term, names in complete + incomplete if not is_development(term)]
    for_proposer += [(term, names) for term, names in public if not is_kept_for_ranker(term)] * PUBLIC_REPEATS
    for_ranker = [(term, names) for term, names in complete if is_development(term)]
    for_ranker += [(term, names) for term, names in public if is_kept_for_ranker(term)]

    def allowed(lists: HypernymLists) -> HypernymLists:
        """A list that lost one name would teach that nobody gives it, so the whole list goes."""
        return [
            (term, [key(name) for name in names])
            for term, names in lists
            if names and all(excluded.allows_pair(term, name) for name in names)
        ]

    return allowed(for_proposer), allowed(for_ranker)


def target(name: str, named: list[str]) -> float:
    return 1.0 if name == named[0] else LATER_NAME_TARGET * (name in named)


def fit_proposer(run: Run, model: HypernymModel, rows: HypernymLists) -> None:
    vectors, targets = run.vectors([term for term, _ in rows]), torch.zeros(len(rows), len(model.column))
    for row, (_, names) in enumerate(rows):
        known = [name for name in names if name in model.column]
        targets[row, [model.column[name] for name in known]] = torch.tensor([target(name, names) for name in known])
    targets /= targets.sum(1, keepdim=True).clamp(min=1).sqrt()

    def loss(batch: Tensor) -> Tensor:
        device = current_device()
        with mixed_precision():
            return F.cross_entropy(model.proposer(vectors[batch].to(device)), targets[batch].to(device))

    batches = partial(shuffled, len(rows), 256)
    fit(
        model.proposer,
        "hypernym proposals",
        batches=batches,
        loss=loss,
        epochs=12,
        rate=2e-3,
        decay=0.05,
        anneal=True,
    )


def fit_ranker(run: Run, model: HypernymModel, pair_network: EntailmentModel, rows: HypernymLists) -> None:
    with torch.no_grad():
        proposals = model.propose(run.space.terms(term for term, _ in rows))
        owners, places = model.wanted(proposals, screened=False)
        judged = model.judged(pair_network, proposals, owners, places)
    named = zip(owners, places, strict=True)
    targets = torch.tensor([target(proposals.names[row][place], rows[row][1]) for row, place in named])
    is_held_back = torch.tensor(owners) % 5 == 0
    training_rows, held_back = ((judged.valid & side).nonzero()[:, 0] for side in (~is_held_back, is_held_back))

    def loss(batch: Tensor) -> Tensor:
        device = current_device()
        logits = model.ranker(judged.inputs[batch].to(device))[:, 0]
        return F.binary_cross_entropy_with_logits(logits, targets[batch].to(device))

    fit(
        model.ranker,
        "hypernym ranks",
        batches=lambda: training_rows[torch.randperm(len(training_rows))].split(384),
        loss=loss,
        quality=lambda: -loss(held_back).item(),
        epochs=40,
        rate=3e-3,
    )


def fit_screen(run: Run, model: HypernymModel, pair_network: EntailmentModel, terms: list[str]) -> None:
    """The screen guesses, without the pair network, which proposals will reach the default list."""
    hints, scores, screen = [], [], model.screen
    assert screen is not None
    with torch.no_grad():
        for batch in chunks(terms, 256):
            proposals = model.propose(as_qualities(nouns_preferred(run.space.terms(batch))))
            hints.append(tensor(proposals.hints).flatten(0, 1))
            scores.append(model.scores(pair_network, proposals, screened=False).flatten())
    inputs, found = torch.cat(hints), torch.cat(scores)
    worth = found * (found >= model.config.threshold)  # the higher a kind scores, the more it would be missed

    def loss(batch: Tensor) -> Tensor:
        device = current_device()
        return F.binary_cross_entropy_with_logits(screen(inputs[batch].to(device))[:, 0], worth[batch].to(device))

    fit(screen, "screen", batches=partial(shuffled, len(inputs), 512), loss=loss, epochs=6, rate=1e-2, anneal=True)
    logits, order = screen(inputs)[:, 0].detach().sort()
    lost = worth[order].cumsum(0)
    model.configure(screen_cut=round(logits[int((lost < SCREENED_OUT * lost[-1]).sum())].item(), 3))


def learn(run: Run, pair_network: EntailmentModel, excluded: Exclusions) -> HypernymModel:
    """The ranker learns how far to trust the proposer on terms that are new to it."""
    for_proposer, for_ranker = hypernym_lists(excluded)
    counts = Counter(name for _, names in for_proposer + for_ranker for name in names if run.space.read(name).entry)
    categories = [name for name, _ in counts.most_common(CATEGORIES)]
    layer = LayerConfig(dimensions=run.space.dimensions, hidden=256, outputs=len(categories), dropout=0.2)
    model = HypernymModel(HypernymConfig(proposer=layer, categories=categories, screen_cut=0))
    model.priors[:-1] = torch.tensor([counts[name] for name in categories]).log()
    fit_proposer(run, model, for_proposer)
    coarsen(model.proposer)
    fit_ranker(run, model, pair_network, for_ranker)
    forms = random.Random(run.seed).choices(run.space.forms[1:], k=SCREEN_FORMS)
    fit_screen(run, model, pair_network, [term for term, _ in for_ranker] + forms)
    return model


def every_entry(lexicon: Lexicon) -> list[Reading]:
    return [Reading(form, form, entry, True) for entry, form in enumerate(lexicon.forms) if entry]


@torch.inference_mode()
def store_lists(run: Run, lexicon: Lexicon, model: HypernymModel) -> None:
    pair_network, config = run.bundle.network("entailment", EntailmentModel).to_serve(CPU), model.config
    lists = []
    for batch in chunks(every_entry(lexicon), 256):
        found = model.discover(pair_network, nouns_preferred(lexicon.embed(batch)), HypernymOptions(top_k=config.top_k))
        lists += [[kind for kind in kinds if kind.score >= config.threshold] for kinds in found]
    model.stored = StoredKinds.of(lists, run.bundle, threshold=config.threshold, top_k=config.top_k)
    model.configure(stored=model.stored.config)


def cross_validated(run: Run) -> list[Score]:
    """Neither network may see a test term of SemEval-2018, on either side of a pair."""
    pair_network = default.learn(run, "random", held_out())
    return [discovery_score(learn(run, pair_network, held_out()), pair_network, run.space, "test")]


def train(run: Run) -> Trained:
    scores = cross_validated(run) if run.cross_validate and run.preset == "default" else []
    torch.manual_seed(run.seed)
    model = learn(run, run.bundle.network("entailment", EntailmentModel), held_out_from_pairs())
    if isinstance(run.space, Lexicon) and run.preset == "default":
        store_lists(run, run.space, model)
    return Trained(model, ["labels", "semeval2018_task9"], scores)
