"""Counts how many steps of real agent runs planlint stops, and how many of their programs it knows.

Usage: python3 corpus/measure/agent_plans.py PLANLINT REQUESTS.jsonl [--list]

Each line of the file is a `planlint batch` request. Nothing in it is run.
"""

import argparse
import json
import subprocess
from collections import Counter
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure planlint on real agent runs")
    parser.add_argument("planlint")
    parser.add_argument("requests", type=Path)
    parser.add_argument("--list", action="store_true", help="print each stopped step, to be read")
    arguments = parser.parse_args()

    with arguments.requests.open("rb") as requests:
        answers = subprocess.run([arguments.planlint, "batch"], stdin=requests, capture_output=True, check=True)

    counts: Counter[str] = Counter()
    for line in answers.stdout.splitlines():
        report = json.loads(line)
        counts["invalid runs"] += report["verdict"] == "invalid"
        for step in report["steps"]:
            bare = [call for call in step["calls"] if call["argv"] and "/" not in call["argv"][0]]
            counts["calls by bare name"] += len(bare)
            counts["known calls"] += sum(call["known"] for call in bare)
            counts["steps"] += 1
            counts["rewritten steps"] += step["verdict"] == "rewrite"
            if step["verdict"] in ("ask", "deny"):
                counts["stopped steps"] += 1
                if arguments.list:
                    own = [finding for finding in report["findings"] if finding["step"] == step["index"]]
                    rules = sorted({finding["rule"] for finding in own if finding["severity"] != "warning"})
                    print(",".join(rules), report["id"], json.dumps(step["command"]), sep="\t")

    for name, count in counts.items():
        print(f"{name}: {count}")
    print(f"known: {counts['known calls'] / counts['calls by bare name']:.1%}")
    print(f"stopped: {counts['stopped steps'] / counts['steps']:.1%}")


if __name__ == "__main__":
    main()
