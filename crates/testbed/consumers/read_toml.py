"""For each line of base64 TOML, print what it holds as JSON."""

import base64
import json
import sys
import tomllib

for line in sys.stdin:
    print(json.dumps(tomllib.loads(base64.b64decode(line).decode())))
