"""The broker beside nginx and mitmproxy, all with TLS on both sides."""

import json
import os
import re
import statistics
import time
from functools import partial
from pathlib import Path
from typing import Callable

from benchmarks.rig import API, BWRAP, MITMPROXY_PORT, MODEL_API, NGINX_PORT, REPLY
from benchmarks.rig import Rig, hyperfine, show
from driver import Vault

KEYED = '-H "x-api-key: $API_KEY"'
METERED = '-H "x-api-key: $ANTHROPIC_API_KEY"'
SECONDS = {"us": 1e-6, "ms": 1e-3, "s": 1.0}
RICH = ["--cap", "10000"]


def prompt_of(text: str) -> str:
    messages = [{"role": "user", "content": text}]
    return json.dumps({"model": REPLY["model"], "max_tokens": 100, "messages": messages})


def through(vault: Vault, port: int | None, script: str, *flags: str) -> str:
    """Runs the script in a task or, given a proxy's port, outside. :PORT marks its place."""
    if port is None:
        return vault.sh(script.replace(":PORT", ""), *RICH, *flags, timeout=900).stdout
    env = {"API_KEY": "token", "ANTHROPIC_API_KEY": "token"}
    return vault.host("sh", "-c", script.replace(":PORT", f":{port}"), env=env).stdout


def wrk(vault: Vault, port: int | None, words: str, seconds: int = 3) -> str:
    output = through(vault, port, f"wrk --threads 1 --duration {seconds} --latency {words}")
    assert "Non-2xx" not in output and "Socket errors" not in output, output
    return output


def in_turns(rounds: int, **rivals: Callable[[], float]) -> dict[str, float]:
    """Each rival's median. They take turns, so that all meet the same noise."""
    figures = zip(*([measure() for measure in rivals.values()] for _ in range(rounds)))
    return dict(zip(rivals, map(statistics.median, figures)))


def proxies(rig: Rig, vault: Vault) -> dict[str, int]:
    has_mitmproxy = rig.start_mitmproxy(vault)
    return {"nginx": NGINX_PORT} | ({"mitmproxy": MITMPROXY_PORT} if has_mitmproxy else {})


def compare(
    work: str, unit: str, ports: dict[str, int], measure: Callable[[int | None], float]
) -> None:
    rivals = {name: partial(measure, port) for name, port in ports.items()}
    figures = in_turns(5, ours=partial(measure, None), **rivals)
    show(work, figures.pop("ours"), unit, **figures)


