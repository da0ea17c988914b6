"""The probes' targets, and whether the figures that were gathered meet them."""

from dataclasses import dataclass, field

from harness import Json, print_table, verdict


@dataclass
class Limit:
    """An upper limit, and the value that each kernel gave."""

    text: str
    most: float
    values: dict[str, float] = field(default_factory=dict)
    modelled: bool = False

    def row(self) -> list[str]:
        worst = max(self.values, key=lambda name: self.values[name])
        over = [name for name, value in self.values.items() if value > self.most]
        result = verdict(not over)
        if self.modelled:
            result = f"not measured; {result} in the model"
        return [
            self.text,
            f"{self.most:g}",
            f"{round(self.values[worst], 2):g}",
            result,
            f"{len(self.values) - len(over)} of {len(self.values)}",
            "; ".join(over),
        ]


def added(kernel: Json, key: str) -> int:
    return int(kernel["probed"][key] - kernel["plain"][key])


class Targets:
    def __init__(self) -> None:
        self.in_registers = Limit("Instructions a scope in a hot loop, sums in registers", 3)
        self.in_lanes = Limit("Instructions a scope in a hot loop, sums in lanes", 5)
        self.registers = Limit("Added registers", 8)
        self.spills = Limit("Added bytes of spills", 0)
        self.syncs = Limit("Added fences and barriers", 0)
        self.loads = Limit("Loads in flight lost", 0)
        self.occupancy = Limit("Occupancy lost, points", 0)
        self.write_out = Limit("Write-out of 10 scopes, instructions", 40)
        self.write_out_memory = Limit("Write-out of 10 scopes, memory operations", 3)
        self.escaped = Limit("Escaped work, %", 5)
        self.problems = Limit("Audit errors", 0)
        self.time = Limit("Added time, every block, %", 2)
        self.sampled_time = Limit("Added time, sampled, %", 0.5)

    def add_kernel(self, name: str, kernel: Json) -> None:
        """Records what holds for any probed kernel, from its audit."""
        self.registers.values[name] = added(kernel, "registers")
        self.spills.values[name] = added(kernel, "spill_bytes")
        self.syncs.values[name] = added(kernel, "fences") + added(kernel, "barriers")
        self.loads.values[name] = -added(kernel, "loads_in_flight")
        self.occupancy.values[name] = 100 * (
            kernel["plain"]["occupancy"] - kernel["probed"]["occupancy"]
        )
        self.escaped.values[name] = kernel["escaped_percent"]
        self.problems.values[name] = len(kernel["problems"])

    def add_loop(self, name: str, loop: Json, uses_lanes: bool) -> None:
        (self.in_lanes if uses_lanes else self.in_registers).values[name] = loop["added_per_scope"]

    def print(self) -> None:
        rows = [limit.row() for limit in vars(self).values() if limit.values]
        if rows:
            header = ["Target", "At most", "Worst", "Result", "Kernels within", "Over the limit"]
            print_table("Targets", header, rows)
