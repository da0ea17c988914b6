"""A random fusion while it is built, and the pieces that all its ops are made of."""

import math
from collections.abc import Callable
from random import Random

from program import FLOATS, Program, Shape, Value, random_data, tensor_type, typed
from scalar import Body, Scalar, literal

MAX_ELEMENTS = 70_000
SMALL = [1, 1, 2, 3, 4, 5, 7, 8, 12, 16, 31, 32, 33]
MEDIUM = [64, 96, 127, 128, 129, 256, 257, 500, 1000, 1024, 1031]
LONG = [2048, 4096, 4099, 8192, 10007, 16384, 20000, 40009, 65536]
REALS = ["f32"] * 6 + ["f16", "f16", "bf16", "bf16", "f64", "f64"]
ELEMENTS = [*REALS, "i1", "i8", "i16", "i32", "i32", "i64", "index"]

# For each dimension of an operand, the loop that indexes it, or None for a constant 0.
Access = tuple[Value, list[int | None]]


def whole(x: Value) -> Access:
    return x, list(range(len(x.shape)))


class Graph:
    def __init__(self, seed: int) -> None:
        self.random = Random(seed)
        self.program = Program()
        self.values: list[Value] = []

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def shape(self) -> Shape:
        if self.chance(0.01):
            return ()
        while True:
            rank = self.random.choice([1, 2, 2, 2, 2, 3, 3, 4])
            sizes = self.random.choices([SMALL, MEDIUM, LONG], [3, 2, 1], k=rank)
            shape = tuple(self.random.choice(choices) for choices in sizes)
            if math.prod(shape) <= MAX_ELEMENTS:
                return shape

    def some_of(self, count: int, least: int = 0) -> list[int]:
        return sorted(self.random.sample(range(count), self.random.randint(least, count)))

    def order(self, loops: list[int], shuffled: float) -> list[int]:
        return self.random.sample(loops, len(loops)) if self.chance(shuffled) else list(loops)

    def fill(self, shape: Shape, element: str, text: str) -> Value:
        empty, scalar = self.program.empty(shape, element), self.program.name()
        return self.program.add(
            f"linalg.fill ins({scalar} : {element}) outs({typed([empty])}) -> {empty.type}",
            [empty],
            [(shape, element)],
            before=f"{scalar} = arith.constant {text} : {element}\n",
        )[0]

    def zeros(self, shape: Shape, element: str) -> Value:
        return self.fill(shape, element, "0.0" if element in FLOATS else "0")

    def constant(self, shape: Shape, element: str) -> Value:
        text = f"dense<{literal(self.random, element)}>"
        if 0 < math.prod(shape) <= 1100 and element not in ("i1", "index") and self.chance(0.7):
            key = f"blob{self.program.names}"
            blob = random_data(Value(key, shape, element)).tobytes()
            if element == "bf16":
                blob = b"".join(blob[i + 2 : i + 4] for i in range(0, len(blob), 4))
            text = f'dense<"0x{blob.hex()}">'
            if self.chance(0.5):
                self.program.resources[key], text = blob, f"dense_resource<{key}>"
        text = f"arith.constant {text} : {tensor_type(shape, element)}"
        return self.program.constant(text, shape, element)

    def tensor(self, shape: Shape, element: str) -> Value:
        known = [v for v in self.values if (v.shape, v.element) == (shape, element)]
        if known and self.chance(0.6):
            return self.random.choice(known)
        if self.chance(0.2):
            return self.constant(shape, element)
        if self.chance(0.1):
            return self.fill(shape, element, literal(self.random, element))
        return self.program.argument(shape, element)

    def operand(self, loops: Shape) -> Access:
        """An earlier value that broadcasts to `loops`, or a new one."""
        for value in self.random.sample(self.values, min(len(self.values), 2)):
            dims: list[int | None] = []
            for size in value.shape:
                free = [d for d in range(len(loops)) if loops[d] == size and d not in dims]
                if free or size == 1:
                    dims.append(self.random.choice(free) if free else None)
            if len(dims) == len(value.shape) and self.chance(0.7):
                return value, dims
        chosen = self.order(self.some_of(len(loops)), 0.2)
        shape = tuple(loops[d] for d in chosen)
        return self.tensor(shape, self.random.choice(ELEMENTS)), list(chosen)

    def body(self, inputs: list[Value], rank: int) -> Body:
        return Body(self.random, self.program.name, [v.element for v in inputs], rank)

    def generic(
        self,
        inputs: list[Access],
        outputs: list[Access],
        axes: list[int],
        body: Body,
    ) -> list[Value]:
        loops = ", ".join(f"d{d}" for d in range(body.rank))
        maps = ", ".join(
            f"affine_map<({loops}) -> ({', '.join('0' if d is None else f'd{d}' for d in dims)})>"
            for _, dims in inputs + outputs
        )
        kinds = ", ".join('"reduction"' if d in axes else '"parallel"' for d in range(body.rank))
        ins, outs = [v for v, _ in inputs], [v for v, _ in outputs]
        return self.program.add(
            f"linalg.generic {{indexing_maps = [{maps}], iterator_types = [{kinds}]}}\n"
            f"    {f'ins({typed(ins)}) ' if ins else ''}outs({typed(outs)}) {{\n"
            f"^bb0({body.signature()}):\n{body}\n"
            f"}} -> ({', '.join(v.type for v in outs)})",
            ins + outs + body.tensors,
            [(v.shape, v.element) for v in outs],
        )

    def apply(self, inputs: list[Access], element: str, compute: Callable[..., Scalar]) -> Value:
        """A pointwise op over the first input, whose body is `compute(body, *scalars)`."""
        x, loops = inputs[0]
        body = self.body([v for v, _ in inputs], len(loops))
        body.output(element)
        body.results.append(compute(body, *body.inputs))
        return self.generic(inputs, [(self.program.empty(x.shape, element), loops)], [], body)[0]

    def cast(self, x: Value, element: str) -> Value:
        if x.element == element:
            return x
        return self.apply([whole(x)], element, lambda body, a: body.cast(a, element))

    def mark(self, values: list[Value], *features: str) -> list[Value]:
        """Says that a program which needs one of `values` has these features."""
        for value in values:
            self.program.features.setdefault(value, set()).update(features)
        return values
