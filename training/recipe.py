"""What every part's recipe shares: its inputs, its outputs and the training loop."""

import copy
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

import torch
from torch import Tensor, nn
from tqdm import tqdm

from lexsem.models.bundle import Bundle
from lexsem.models.runtime.devices import CPU
from lexsem.models.runtime.network import Network, chunks
from lexsem.models.terms.space import Space
from lexsem.training.device import current_device

Preset = Literal["default", "paper"]
WARM_UP_SHARE = 0.03  # of an annealed run, over which the rate rises. It then falls in a straight line
LAST_RATE_SHARE = 0.02  # of the full rate, at the last step


class Score(NamedTuple):
    """A measured figure, beside that of a simple baseline."""

    measure: str
    value: float
    baseline: str = ""
    baseline_value: float | None = None


@dataclass
class Run:
    """The bundle so far, and the user's choices."""

    bundle: Bundle
    preset: Preset = "default"
    seed: int = 0
    cross_validate: bool = False

    @cached_property
    def space(self) -> Space:
        return self.bundle.space().to_serve(CPU)

    @torch.no_grad()
    def vectors(self, texts: Sequence[str], *, blend: bool = False, pos: str | None = None) -> Tensor:
        """(texts, dimensions). A term about which nothing is known is zero."""
        rows = {text: row for row, text in enumerate(dict.fromkeys(texts))}
        batches = (self.space.terms(batch, pos) for batch in chunks(list(rows), 2048))
        distinct = torch.cat([terms.blends if blend else terms.vectors for terms in batches])
        return distinct[[rows[text] for text in texts]]


@dataclass
class Trained:
    content: Network[Any] | dict[str, Tensor]
    data: list[str]  # keys of `DATA_SETS`
    scores: list[Score] = field(default_factory=list)


def shuffled(count: int, size: int) -> Sequence[Tensor]:
    return list(torch.randperm(count).split(size))


def fit(
    model: nn.Module,
    name: str,
    *,
    batches: Callable[[], Iterable[Any]],
    loss: Callable[[Any], Tensor],
    epochs: int,
    quality: Callable[[], float] | None = None,
    patience: int = 10,
    rate: float = 1e-3,
    decay: float = 0,
    anneal: bool = False,
    by_muon: Sequence[Tensor] = (),
) -> None:
    """Adam over `batches()` each epoch. With `quality`, a development score, stop early and keep the best epoch.

    The matrices `by_muon` take that optimiser's steps instead. Each costs more, and far fewer are needed.
    """
    model.to(current_device())
    by_adam = [each for each in model.parameters() if not any(each is matrix for matrix in by_muon)]
    optimisers: list[torch.optim.Optimizer] = [torch.optim.AdamW(by_adam, rate, weight_decay=decay, fused=True)]
    if by_muon:
        optimisers.append(torch.optim.Muon(by_muon, rate, decay, ns_steps=4, adjust_lr_fn="match_rms_adamw"))
    best, best_epoch, best_state = -torch.inf, 0, None
    with tqdm(range(epochs), desc=name, unit="epoch", mininterval=1) as progress:
        for epoch in progress:
            model.train()
            steps = list(batches())
            for step, batch in enumerate(steps):
                done = (epoch + (step + 1) / len(steps)) / epochs
                share = min(done / WARM_UP_SHARE, 1 + LAST_RATE_SHARE - done) if anneal else 1
                model.zero_grad()
                loss(batch).backward()
                for optimiser in optimisers:
                    optimiser.param_groups[0]["lr"] = rate * share
                    optimiser.step()
            model.eval()
            if quality is None:
                continue
            with torch.no_grad():
                score = quality()
            if score > best:
                best, best_epoch, best_state = score, epoch, copy.deepcopy(model.state_dict())
            progress.set_postfix(development=f"{score:.4f}", best=f"{best:.4f}", refresh=False)
            if epoch - best_epoch >= patience:
                break
    if best_state is not None:
        model.load_state_dict(best_state)
    model.cpu()
