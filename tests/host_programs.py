"""Programs that host the engine, for test_host.py. Each needs a process of its own, and prints what it finds."""

import gc
import json
import logging
import multiprocessing
import os
import random
import sys
import warnings
from threading import Thread

import numpy as np
import torch

WORDS = ["poodle", "air fryer", "crane (bird)", "xqzzy", "Geese", {"text": "bat", "context": "He swung the bat."}]
PAIRS = [("poodle", "dog"), ("air fryer", "appliance"), ("hot", "cold"), ("smart doorbell", "sensor")]
COMPOUNDS = ["office desk", "podcast studio", "ice cream van", "couch potato"]
LARGE = 64  # enough rows for PyTorch to use its threads, and for `linear` to use oneDNN


def every_task(engine, large=LARGE):
    """The answers of every method, to listed and encoded terms."""
    batch = [f"{colour} gadget {at}" for at in range(large // 2) for colour in ("red", "blue")]
    answers = [
        *engine.attributes(WORDS + batch, top_k=5)[: len(WORDS) + 1],
        *engine.entailment(PAIRS + [(word, "device") for word in batch], explain=True)[: len(PAIRS) + 1],
        *engine.similarity(PAIRS, explain=True),
        *engine.hypernyms(WORDS[:2], top_k=3),
        *engine.hypernyms(WORDS, candidates=["animal", "kitchen gadget"], top_k=2),
        *engine.paraphrase(COMPOUNDS, top_k=3),
    ]
    values, _ = engine.attribute_matrix(WORDS[:2])
    return [[answer.to_dict() for answer in answers], values.tolist(), engine.senses("bat"), str(values.dtype)]


def ask_inherited_engine():
    return every_task(inherited)


def in_worker(method, function, *arguments):
    with multiprocessing.get_context(method).Pool(1) as pool:
        return pool.apply_async(function, arguments).get(timeout=120)


def workers():
    from lexsem import LexSem

    global inherited
    torch.set_num_threads(2)
    inherited = LexSem.load(device="cpu")
    found = {"forked after load": in_worker("fork", ask_inherited_engine), "parent": every_task(inherited)}
    found["forked after answers"] = in_worker("fork", ask_inherited_engine)
    found["spawned"] = in_worker("spawn", every_task, inherited)
    return found | {"threads": torch.get_num_threads()}


def global_state():
    root = logging.getLogger()
    return {
        "collector": (gc.isenabled(), gc.get_threshold(), gc.get_freeze_count()),
        "torch's generator": torch.get_rng_state().tolist(),
        "numpy's generator": np.random.get_state()[1].tolist() + list(np.random.get_state()[2:]),
        "python's generator": random.getstate(),
        "environment": dict(os.environ),
        "threads": (torch.get_num_threads(), torch.get_num_interop_threads()),
        "warnings": list(warnings.filters),
        "logging": (root.level, list(root.handlers), logging.getLoggerClass(), root.manager.disable),
        "torch's modes": (torch.is_grad_enabled(), torch.get_default_dtype(), torch.get_default_device()),
        "numpy's errors": np.geterr(),
        "interpreter": (sys.getswitchinterval(), sys.getrecursionlimit(), sys.excepthook),
        "start method": multiprocessing.get_start_method(allow_none=True),
    }


def changes():
    """What differs after each step, and whether another thread ever sees the collector off during a call."""
    import httpx  # noqa: F401 (it imports rich, which draws one number from Python's generator)

    found, before = {}, global_state()

    def record(step):
        found[step] = [name for name, value in global_state().items() if value != before[name]]

    from lexsem import AsyncClient, Client, LexSem  # noqa: F401

    record("import")
    engine = LexSem.load(device="cpu")
    record("load")
    calls, collecting = Thread(target=every_task, args=(engine,)), set()
    calls.start()
    while calls.is_alive():
        collecting.add(gc.isenabled())
        calls.join(0.001)
    every_task(engine)
    record("calls")
    return found | {"collecting": sorted(collecting)}


def settings_before_import():
    """A tensor made when a module is imported would take these."""
    torch.set_default_dtype(torch.float64)
    torch.set_default_device("meta")
    from lexsem import LexSem

    return every_task(LexSem.load(device="cpu"))


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]]()))
