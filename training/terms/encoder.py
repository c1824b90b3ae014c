"""Train the encoder in two stages: on public data with WordNet alone, and then on today's text and dictionary."""

import random
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain, cycle, islice

import torch
from torch import Tensor
from torch.nn import functional as F

from lexsem.models.terms.context import Passage
from lexsem.models.terms.encoder import Encoder
from lexsem.models.terms.lexicon import Lexicon
from lexsem.training.algebra import ridge
from lexsem.training.data import categories, sense_examples
from lexsem.training.data.exclusions import Exclusions, held_out
from lexsem.training.data.labels import table
from lexsem.training.data.sense_examples import SenseExample
from lexsem.training.device import mixed_precision
from lexsem.training.recipe import Run, Score, Trained, fit
from lexsem.training.terms import training_set
from lexsem.training.terms.cross_validation import hidden_word_scores, hidden_words
from lexsem.training.terms.objectives import Sorting, sense_loss, shuffled_cycle, term_loss, text_loss
from lexsem.training.terms.student import Student
from lexsem.training.terms.training_set import TermTargets, teacher_vectors

TERM_WEIGHT, SENSE_WEIGHT, TEXT_WEIGHT = 6.0, 0.8, 0.3  # beside classification's 1
OWN_STATE_SHARE = 0.65  # of its weight, that a word's own state keeps beside the topic
SCALAR_OUTPUTS = 2  # of `Encoder.to_term`, after its vector
Loss = Callable[[], Tensor]


