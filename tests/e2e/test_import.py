"""Importing .env files and flat JSON."""

import json
import random

import pytest

from driver import SHARED_DATA
from prompts import reveal

PEM = "-----BEGIN KEY-----\nbWFkZS11cA\nQUJDREVGRw==\n-----END KEY-----"


def values_of(vault, text, *flags):
    """What a task gets of the file, and the warnings."""
    path = vault.write(vault.home / "source", text)
    result = vault.run("import", path, "--plain", "*", "--json", *flags)
    names = [row["name"] for row in json.loads(result.stdout)]
    given = vault.run("exec", "--", "env", "-0", text=False).stdout.decode().split("\0")[:-1]
    variables = dict(variable.split("=", 1) for variable in given)
    return {name: variables[name] for name in names}, result.stderr


def plan_of(vault, text, *flags):
    rows = vault.json("import", "-", *flags, input=text)
    return {row["name"]: (row["kind"], *row["hosts"][:1]) for row in rows}


PLAINLY = {
    "'one'": "one",
    '"two" # comment': "two",
    " a b  ": "a b",
    "a #b": "a",
    r'"a\nb"': "a\nb",
    r'"a\qb"': r"a\qb",
    r"'a\\b\n${V}\'": "a\\\\b\\n${V}\\",
    r"a\nb": r"a\nb",
    '{"a": "b"}': '{"a": "b"}',
    f'"{PEM}"': PEM,
    "ünï==": "ünï==",
    "": "",
}
WITH_WARNING = {
    "ab#cd": "ab#cd",
    "#cd": "#cd",
    " # note": "",
    "ab${V}": "ab${V}",
    '"pa$$word"': "pa$$word",
    "$(id)": "$(id)",
    r'"ab\"cd"': 'ab"cd',
    '"ab\r\ncd"': "ab\ncd",
    "“curly”": "“curly”",
}


@pytest.mark.parametrize("cases", [PLAINLY, WITH_WARNING], ids=["plainly", "with a warning"])
def test_values(vault, cases):
    text = "".join(f"K{n}={written}\n" for n, written in enumerate(cases))
    values, warnings = values_of(vault, text)
    assert list(values.values()) == list(cases.values())
    assert warnings.count("warning: line") == (len(cases) if cases is WITH_WARNING else 0)
    assert not any(value and value in warnings for value in cases.values())


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_files_as_people_save_them(vault, ending):
    text = "\ufeffA=1\n\n  # note\nexport\tB = '2'\nexport=3\nA=4".replace("\n", ending)
    values, warnings = values_of(vault, text)
    assert values == {"A": "4", "B": "2", "export": "3"}
    assert "line 6: A is set again" in warnings


@pytest.mark.parametrize(
    "dialect, expected", [("node", [r"a\tb\\c", "d"]), ("python", ["a\tb\\c", "`d`"])]
)
def test_a_dialect_settles_what_readers_differ_on(vault, dialect, expected):
    values, _ = values_of(vault, 'A="a\\tb\\\\c"\nB=`d`', "--dialect", dialect)
    assert list(values.values()) == expected


def test_a_bad_file_gives_a_line_number_and_stores_nothing(vault):
    for line, words in {
        f"K={PEM}": "needs quotes",
        f'K="{PEM}': "never closed",
        'K="private\nL="b"': "follows the closing quote",
        r'K="private\tb"': "--dialect",
        "K=`private`": "--dialect",
        "K: private": "NAME=value",
        "private": "NAME=value",
        "private+/x==": "a name has",
        "K=private\udce9": "UTF-8",
    }.items():
        path = vault.write("bad", f"GOOD=value\n{line}\n".encode(errors="surrogateescape"))
        message = vault.fails("import", path)
        assert "line 2" in message and words in message
        assert "private" not in message and "QUJD" not in message
    assert "UTF-16" in vault.fails("import", vault.write("wide", "A=1".encode("utf-16")))
    assert "over" in vault.fails("import", "/dev/zero")
    assert vault.json("list") == []


def test_flat_json(vault):
    text = '\ufeff {"A": "x\\ny", "B": 3000, "C": false}'
    assert values_of(vault, text)[0] == {"A": "x\ny", "B": "3000", "C": "false"}
    for bad in ('{"D": {"E": 1}}', '{"D": 1.10}', '{"D": null}', '{"D": 1, "D": 2}', '{"D": '):
        vault.fails("import", "-", input=bad)


