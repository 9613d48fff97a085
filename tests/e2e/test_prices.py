"""`vault price list`, `set` and `import`."""

import json

import pytest

from running_task import message_call
from standin.models import ANTHROPIC

LITELLM = {
    "sample_spec": {"input_cost_per_token": 0.0, "output_cost_per_token": 0.0, "mode": "one of"},
    "groq/llama": {
        "input_cost_per_token": 5.9e-07,
        "output_cost_per_token": 7.9e-07,
        "max_output_tokens": 32768,
        "mode": "chat",
    },
    "tiered": {
        "input_cost_per_token": 1e-06,
        "input_cost_per_token_above_200k_tokens": 2e-06,
        "output_cost_per_token": 4e-06,
        "output_cost_per_token_priority": 7e-06,
        "cache_creation_input_token_cost_above_1hr": 3e-06,
    },
    "gpt-5.4": {"input_cost_per_token": 2e-06, "output_cost_per_token": 1e-05},
    "embedder": {"input_cost_per_token": 1.25e-08, "mode": "embedding"},
    "painter": {"output_cost_per_image": 0.04, "mode": "image_generation"},
    "half-priced": {"input_cost_per_token": 1e-06, "mode": "chat"},
    "router": {"input_cost_per_token": 0, "output_cost_per_token": 0, "mode": "chat"},
    "negative": {"input_cost_per_token": -1, "output_cost_per_token": -1},
    "tab\tname": {"input_cost_per_token": 1, "output_cost_per_token": 0},
}


def price_of(vault, model, *figures):
    rows = vault.json("price", "list", model)
    return [row[figure] for row in rows for figure in figures or ("input", "output", "source")]


def test_the_built_in_table_shows_its_date(vault):
    assert price_of(vault, "gpt-4o") == [2.5, 10, "built-in"]
    listing = vault.run("price", "list", "gpt-4o-mini").stdout
    assert "$0.075" in listing and "2027-01-02" in listing
    models = [row["model"] for row in vault.json("price", "list")]
    assert len(models) > 100 and models == sorted(set(models))


def test_set_changes_only_the_given_figures_and_can_be_undone(vault):
    vault.run("price", "set", "gpt-4o", "--output", "12.5")
    assert price_of(vault, "gpt-4o") == [2.5, 12.5, "set"]
    vault.run("price", "set", "gpt-4o", "--reset")
    assert price_of(vault, "gpt-4o") == [2.5, 10, "built-in"]
    assert [event["kind"] for event in vault.events()][-2:] == ["price.set", "price.reset"]


def test_a_bad_price_is_refused(vault):
    for words, message in [
        (["new", "--input", "1"], "both --input and --output"),
        (["gpt-4o"], "give figures"),
        (["gpt-4o", "--input", "-1"], "dollars"),
        (["gpt-4o", "--long-input", "9"], "--long-threshold"),
        (["gpt-4o", "--priority", "0.5"], "multiplier"),
        (["two words", "--input", "1", "--output", "1"], "without spaces"),
    ]:
        assert message in vault.fails("price", "set", *words)
    assert {row["source"] for row in vault.json("price", "list")} == {"built-in"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_import(vault, encoding):
    vault.run("price", "set", "embedder", "--input", "1", "--output", "0")
    file = vault.write("prices.json", json.dumps(LITELLM, indent=1).encode(encoding))
    output = vault.run("price", "import", file).stdout
    assert "Imported 4 prices" in output and "Left out 6" in output
    assert price_of(vault, "groq/*") == [0.59, 0.79, "imported"]
    figures = "long_threshold", "long_input", "priority", "cache_write_1h"
    assert price_of(vault, "tiered", *figures) == [200000, 2, 1.75, 3]
    assert price_of(vault, "gpt-5.4", "input", "long_input", "window") == [2, 5, 1050000]
    assert price_of(vault, "embedder") == [1, 0, "set"]


def test_a_file_that_is_not_the_list_changes_nothing(vault):
    for content, message in [
        ('{"a": \n', "line 2"),
        ('{"m": {"input_cost_per_token": "1e-6"}}', "input_cost_per_token of m is text"),
        ("[1]", "LiteLLM"),
        (json.dumps(LITELLM).encode("utf-16"), "UTF-8"),
    ]:
        assert message in vault.fails("price", "import", vault.write("prices.json", content))
    assert not [event for event in vault.events() if event["kind"].startswith("price")]


def test_a_task_is_charged_at_one_of_thousands_of_imported_prices(vault, models):
    entry = {"input_cost_per_token": 0, "output_cost_per_token": 0.001}
    names = [f"model-{number}" for number in range(5000)] + ["anthropic/claude-opus-5"]
    vault.run("price", "import", vault.write("list", json.dumps(dict.fromkeys(names, entry))))
    models.store_keys(vault, ANTHROPIC)
    assert vault.sh(message_call()).stdout == "200\n"
    assert vault.json("spend")[0]["spent_usd"] == 0.02
