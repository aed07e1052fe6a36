"""Prints docs/contested.md from the list in the program. Usage: contested_page.py PASSPROOF"""

import json
import subprocess
import sys

PREFACE = """# Contested points

At these points the specification and the runtime differ, or a result hangs on how a position or a length
is rounded. A node that meets one is proved only equal to the same node in the other graph, and
passproof's interpreter refutes nothing by it. [The runtime](runtimes.md) still can. `passproof list
contested` prints this table, and `./dev contested` writes it here.

| Operators | What is contested |
| --- | --- |"""


def main() -> None:
    listed = subprocess.run([sys.argv[1], "list", "contested", "--json"], capture_output=True, check=True)
    print(PREFACE)
    for point in json.loads(listed.stdout)["contested"]:
        print(f"| {point['operators']} | {point['contested']} |")


if __name__ == "__main__":
    main()
