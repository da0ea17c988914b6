"""`opclock diff`, on made-up profiles whose changes are known."""

import json
import random
import statistics
import unittest
from dataclasses import replace

import profiles
from profiles import Op, kernel, profile
from support import Case, flat

OPS = [Op("load a", 500, "load"), Op("exp", 300), Op("store", 180, "store")]


def timed(*times):
    return profile([kernel(f"k{at}", time, OPS) for at, time in enumerate(times)])


class DiffCase(Case):
    def diff(self, before, after, *flags, status=0):
        names = self.save(before, "a.json"), self.save(after, "b.json")
        return self.opclock("diff", *names, *flags, status=status)

    def result(self, before, after):
        return json.loads(self.diff(before, after, "--format=json"))

    def states(self, before, after):
        result = self.result(*(profile([kernel("k", 10, ops)]) for ops in (before, after)))
        return [(scope["name"], scope["state"]) for scope in result["kernels"][0]["scopes"]]


class Matching(DiffCase):
    def test_changed_new_and_vanished(self):
        after = [Op("load a", 510, "load"), Op("exp", 600), Op("tanh", 90)]
        self.assertEqual(
            self.states(OPS, after),
            [("load a", "same"), ("exp", "changed"), ("tanh", "new"), ("store", "vanished")],
        )
        text = flat(self.diff(*(profile([kernel("k", 10, ops)]) for ops in (OPS, after))))
        self.assertIn(
            "exp model.py:2 300 600 +100.0% 0.30 0.60 changed store model.py:3 180 -", text
        )
        self.assertIn("1 scope with no change", text)

    def test_a_new_op_with_a_common_name(self):
        before = [Op("load", 500), Op("mul", 100), Op("exp", 300), Op("mul", 200)]
        states = self.states(before, [Op("mul", 40), *before])
        self.assertEqual([state for _, state in states], ["new"] + ["same"] * 4)

    def test_ops_that_moved_into_a_loop_or_changed_places(self):
        after = [Op("loop", 0, "loop"), replace(OPS[1], parent=0), OPS[2], OPS[0]]
        self.assertEqual([state for _, state in self.states(OPS, after)], ["new"] + ["same"] * 3)

    def test_a_tail_counts_though_few_warps_run_it(self):
        before, after = ([Op("load", 5000), Op("final", n, last=500 * n)] for n in (1, 3))
        self.assertEqual(self.states(before, after), [("load", "same"), ("final", "changed")])

    def test_a_recompile_that_only_renumbers_changes_nothing(self):
        for seed in range(10):
            rng = random.Random(seed)
            before, after = (profiles.random_profile(seed, 6, 20) for _ in range(2))
            del after["fusion"]
            rng.shuffle(after["kernels"])
            origins = [one["name"] for one in after["kernels"]]
            shift = rng.randint(1, 5)
            for at, one in enumerate(after["kernels"]):
                one["name"] = f"kernel{at}"
                for scope in one["scopes"]:
                    scope["location"] = f"model.py:{scope['id'] + 1 + shift}:0"
                    scope["id"] += 100
                    scope["parent"] = None if scope["parent"] is None else scope["parent"] + 100
            result = self.result(before, after)
            self.assertEqual([one["before"] for one in result["kernels"]], origins)
            self.assertEqual(result["time"]["verdict"], "unchanged")
            states = [scope["state"] for one in result["kernels"] for scope in one["scopes"]]
            self.assertEqual(states, ["same"] * 120)

    def test_every_scope_is_listed_once(self):
        for seed in range(10):
            sides = [profiles.random_profile(2 * seed + n, 2 + seed % 3 * n, 12) for n in (0, 1)]
            scopes = [s for one in self.result(*sides)["kernels"] for s in one["scopes"]]
            for side, whole in zip(("before", "after"), sides, strict=True):
                self.assertCountEqual(
                    [(s[side]["kernel"], s[side]["id"], s["name"]) for s in scopes if s[side]],
                    [
                        (k["name"], s["id"], s["name"])
                        for k in whole["kernels"]
                        for s in k["scopes"]
                    ],
                )

    def test_split_and_merged_kernels(self):
        whole = profile([kernel("k0", 10, [*OPS, Op("tanh", 50)])])
        split = profile([kernel("k0", 6, OPS), kernel("k1", 5, [Op("tanh", 50)])])
        text = flat(self.diff(whole, split, "--fail-above=9", status=1))
        self.assertIn("k1: new kernel", text)
        self.assertIn("tanh model.py:1 50 50 +0.0% 0.05 0.05 from k0", text)
        self.assertIn("10.00 → 11.00 µs (+10.0%, slower), in 1 → 2 kernels", text)
        text = flat(self.diff(split, whole, "--fail-above=0"))
        self.assertIn("k1: vanished kernel", text)
        self.assertIn("from k1", text)

    def test_other_differences_are_pointed_out(self):
        after = timed(10) | {"toolchain": "NVRTC 13.2"}
        after["device"]["name"] = "Other GPU"
        after["kernels"][0]["shapes"][0]["type"] = "8x8xf16"
        text = self.diff(timed(10) | {"toolchain": "NVRTC 13.0"}, after)
        self.assertIn("different device: Made-up GPU (132 SMs) → Other GPU (132 SMs)", text)
        self.assertIn("different toolchain: NVRTC 13.0 → NVRTC 13.2", text)
        self.assertIn("different shape of arg0: 512x1024xf32 → 8x8xf16", text)
        self.assertNotIn("warning", self.diff(timed(10), timed(12)))


