"""Random fusions, made of the ops that the fuser takes."""

import math
from random import Random

from program import FLOATS, INTEGERS, Program, Shape, Value, random_data, tensor_type, typed
from scalar import Body, Scalar, identity, literal

MAX_ELEMENTS = 150_000
SMALL = [1, 1, 2, 3, 4, 5, 7, 8, 12, 16, 31, 32, 33]
MEDIUM = [64, 96, 127, 128, 129, 256, 257, 500, 1000, 1024, 1031]
LONG = [2048, 4096, 4099, 8192, 10007, 16384, 20000, 40009, 65536, 131072]
ELEMENTS = ["f32"] * 8 + ["f64", "f64", "i1", "i32", "i32", "i64", "index"]

# For each dimension of an operand, the loop that indexes it, or None for a constant 0.
Access = tuple[Value, list[int | None]]


class Generator:
    def __init__(self, seed: int) -> None:
        self.random = Random(seed)
        self.program = Program()
        self.values: list[Value] = []

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def shape(self) -> Shape:
        if self.chance(0.02):
            return self.random.choice([(), (0,), (3, 0), (0, 5)])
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

    def constant(self, shape: Shape, element: str) -> Value:
        text = f"dense<{literal(self.random, element)}>"
        if 0 < math.prod(shape) <= 1100 and element not in ("i1", "index") and self.chance(0.7):
            key = f"blob{self.program.names}"
            blob = random_data(Value(key, shape, element)).tobytes()
            text = f'dense<"0x{blob.hex()}">'
            if self.chance(0.5):
                self.program.resources[key], text = blob, f"dense_resource<{key}>"
        text = f"arith.constant {text} : {tensor_type(shape, element)}"
        return self.program.add(text, [], [(shape, element)])[0]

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
        self, inputs: list[Access], outputs: list[Access], axes: list[int], body: Body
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
            f"    ins({typed(ins)}) outs({typed(outs)}) {{\n^bb0({body.signature()}):\n{body}\n"
            f"}} -> ({', '.join(v.type for v in outs)})",
            ins + outs,
            [(v.shape, v.element) for v in outs],
        )

    def pointwise(self, x: Value, other: Access | None = None) -> list[Value]:
        loops = list(range(len(x.shape)))
        inputs: list[Access] = [(x, list(loops)), *([other] if other else [])]
        inputs += [self.operand(x.shape) for _ in range(self.random.choice([0, 0, 1, 1, 2]))]
        body = self.body([v for v, _ in inputs], len(loops))
        outputs: list[Access] = []
        for _ in range(2 if self.chance(0.1) else 1):
            element = x.element if self.chance(0.8) else self.random.choice(ELEMENTS)
            dims = self.order(loops, 0.1)
            shape = tuple(x.shape[d] for d in dims)
            result, old = body.expression(element), body.output(element)
            updates = self.chance(0.1)
            body.results.append(body.binary(result, old) if updates else result)
            init = self.tensor(shape, element) if updates else self.program.empty(shape, element)
            outputs.append((init, list(dims)))
        return self.generic(inputs, outputs, [], body)

    def initial(self, shape: Shape, element: str, combiner: str) -> Value:
        if self.chance(0.25):
            return self.tensor(shape, element)
        text = identity(combiner, element) if self.chance(0.7) else literal(self.random, element)
        return self.fill(shape, element, text)

    def reduction(self, x: Value, axes: list[int]) -> list[Access]:
        loops = list(range(len(x.shape)))
        dims: list[int | None] = list(self.order([d for d in loops if d not in axes], 0.1))
        named = dims == sorted(dims) and self.chance(0.25)
        if not named and self.chance(0.4):
            dims = [None if d in axes else d for d in loops]
        shape = tuple(1 if d is None else x.shape[d] for d in dims)
        inputs: list[Access] = [(x, list(loops))]
        if not named and self.chance(0.2):
            inputs.append(self.operand(x.shape))
        body = self.body([v for v, _ in inputs], 0 if named else len(loops))

        combiners: list[str] = []
        if not named and x.element in FLOATS and self.chance(0.08):
            combiners = body.argmax(axes[-1])
        else:
            for _ in range(2 if not named and self.chance(0.15) else 1):
                plain = len(inputs) == 1 and self.chance(0.7)
                term: Scalar = body.inputs[0] if plain else body.expression(x.element)
                combiners.append(body.accumulate(term))
        inits = [
            self.initial(shape, result.type, combiner)
            for result, combiner in zip(body.results, combiners, strict=True)
        ]
        if named:
            text = f"linalg.reduce ins({typed([x])}) outs({typed(inits)}) dimensions = {axes}\n"
            text += f"({body.signature()}) {{\n{body}\n}}"
            results = self.program.add(text, [x, *inits], [(shape, x.element)])
        else:
            results = self.generic(inputs, [(init, dims) for init in inits], axes, body)
        return [(result, dims) for result in results]

    def axes(self, x: Value) -> list[int]:
        rank = len(x.shape)
        return [rank - 1] if self.chance(0.4) else self.some_of(rank, least=1)

    def reduce(self, x: Value) -> list[Value]:
        """One reduction, or siblings over the same axes."""
        axes, count = self.axes(x), self.random.choice([1, 1, 1, 2, 3])
        return [result for _ in range(count) for result, _ in self.reduction(x, axes)]

    def normalise(self, x: Value) -> list[Value]:
        """Reduces and broadcasts back, as softmax and layer norm do twice."""
        axes, made, shape = self.axes(x), [], x.shape
        for _ in range(self.random.choice([1, 2])):
            statistic = self.random.choice(self.reduction(x, axes))
            made += [statistic[0], *self.pointwise(x, statistic)]
            if made[-1].shape != shape:
                break
            x = made[-1]
        return made

    def map(self, x: Value) -> list[Value]:
        inputs = [x] + [self.tensor(x.shape, x.element) for _ in range(self.random.randint(0, 1))]
        body, init = self.body(inputs, 0), self.program.empty(x.shape, x.element)
        body.results.append(body.expression(x.element))
        body.output(x.element)
        text = f"linalg.map ins({typed(inputs)}) outs({typed([init])})\n"
        text += f"({body.signature()}) {{\n{body}\n}}"
        return self.program.add(text, [*inputs, init], [(x.shape, x.element)])

    def rearrange(self, op: str, x: Value, shape: Shape, attribute: str) -> list[Value]:
        init = self.program.empty(shape, x.element)
        text = f"{op} ins({typed([x])}) outs({typed([init])}) {attribute}"
        return self.program.add(text, [x, init], [(shape, x.element)])

    def transpose(self, x: Value) -> list[Value]:
        order = self.order(list(range(len(x.shape))), 1)
        shape = tuple(x.shape[d] for d in order)
        return self.rearrange("linalg.transpose", x, shape, f"permutation = {order}")

    def broadcast(self, x: Value) -> list[Value]:
        sizes = [n for n in SMALL + MEDIUM if n * math.prod(x.shape) <= MAX_ELEMENTS]
        at = self.random.randint(0, len(x.shape))
        shape = (*x.shape[:at], self.random.choice(sizes), *x.shape[at:])
        return self.rearrange("linalg.broadcast", x, shape, f"dimensions = [{at}]")

    def reshape(self, x: Value) -> list[Value]:
        rank = len(x.shape)
        collapses = rank > 1 and self.chance(0.5)
        at = self.random.randrange(rank - collapses)
        groups = [[d] if d < at else [d, d + 1] if d == at else [d + 1] for d in range(rank)]
        if collapses:
            shape = (*x.shape[:at], x.shape[at] * x.shape[at + 1], *x.shape[at + 2 :])
            text = f"tensor.collapse_shape {x.name} {groups[:-1]}"
        else:
            size = x.shape[at]
            factor = self.random.choice([n for n in range(1, 1025) if size % n == 0])
            parts = self.random.sample([factor, size // factor], 2)
            shape = (*x.shape[:at], *parts, *x.shape[at + 1 :])
            text = f"tensor.expand_shape {x.name} {groups} output_shape {list(shape)}"
        text += f" : {x.type} into {tensor_type(shape, x.element)}"
        return self.program.add(text, [x], [(shape, x.element)])

    def whole_tensor(self, x: Value) -> list[Value]:
        y, op = self.tensor(x.shape, x.element), self.random.choice(["add", "sub", "mul"])
        types = [(x.shape, x.element)]
        if x.element in (*FLOATS, *INTEGERS[:2]) and self.chance(0.5):
            init = self.program.empty(x.shape, x.element)
            text = f"linalg.{op} ins({typed([x, y])}) outs({typed([init])}) -> {x.type}"
            return self.program.add(text, [x, y, init], types)
        op += "f" if x.element in FLOATS else "i"
        return self.program.add(f"arith.{op} {x.name}, {y.name} : {x.type}", [x, y], types)

    def step(self) -> None:
        x = self.values[-1] if self.chance(0.6) else self.random.choice(self.values)
        weights = {self.pointwise: 6, self.map: 1, self.whole_tensor: 1}
        if len(x.shape) < 4:
            weights[self.broadcast] = 1
        if x.shape:
            weights |= {self.reduce: 4, self.normalise: 3, self.transpose: 1.5, self.reshape: 2}
        self.values += self.random.choices(list(weights), list(weights.values()))[0](x)


def generate(seed: int) -> Program:
    generator = Generator(seed)
    random, program = generator.random, generator.program
    generator.values.append(program.argument(generator.shape(), random.choice(ELEMENTS)))
    for _ in range(random.randint(1, 5)):
        generator.step()

    # Some ends stay dead, and a result may be an inner value, an argument or a repeat.
    used = {value for op in program.ops for value in op.operands}
    *others, last = generator.values
    program.results = [last, *(v for v in others if v not in used and generator.chance(0.85))]
    program.results += random.choices(generator.values, k=random.choice([0, 0, 1, 2]))
    return program
