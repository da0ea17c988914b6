"""The Perfetto export, as Perfetto's trace processor reads it."""

import json
import random
import unittest

import browser
import trace_processor
from profiles import Op, kernel, profile
from support import HOSTILE, Case

SLICES = (
    "p.name, t.name, s.name, s.ts, s.dur, s.depth",
    "slice s JOIN thread_track k ON s.track_id = k.id JOIN thread t USING (utid) "
    "JOIN process p USING (upid)",
)
FAULTS = ("name", "stats WHERE value > 0 AND severity IN ('error', 'data_loss')")


def logged(rng, name):
    """Loops of scopes that touch each other, at times that are no whole nanoseconds."""
    ops = [Op("loop", 10, "loop"), Op("load", 500, parent=0), Op(HOSTILE[0], 90, parent=0)]
    events = []
    for sm, block, warp in ((3, 0, 0), (3, 0, 1), (3, 132, 0), (11, 5, 0)):
        born = now = rng.uniform(0, 500)
        for scope in (1, 2) * 5:
            events.append([scope, sm, block, warp, now, now := now + rng.uniform(2, 700)])
        events += [[0, sm, block, warp, born, now], [None, sm, block, warp, born, now + 3]]
    rng.shuffle(events)
    return kernel(name, 9, ops) | {"timeline": {"blocks": [0, 5, 132], "events": events}}


class Perfetto(Case):
    def test_the_trace_processor_finds_every_event_in_its_place(self):
        rng = random.Random(1)
        first = profile([logged(rng, "k0"), logged(rng, "k1")])
        first["device"]["simulated"] = True
        divergent = kernel("k", 1, [Op("then", 50), Op("else", 70)])
        divergent["timeline"] = {"dropped": 7, "events": [[0, 0, 0, 0, 0, 50], [1, 0, 0, 0, 9, 79]]}
        names = self.save(first, "a.json"), self.save(profile([divergent]), "b.json")
        trace = self.opclock("report", *names, "--format=perfetto")
        self.assertIn("b.json: the timeline of k was full, and dropped 7 events", self.errors)
        with browser.opened() as page:
            slices, faults = trace_processor.query(page, trace.encode(), [SLICES, FAULTS])
        self.assertEqual(faults, [])

        expected = []
        for origin, one in zip((0, 9000), first["kernels"], strict=True):
            for scope, sm, block, warp, start, end in one["timeline"]["events"]:
                name = one["name"] if scope is None else one["scopes"][scope]["name"]
                depth = 0 if scope is None else 1 if scope == 0 else 2
                track = [f"a.json: SM {sm} (modelled)", f"block {block} warp {warp}"]
                start, end = round(start), round(end)
                expected.append([*track, name, origin + start, end - start, depth])
        expected.append(["b.json: SM 0", "block 0 warp 0", "then", 0, 50, 0])
        expected.append(["b.json: SM 0", "block 0 warp 0, divergent", "else", 9, 70, 0])
        self.assertCountEqual([row for row in slices if ": SM " in row[0]], expected)
        self.assertCountEqual(
            [row[2:] for row in slices if row[0] == "b.json: made_up"],
            [
                ["k", 0, 1000, 0],
                ["7 events dropped", 0, 1000, 1],
                ["then", 0, 50, 0],
                ["else", 50, 70, 0],
            ],
        )

    def test_without_a_timeline(self):
        ops = [Op("loop", 10, "loop"), Op("a", 500, parent=0), Op("b", 90, parent=0), Op("c", 25)]
        trace = json.loads(self.report(profile([kernel("k", 2, ops)]), "--format=perfetto"))
        self.assertIn("made without --timeline", self.errors)
        self.assertEqual(
            {e["name"]: (e["ts"], e["dur"]) for e in trace["traceEvents"] if e["ph"] == "X"},
            {"k": (0, 2), "loop": (0, 0.6), "a": (0, 0.5), "b": (0.5, 0.09), "c": (0.6, 0.025)},
        )


if __name__ == "__main__":
    unittest.main()
