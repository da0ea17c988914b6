"""Random ops that take their elements from other places."""

import math

import numpy as np
from graph import MAX_ELEMENTS, MEDIUM, SMALL, Access, Graph
from program import FLOATS, NUMPY_TYPES, Shape, Value, fixed, tensor_type, typed
from scalar import Scalar, literal


def rearrange(g: Graph, op: str, x: Value, shape: Shape, attribute: str) -> list[Value]:
    init = g.program.empty(shape, x.element)
    text = f"{op} ins({typed([x])}) outs({typed([init])}) {attribute}"
    return g.program.add(text, [x, init], [(shape, x.element)])


def transpose(g: Graph, x: Value) -> list[Value]:
    order = g.order(list(range(len(x.shape))), 1)
    shape = tuple(x.shape[d] for d in order)
    return rearrange(g, "linalg.transpose", x, shape, f"permutation = {order}")


def broadcast(g: Graph, x: Value) -> list[Value]:
    sizes = [n for n in SMALL + MEDIUM if n * math.prod(x.shape) <= MAX_ELEMENTS]
    at = g.random.randint(0, len(x.shape))
    shape = (*x.shape[:at], g.random.choice(sizes or [1]), *x.shape[at:])
    return rearrange(g, "linalg.broadcast", x, shape, f"dimensions = [{at}]")


