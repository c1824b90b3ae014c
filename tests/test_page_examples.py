"""The ready-made requests of /docs, which Swagger UI fills from the schema's examples."""

import pytest

from lexsem.models.api.tasks import PACKED, TASKS


def assert_is_an_answer(result):
    assert "error" not in result
    assert all(term["source"] != "unknown" for term in result["terms"])
    assert not [name for name, value in result.items() if value == []]
    for entries in (value for name, value in result.items() if isinstance(value, list) and name != "terms"):
        assert "template" in entries[0] or entries[0]["score"] > 0.5


@pytest.mark.parametrize("task", [*TASKS, *PACKED], ids=lambda task: task.name)
def test_every_example_gives_a_real_answer(client, task):
    schema = client.get("/openapi.json").json()
    path = schema["paths"][f"/{task.name}"]
    parameters = {parameter["name"]: parameter["schema"] for parameter in path["get"]["parameters"]}
    query = {name: field["examples"][0] for name, field in parameters.items() if "examples" in field}
    assert_is_an_answer(client.get(f"/{task.name}", params=query).json())

    model = path["post"]["requestBody"]["content"]["application/json"]["schema"]["$ref"].rpartition("/")[2]
    # Swagger UI would send "string" for a field without an example.
    body = {name: field["examples"][0] for name, field in schema["components"]["schemas"][model]["properties"].items()}
    [result] = client.post(f"/{task.name}", json=body).json()["results"]
    assert_is_an_answer(result)
