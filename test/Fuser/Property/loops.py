"""Random pointwise ops and reductions."""

from graph import ELEMENTS, Access, Graph
from program import FLOATS, Shape, Value, typed
from scalar import Scalar, identity, literal


def pointwise(g: Graph, x: Value, other: Access | None = None) -> list[Value]:
    loops = list(range(len(x.shape)))
    inputs: list[Access] = [(x, list(loops)), *([other] if other else [])]
    inputs += [g.operand(x.shape) for _ in range(g.random.choice([0, 0, 1, 1, 2]))]
    body = g.body([v for v, _ in inputs], len(loops))
    outputs: list[Access] = []
    for _ in range(2 if g.chance(0.1) else 1):
        element = x.element if g.chance(0.8) else g.random.choice(ELEMENTS)
        dims = g.order(loops, 0.1)
        shape = tuple(x.shape[d] for d in dims)
        result, old = body.expression(element), body.output(element)
        updates = g.chance(0.1)
        body.results.append(body.binary(result, old) if updates else result)
        init = g.tensor(shape, element) if updates else g.program.empty(shape, element)
        outputs.append((init, list(dims)))
    return g.generic(inputs, outputs, [], body)


def initial(g: Graph, shape: Shape, element: str, combiner: str) -> Value:
    if g.chance(0.25):
        return g.tensor(shape, element)
    text = identity(combiner, element) if g.chance(0.7) else literal(g.random, element)
    return g.fill(shape, element, text)


def reduction(g: Graph, x: Value, axes: list[int]) -> list[Access]:
    loops = list(range(len(x.shape)))
    dims: list[int | None] = list(g.order([d for d in loops if d not in axes], 0.1))
    named = dims == sorted(dims) and g.chance(0.25)
    if not named and g.chance(0.4):
        dims = [None if d in axes else d for d in loops]
    shape = tuple(1 if d is None else x.shape[d] for d in dims)
    inputs: list[Access] = [(x, list(loops))]
    if not named and g.chance(0.2):
        inputs.append(g.operand(x.shape))
    body = g.body([v for v, _ in inputs], 0 if named else len(loops))

    combiners: list[str] = []
    if not named and x.element in FLOATS and g.chance(0.04):
        combiners = body.argmax(axes[-1], "max", "i64")
    else:
        for _ in range(2 if not named and g.chance(0.15) else 1):
            plain = len(inputs) == 1 and g.chance(0.7)
            term: Scalar = body.inputs[0] if plain else body.expression(x.element)
            combiners.append(body.accumulate(term))
    inits = [
        initial(g, shape, result.type, combiner)
        for result, combiner in zip(body.results, combiners, strict=True)
    ]
    if named:
        text = f"linalg.reduce ins({typed([x])}) outs({typed(inits)}) dimensions = {axes}\n"
        text += f"({body.signature()}) {{\n{body}\n}}"
        results = g.program.add(text, [x, *inits], [(shape, x.element)])
    else:
        results = g.generic(inputs, [(init, dims) for init in inits], axes, body)
    return [(result, dims) for result in results]


def some_axes(g: Graph, x: Value) -> list[int]:
    rank = len(x.shape)
    return [rank - 1] if g.chance(0.4) else g.some_of(rank, least=1)


def reduce(g: Graph, x: Value, axes: list[int] | None = None) -> list[Value]:
    """One reduction, or siblings over the same axes."""
    axes, count = axes or some_axes(g, x), g.random.choice([1, 1, 1, 2, 3])
    return [result for _ in range(count) for result, _ in reduction(g, x, axes)]


def normalise(g: Graph, x: Value, axes: list[int] | None = None) -> list[Value]:
    """Reduces and broadcasts back, as softmax and layer norm do twice."""
    axes, made, shape = axes or some_axes(g, x), [], x.shape
    for _ in range(g.random.choice([1, 2])):
        statistic = g.random.choice(reduction(g, x, axes))
        made += [statistic[0], *pointwise(g, x, statistic)]
        if made[-1].shape != shape:
            break
        x = made[-1]
    return made


def mapped(g: Graph, x: Value) -> list[Value]:
    inputs = [x] + [g.tensor(x.shape, x.element) for _ in range(g.random.randint(0, 1))]
    body, init = g.body(inputs, 0), g.program.empty(x.shape, x.element)
    body.results.append(body.expression(x.element))
    body.output(x.element)
    text = f"linalg.map ins({typed(inputs)}) outs({typed([init])})\n"
    text += f"({body.signature()}) {{\n{body}\n}}"
    return g.program.add(text, [*inputs, init], [(x.shape, x.element)])


def whole_tensor(g: Graph, x: Value) -> list[Value]:
    y, op = g.tensor(x.shape, x.element), g.random.choice(["add", "sub", "mul"])
    types = [(x.shape, x.element)]
    if x.element not in ("i1", "index") and g.chance(0.5):
        init = g.program.empty(x.shape, x.element)
        text = f"linalg.{op} ins({typed([x, y])}) outs({typed([init])}) -> {x.type}"
        return g.program.add(text, [x, y, init], types)
    op += "f" if x.element in FLOATS else "i"
    return g.program.add(f"arith.{op} {x.name}, {y.name} : {x.type}", [x, y], types)
