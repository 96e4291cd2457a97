#!/usr/bin/env python3
"""Checks that each case gives over HTTP what `nodesmith render` gives, or is refused by both.

A case is a folder with an `input.*` and perhaps a `cluster.json`. Further arguments, such as
`--allow RULE` or `--aks-scripts DIR`, go to both `render` and `serve`.
"""

import argparse
import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from server import Server, envelope, serving

IMAGE_ID = (
    "/subscriptions/{SubscriptionID}/resourceGroups/{ResourceGroup}/providers/Microsoft.Compute"
    "/galleries/{Gallery}/images/{Definition}/versions/{Version}"
)


def differences(
    server: Server, source: Path, cluster: Path | None, printed: subprocess.CompletedProcess[str]
) -> Iterator[str]:
    pools = json.loads(printed.stdout)["pools"] if printed.returncode == 0 else None
    status, body = server.request("POST", "/v1/render", envelope(source, cluster))
    if status != (200 if pools else 422):
        yield f"render exits with {printed.returncode}, and /v1/render answers {status}"
    elif json.loads(body).get("pools") != pools:
        yield "/v1/render gives other pools"
    elif any(it["message"] not in printed.stderr for it in json.loads(body)["diagnostics"]):
        yield "/v1/render gives other diagnostics"

    if "agentpoolprofile" not in source.read_text().lower():
        return
    status, body = server.request("POST", "/getnodebootstrapdata", source.read_bytes())
    # Without the scripts, a Windows pool has only its variables, which AgentBaker's API lacks.
    pool = pools[0] if pools and pools[0]["customData"] else None
    if status != (200 if pool else 400):
        yield f"render exits with {printed.returncode}, and /getnodebootstrapdata answers {status}"
    elif pool:
        answer = json.loads(body)
        image = answer["SigImageConfig"] and {"id": IMAGE_ID.format(**answer["SigImageConfig"])}
        got = {"customData": answer["CustomData"], "cse": answer["CSE"], "image": image}
        yield from (f"/getnodebootstrapdata differs in {k}" for k in got if got[k] != pool[k])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the nodesmith program")
    parser.add_argument("cases", type=Path, help="the folder that holds the cases")
    parser.add_argument("--refused", nargs="*", default=[], help="the cases that both must refuse")
    arguments, options = parser.parse_known_args()
    sources = sorted(arguments.cases.glob("*/input.*"))
    if not sources:
        parser.error(f"there is no case in {arguments.cases}")
    failed, refused = 0, []
    with serving(arguments.program, *options) as server:
        for source in sources:
            cluster = next(source.parent.glob("cluster.json"), None)
            command = [arguments.program, "render", source, *options]
            command += ["--cluster", cluster] if cluster else []
            printed = subprocess.run(command, capture_output=True, text=True, check=False)
            if found := list(differences(server, source, cluster, printed)):
                failed += 1
                print(f"FAIL {source.parent.name}: {'; '.join(found)}")
            elif printed.returncode:
                refused.append(source.parent.name)
    print(f"{len(sources) - failed} agree, {failed} differ; refused by both: {refused}")
    return 1 if failed or set(refused) != set(arguments.refused) else 0


if __name__ == "__main__":
    sys.exit(main())
