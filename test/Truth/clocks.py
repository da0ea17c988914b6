"""A clock that wraps changes nothing. A warp that outlives its counters is never misreported."""

from harness import Kernel, equal, near, run, scope, spin

WRAP = 2**32


def clock_wraps() -> None:
    body = f"""{scope("first", spin(10_000))}
      %some = arith.cmpi ult, %thread, %c7 : index
      scf.if %some {{ {scope("divergent", spin(10_000))} }}
      scf.for %i = %c0 to %c2 step %c1 {{ {scope("looped", spin(10_000))} }}"""
    kernels = [Kernel("lanes", body), Kernel("registers", body, (20, 1, 1))]
    unwrapped = run(kernels, OPCLOCK_SIM_CLOCK=0)
    for result in unwrapped:
        for name in ("first", "divergent", "looped"):
            near(result.per_hit(name), 10_000)
    # The low half wraps in the first scope and in the loop, and turns negative in the second.
    for start in (WRAP - 5_000, 3 * WRAP - 25_000, WRAP // 2 - 15_000):
        for result, expected in zip(run(kernels, OPCLOCK_SIM_CLOCK=start), unwrapped, strict=True):
            equal(result.profile["scopes"], expected.profile["scopes"])
            equal(result.profile["cycles"], expected.profile["cycles"])


def warp_outlives_counters() -> None:
    long = WRAP + WRAP // 4
    body = scope("long", spin(long, nap_ns=1_000_000)) + scope("short", spin(10_000))
    # Each warp fits 32 bits, though their sum on the one SM doesn't.
    almost = scope("long", spin(WRAP * 3 // 4, nap_ns=1_000_000))
    kernels = [
        Kernel("lanes", body),
        Kernel("registers", body, (40, 1, 1)),
        Kernel("almost", almost, (128, 1, 1)),
    ]
    *narrow, fits = run(kernels)
    for result in narrow:
        near(result.profile["cycles"] / result.profile["warps"], long)
        for entry in result.profile["scopes"]:
            equal((entry["status"], entry["cycles"], entry["last_cycles"]), ("wrapped", None, None))
    equal(fits["long"]["status"], "ok")
    near(fits.per_hit("long"), WRAP * 3 // 4)

    for result in run(kernels[:2], "--wide"):
        equal(result["long"]["status"], "ok")
        near(result.per_hit("long"), long)
        near(result["long"]["last_cycles"], long)
        near(result.per_hit("short"), 10_000)


clock_wraps()
warp_outlives_counters()