def test_only_evident_settings_are_plain(vault):
    settings = "PORT=3000 REGION=us-east-1 NODE_ENV=production DEBUG=true AUTH_ON=false"
    settings += " API_URL=https://api.example.com/v1 MODEL=gpt-4o-mini"
    secrets = "PIN=1234 DB_PASS=postgres NAME=hunter2 DB_URL=postgres://me:pw@localhost/db"
    secrets += " RPC_URL=https://rpc.example/v2/k3Jd8s0Qm2Zx NOTIFY_URL=https://a.example/?t=abc"
    plan = plan_of(vault, f"{settings} {secrets} BLANK=".replace(" ", "\n"))
    assert [kind for kind, in plan.values()] == ["plain"] * 7 + ["raw"] * 6 + ["skipped"]


def test_a_neighbouring_base_url_says_where_a_key_goes(vault):
    for url, expected in {
        "": ("brokered", "api.openai.com"),
        "https://api.openai.com/v1": ("brokered", "api.openai.com"),
        "https://llm.example.com:8443/v1": ("brokered", "llm.example.com:8443"),
        "http://localhost:4000": ("brokered", "localhost:4000"),
        "http://llm.example.com": ("raw",),
        "${GATEWAY}/v1": ("raw",),
    }.items():
        text = f"OPENAI_API_KEY=sk-made-up\nOPENAI_BASE_URL={url}"
        assert plan_of(vault, text, "--dry-run")["OPENAI_API_KEY"] == expected
    assert vault.json("list") == []


def test_aws_variables_become_one_secret(vault):
    text = "AWS_ACCESS_KEY_ID=ASIAMADEUP\nAWS_SECRET_ACCESS_KEY=made-up\nAWS_SESSION_TOKEN=session"
    assert set(plan_of(vault, text, "--raw", "AWS_*", "--dry-run").values()) == {("raw",)}
    vault.run("import", "-", input=text)
    assert [row["name"] for row in vault.json("list")] == ["AWS_SECRET_ACCESS_KEY"]
    assert reveal(vault, "AWS_SECRET_ACCESS_KEY") == "ASIAMADEUP:made-up:session"


def test_import_repeats_but_never_replaces(vault):
    plan_of(vault, "A=the first")
    assert plan_of(vault, "A=the first\nB=other") == {"A": ("skipped",), "B": ("raw",)}
    assert "another value" in vault.fails("import", "-", input="C=third\nA=the second")
    assert [row["name"] for row in vault.json("list")] == ["A", "B"]


def test_any_text_in_single_quotes_comes_back(vault):
    chance = random.Random(1)
    texts = [
        "".join(chance.choices('a #$\\"`=\n\té{}', k=chance.randrange(20))) for _ in range(300)
    ]
    values, _ = values_of(vault, "".join(f"K{n}='{text}'\n" for n, text in enumerate(texts)))
    assert list(values.values()) == texts


# Where vault reads a file otherwise than its source does, on purpose.
REFUSED = {f"parser-{n:02}" for n in (3, 4, 7, 30, 31, 39, 43)} | {"hyphen", "invalid1"}
KEPT_AS_WRITTEN = {"basic": "#", "substitutions": "$"}
READ_AS_IN_PYTHON = {"OPTION_K": "line one\nthis is 'quoted'\none more line"}


@pytest.mark.parametrize("source", ["python-dotenv", "motdotla-dotenv", "godotenv"])
def test_public_files(new_vault, source):
    files = sorted((SHARED_DATA / "dotenv" / source).glob("*.env"))
    if not files:
        pytest.skip("needs the public .env files")
    vault = new_vault()
    dialect = ("--dialect", "node" if source == "motdotla-dotenv" else "python")
    for file in files:
        vault.env["VAULT_DIR"] = vault.home / file.stem
        vault.init()
        if file.stem in REFUSED:
            assert "line" in vault.fails("import", "-", *dialect, input=file.read_text())
            continue
        expected = json.loads(file.with_suffix(".expected.json").read_text())
        expected |= READ_AS_IN_PYTHON if file.stem == "quoted" else {}
        values, warnings = values_of(vault, file.read_bytes(), *dialect)
        assert values.keys() == expected.keys(), file
        for name in (name for name in values if values[name] != expected[name]):
            assert KEPT_AS_WRITTEN[file.stem] in values[name] and name in warnings, (file, name)
