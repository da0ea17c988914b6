"""Holds the profiles that the arguments name to docs/profile.schema.json."""

import json
import sys
from pathlib import Path

import jsonschema
from support import validate

for name in sys.argv[1:]:
    profile = json.loads(Path(name).read_text())
    validate(profile)
    # The schema must be able to say no.
    profile["kernels"][0]["warps"] = -1
    try:
        validate(profile)
    except jsonschema.ValidationError:
        continue
    sys.exit("the schema accepts a negative count")