def record_requests(vault: Vault, events: int) -> None:
    while int(re.findall(r"\d+", vault.run("audit", "head").stdout)[0]) < events:
        wrk(vault, None, f"--connections 32 {KEYED} https://{API}/", seconds=1 + events // 500_000)


def requests(rig: Rig) -> None:
    vault = rig.networked_user()
    ports = proxies(rig, vault)

    def rate(words: str, port: int | None) -> float:
        output = wrk(vault, port, f"--connections 32 {words}")
        return float(re.findall(r"Requests/sec: +(\S+)", output)[0])

    compare("keyed, 32 connections", "/s", ports, partial(rate, f"{KEYED} https://{API}:PORT/"))
    vault.write("post.lua", f'wrk.method = "POST"\nwrk.body = [==[{prompt_of("Hello")}]==]\n')
    metered = f"--script post.lua {METERED} https://{MODEL_API}:PORT/v1/messages"
    compare("metered, 32 connections", "/s", ports, partial(rate, metered))


def latency(rig: Rig) -> None:
    vault = rig.networked_user()

    def median(port: int | None) -> float:
        output = wrk(vault, port, f"--connections 1 {KEYED} https://{API}:PORT/", seconds=1)
        figure, unit = re.findall(r"50% +([\d.]+)(\w+)", output)[0]
        return float(figure) * SECONDS[unit] * 1000

    def added(port: int | None) -> float:
        return median(port) - median(443)

    compare("added, one connection", "ms", proxies(rig, vault), added)


def curl(vault: Vault, words: str, port: int | None, flags: tuple[str, ...] = ()) -> float:
    """Milliseconds. It checks no certificate, so that its own reading of roots is left out."""
    script = f"curl -kfsS -o /dev/null -w '%{{time_total}}' {words}"
    return float(through(vault, port, script, *flags)) * 1000


def first_request(rig: Rig) -> None:
    vault = rig.networked_user()
    ports = proxies(rig, vault)
    words = f"{KEYED} https://{API}:PORT/"
    first = partial(curl, vault, words)

    def unforeseen() -> float:
        vault.sh("true")
        return first(None)

    def whole(port: int, *wrapper: object) -> list:
        script = f"exec curl -kfsS -o /dev/null {words}".replace(":PORT", f":{port}")
        return [*wrapper, "sh", "-c", script]

    rivals = {name: partial(first, port) for name, port in ports.items()}
    peers = in_turns(101, cold=unforeseen, ours=partial(first, None), **rivals)
    cold, ours = peers.pop("cold"), peers.pop("ours")
    show("a task's first request", ours, "ms", **peers)
    show("the same, of a program new to the network", cold, "ms", **peers)

    commands = [whole(port, *BWRAP, "--share-net") for port in ports.values()]
    ours, *theirs = hyperfine(vault, whole(443, vault.program, "exec", "--"), *commands, runs=150)
    show("the whole command; peers' under bwrap", ours, "ms", **dict(zip(ports, theirs)))


def bulk(rig: Rig) -> None:
    vault = rig.networked_user()
    megabytes = 500
    vault.write("files/large", os.urandom(megabytes * 10**6))
    os.sync()

    def speed(port: int | None, header: str, *flags: str) -> float:
        words = f"{header} https://{API}:PORT/files/large"
        return megabytes * 1000 / curl(vault, words, port, flags)

    peers = in_turns(
        7,
        keyed=partial(speed, None, KEYED),
        relayed=partial(speed, None, "", "--no-secrets", "--allow-host", API),
        **{name: partial(speed, port, KEYED) for name, port in proxies(rig, vault).items()},
    )
    keyed, relayed = peers.pop("keyed"), peers.pop("relayed")
    show("keyed and masked", keyed, "MB/s", **peers)
    show("relayed", relayed, "MB/s", nginx=peers["nginx"])


def family(pid: int) -> list[int]:
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return [pid] + [member for child in children for member in family(int(child))]


def memory(rig: Rig) -> None:
    """Shared libraries count in every process that maps them."""
    vault = rig.networked_user()
    task = vault.start_sh(f"exec wrk --threads 1 --connections 32 -d 9 {KEYED} https://{API}/")
    time.sleep(8)
    statuses = [Path(f"/proc/{pid}/status").read_text() for pid in family(task.pid)]
    peaks = [re.findall(r"VmHWM:\s+(\d+)", text)[0] for text in statuses if "\twrk\n" not in text]
    show(f"peak resident, {len(peaks)} processes", sum(map(int, peaks)) / 1024, "MiB")


def prompts(rig: Rig) -> None:
    vault = rig.networked_user()
    ports = proxies(rig, vault)
    for size in (500_000, 2_000_000, 20_000_000):
        vault.write("prompt.json", prompt_of('One more "line" of a prompt.\n' * (size // 32)))
        words = f"{METERED} --json @prompt.json https://{MODEL_API}:PORT/v1/messages"
        compare(f"a prompt of {size / 1e6:g} MB", "ms", ports, partial(curl, vault, words))


def answer_of(count: int) -> str:
    """A streamed answer with that many pieces of text."""
    pieces = ({"type": "text_delta", "text": f"word {number} "} for number in range(count))
    events: list[dict] = [{"type": "message_start", "message": REPLY}]
    events += [{"type": "content_block_delta", "index": 0, "delta": piece} for piece in pieces]
    events += [{"type": "message_delta", "usage": {"output_tokens": 99}}, {"type": "message_stop"}]
    return "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)


def streams(rig: Rig) -> None:
    vault = rig.networked_user()
    vault.write("prompt.json", json.dumps(json.loads(prompt_of("Go on.")) | {"stream": True}))
    words = f"{METERED} -H x-long-answer:1 --json @prompt.json https://{MODEL_API}:PORT/v1/messages"
    ports = proxies(rig, vault)
    for count in (100_000, 1_000_000):
        vault.write("events", answer_of(count))
        compare(f"an answer of {count:,} events", "ms", ports, partial(curl, vault, words))
        assert vault.events("--kind", "request.settled")[-1]["detail"]["output_tokens"] == 99
