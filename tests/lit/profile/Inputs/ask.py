"""Asserts each argument, a Python expression, of the JSON on standard input. A function's name stands for its nest."""

import json
import sys

listing = json.load(sys.stdin)
names = {nest["function"]: nest for nest in reversed(listing["nests"])} | listing
for claim in sys.argv[1:]:
    if not eval(claim, names):
        sys.exit(f"not so: {claim}\n{json.dumps(listing, indent=1)}")