class Noise(DiffCase):
    def test_false_alarms_are_rare_and_real_changes_are_found(self):
        rng = random.Random(1)

        def run(mean, repeats):
            kernels = []
            for at in range(200):
                times = [rng.gauss(mean, 1) for _ in range(repeats)]
                q1, median, q3 = statistics.quantiles(times, method="inclusive")
                one = kernel(f"k{at}", median, [])
                one["plain"]["repeats"] = {"count": repeats, "min": min(times), "max": max(times)}
                one["plain"]["repeats"] |= {"q1": q1, "median": median, "q3": q3}
                kernels.append(one)
            return profile(kernels)

        def alarms(*runs):
            verdicts = [one["time"]["verdict"] for one in self.result(*runs)["kernels"]]
            return (verdicts.count("slower") + verdicts.count("faster")) / len(verdicts)

        for repeats in (3, 5, 10, 50):
            self.assertLess(alarms(run(100, repeats), run(100, repeats)), 0.08, repeats)
        self.assertGreater(alarms(run(100, 20), run(103, 20)), 0.95)

    def test_one_timing_tells_nothing_of_noise(self):
        after = timed(11)
        after["kernels"][0]["plain"]["repeats"]["count"] = 1
        self.assertIn("+10.0%, noise unknown", self.diff(timed(10), after))

    def test_a_noisy_kernel_has_noisy_scopes(self):
        before = timed(10)
        after = profile(
            [kernel("k0", 11, [replace(op, cycles=op.cycles * 11 // 10) for op in OPS])]
        )
        self.assertEqual(self.diff(before, after).count(" changed"), 3)
        before["kernels"][0]["plain"]["repeats"] = profiles.statistics(10, 4)
        text = self.diff(before, after, "--fail-above=5", status=1)
        self.assertIn("3 scopes with no change", text)
        self.assertIn("within the noise", self.errors)


class Gate(DiffCase):
    def test_the_limit(self):
        self.diff(timed(10), timed(11), "--fail-above=10")
        self.diff(timed(10), timed(11), "--fail-above=9.9%", status=1)
        self.assertIn("+10.00%, past the limit of 9.9%", self.errors)
        self.diff(timed(10), timed(20))
        self.diff(timed(10, 10), timed(15, 5), "--fail-above=0")

    def test_probes_play_no_part(self):
        after = timed(10)
        after["kernels"][0]["probed"]["time_us"] = 50
        self.diff(timed(10), after, "--fail-above=1")
        after["kernels"][0] |= {"plain": None, "time_us": 10}
        self.assertIn("include probes", self.diff(timed(10), after, "--fail-above=1", status=1))
        self.assertIn("cannot gate: b.json has no time for 'k0' without probes", self.errors)

    def test_launches_count_when_they_differ(self):
        repeated, uneven = timed(10, 10), timed(10, 10)
        for one in repeated["kernels"]:
            one["launches"] = 50
        self.diff(timed(10, 10), repeated, "--fail-above=0")
        uneven["kernels"][0]["launches"] = 3
        self.assertIn("all launches: 20.00 → 40.00", self.diff(timed(10, 10), uneven))

    def test_repeats_for_timing_do_not_count(self):
        sides = timed(10, 100), timed(20, 200)
        # On a GPU, each kernel is repeated for about the same time.
        for one in (one for side in sides for one in side["kernels"]):
            one |= {"launches": 15_000 // int(one["time_us"]), "calls": 1}
        self.assertIn("110.0 → 220.0", self.diff(*sides, "--fail-above=5", status=1))

    def test_segments_that_are_no_kernel_count(self):
        sides = [profile([kernel("k", 10, OPS)], 0.5) for _ in range(2)]
        for side, time in zip(sides, (10, 14), strict=True):
            side["fusion"]["segments"].append(profiles.segment(1, "gemm", time, 0.5))
        self.assertIn("20.00 → 24.00", self.diff(*sides, "--fail-above=15", status=1))

    def test_modelled_times_need_leave(self):
        modelled = timed(10)
        modelled["device"]["simulated"] = True
        for sides in ((timed(10), modelled), (modelled, timed(10)), (modelled, modelled)):
            text = self.diff(*sides, "--fail-above=5", "--format=json", status=1)
            self.assertIn("--allow-modelled", self.errors)
            self.assertEqual(json.loads(text)["gate"]["result"], "refused")
            self.diff(*sides, "--fail-above=5", "--allow-modelled")

    def test_an_empty_profile_never_passes(self):
        self.diff(timed(10), timed(), "--fail-above=5", status=1)
        self.diff(timed(0), timed(10), "--fail-above=5", status=1)

    def test_a_bad_limit(self):
        for limit in ("", "-1", "nan", "inf", "5x", "%"):
            self.diff(timed(10), timed(10), "--fail-above", limit, status=2)


if __name__ == "__main__":
    unittest.main()
