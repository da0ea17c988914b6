"""Random fusions, made of the ops that the fuser takes.

Seeds take turns through `THEMES`, which say how a fusion starts, so that a few reach every
scheduler. Random steps follow.
"""

import math
from collections.abc import Callable
from functools import partial

from graph import ELEMENTS, MAX_ELEMENTS, REALS, Graph, whole
from layers import argmax, matmul, moments
from loops import mapped, normalise, pointwise, reduce, whole_tensor
from program import Program, Shape, Value
from views import broadcast, concat, flat_reshape, gather, insert, pad, reshape, slice_of, transpose

Step = Callable[[Graph, Value], list[Value]]

FOR_ANY_RANK: dict[Step, float] = {pointwise: 6, mapped: 1, whole_tensor: 1}
FOR_AXES: dict[Step, float] = {
    reduce: 4,
    normalise: 2.5,
    moments: 1,
    argmax: 1,
    matmul: 2,
    transpose: 2,
    reshape: 2,
    flat_reshape: 0.7,
    slice_of: 2.5,
    insert: 1.5,
    concat: 2,
    pad: 2,
    gather: 2,
}


def turn(g: Graph, x: Value) -> list[Value]:
    """Makes the last axis another one."""
    order = list(range(len(x.shape)))
    order.insert(g.random.randrange(len(order) - 1), order.pop())
    turned = g.program.empty(tuple(x.shape[d] for d in order), x.element)
    body = g.body([x], len(order))
    body.output(x.element)
    body.results.append(body.expression(x.element))
    return g.generic([whole(x)], [(turned, list(order))], [], body)


FEW_LONG_ROWS: list[Shape] = [(1, 40009), (2, 33000), (1, 65536), (3, 34001)]
MATRICES: list[Shape] = [(33, 40), (64, 64), (70, 129), (3, 17, 24), (2, 64, 72), (8, 500)]
BLOCKS: list[Shape] = [(12, 16), (7, 33), (4, 6, 8), (5, 3, 31), (9, 128), (2, 3, 4, 16)]
# The first argument's shapes, or none for any; its element types; and the first steps.
THEMES: list[tuple[list[Shape], list[str], list[Step]]] = [
    ([], ELEMENTS, []),
    (BLOCKS, ELEMENTS, [slice_of, concat, slice_of]),
    (MATRICES, [*REALS, "i8", "i32"], [matmul, matmul]),
    (FEW_LONG_ROWS, ELEMENTS, [partial(normalise, axes=[1])]),
    (BLOCKS, ELEMENTS, [gather, gather, pointwise, gather]),
    ([], REALS, [moments]),
    (MATRICES, ELEMENTS, [turn]),
    ([], REALS, [argmax]),
    (BLOCKS, ELEMENTS, [pad, insert, concat, pad, flat_reshape]),
    ([(9000, 4), (5000, 8), (10007, 3)], REALS, [partial(normalise, axes=[0])]),
    (FEW_LONG_ROWS, ELEMENTS, [partial(reduce, axes=[1])]),
    ([(0,), (3, 0), (0, 5), (2, 0, 4)], ELEMENTS, [pointwise]),
    (FEW_LONG_ROWS, ["f32", "f32", "f64", "bf16"], [partial(moments, axes=[1])]),
]


def step(g: Graph, x: Value) -> list[Value]:
    weights = dict(FOR_ANY_RANK)
    if len(x.shape) < 4:
        weights[broadcast] = 1
    if x.shape:
        weights |= FOR_AXES
    # MLIR's verifier takes no slice of an empty tensor.
    if 0 in x.shape:
        del weights[slice_of], weights[insert]
    if math.prod(x.shape) > MAX_ELEMENTS:
        weights.pop(concat)
    return g.random.choices(list(weights), list(weights.values()))[0](g, x)


def schedule(g: Graph) -> str:
    choices = {
        "block": [32, 64, 128, 256, 512, 1024],
        "tile": [1, 2, 3, 4, 6, 8, 16],
        "split": [1, 1, 2, 3, 7, 40],
    }
    names = g.random.sample(list(choices), g.random.randint(1, 3))
    return ",".join(f"{name}={g.random.choice(choices[name])}" for name in names)


def generate(seed: int) -> Program:
    g = Graph(seed)
    random, program = g.random, g.program
    shapes, elements, first = THEMES[seed % len(THEMES)]
    program.dynamic = g.chance(0.25)
    if g.chance(0.3):
        program.schedule = schedule(g)
    shape = random.choice(shapes) if shapes else g.shape()
    g.values.append(program.argument(shape, random.choice(elements)))
    for make in first:
        if g.values[-1].shape and (0 in shape or 0 not in g.values[-1].shape):
            g.values += make(g, g.values[-1])
    themed = g.values[-1]
    for _ in range(random.randint(0 if first else 1, 4)):
        g.values += step(g, g.values[-1] if g.chance(0.6) else random.choice(g.values))

    # Some ends stay dead, and a result may be an inner value, an argument or a repeat.
    used = {value for op in program.ops for value in op.operands}
    *others, last = g.values
    ends = [v for v in others if v not in used and (v == themed or g.chance(0.85))]
    program.results = [last, *ends, *random.choices(g.values, k=random.choice([0, 0, 1, 2]))]
    return program
