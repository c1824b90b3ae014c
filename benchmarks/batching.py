"""Start-up, memory, and throughput with batching beside none. Needs wrk and two cores.

python -m benchmarks.batching
"""

import random
import re
import subprocess
import tempfile
from pathlib import Path
from statistics import median
from urllib.parse import urlencode

from benchmarks.serving import SERVE, serving
from lexsem import LexSem
from lexsem.models.tasks import TASKS

SCRIPT = """
local paths, at = {}, 0
for line in io.lines("%s") do paths[#paths + 1] = wrk.format("GET", line) end
request = function() at = at %% #paths + 1 return paths[at] end
"""


def load(url: str, paths: list[str], connections: int = 64, seconds: int = 2) -> str:
    """wrk's report. An error reply voids the run."""
    with tempfile.TemporaryDirectory() as folder:
        listing, script = Path(folder, "paths"), Path(folder, "load.lua")
        listing.write_text("\n".join(paths))
        script.write_text(SCRIPT % listing)
        command = [
            "taskset",
            "-c",
            "1",
            "wrk",
            "-t1",
            f"-c{connections}",
            f"-d{seconds}s",
            "--latency",
            "-s",
            str(script),
            url,
        ]
        report = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    if "Non-2xx" in report or "Socket errors" in report:
        raise RuntimeError(report)
    return report


def figure(label: str, report: str) -> float:
    return float(re.findall(rf"{label}:\s+([\d.]+)", report)[0])


def main() -> None:
    rng = random.Random(0)
    words = [form for form in LexSem.load(device="cpu").space.forms if form.isalpha()]
    one_core = ("taskset", "-c", "0", *SERVE, "--device", "cpu")
    with serving(one_core) as batched, serving(one_core, env={"LEXSEM_MAX_BATCH_ITEMS": "1"}) as alone:
        for task in TASKS:
            queries = (
                {name: " ".join(rng.sample(words, len(example.split()))) for name, example in task.example.items()}
                for _ in range(20000)
            )
            paths = [f"/{task.name}?{urlencode(query)}" for query in queries]
            rounds = [
                [figure("Requests/sec", load(server.url, paths)) for server in (batched, alone)] for _ in range(3)
            ]
            fast, slow = map(median, zip(*rounds, strict=True))
            print(f"/{task.name}: {fast:,.0f} requests/s batched, {slow:,.0f} not: {fast / slow:.1f}x")
        peak = figure("VmHWM", Path(f"/proc/{batched.process.pid}/status").read_text()) * 1024 / 1e6
        print(f"Ready in {batched.seconds_to_ready:.1f} s. Peak memory {peak:.0f} MB.")


if __name__ == "__main__":
    main()
