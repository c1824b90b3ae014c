"""Distil the encoder: the first layers of a small sentence model, tuned to predict the lexicon from spelling."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from lexsem.models.runtime.packing import pack_nibbles, pack_strings
from lexsem.models.terms.encoder import MAX_TOKENS, Encoded, Encoder, EncoderConfig
from lexsem.models.terms.lexicon import Lexicon
from lexsem.models.terms.reading import Reading
from lexsem.training.algebra import ridge
from lexsem.training.data import sense_examples
from lexsem.training.data.exclusions import Exclusions, held_out
from lexsem.training.data.labels import table
from lexsem.training.data.sense_examples import SenseExample
from lexsem.training.device import current_device, mixed_precision
from lexsem.training.recipe import Run, Score, Trained, fit, shuffled
from lexsem.training.teachers import pretrained
from lexsem.training.terms import training_set
from lexsem.training.terms.cross_validation import hidden_word_scores, hidden_words

STUDENT = "sentence-transformers/all-MiniLM-L6-v2"
LAYERS = [0, 1, 2, 3, 4]
EPOCHS = 4
BATCH = 384
SENTENCES_IN_BATCH = 40
PRIOR_IN_TRAINING = 0.1  # examples dwell on rare senses, and the encoder must not learn to undo the prior
RENAMED = {
    "mix": "attention.output.dense",
    "norm1": "attention.output.LayerNorm",
    "expand": "intermediate.dense",
    "contract": "output.dense",
    "norm2": "output.LayerNorm",
}


@torch.no_grad()
def student(dimensions: int) -> Encoder:
    """The word pieces are frozen at four bits before tuning, so the layers learn to live with the rounding."""
    tokenizer, model = pretrained(STUDENT, "AutoModel")
    kept = {piece: row for piece, row in sorted(tokenizer.vocab.items()) if piece.isascii() and "unused" not in piece}
    pieces, embeddings = pack_strings(kept), model.embeddings
    encoder = Encoder(
        EncoderConfig(dimensions=dimensions, vocabulary=len(kept), vocabulary_bytes=len(pieces), layers=len(LAYERS))
    )
    rows = embeddings.word_embeddings.weight[list(kept.values())].float().cpu()
    codes, steps = pack_nibbles(rows - rows.mean(0))
    encoder.load_state_dict({"pieces": pieces, "centre": rows.mean(0), "codes": codes, "steps": steps}, strict=False)
    encoder.positions.copy_(
        embeddings.position_embeddings.weight[:MAX_TOKENS] + embeddings.token_type_embeddings.weight[0]
    )
    encoder.norm.load_state_dict(embeddings.LayerNorm.state_dict())
    for layer, source in zip(encoder.layers, LAYERS, strict=True):
        theirs, state = model.encoder.layer[source].state_dict(), dict[str, Tensor]()
        for kind in ("weight", "bias"):
            state |= {f"{ours}.{kind}": theirs[f"{name}.{kind}"] for ours, name in RENAMED.items()}
            state[f"attention.{kind}"] = torch.cat(
                [theirs[f"attention.self.{name}.{kind}"] for name in ("query", "key", "value")]
            )
        layer.load_state_dict(state)
    return encoder


class EncoderData(NamedTuple):
    terms: list[Reading]  # each read as if the dictionary lacked it
    targets: Tensor  # (terms, dimensions), zero for noise
    rates: Tensor  # how often each term is seen in an epoch
    development_terms: Tensor  # rows of `terms`
    sentences: list[SenseExample]
    development_sentences: list[SenseExample]


def gather(run: Run, lexicon: Lexicon, excluded: Exclusions) -> EncoderData:
    whole = Lexicon(run.bundle.tensors["lexicon"]).eval()  # `lexicon` may lack the words of a test
    known = [training_set.dictionary_terms(whole), training_set.defined_terms(whole)]
    sources = [*known, training_set.undefined_terms(whole, known), training_set.noise(whole, 60000, run.seed)]
    terms = [lexicon.unlisted(text) for source in sources for text in source.texts]
    allowed = torch.tensor([excluded.allows_term(term.text) for term in terms])
    rates = torch.cat([source.rates for source in sources]) * allowed
    development_terms = (rates > 0.3).float().multinomial(1000)
    rates[development_terms] = 0
    sentences = sense_examples.from_wordnet(whole, "train") + 3 * sense_examples.model_labelled("train")
    return EncoderData(
        terms=terms,
        targets=torch.cat([source.targets for source in sources]),
        rates=rates,
        development_terms=development_terms,
        sentences=[sentence for sentence in sentences if excluded.allows_term(sentence.form)],
        development_sentences=sense_examples.model_labelled("dev"),
    )


def start_outputs(encoder: Encoder, data: EncoderData) -> None:
    """Start the output layers at their least-squares fit."""
    with torch.no_grad(), mixed_precision():
        rows = data.rates.multinomial(12000)
        pooled = encoder([data.terms[row].form for row in rows])
    weights = ridge(pooled, data.targets[rows], 10)
    encoder.to_term.load_state_dict({"weight": F.pad(weights[:-1], (0, 2)).T, "bias": F.pad(weights[-1], (0, 2))})
    encoder.to_evidence.load_state_dict({"weight": weights[:-1].T, "bias": weights[-1]})


def tune(run: Run, lexicon: Lexicon, data: EncoderData) -> None:
    """Teach the lexicon's encoder to place terms, to tell noise from words, and to pick a sense in a sentence."""
    whole, device = Lexicon(run.bundle.tensors["lexicon"]).eval(), current_device()
    sentences = data.sentences + data.development_sentences
    contexts = [whole.read(sentence.form, sentence.sentence) for sentence in sentences]
    senses = torch.tensor([sentence.sense for sentence in sentences])
    development_rows = torch.arange(len(data.sentences), len(sentences))

    def loss(term_rows: Tensor, sentence_rows: Tensor) -> Tensor:
        terms = [data.terms[row] for row in term_rows.tolist()]
        in_context = [contexts[row] for row in sentence_rows.tolist()]
        targets, meant = data.targets[term_rows].to(device), senses[sentence_rows].to(device)
        with mixed_precision():
            encoded = lexicon.encode(terms + in_context)
        encoded_terms = Encoded(*(part[: len(terms)] for part in encoded))
        vector_loss = (lexicon.combine(terms, encoded_terms).blends - targets).square().sum(1).mean()
        noise_loss = F.binary_cross_entropy_with_logits(encoded_terms.word_logits, targets.any(1).float())
        candidates, logits = lexicon.weigh(in_context, encoded.evidence[len(terms) :], PRIOR_IN_TRAINING)
        is_meant = lexicon.sense[candidates] == meant[:, None]
        probabilities = (logits.softmax(1) * is_meant).sum(1)
        sense_loss = -(probabilities + 1e-5).log().mean()
        return vector_loss + 0.1 * noise_loss + 0.04 * sense_loss

    def batches() -> list[tuple[Tensor, Tensor]]:
        repeats = (data.rates + torch.rand(len(data.rates))).long()
        rows = torch.repeat_interleave(repeats)
        sentence_batches = shuffled(len(data.sentences), SENTENCES_IN_BATCH)
        term_batches = rows[torch.randperm(len(rows))].split(BATCH)
        return list(zip(term_batches, sentence_batches, strict=False))

    fit(
        lexicon,
        "encoder",
        batches=batches,
        loss=lambda batch: loss(*batch),
        quality=lambda: -loss(data.development_terms, development_rows).item(),
        epochs=EPOCHS,
        rate=4e-4,
        decay=0.01,
        anneal=True,
    )


def distil(run: Run, lexicon: Lexicon, excluded: Exclusions) -> Encoder:
    """Tune an encoder, which becomes the lexicon's."""
    data = gather(run, lexicon, excluded)
    lexicon.encoder = encoder = student(lexicon.dimensions)
    start_outputs(encoder, data)
    tune(run, lexicon, data)
    encoder.configure(context_weight=0.7)  # it is surer of its training sentences than it should be of new ones
    return encoder


def cross_validated(run: Run, excluded: Exclusions) -> list[Score]:
    hidden, partial = hidden_words(), Lexicon(run.bundle.tensors["lexicon"])
    partial.index = {form: entry for form, entry in partial.index.items() if hidden.allows_term(form)}
    distil(run, partial, excluded | hidden)
    return hidden_word_scores(run, partial)


def train(run: Run) -> Trained:
    excluded = held_out() | Exclusions.of(terms=[row[0] for row in table("modern_dev")])
    scores = cross_validated(run, excluded) if run.cross_validate else []
    torch.manual_seed(run.seed)
    encoder = distil(run, Lexicon(run.bundle.tensors["lexicon"]), excluded)
    return Trained(encoder, ["wordnet", "labels", "gajbhiye", "wordfreq"], scores)
