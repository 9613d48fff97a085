"""One task that does a little of everything for half an hour. Its needs should stay flat."""

import re
import time
from pathlib import Path

from benchmarks.network import KEYED, METERED, RICH, prompt_of
from benchmarks.rig import API, MODEL_API, Rig

MINUTES = 30
ROUND = f"""
while sleep 0.5; do
    curl -sf {KEYED} 'https://{API}/[1-20]' || exit
    curl -sf {METERED} --json @prompt.json 'https://{MODEL_API}/v1/messages#[1-5]' || exit
    curl -s "https://refused-$((round += 1)).example.com/"
    vault exec --no-secrets -- echo "$round" || exit
done
"""


def needs(pid: int) -> str:
    status = Path(f"/proc/{pid}/status").read_text()
    name, kibibytes = re.findall(r"(?:Name|RssAnon):\s+(\S+)", status)
    try:
        descriptors = f", {len(list(Path(f'/proc/{pid}/fd').iterdir()))} descriptors"
    except PermissionError:
        descriptors = ""
    return f"{name} {kibibytes} KiB{descriptors}"


def half_an_hour(rig: Rig) -> None:
    vault = rig.networked_user()
    vault.write("prompt.json", prompt_of("Hello " * 5000))
    with open(vault.write("output", ""), "w") as output:
        task = vault.start("exec", *RICH, "sh", "-c", ROUND, stdout=output)
    time.sleep(10)
    init, broker = Path(f"/proc/{task.pid}/task/{task.pid}/children").read_text().split()[:2]
    lasting = [task.pid, int(init), int(broker)]
    for minute in range(1, MINUTES + 1):
        time.sleep(60)
        vault.run("rotate", "API_KEY", "--generate")
        assert task.poll() is None, task.communicate()
        print(f"  minute {minute}:", "; ".join(map(needs, lasting)), flush=True)
