"""Distil the encoder: the first layers of a small sentence model, tuned to predict the lexicon from spelling."""

import torch
from torch import Tensor
from torch.nn import functional as F

from lexsem.models.runtime.packing import pack_nibbles, pack_strings
from lexsem.models.terms.encoder import MAX_TOKENS, Encoded, Encoder, EncoderConfig
from lexsem.models.terms.lexicon import Lexicon
from lexsem.training.algebra import ridge
from lexsem.training.data.exclusions import Exclusions, held_out
from lexsem.training.data.labels import table
from lexsem.training.evaluation.terms import hidden_word_scores, hidden_words
from lexsem.training.recipe import Run, Score, Trained, fit, mixed_precision
from lexsem.training.teachers import pretrained
from lexsem.training.terms import lessons

STUDENT = "sentence-transformers/all-MiniLM-L6-v2"
LAYERS = [0, 1, 2, 3, 4]
EPOCHS = 4
BATCH = 384
USAGES_IN_BATCH = 40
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
    rows = embeddings.word_embeddings.weight[list(kept.values())].float()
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


def distil(run: Run, lexicon: Lexicon, excluded: Exclusions) -> Encoder:
    """Tune an encoder, which becomes the lexicon's."""
    plain = Lexicon(run.bundle.tensors["lexicon"]).eval()
    known = [lessons.dictionary_terms(plain), lessons.defined_terms(plain)]
    taught = [*known, lessons.undefined_terms(plain, known), lessons.noise(plain, 60000, run.seed)]
    readings = [lexicon.unlisted(text) for lesson in taught for text in lesson.texts]
    targets = torch.cat([lesson.targets for lesson in taught])
    shares = torch.cat([lesson.shares for lesson in taught]) * torch.tensor(
        [excluded.allows_term(r.text) for r in readings]
    )
    usages = [
        usage
        for usage in lessons.usages(plain, "train") + 3 * lessons.everyday_usages("train")
        if excluded.allows_term(usage.form)
    ]
    taught_usages = len(usages)
    usages += lessons.everyday_usages("dev")
    contexts = [plain.read(usage.form, usage.sentence) for usage in usages]
    meant = torch.tensor([usage.sense for usage in usages])
    development = (shares > 0.3).float().multinomial(1000)
    shares[development] = 0

    lexicon.encoder = encoder = student(lexicon.dimensions)
    with torch.no_grad(), mixed_precision():  # start the output layers at their least-squares fit
        rows = shares.multinomial(12000)
        pooled = encoder([readings[row].form for row in rows])
    weights = ridge(pooled, targets[rows], 10)
    encoder.to_term.load_state_dict({"weight": F.pad(weights[:-1], (0, 2)).T, "bias": F.pad(weights[-1], (0, 2))})
    encoder.to_evidence.load_state_dict({"weight": weights[:-1].T, "bias": weights[-1]})

    def loss(rows: Tensor, sentences: Tensor) -> Tensor:
        terms, used = [readings[row] for row in rows.tolist()], [contexts[row] for row in sentences.tolist()]
        with mixed_precision():
            encoded = lexicon.encode(terms + used)
        read = Encoded(*(part[: len(terms)] for part in encoded))
        error = (lexicon.combine(terms, read).blends - targets[rows]).square().sum(1).mean()
        noise = F.binary_cross_entropy_with_logits(read.word_logits, targets[rows].any(1).float())
        candidates, logits = lexicon.weigh(used, encoded.evidence[len(terms) :], PRIOR_IN_TRAINING)
        chances = (logits.softmax(1) * (lexicon.sense[candidates] == meant[sentences, None])).sum(1)
        return error + 0.1 * noise - 0.04 * (chances + 1e-5).log().mean()

    def batches() -> list[tuple[Tensor, Tensor]]:
        rows = torch.arange(len(shares)).repeat_interleave((shares + torch.rand(len(shares))).long())
        sentences = torch.randperm(taught_usages).split(USAGES_IN_BATCH)
        return list(zip(rows[torch.randperm(len(rows))].split(BATCH), sentences, strict=False))

    fit(
        lexicon,
        "encoder",
        batches=batches,
        loss=lambda batch: loss(*batch),
        quality=lambda: -loss(development, torch.arange(taught_usages, len(usages))).item(),
        epochs=EPOCHS,
        rate=4e-4,
        decay=0.01,
        anneal=True,
    )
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
