"""flan-t5-base, tuned to fill `bread knife: knife ___ bread`.

A compound's fillers share their beginnings, so the decoder reads them as one tree, in which a token attends to its
ancestors. Tuning and beam search then pay once for the prompt and once for each distinct prefix.
"""

import hashlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import safetensors.torch
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from tqdm import tqdm

from lexsem.models.runtime.precision import fast_dtype
from lexsem.training.data import wordnet
from lexsem.training.data.compounds import Compound
from lexsem.training.data.sources import cache_folder
from lexsem.training.device import current_device, mixed_precision
from lexsem.training.paraphrase.templates import third_person
from lexsem.training.teachers import cached, pretrained

MODEL = "google/flan-t5-base"
START, END = (0, 32099), 32098  # the decoder's first token, and the sentinels around a filler
BEAMS = (10, 10, 6, 2)  # at each token of a filler
KEPT, CHARACTERS = 16, 31  # the fillers in a cached row, and the room for each
DEPTH = 12
TuningExample = tuple[Compound, list[str]]  # a compound and some of its fillers


def prompt(modifier: str, head: str) -> str:
    return f"{modifier} {head}: {head} <extra_id_0> {modifier}"


class PrefixTree:
    """The decoder's state for a batch of prompts."""

    def __init__(self, model: Any, prompts: Mapping[str, Tensor]) -> None:
        self.decoder = model.decoder
        prompts = {name: tensor.to(model.device) for name, tensor in prompts.items()}
        memory = model.encoder(**prompts).last_hidden_state
        self.unpadded = prompts["attention_mask"].bool()[:, None, None]
        self.memory = [self.keys_and_values(block.layer[1].EncDecAttention, memory) for block in self.decoder.block]
        self.past = [tuple(part[:, :, :0] for part in pair) for pair in self.memory]
        self.distances = self.decoder.block[0].layer[0].SelfAttention.compute_bias(DEPTH, DEPTH)[0]
        self.depths = memory.new_zeros(len(memory), 0, dtype=torch.long)

    @staticmethod
    def keys_and_values(layer: Any, states: Tensor) -> tuple[Tensor, ...]:
        return tuple(
            project(states).unflatten(2, (layer.n_heads, -1)).transpose(1, 2) for project in (layer.k, layer.v)
        )

    @staticmethod
    def attend(layer: Any, states: Tensor, pair: Sequence[Tensor], mask: Tensor) -> Any:
        queries = layer.q(states).unflatten(2, (layer.n_heads, -1)).transpose(1, 2)
        mixed = F.scaled_dot_product_attention(queries, pair[0], pair[1], mask, scale=1)
        return layer.o(mixed.transpose(1, 2).flatten(2))

    def grow(self, tokens: Tensor, visible: Tensor) -> Any:
        """Add (batch, new) tokens. `visible`, (batch, new, all), marks each one and its ancestors."""
        tokens, visible = tokens.to(self.depths.device), visible.to(self.depths.device)
        depths = visible.sum(2) - 1
        self.depths = torch.cat([self.depths, depths], dim=1)
        bias = self.distances[:, depths[:, :, None], self.depths[:, None]].transpose(0, 1)
        bias = bias.masked_fill(~visible[:, None], -torch.inf).contiguous()
        states = self.decoder.embed_tokens(tokens)
        for at, block in enumerate(self.decoder.block):
            own, cross, dense = block.layer
            normed = own.layer_norm(states)
            added = self.keys_and_values(own.SelfAttention, normed)
            self.past[at] = tuple(torch.cat(parts, dim=2) for parts in zip(self.past[at], added, strict=True))
            states = states + self.attend(own.SelfAttention, normed, self.past[at], bias)
            states = states + self.attend(
                cross.EncDecAttention, cross.layer_norm(states), self.memory[at], self.unpadded
            )
            states = dense(states)
        return self.decoder.final_layer_norm(states)


