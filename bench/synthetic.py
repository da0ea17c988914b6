"""Writes kernels with a chosen number of scopes, as input for fuserc."""

from string import Template

# One-warp blocks leave each thread 64 registers at no loss of occupancy, so fuserc
# keeps the sums where the benchmark asks for them.
BLOCK_THREADS = 32

MODULE = Template("""\
module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @chain(%x: $memory, %y: $memory) kernel attributes {$attributes} {
      %c0 = arith.constant 0 : i32
      %c128 = arith.constant 128 : i32
      %c4096 = arith.constant 4096 : i32
      %c4 = arith.constant 4 : i32
      %tx = gpu.thread_id x
      %t = arith.index_cast %tx : index to i32
      %own = arith.muli %t, %c4 overflow<nsw> : i32
$body
      gpu.return
    }
  }
  func.func @main(%x: $memory) -> $memory {
    %c1 = arith.constant 1 : index
    %block = arith.constant $threads : index
    %y = gpu.alloc () : $memory
    gpu.launch_func @kernels::@chain blocks in (%c1, %c1, %c1) threads in (%block, %c1, %c1)
        args(%x : $memory, %y : $memory)
    return %y : $memory
  }
$other_launch
}
""")

ANY_SIZE_LAUNCH = Template("""\
  func.func private @any_size(%x: $memory, %y: $memory, %block: index) {
    %c1 = arith.constant 1 : index
    gpu.launch_func @kernels::@chain blocks in (%c1, %c1, %c1) threads in (%block, %c1, %c1)
        args(%x : $memory, %y : $memory)
    return
  }""")

MEMORY = "memref<4096xf32>"
TILE = "vector<4xf32>"


def chain(scopes: int, offset: str) -> str:
    """A load, then FMAs that each depend on the last, then a store: a scope for each."""
    lines = [
        f"%at = arith.index_cast {offset} : i32 to index",
        f'%v0 = vector.load %x[%at] {{alignment = 16, opclock.scope = "load"}} : {MEMORY}, {TILE}',
    ]
    last = scopes - 2
    for step in range(1, last + 1):
        lines.append(
            f"%v{step} = math.fma %v{step - 1}, %v{step - 1}, %v0 "
            f'{{opclock.scope = "fma {step}"}} : {TILE}'
        )
    lines.append(
        f'vector.store %v{last}, %y[%at] {{alignment = 16, opclock.scope = "store"}} '
        f": {MEMORY}, {TILE}"
    )
    return "\n".join(lines)


def module(body: str, known_block: bool, sum_registers: int | None) -> str:
    attributes = [f"known_block_size = array<i32: {BLOCK_THREADS}, 1, 1>"] if known_block else []
    if sum_registers is not None:
        attributes.append(f"opclock.sum_registers = {sum_registers}")
    return MODULE.substitute(
        memory=MEMORY,
        threads=BLOCK_THREADS,
        attributes=", ".join(attributes),
        body=body,
        other_launch="" if known_block else ANY_SIZE_LAUNCH.substitute(memory=MEMORY),
    )


def hot_loop(scopes: int, sum_registers: int | None) -> str:
    """The chain in a loop. Without `sum_registers`, the pass chooses where the sums live."""
    body = (
        "scf.for %i = %c0 to %c4096 step %c128 : i32 {\n"
        "%offset = arith.addi %i, %own overflow<nsw> : i32\n"
        f"{chain(scopes, '%offset')}\n"
        "}"
    )
    return module(body, True, sum_registers)


def one_tile(scopes: int, known_block: bool) -> str:
    """The chain run once, where the write-out is most of what probes add."""
    return module(chain(scopes, "%own"), known_block, None)