def tune(lexicon: Lexicon, name: str, losses: Sequence[Loss], steps: int, rate: float) -> None:
    """Each step takes one batch of every objective."""

    def loss(_: int) -> Tensor:
        with mixed_precision():
            return torch.stack([each().float() for each in losses]).sum()

    size = min(steps, 10)  # of an epoch, which here is only a mark on the progress bar
    fit(lexicon, name, batches=lambda: range(size), loss=loss, epochs=steps // size, rate=rate, decay=0.01, anneal=True)


@torch.no_grad()
def initialise_outputs(student: Student, terms: TermTargets, texts: Sequence[str]) -> None:
    """Start the output layers at their least-squares fit."""
    rows = terms.rates.multinomial(8000)
    pooled = student.eval().pooled([Passage(tuple(terms.texts[row].split())) for row in rows]).own
    weights = ridge(pooled, terms.targets[rows].float(), 10)
    weight, bias, padding = weights[:-1], weights[-1], (0, SCALAR_OUTPUTS)
    student.to_term.load_state_dict({"weight": F.pad(weight, padding).T, "bias": F.pad(bias, padding)})
    student.to_evidence.load_state_dict({"weight": weight.T / 2, "bias": bias / 2})
    student.to_topic.load_state_dict({"weight": 0 * weight.T, "bias": 0 * bias})
    student.to_topic.requires_grad_(False)  # until `initialise_topics`
    student.to_text.load_state_dict({"weight": torch.eye(student.config.width), "bias": 0 * student.to_text.bias})
    pooled = student.text_vectors(texts)
    change = ridge(pooled, teacher_vectors(texts) - pooled, 1)
    student.to_text.weight.add_(change[:-1].T)
    student.to_text.bias.add_(change[-1])


@torch.no_grad()
def initialise_topics(student: Student) -> None:
    """Once the encoder can place a term, the same layer can say what a sentence is about."""
    vector_outputs = {name: values[:-SCALAR_OUTPUTS] for name, values in student.to_term.state_dict().items()}
    student.to_topic.load_state_dict(vector_outputs)
    student.to_topic.requires_grad_(True)
    student.to_evidence.weight.mul_(OWN_STATE_SHARE)
    student.to_evidence.bias.mul_(OWN_STATE_SHARE)


def general_texts(rng: random.Random) -> Iterator[str]:
    texts = training_set.general_texts()
    teacher_vectors(texts)  # which caches them
    return shuffled_cycle(texts, rng)


def sense_objective(
    lexicon: Lexicon, sources: Sequence[tuple[list[list[SenseExample]], int]], rng: random.Random
) -> Loss:
    """`sources` pairs sentences, each with its examples, and how many of them a batch takes."""
    streams = [(shuffled_cycle(sentences, rng), size) for sentences, size in sources]

    def loss() -> Tensor:
        sentences = (sentence for stream, size in streams for sentence in islice(stream, size))
        return SENSE_WEIGHT * sense_loss(lexicon, list(chain(*sentences)))

    return loss


def one_per_sentence(examples: list[SenseExample], excluded: Exclusions) -> list[list[SenseExample]]:
    return [[example] for example in examples if excluded.allows_term(example.form)]


def alternating(*losses: Loss, weight: float = 1) -> Loss:
    turns = cycle(losses)
    return lambda: weight * next(turns)()


def taxonomy_objective(encoder: Encoder, groups: int, rng: random.Random) -> Loss:
    """One taxonomy a step, in turn."""
    jobs = Sorting(categories.occupations(), rng, most_texts=24)
    others = (categories.products(), categories.tools(), categories.kinds(), categories.medicine())
    products, tools, kinds, medicine = (Sorting(source, rng, most_texts=9) for source in others)
    turns = (jobs, products, tools, jobs, kinds, medicine)
    return alternating(*(partial(each.loss, encoder, groups) for each in turns))


def first_stage(run: Run, student: Student, excluded: Exclusions) -> None:
    """SemCor knows only WordNet's senses, so no other may compete with them."""
    rng, lexicon = random.Random(run.seed), Lexicon(run.bundle.tensors["lexicon"], student)
    terms = training_set.joined([training_set.dictionary_terms(lexicon), training_set.noise(lexicon, rng)], excluded)
    texts = general_texts(rng)
    initialise_outputs(student, terms, list(islice(texts, 3000)))
    sentences = [
        (sense_examples.semcor(lexicon, "train"), 26),
        (one_per_sentence(sense_examples.from_wordnet(lexicon, "train"), excluded), 20),
    ]
    losses = [
        lambda: TERM_WEIGHT * term_loss(lexicon, terms, 128),
        lambda: TEXT_WEIGHT * text_loss(student, list(islice(texts, 16))),
        sense_objective(lexicon, sentences, rng),
        taxonomy_objective(student, 4, rng),
    ]
    for steps in 700, 1000:  # the rate falls to 0 over each, and then starts again
        tune(lexicon, "encoder, first stage", losses, steps, rate=3e-4)


def second_stage(run: Run, student: Student, lexicon: Lexicon, excluded: Exclusions) -> None:
    """`lexicon` is the whole dictionary, less any words that a test hides."""
    rng, whole = random.Random(run.seed + 1), dictionary(run)
    known = [training_set.dictionary_terms(whole), training_set.defined_terms(whole)]
    others = [
        training_set.part_terms(whole),
        training_set.undefined_terms(whole, known),
        training_set.noise(whole, rng),
    ]
    terms, texts = training_set.joined(known + others, excluded), general_texts(rng)
    shops, trades = (Sorting(categories.model_labelled(source, "train"), rng) for source in ("shops", "trades"))
    sentences = [
        (sense_examples.semcor(whole, "train"), 8),
        (one_per_sentence(sense_examples.from_wordnet(whole, "train"), excluded), 8),
        (one_per_sentence(sense_examples.model_labelled("train"), excluded), 10),
        (one_per_sentence(sense_examples.modern(whole, "train"), excluded), 3),
        (one_per_sentence(sense_examples.from_titles(whole), excluded), 8),
    ]
    initialise_topics(student)
    student.configure(rank_weight=0.3)
    lexicon.encoder, lexicon.roles = student, None
    losses = [
        lambda: TERM_WEIGHT * term_loss(lexicon, terms, 224),
        lambda: TEXT_WEIGHT * text_loss(student, list(islice(texts, 10))),
        sense_objective(lexicon, sentences, rng),
        lambda: shops.loss(student, 4),
        alternating(lambda: trades.loss(student, 3), taxonomy_objective(student, 3, rng), weight=0.6),
    ]
    tune(lexicon, "encoder, second stage", losses, steps=800, rate=2.5e-4)


def distil(run: Run, lexicon: Lexicon, excluded: Exclusions) -> Encoder:
    """Train an encoder, which becomes the lexicon's."""
    student = Student.pretrained(lexicon.dimensions)
    first_stage(run, student, excluded)
    second_stage(run, student, lexicon, excluded)
    student.configure(rank_weight=0.6)  # running text keeps to the common senses more than the examples do
    lexicon.encoder = student.rounded()
    return lexicon.encoder


def dictionary(run: Run) -> Lexicon:
    lexicon = run.bundle.space()
    assert isinstance(lexicon, Lexicon)
    return lexicon


def cross_validated(run: Run, excluded: Exclusions) -> list[Score]:
    hidden, lexicon = hidden_words(), dictionary(run)
    lexicon.index = {form: entry for form, entry in lexicon.index.items() if hidden.allows_term(form)}
    distil(run, lexicon, excluded | hidden)
    return hidden_word_scores(run, lexicon)


def train(run: Run) -> Trained:
    excluded = held_out() | Exclusions.of(terms=[row[0] for row in table("modern_dev")])
    scores = cross_validated(run, excluded) if run.cross_validate else []
    torch.manual_seed(run.seed)
    data = ["wordnet", "semcor", "labels", "gajbhiye", "wordfreq", "shopify", "onet", "mesh", "wiktionary", "mondo"]
    return Trained(distil(run, dictionary(run), excluded), data, scores)
