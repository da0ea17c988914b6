"""Hits and cycles where warps are partial, lanes part ways, and trips vary."""

from harness import Kernel, Result, equal, mark, near, run, scope, spin

LONG, SHORT = 24_000, 10_000


def partial_warps() -> None:
    body = scope("once", spin(LONG))
    body += f"scf.for %i = %c0 to %c3 step %c1 {{ {scope('looped', spin(SHORT))} }} {mark(4)}"
    blocks = [(1, 1, 1), (33, 1, 1), (50, 1, 1), (5, 7, 1), (3, 5, 5), (16, 4, 1)]
    kernels = [
        Kernel(f"k{i}", body, block, (3, 1, 1), declared=i % 2 == 1)
        for i, block in enumerate(blocks)
    ]
    for kernel, result in zip(kernels, run(kernels), strict=True):
        equal(result.profile["warps"], kernel.warps)
        equal(result.hits(), {"once": kernel.warps, "looped": 3 * kernel.warps})
        near(result.per_hit("once"), LONG)
        near(result.per_hit("looped"), SHORT)
        near(result.profile["cycles"] / kernel.warps, LONG + 3 * SHORT)
        equal(set(result.out), {4})


def one_sided(result: Result) -> None:
    # Threads 0 to 39: all of one warp, a part of the next, none of the third.
    equal(result.hits(), {"outer": 3, "some": 2, "after": 3})
    near(result.per_hit("some"), LONG)
    near(result["outer"]["cycles"], 2 * LONG)
    near(result.per_hit("after"), SHORT)


ONE_SIDED = (
    "%some = arith.cmpi ult, %thread, %c40 : index\n"
    + scope("outer", f"scf.if %some {{ {scope('some', spin(LONG))} }}")
    + scope("after", spin(SHORT))
)


def two_sided(result: Result) -> None:
    equal(result.hits(), {"low": 2, "high": 2})
    near(result.per_hit("low"), LONG)
    near(result.per_hit("high"), SHORT)


TWO_SIDED = f"""%low = arith.cmpi ult, %thread, %c40 : index
  scf.if %low {{ {scope("low", spin(LONG))} }} else {{ {scope("high", spin(SHORT))} }}"""


def early_exit(result: Result) -> None:
    # Threads from 45 on stay, so lane 0 of their first warp has gone, and so has all of warp 0.
    equal(result.profile["warps"], 3)
    equal(result.hits(), {"all": 3, "stayers": 2})
    near(result.per_hit("all"), SHORT)
    near(result.per_hit("stayers"), LONG)
    equal(list(result.out), [0] * 45 + [1] * (len(result.out) - 45))


EARLY_EXIT = f"""{scope("all", spin(SHORT))}
  %leave = arith.cmpi ult, %thread, %c45 : index
  cf.cond_br %leave, ^gone, ^stay
^gone:
  gpu.return
^stay:
  {scope("stayers", spin(LONG))} {mark()}"""


def exit_before_barrier(result: Result) -> None:
    # The same threads stay. Those of their first warp wait at the barrier for the rest to exit.
    equal(result.profile["warps"], 3)
    equal(result.hits(), {"all": 3, "leavers": 2, "late": 1, "barrier": 2, "stayers": 2})
    near(result.per_hit("all"), SHORT)
    near(result.per_hit("late"), LONG)
    near(result["barrier"]["cycles"], LONG)
    near(result.per_hit("stayers"), SHORT)
    near(result.profile["cycles"], SHORT + 2 * (LONG + 2 * SHORT))
    # The last warp is one that stayed, and its record holds nothing of an earlier launch.
    equal(result["stayers"]["last_hits"], 1)
    near(result["stayers"]["last_cycles"], SHORT)
    near(result.profile["last_cycles"], LONG + 2 * SHORT)
    equal(list(result.out), [2] * 45 + [1] * (len(result.out) - 45))


EXIT_BEFORE_BARRIER = f"""{scope("all", spin(SHORT))}
  %leave = arith.cmpi ult, %thread, %c45 : index
  cf.cond_br %leave, ^gone, ^stay
^gone:
  {scope("leavers", mark(2))}
  gpu.return
^stay:
  %late = arith.cmpi uge, %thread, %c64 : index
  scf.if %late {{ {scope("late", spin(LONG))} }}
  {scope("barrier", "gpu.barrier")}
  {scope("stayers", spin(SHORT))} {mark()}"""


def exit_before_shuffle(result: Result) -> None:
    # The shuffle is in a function, and the lanes that skip it go straight to the kernel's end.
    equal(result.profile["warps"], 3)
    equal(result.hits(), {"shuffle": 1})
    equal(list(result.out), [t ^ 1 if t < 10 else 0 for t in range(len(result.out))])


