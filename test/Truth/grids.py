"""Kernels whose blocks work together."""

from harness import Kernel, equal, mark, near, run, scope, spin

SMS = 132


def cooperative_kernel_fills_the_device() -> None:
    # Two blocks of 1,024 threads are all that an SM holds, and only at 32 registers or fewer.
    # The loop's scopes would each take a register if there were room.
    blocks, steps = 2 * SMS, 12
    body = f"""scf.for %i = %c0 to %c2 step %c1 {{
        {"".join(scope(f"step {i}", mark()) for i in range(steps))}
      }}
      opclock.scope "sync" kind "grid_sync" {{ kir.grid_sync %tickets : memref<1xi64> }}
      %last = arith.constant {blocks * 1024 - 1} : index
      %first = arith.cmpi eq, %id, %c0 : index
      scf.if %first {{
        %theirs = memref.load %out[%last] : !out
        %twice = arith.addi %theirs, %theirs : i32
        memref.store %twice, %out[%c0] : !out
      }}"""
    kernel = Kernel("full", body, (1024, 1, 1), (blocks, 1, 1), words=(("tickets", 1),))
    (result,) = run([kernel], "--sample=4")
    profile = result.profile
    equal((profile["cooperative"], profile["sample"], profile["warps"]), (True, 1, kernel.warps))
    equal((profile["plain"]["blocks_per_sm"], profile["probed"]["blocks_per_sm"]), (2, 2))
    equal((result["sync"]["hits"], result["step 7"]["hits"]), (kernel.warps, 2 * kernel.warps))
    equal((result.out[0], set(result.out[1:])), (4 * steps, {2 * steps}))


def reduction(name: str, blocks: int, size: int, before: str, tail: str) -> Kernel:
    """Counts a block's 64 threads in teams of `size`, over the whole grid."""
    partials = f"memref<{blocks * 64 // size}xi64>"
    body = f"""{before}
      %one = arith.constant 1 : i32
      %last, %sum = kir.grid_reduce ["add"] %one size {size} stride 1 blocks {blocks}
          using %partials, %tickets {{opclock.scope = "grid sum", opclock.kind = "grid_reduce"}}
          : {partials}, memref<1xi64> : i32
      scf.if %last {{
        {tail}
        memref.store %sum, %out[%thread] : !out
      }}"""
    words = (("partials", blocks * 64 // size), ("tickets", 1))
    return Kernel(name, body, (64, 1, 1), (blocks, 1, 1), words=words)


def long_final_phase_is_on_the_critical_path() -> None:
    work, tail = 20_000, 40_000
    kernels = [
        # With teams of one, each thread of the last block adds up 1,000 partials by itself.
        reduction("serial", 1000, 1, "", ""),
        reduction("tail", SMS, 64, scope("work", spin(work)), scope("tail", spin(tail))),
    ]
    serial, timed = run(kernels, OPCLOCK_SIM_SEED=3)

    final = serial["final reduce"]
    equal((final["hits"], final["last_hits"], set(serial.out[:64])), (2, 1, {1000}))
    assert final["last_cycles"] > 0.8 * serial.profile["last_cycles"], final
    assert final["cycles"] < 0.1 * serial.profile["cycles"], final

    equal((timed["tail"]["hits"], set(timed.out[:64])), (2, {64 * SMS}))
    near(timed["tail"]["last_cycles"], tail)
    near(timed["work"]["last_cycles"], work)
    near(timed["tail"]["cycles"], 2 * tail)
    near(timed["work"]["cycles"], 2 * SMS * work)


cooperative_kernel_fills_the_device()
long_final_phase_is_on_the_critical_path()
