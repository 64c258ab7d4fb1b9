"""500 participants at once, each saving the real lines of a self/other session once a second.

They arrive within ten seconds, and send trials eight times as fast as people play them.
"""

import asyncio
import json
import random
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import psutil

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from online import Served, Unseen
from studies import CONSENT, study_of

from sociolab.protocols.log import bids
from sociolab.web.site.build import site_files

PEOPLE = int(sys.argv[1]) if sys.argv[1:] else 500
STUDY = f"""visits.1 = ["consent", "game"]
factors.frame.levels = ["gain", "loss"]
online.picture_sets = 1
steps.game = {{ kind = "task", protocol = "self-other-4", settings.trials_per_block = 20 }}
{CONSENT}"""
LINES_A_SAVE = 10
Logs = dict[str, list[str]]


async def participant(port: int, number: int, logs: Logs, waits: dict[str, list[float]]) -> None:
    await asyncio.sleep(random.Random(number).uniform(0, 10))

    async def ask(name: str, **values: object) -> Any:
        body, began = json.dumps(values).encode(), time.perf_counter()
        head = f"POST /api/{name} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {number:032x}\r\n"
        writer.write(f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body)
        reply = (await reader.readuntil(b"\r\n\r\n")).lower()
        answer = json.loads(await reader.readexactly(int(reply.split(b"content-length: ")[1].split()[0])))
        waits[name].append(time.perf_counter() - began)
        assert "error" not in answer, answer
        return answer

    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    subject = (await ask("enter", recruitment_id=f"person{number}"))["seat"]["subject"]
    for name, lines in logs.items():
        for first in range(0, len(lines), LINES_A_SAVE):
            await asyncio.sleep(1)
            own = name.replace("sub-001", f"sub-{subject}")
            chunk = {"log": own, "first": first, "lines": lines[first : first + LINES_A_SAVE]}
            await ask("save", visit="1", chunks=[chunk])
    assert (await ask("finish", visit="1"))["code"]
    writer.close()


async def crowd(port: int, logs: Logs) -> dict[str, list[float]]:
    waits: dict[str, list[float]] = {"enter": [], "save": [], "finish": []}
    await asyncio.gather(*(participant(port, number, logs, waits) for number in range(PEOPLE)))
    return waits


def main(folder: Path) -> None:
    study = study_of(folder / "study", STUDY, rehearsal=False)
    seat = {"subject": "001", "visit": "1", "factors": {"frame": "gain"}, "number": 1}
    logs = Unseen(site_files(study, "server"), folder / "page").logs(seat)
    with Served(folder / "study") as server:
        server.ask("save", "")  # answers once the server is up
        waits = asyncio.run(crowd(server.port, logs))
        process = psutil.Process(server.process.pid)
        print(f"Server: {sum(process.cpu_times()[:2]):.0f} CPU s, {process.memory_info().rss / 1e6:.0f} MB.")
    for name, seconds in waits.items():
        median, p99, worst = 1000 * np.percentile(seconds, [50, 99, 100])
        print(f"{len(seconds):,} × {name}: median {median:.0f} ms, p99 {p99:.0f} ms, worst {worst:.0f} ms")
    stored = [path.read_text("utf-8").splitlines()[1:] for path in bids.log_paths(study.root)]
    print(f"Every line is stored once: {stored == [lines[1:] for lines in logs.values()] * PEOPLE}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
