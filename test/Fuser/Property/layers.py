"""Random forms of the patterns that have schedules of their own."""

import math

import numpy as np
from graph import MAX_ELEMENTS, SMALL, Access, Graph, whole
from loops import initial, pointwise, some_axes
from program import FLOATS, HALVES, Shape, Value, random_data, typed
from scalar import Body, Scalar
from views import rearrange, slice_of


def factor(g: Graph, shape: Shape, element: str) -> tuple[Value, str]:
    """An operand of a matrix product, and how it is made."""
    kind = g.random.choice(["plain", "transposed", "sliced", "computed"])
    if kind == "transposed":
        order = [*range(len(shape) - 2), len(shape) - 1, len(shape) - 2]
        source = g.tensor(tuple(shape[d] for d in order), element)
        return rearrange(g, "linalg.transpose", source, shape, f"permutation = {order}")[0], kind
    if kind == "sliced" and 0 not in shape:
        larger = tuple(g.random.choice([n, n + 3, n + 8, 2 * n]) for n in shape)
        return slice_of(g, g.tensor(larger, element), shape)[0], kind
    value = g.tensor(shape, element)
    if kind == "computed":
        return g.apply([whole(value)], element, lambda body, a: body.unary(a)), kind
    return value, "plain"


def matmul(g: Graph, x: Value) -> list[Value]:
    """Multiplies by `x` on either side, and perhaps goes on pointwise."""
    if len(x.shape) not in (2, 3) or x.element in ("i1", "index"):
        return []
    *batch, rows, columns = x.shape
    longest = math.prod(batch) * max(rows, columns)
    size = g.random.choice(
        [n for n in [*SMALL, 64, 65] if n == 1 or n * longest < MAX_ELEMENTS / 4]
    )
    if g.chance(0.5):
        other, kind = factor(g, (*batch, columns, size), x.element)
        inputs, shape = [x, other], (*batch, rows, size)
    else:
        other, kind = factor(g, (*batch, size, rows), x.element)
        inputs, shape = [other, x], (*batch, size, columns)
    widens = x.element in (*HALVES, "i8", "i16") and g.chance(0.7)
    element = ("f32" if x.element in FLOATS else "i32") if widens else x.element
    adds = g.chance(0.4)
    init = g.tensor(shape, element) if adds else g.zeros(shape, element)
    op = "batch_matmul" if batch else "matmul"
    text = f"linalg.{op} ins({typed(inputs)}) outs({typed([init])}) -> {init.type}"
    made = g.program.add(text, [*inputs, init], [(shape, element)])
    g.mark(made, f"linalg.{op}", f"{kind} factor", *["matmul onto values"] * adds)
    if widens and g.chance(0.7):
        made.append(g.cast(made[-1], x.element))
    return made + pointwise(g, made[-1]) if g.chance(0.5) else made


def moments(g: Graph, x: Value, axes: list[int] | None = None) -> list[Value]:
    """A mean and a variance as torch-mlir writes them, and perhaps `x` normalised by them."""
    if 0 in x.shape:
        return []
    axes = axes or some_axes(g, x)
    element = "f64" if x.element == "f64" or g.chance(0.4) else "f32"
    features = [f"variance in {element}"]
    if x in g.program.arguments and x.element in ("f32", "f64") and g.chance(0.6):
        g.program.data[x] = np.asarray(random_data(x) + 1000)
        features.append("variance with a large offset")
    kept: list[int | None] = [d for d in range(len(x.shape)) if d not in axes]
    shape = tuple(n for d, n in enumerate(x.shape) if d not in axes)
    count = float(math.prod(x.shape) // math.prod(shape))

    def average(terms: Value) -> Value:
        body = g.body([terms], len(x.shape))
        body.results.append(body.op("arith.addf", body.inputs[0], body.output(element)))
        total = g.generic([whole(terms)], [(g.zeros(shape, element), kept)], axes, body)[0]
        return g.apply([whole(total)], element, lambda b, a: b.op("arith.divf", a, count))

    def scale(body: Body, gap: Scalar, variance: Scalar) -> Scalar:
        inverse = body.op("math.rsqrt", body.op("arith.addf", variance, 0.001))
        return body.op("arith.mulf", gap, inverse)

    wide = g.cast(x, element)
    mean = average(wide)
    gaps = g.apply([whole(wide), (mean, kept)], element, lambda b, *a: b.op("arith.subf", *a))
    variance = average(g.apply([whole(gaps)], element, lambda b, a: b.op("arith.mulf", a, a)))
    made = [mean, *g.mark([variance], *features)]
    if g.chance(0.5):
        normal = g.apply([whole(gaps), (variance, kept)], element, scale)
        made.append(g.cast(normal, x.element) if x.element in FLOATS else normal)
    return made


def argmax(g: Graph, x: Value) -> list[Value]:
    features = []
    if x in g.program.arguments and x not in g.program.data and x.element in FLOATS:
        data = np.round(random_data(x))
        features.append("arg with ties")
        if g.chance(0.6) and data.size:
            data.flat[g.random.choices(range(data.size), k=5)] = np.nan
            features.append("arg with NaNs")
        g.program.data[x] = data
    axis, which = g.random.randrange(len(x.shape)), g.random.choice(["max", "min"])
    kept: list[int | None] = [d for d in range(len(x.shape)) if d != axis]
    shape = (*x.shape[:axis], *x.shape[axis + 1 :])
    body = g.body([x], len(x.shape))
    combiners = body.argmax(axis, which, g.random.choice(["i64", "i64", "i32", "index"]))
    outputs: list[Access] = [
        (initial(g, shape, result.type, combiner), kept)
        for result, combiner in zip(body.results, combiners, strict=True)
    ]
    made = g.generic([whole(x)], outputs, [axis], body)
    g.mark(made[1:], f"arg{which}", *features)
    return made
