"""Checks many plans in one `planlint batch` process. Nothing is run."""

import json
import subprocess
from collections.abc import Sequence
from typing import Any

Report = dict[str, Any]


def check(planlint: str, plans: Sequence[Sequence[str]], options: Sequence[str] = ()) -> list[Report]:
    requests = "".join(json.dumps({"input": plan}) + "\n" for plan in plans)
    done = subprocess.run([planlint, "batch", *options], input=requests, stdout=subprocess.PIPE, text=True, check=False)
    reports: list[Report] = [json.loads(line) for line in done.stdout.split("\n") if line]
    if len(reports) != len(plans):
        raise SystemExit(f"planlint gave {len(reports)} reports for {len(plans)} plans, and exited {done.returncode}")
    return reports
