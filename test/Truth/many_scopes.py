"""1,000 scopes keep their own hits and cycles."""

from harness import Kernel, equal, near, run, scope

SCOPES = 1000


def nap_ns(i: int) -> int:
    """Neighbours differ by more than the tolerance, and so do scopes 32 apart."""
    return 1000 + 100 * (i % 7)


def nap(i: int) -> str:
    return scope(f"s{i}", f"%ns = arith.constant {nap_ns(i)} : i32  kir.sleep %ns")


# Block b runs the second half b times.
body = "".join(map(nap, range(SCOPES // 2)))
body += f"scf.for %i = %c0 to %block step %c1 {{ {''.join(map(nap, range(SCOPES // 2, SCOPES)))} }}"
(result,) = run([Kernel("many", body, (64, 1, 1), (4, 1, 1))])

equal(len(result.profile["scopes"]), SCOPES)
for i, entry in enumerate(result.profile["scopes"]):
    equal((entry["name"], entry["hits"]), (f"s{i}", 8 if i < SCOPES // 2 else 2 * (1 + 2 + 3)))
    near(entry["cycles"] / entry["hits"], nap_ns(i) * 1.98)