@dataclass
class Teacher:
    """Tuned on first use, with one step for each batch."""

    batches: Sequence[Sequence[TuningExample]]

    @cached_property
    def name(self) -> str:
        """The cache's key: other compounds make another teacher."""
        compounds = repr(sorted({compound for batch in self.batches for compound, _ in batch}))
        return f"{MODEL.replace('/', '--')}-{hashlib.sha256(compounds.encode()).hexdigest()[:12]}"

    @cached_property
    def tuned(self) -> tuple[Any, Any, Tensor]:
        """The tokenizer, the model, and the tokens that it may write."""
        tokenizer, model = pretrained.__wrapped__(MODEL, "AutoModelForSeq2SeqLM")
        model.to(fast_dtype(current_device())).requires_grad_(False)
        for module in model.modules():
            if hasattr(module, "act"):
                module.act = nn.GELU("tanh")  # the same function in one kernel
        path = cache_folder() / f"{self.name}.safetensors"
        if not path.exists():
            safetensors.torch.save_file(self.tune(tokenizer, model), path.with_suffix(".part"))
            path.with_suffix(".part").replace(path)
        weights = safetensors.torch.load_file(path)
        vocabulary = weights.pop("vocabulary")
        model.to(fast_dtype(current_device())).load_state_dict(weights, strict=False)
        return tokenizer, model, vocabulary

    def tune(self, tokenizer: Any, model: Any) -> dict[str, Tensor]:
        """Train the attention layers alone, each at a rate in step with its size, as T5's own optimiser does."""
        spelled = {
            filler: tokenizer.encode(filler, add_special_tokens=False)[: DEPTH - len(START)]
            for filler in {filler for batch in self.batches for _, fillers in batch for filler in fillers}
        }
        verbs = {form for verb, pos in wordnet.read().senses if pos == "v" for form in (verb, third_person(verb))}
        whole = [token for piece, token in tokenizer.get_vocab().items() if piece[0] == "▁" and piece[1:] in verbs]
        vocabulary = torch.tensor([END, *sorted({*whole, *(token for ids in spelled.values() for token in ids)})])
        column = {token: at for at, token in enumerate(vocabulary.tolist())}
        outputs = model.lm_head.weight[vocabulary]
        trained = {name: p for name, p in model.named_parameters() if "Attention" in name and "bias" not in name}
        for parameter in trained.values():
            parameter.data = parameter.data.float()
        rates = [3e-3 * parameter.std().item() for parameter in trained.values()]
        optimiser = torch.optim.Adam([{"params": [p.requires_grad_()]} for p in trained.values()], fused=True)
        for step, batch in enumerate(progress := tqdm(self.batches, desc=f"tuning {MODEL}"), 1):
            compounds, fillers = zip(*batch, strict=True)
            tokens, visible, targets = prefix_trees([[spelled[filler] for filler in row] for row in fillers])
            with mixed_precision():
                logits = PrefixTree(model, encoded(tokenizer, compounds)).grow(tokens, visible) @ outputs.T
            rows, nodes, following = zip(*targets, strict=True)
            loss = -logits.float().log_softmax(2)[rows, nodes, [column[token] for token in following]].mean()
            done = step / len(self.batches)
            for group, rate in zip(optimiser.param_groups, rates, strict=True):
                group["lr"] = rate * min(done / 0.04, max(1.05 - done, 0))
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            progress.set_postfix(loss=f"{loss.item():.2f}", refresh=False)
        model.requires_grad_(False).zero_grad()
        return {name: p.data.to(outputs.dtype).cpu() for name, p in trained.items()} | {"vocabulary": vocabulary}

    @torch.no_grad()
    def search(self, compounds: Sequence[Compound]) -> list[list[tuple[str, float]]]:
        """Beam search: each compound's likeliest fillers, with their probabilities."""
        tokenizer, model, vocabulary = self.tuned
        tree, outputs = PrefixTree(model, encoded(tokenizer, compounds)), model.lm_head.weight[vocabulary]

        def next_tokens(states: Tensor) -> Tensor:
            """The probability of END, and then of each word piece. The beams themselves are kept on the CPU."""
            logits: Tensor = states @ outputs.T
            return logits.float().softmax(2).cpu()

        rows, pieces = torch.arange(len(compounds))[:, None], vocabulary[1:]
        visible = torch.ones(len(rows), len(START), len(START), dtype=torch.bool).tril()
        states = tree.grow(torch.tensor(START).expand(len(rows), -1), visible)
        probabilities, visible = next_tokens(states[:, -1:]), visible[:, -1:]
        paths, written, ended = torch.zeros(len(rows), 1, 0, dtype=torch.long), [], []
        for width in BEAMS:
            best, choices = probabilities[..., 1:].flatten(1).topk(width)
            parents, tokens = choices // len(pieces), pieces[choices % len(pieces)]
            paths = torch.cat([paths[rows, parents], tokens[..., None]], dim=2)
            itself = torch.eye(width).bool().expand(len(rows), -1, -1)
            visible = torch.cat([visible[rows, parents], itself], dim=2)
            probabilities = best[..., None] * next_tokens(tree.grow(tokens, visible))
            written.append(F.pad(paths, (0, len(BEAMS) - paths.shape[2])))
            ended.append(probabilities[..., 0])
        best, choices = torch.cat(ended, dim=1).topk(KEPT)
        return [
            list(zip(tokenizer.batch_decode(ids, skip_special_tokens=True), row, strict=True))
            for ids, row in zip(torch.cat(written, dim=1)[rows, choices].tolist(), best.tolist(), strict=True)
        ]

    def label(self, compounds: Sequence[Compound]) -> Sequence[Mapping[str, float]]:
        """`search`, cached. A cached row holds each filler's probability and then its characters."""
        asked = {prompt(*compound): compound for compound in compounds}

        def compute(prompts: list[str]) -> Tensor:
            lengths = [len(ids) for ids in self.tuned[0](prompts)["input_ids"]]
            order = torch.tensor(lengths).argsort()
            found = [row for part in order.split(128) for row in self.search([asked[prompts[at]] for at in part])]
            rows = [[[p, *text.encode().ljust(CHARACTERS)[:CHARACTERS]] for text, p in row] for row in found]
            return torch.tensor(rows).flatten(1)[order.argsort()]

        table = cached(self.name, [prompt(*compound) for compound in compounds], compute).unflatten(1, (KEPT, -1))
        labels = [defaultdict[str, float](float) for _ in compounds]
        for found, texts, probabilities in zip(
            labels, table[..., 1:].byte().numpy(), table[..., 0].tolist(), strict=True
        ):
            for text, probability in zip(texts, probabilities, strict=True):
                found[bytes(text).decode(errors="ignore").strip()] += probability  # some fillers have two tokenisations
        return labels


def encoded(tokenizer: Any, compounds: Sequence[Compound]) -> Any:
    return tokenizer([prompt(*compound) for compound in compounds], padding=True, return_tensors="pt")


def prefix_trees(batch: list[list[list[int]]]) -> tuple[Tensor, Tensor, list[tuple[int, int, int]]]:
    """Each row's token lists as a tree: the arguments of `PrefixTree.grow`, and every (row, node, next token)."""
    trees, targets = [], []
    for row, fillers in enumerate(batch):
        nodes: dict[tuple[int, ...], int] = {START[:1]: 0}
        for filler in fillers:
            path = (*START, *filler, END)
            targets += [(row, nodes.setdefault(path[:n], len(nodes)), path[n]) for n in range(len(START), len(path))]
        trees.append(nodes)
    size = max(map(len, trees))
    tokens = torch.tensor([[path[-1] for path in nodes] + [0] * (size - len(nodes)) for nodes in trees])
    links = [
        (row, node, nodes[path[:length]])
        for row, nodes in enumerate(trees)
        for path, node in nodes.items()
        for length in range(1, len(path))
    ]
    visible = torch.eye(size).bool().repeat(len(batch), 1, 1)
    visible[tuple(torch.tensor(links).T)] = True
    return tokens, visible, targets
