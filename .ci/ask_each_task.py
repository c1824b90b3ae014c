"""Start the installed `lexsem serve`, and ask it each task's example."""

import sys
from pathlib import Path

import httpx
from serving import serving

from lexsem.models.api.tasks import TASKS

command = [str(Path(sys.executable).with_name("lexsem")), "serve"]
with serving(command) as server, httpx.Client(base_url=server.url, trust_env=False, timeout=60) as client:
    for task in TASKS:
        response = client.get(f"/{task.name}", params=task.example | task.required_options)
        assert response.is_success, f"/{task.name}: {response.text}\n{server.log.read_text()}"
    # No dictionary lists this term, so it goes through the tokenizer and the encoder.
    answer = client.get("/entailment", params={"word1": "fluffy brown poodle", "word2": "dog"}).json()
    assert answer["relation"] == "hypernym", answer
print(f"The wheel answers all {len(TASKS)} tasks.")
