"""What the checks of `opclock report` and `opclock diff` share."""

import csv
import io
import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

import jsonschema

ROOT = Path(__file__).resolve().parents[2]

HOSTILE = [
    "</script><script>window.broken=1</script><!--",
    '"><img src=x onerror="window.broken=1">',
    "=HYPERLINK(A1,\"x\"); 'y'",
    "@SUM(1)",
    "-1+{{SCRIPT}}{}",
    "red\x1b[31m\x07\x00\r\nline\u202e\u2028",
    "größe 加法 🙂 \\",
]


def closed(schema):
    """The schema with unknown keys refused, so that none is written without being described."""
    if isinstance(schema, dict):
        schema = {key: closed(value) for key, value in schema.items()}
        if "properties" in schema:
            schema["additionalProperties"] = False
    return schema


def validate(profile):
    schema = json.loads((ROOT / "docs/profile.schema.json").read_text())
    jsonschema.Draft202012Validator(closed(schema)).validate(profile)


class Case(unittest.TestCase):
    """Runs opclock in a folder of its own."""

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def save(self, profile, name="p.json"):
        (self.folder / name).write_text(json.dumps(profile))
        return name

    def opclock(self, *words, status=0, **environment):
        done = subprocess.run(
            ["opclock", *map(str, words)],
            cwd=self.folder,
            env=os.environ | environment,
            capture_output=True,
        )
        self.errors = done.stderr.decode()
        self.assertEqual(done.returncode, status, self.errors)
        return done.stdout.decode()

    def report(self, profile, *flags, **environment):
        return self.opclock("report", self.save(profile), *flags, **environment)

    def json(self, profile, *flags):
        return json.loads(self.report(profile, "--format=json", *flags))

    def csv(self, *words):
        text = self.opclock("report", *words, "--format=csv")
        return list(csv.DictReader(io.StringIO(text, newline="")))


def flat(text):
    """Without the line breaks and the padding."""
    return " ".join(text.split())