def reshape(g: Graph, x: Value) -> list[Value]:
    rank = len(x.shape)
    collapses = rank > 1 and g.chance(0.5)
    at = g.random.randrange(rank - collapses)
    groups = [[d] if d < at else [d, d + 1] if d == at else [d + 1] for d in range(rank)]
    if collapses:
        shape = (*x.shape[:at], x.shape[at] * x.shape[at + 1], *x.shape[at + 2 :])
        text = f"tensor.collapse_shape {x.name} {groups[:-1]}"
    else:
        size = x.shape[at]
        factor = g.random.choice([n for n in range(1, 1025) if size % n == 0])
        parts = g.random.sample([factor, size // factor], 2)
        shape = (*x.shape[:at], *parts, *x.shape[at + 1 :])
        text = f"tensor.expand_shape {x.name} {groups} output_shape {g.program.sizes(shape)}"
    text += f" : {x.type} into {tensor_type(shape, x.element)}"
    return g.program.add(text, [x], [(shape, x.element)])


def flat_reshape(g: Graph, x: Value) -> list[Value]:
    """A tensor.reshape, whose dimensions need not be groups of the old ones."""
    count = math.prod(x.shape)
    factor = g.random.choice([n for n in range(1, 200) if count % n == 0])
    shape = (count // factor, factor)
    sizes = g.program.name()
    before = f"{sizes} = arith.constant dense<{list(shape)}> : tensor<2xi64>\n"
    text = f"tensor.reshape {x.name}({sizes}) : ({x.type}, {fixed('tensor<2xi64>')})"
    text += f" -> {tensor_type(shape, x.element)}"
    return g.mark(g.program.add(text, [x], [(shape, x.element)], before), "tensor.reshape")


def window(g: Graph, shape: Shape, sizes: Shape | None = None) -> tuple[str, Shape, list[str]]:
    """The place of a slice of `shape`, the slice's own shape, and its features."""
    places = []
    for axis, total in enumerate(shape):
        if sizes:
            size = sizes[axis]
        else:
            part = g.random.randint(min(1, total), total)
            size = g.random.choice([total, total, total // 2 or total, part, min(1, total)])
            size *= not g.chance(0.01)
        widest = min((total - 1) // (size - 1), 5) if size > 1 else 1
        stride = g.random.choice([1, g.random.randint(1, widest), widest])
        room = max(total - 1 - max(size - 1, 0) * stride, 0)
        offset = g.random.choice([room, g.random.randint(0, room), g.random.randint(0, room) & ~7])
        places.append((offset, size, stride))
    offsets, sizes, strides = zip(*places, strict=True)
    kept = tuple(size for size in sizes if size != 1) if g.chance(0.6) else sizes
    features = {"offset": any(offsets), "stride": max(strides) > 1, "dropped axis": kept != sizes}
    text = f"{g.program.sizes(offsets)} {g.program.sizes(sizes)} {list(strides)}"
    return text, kept, [name for name, holds in features.items() if holds]


def slice_of(g: Graph, x: Value, sizes: Shape | None = None) -> list[Value]:
    place, shape, features = window(g, x.shape, sizes)
    shape = sizes or shape
    text = f"tensor.extract_slice {x.name}{place} : {x.type} to {tensor_type(shape, x.element)}"
    features = [f"slice with {name}" for name in features if not sizes]
    return g.mark(g.program.add(text, [x], [(shape, x.element)]), *features)


def insert(g: Graph, x: Value) -> list[Value]:
    if g.chance(0.5) or math.prod(n * 2 + 3 for n in x.shape) > MAX_ELEMENTS:
        place, shape, _ = window(g, x.shape)
        part, into = g.tensor(shape, x.element), x
    else:
        shape = tuple(g.random.choice([n, n + 1, 2 * n, 2 * n + 3]) for n in x.shape)
        place, part, into = window(g, shape, x.shape)[0], x, g.tensor(shape, x.element)
    text = f"tensor.insert_slice {part.name} into {into.name}{place} : {part.type} into {into.type}"
    return g.mark(g.program.add(text, [part, into], [(into.shape, x.element)]), "insert_slice")


def concat(g: Graph, x: Value) -> list[Value]:
    axis = g.random.randrange(len(x.shape))

    def sized(size: int) -> Shape:
        return (*x.shape[:axis], size, *x.shape[axis + 1 :])

    choices = [n for n in (0, 1, 3, 4, 8, 8, 16, 33, 64) if math.prod(sized(n)) < MAX_ELEMENTS / 2]
    sizes = g.random.choices([*choices, x.shape[axis]], k=g.random.choice([1, 1, 2, 3]))
    pieces = [x, *(g.tensor(sized(size), x.element) for size in sizes)]
    g.random.shuffle(pieces)
    shape = sized(x.shape[axis] + sum(sizes))
    text = f"tensor.concat dim({axis}) {', '.join(v.name for v in pieces)} : "
    text += f"({', '.join(v.type for v in pieces)}) -> {tensor_type(shape, x.element)}"
    aligned = all(math.prod(v.shape[axis:]) % 4 == 0 for v in pieces)
    return g.mark(
        g.program.add(text, pieces, [(shape, x.element)]),
        "aligned concat" if aligned else "odd concat",
        "inner concat" if axis == len(x.shape) - 1 else "outer concat",
    )


def pad(g: Graph, x: Value) -> list[Value]:
    while True:
        low, high = (
            [g.random.choice([0, 0, 0, 1, 3, 4, 8, -1, -4]) for _ in x.shape] for _ in "lh"
        )
        shape = tuple(map(sum, zip(x.shape, low, high, strict=True)))
        if min(shape) >= 0 and math.prod(shape) <= 1.5 * max(MAX_ELEMENTS, math.prod(x.shape)):
            break
    body = g.body([], 0)
    body.inputs = [Scalar(g.program.name(), "index") for _ in shape]
    if g.chance(0.25):
        value = body.expression(x.element)
    else:
        value = body.constant(literal(g.random, x.element), x.element)
    lines = [*body.lines, f"tensor.yield {value.name} : {x.element}"]
    text = f"tensor.pad {x.name} low{g.program.sizes(low, ones=True)}"
    text += f" high{g.program.sizes(high, ones=True)} {{\n^bb0({body.signature()}):\n  "
    text += "\n  ".join(lines) + f"\n}} : {x.type} to {tensor_type(shape, x.element)}"
    feature = "negative pad" if min(low + high) < 0 else "pad"
    return g.mark(g.program.add(text, [x], [(shape, x.element)]), feature)


def indices(g: Graph, loops: Shape, size: int) -> Access:
    """A new argument that broadcasts to `loops`, with values below `size`."""
    dims = g.some_of(len(loops))
    element = g.random.choice(["i64", "i64", "i32", "index", "i8" if size < 128 else "i32"])
    value = g.program.argument(tuple(loops[d] for d in dims), element)
    numbers = np.random.default_rng(g.random.getrandbits(32)).integers(0, size, value.shape)
    g.program.data[value] = np.asarray(numbers, NUMPY_TYPES[element])
    return value, list(dims)


def gather(g: Graph, x: Value) -> list[Value]:
    """Each index of `x` is a loop, a loop reversed, an argument, or any integers wrapped round."""
    if 0 in x.shape:
        return []
    loops = tuple(n if g.chance(0.6) else g.random.choice(SMALL) for n in x.shape)
    if math.prod(loops) > MAX_ELEMENTS:
        loops = x.shape
    inputs: list[Access] = []
    body, positions = g.body([], len(loops)), []

    def read(access: Access) -> Scalar:
        inputs.append(access)
        body.inputs.append(Scalar(g.program.name(), access[0].element))
        return body.cast(body.inputs[-1], "index")

    by_data = g.random.randrange(len(loops))
    for axis, size in enumerate(x.shape):
        if loops[axis] <= size and (axis != by_data or g.chance(0.15)):
            position = body.index(axis)
            if g.chance(0.2):
                position = body.op("arith.subi", size - 1, position)
        elif g.chance(0.6):
            position = read(indices(g, loops, size))
            if g.chance(0.5):
                fits = body.compare(position, body.constant(size, "index"), "slt")
                body.lines.append(f'cf.assert {fits.name}, "index too large"')
        else:
            access = g.operand(loops)
            exact = access[0].element not in FLOATS
            position = body.op("arith.remui", read(access) if exact else body.index(axis), size)
        positions.append(position.name)
    body.tensors.append(x)
    body.output(x.element)
    text = f"tensor.extract {x.name}[{', '.join(positions)}] : {x.type}"
    body.results.append(body.emit(text, x.element))
    output: Access = (g.program.empty(loops, x.element), list(range(len(loops))))
    source = "an argument" if x in g.program.arguments else "a computed tensor"
    if any("gather" in feature for feature in g.program.features.get(x, ())):
        source = "a gather"
    return g.mark(g.generic(inputs, [output], [], body), f"gather from {source}")
