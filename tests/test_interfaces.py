"""Every interface gives the engine's answers."""

import asyncio
import json
from pathlib import Path

import pytest
import spacy
from spacy.tokens import Doc

from benchmarks.soak import agree
from lexsem import AsyncClient, Client
from lexsem.models.api.tasks import TASKS

BAT = {"text": "bat", "context": "He swung the bat and hit a home run."}
ITEMS = {
    "queries": ["striped, lives in africa", "holds water", " "],
    "texts": ["Suede chukka boots size 9", "2 ripe plantains", " "],
    "words": ["Poodles", "yam fryer", BAT, "犬", "", "café"],
    "pairs": [["poodle", "dog"], [BAT, "club"], ["yam fryer", "oven"], ["犬", "dog"], ["dog", ""]],
    "compounds": ["office desk", ["ice cream", "van"], "couch potato", "desk"],
}
OPTIONS = {
    "related": {"relation": "hyponym", "top_k": 3, "candidates": ["toy poodle", "beagle", "kettle"]},
    "search": {"top_k": 3},
    "classify": {"top_k": 2, "labels": ["Footwear", "Small Appliances", "Fresh Fruit"]},
    "attributes": {"top_k": 3, "type": "part", "pos": "noun"},
    "entailment": {"explain": True},
    "paraphrase": {"w_l": 0, "threshold": 0.05},
    "hypernyms": {"top_k": 2, "candidates": ["pet", "appliance", "sports equipment"]},
    "similarity": {"explain": True, "pos": "noun"},
}


def flag(name, value):
    text = ",".join(value) if isinstance(value, list) else value
    return f"--{name.replace('_', '-')}" + ("" if value is True else f" '{text}'")


@pytest.mark.parametrize("plain", [True, False], ids=["defaults", "options"])
@pytest.mark.parametrize("task", TASKS, ids=lambda task: task.name)
def test_all_give_the_same_answers(engine, client, service, command, task, plain):
    items, options = (
        ITEMS[task.field],
        {name: list(value) for name, value in task.required_options.items()} if plain else OPTIONS[task.name],
    )
    expected = getattr(engine, task.name)(items, **options)

    async def awaited():
        async with AsyncClient(service(), trust_env=False) as remote:
            return await getattr(remote, task.name)(items, **options)

    with Client(service(), trust_env=False) as remote:
        typed = {"client": getattr(remote, task.name)(items, **options), "async client": asyncio.run(awaited())}
    for answers in typed.values():
        assert list(map(type, answers)) == list(map(type, expected))
    found = {name: [answer.to_dict() for answer in answers] for name, answers in typed.items()}

    query = dict(options)
    body = {task.field: items} | {name: query.pop(name) for name in ("candidates", "labels") if name in query}
    found["http"] = client.post(f"/{task.name}", params=query, json=body).json()["results"]

    Path("items.jsonl").write_text("\n".join(map(json.dumps, items)))
    _, out, _ = command(f"{task.name} -i items.jsonl {' '.join(map(flag, options, options.values()))}")
    found["command"] = [json.loads(line) for line in out.splitlines()]
    assert [row.pop("input") for row in found["command"]] == items

    for name, answers in found.items():
        assert agree(answers, [answer.to_dict() for answer in expected]), name


def test_spacy_gives_them_too(engine, monkeypatch):
    monkeypatch.setattr("lexsem.spacy.load", lambda *_: engine)
    nlp = spacy.blank("en")
    annotate = nlp.add_pipe("lexsem")
    parse = {"pos": ["VERB", "DET", "NOUN", "NOUN"], "heads": [0, 3, 3, 0], "deps": ["ROOT", "det", "compound", "dobj"]}
    doc = annotate(Doc(nlp.vocab, ["Sharpen", "the", "bread", "knife"], **parse))
    item = {"text": "bread knife", "context": "Sharpen the bread knife"}
    [noun], [compound] = engine.attributes([item], pos="noun"), engine.paraphrase([item])
    [kinds] = engine.hypernyms([noun.terms[0].sense], pos="noun")
    assert agree(doc[3]._.lexsem["attributes"], {entry.name: entry.score for entry in noun.attributes})
    assert agree(doc[3]._.lexsem["hypernyms"], {entry.name: entry.score for entry in kinds.hypernyms})
    assert agree(doc[2:]._.lexsem["paraphrases"], {entry.text: entry.score for entry in compound.paraphrases})