SWAP = """func.func @NAME_swap(%x: i32) -> i32 {
  %one = arith.constant 1 : i32  %width = arith.constant 32 : i32
  %y, %valid = gpu.shuffle xor %x, %one, %width : i32
  return %y : i32
}"""
SWAP_AND_STORE = """%x = arith.index_cast %thread : index to i32
  %y = func.call @NAME_swap(%x) : (i32) -> i32
  memref.store %y, %out[%id] : !out"""
EXIT_BEFORE_SHUFFLE = f"""%few = arith.cmpi ult, %thread, %c10 : index
  scf.if %few {{ {scope("shuffle", SWAP_AND_STORE)} }}"""


def lane_trips(result: Result) -> None:
    # Thread t makes t / 16 trips, and a warp as many as its last lane.
    last_lanes = [31, 63, len(result.out) - 1]
    equal(result.hits(), {"trip": sum(t // 16 for t in last_lanes)})
    near(result.per_hit("trip"), SHORT)
    equal(list(result.out), [t // 16 for t in range(len(result.out))])


LANE_TRIPS = f"""%trips = arith.divui %thread, %c16 : index
  scf.for %i = %c0 to %trips step %c1 {{ {scope("trip", spin(SHORT))} {mark()} }}"""


def block_trips(result: Result) -> None:
    # Block b counts from 2 to 2 b by 3: blocks 0 and 1 make no trip.
    trips = sum(len(range(2, 2 * b, 3)) for b in range(6))
    equal(result.hits(), {"never": 0, "backwards": 0, "trip": 3 * trips})
    equal([result["never"]["cycles"], result["backwards"]["cycles"]], [0, 0])
    equal(result["never"]["spread"], None)
    near(result.per_hit("trip"), SHORT)


BLOCK_TRIPS = f"""%limit = arith.muli %block, %c2 : index
  scf.for %i = %c4 to %c4 step %c1 {{ {scope("never", spin(LONG))} }}
  scf.for %i = %c50 to %limit step %c1 {{ {scope("backwards", spin(LONG))} }}
  scf.for %i = %c2 to %limit step %c3 {{ {scope("trip", spin(SHORT))} }}"""


def calls(result: Result) -> None:
    # @guarded is called with 40 and with 10: two warps pass the first, and one the second.
    equal(result.hits(), {"caller": 3, "leaf": 3 + 2 + 1, "guarded": 2 + 1})
    for entry in result.profile["scopes"]:
        near(entry["cycles"] / entry["hits"], LONG)
    equal(list(result.out), [(t < 40) + (t < 10) for t in range(len(result.out))])


CALLEES = f"""func.func @NAME_leaf() {{ {scope("leaf", spin(LONG))} return }}
func.func @NAME_guarded(%thread: index, %limit: index) -> i32 {{
  %no = arith.constant 0 : i32  %yes = arith.constant 1 : i32
  %inside = arith.cmpi ult, %thread, %limit : index
  cf.cond_br %inside, ^work, ^skip
^skip:
  return %no : i32
^work:
  {scope("guarded", "func.call @NAME_leaf() : () -> ()")}
  return %yes : i32
}}"""
CALLS = f"""{scope("caller", "func.call @NAME_leaf() : () -> ()")}
  %first = func.call @NAME_guarded(%thread, %c40) : (index, index) -> i32
  %second = func.call @NAME_guarded(%thread, %c10) : (index, index) -> i32
  %both = arith.addi %first, %second : i32
  memref.store %both, %out[%id] : !out"""

CASES = [
    (one_sided, ONE_SIDED, "", 1),
    (two_sided, TWO_SIDED, "", 1),
    (early_exit, EARLY_EXIT, "", 1),
    (exit_before_barrier, EXIT_BEFORE_BARRIER, "", 1),
    (exit_before_shuffle, EXIT_BEFORE_SHUFFLE, SWAP, 1),
    (lane_trips, LANE_TRIPS, "", 1),
    (block_trips, BLOCK_TRIPS, "", 6),
    (calls, CALLS, CALLEES, 1),
]


def branches_loops_and_calls(threads: int, seed: int) -> None:
    kernels = [
        Kernel(
            check.__name__,
            body.replace("NAME", check.__name__),
            (threads, 1, 1),
            (blocks, 1, 1),
            functions.replace("NAME", check.__name__),
        )
        for check, body, functions, blocks in CASES
    ]
    for (check, *_), result in zip(CASES, run(kernels, OPCLOCK_SIM_SEED=seed), strict=True):
        print(check.__name__, "with", threads, "threads")
        check(result)


partial_warps()
branches_loops_and_calls(96, seed=1)
branches_loops_and_calls(70, seed=2)
