#!/usr/bin/env python3
"""An approver for planlint that opens a ticket and waits for a person to answer it.

    [proxy]
    approver = ["approver.py", "https://tickets.example/approvals"]

It posts the request to the address, and gets {"id": ...}. It then polls ADDRESS/ID until "state" is no longer "open".
planlint ends it at the time limit, and takes a failure for a no.
"""

import json
import sys
import time
import urllib.parse
import urllib.request
from typing import Any


def call(url: str, body: object = None) -> Any:
    data = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(url, data, {"Content-Type": "application/json"})
    with urllib.request.urlopen(request) as response:
        return json.load(response)


def main() -> None:
    address = sys.argv[1]
    request = json.load(sys.stdin)
    # Unlike `commands`, `text` has secrets left out.
    ticket = call(address, {"title": f"{request['user']} on {request['host']} asks", "body": request["text"]})
    url = f"{address}/{urllib.parse.quote(str(ticket['id']), safe='')}"
    while (answer := call(url))["state"] == "open":
        time.sleep(0.5)
    print(json.dumps({"approved": answer["state"] == "approved", "by": answer["by"]}))


if __name__ == "__main__":
    main()
