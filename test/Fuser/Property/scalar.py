"""Random bodies for linalg ops. Every op in them gets operands for which it is defined."""

from collections.abc import Callable
from random import Random
from typing import NamedTuple

from program import FLOATS, HALVES, Value

WIDTHS = {"i1": 1, "i8": 8, "i16": 16, "i32": 32, "i64": 64, "index": 64}
WIDTHS |= {"f16": 16, "bf16": 16, "f32": 32, "f64": 64}
INFINITIES = {
    "f16": {"max": "0xFC00", "min": "0x7C00"},
    "bf16": {"max": "0xFF80", "min": "0x7F80"},
    "f32": {"max": "0xFF800000", "min": "0x7F800000"},
    "f64": {"max": "0xFFF0000000000000", "min": "0x7FF0000000000000"},
}
FLOAT_COMBINERS = ["addf"] * 6 + ["maximumf", "maximumf", "minimumf", "maxnumf", "minnumf", "mulf"]
INTEGER_COMBINERS = ["addi"] * 3 + [
    "muli",
    "andi",
    "ori",
    "xori",
    "maxsi",
    "minsi",
    "maxui",
    "minui",
]


class Scalar(NamedTuple):
    name: str
    type: str


def literal(random: Random, element: str) -> str:
    if element in FLOATS:
        return random.choice(["0.0", "1.0", "-2.0", "0.3", "5.25", "-0.7"])
    return str(random.randint(0, 1) if element == "i1" else random.randint(-9, 9))


def identity(combiner: str, element: str) -> str:
    if element in FLOATS:
        return INFINITIES[element].get(combiner[:3], "1.0" if combiner == "mulf" else "0.0")
    top = 1 << (WIDTHS[element] - 1)
    values = {"muli": 1, "andi": -1, "minui": -1, "maxsi": -top, "minsi": top - 1}
    value = values.get(combiner, 0)
    return str(value & 1 if element == "i1" else value)


class Body:
    def __init__(
        self, random: Random, name: Callable[[], str], elements: list[str], rank: int
    ) -> None:
        """`rank` is the number of loops that linalg.index may ask about."""
        self.random, self.name, self.rank = random, name, rank
        self.inputs = [Scalar(name(), element) for element in elements]
        self.outputs: list[Scalar] = []
        self.results: list[Scalar] = []
        self.lines: list[str] = []
        # Those that it gathers from.
        self.tensors: list[Value] = []

    def signature(self) -> str:
        return ", ".join(f"{s.name}: {s.type}" for s in self.inputs + self.outputs)

    def __str__(self) -> str:
        names, types = zip(*self.results, strict=True)
        end = f"linalg.yield {', '.join(names)} : {', '.join(types)}"
        return "\n".join(f"  {line}" for line in [*self.lines, end])

    def output(self, element: str) -> Scalar:
        self.outputs.append(Scalar(self.name(), element))
        return self.outputs[-1]

    def emit(self, text: str, result: str) -> Scalar:
        scalar = Scalar(self.name(), result)
        self.lines.append(f"{scalar.name} = {text}")
        return scalar

    def op(self, op: str, *operands: Scalar | float) -> Scalar:
        """A number stands for a constant of the other operands' type."""
        element = next(s.type for s in operands if isinstance(s, Scalar))
        names = [(s if isinstance(s, Scalar) else self.constant(s, element)).name for s in operands]
        return self.emit(f"{op} {', '.join(names)} : {element}", element)

    def constant(self, value: float | str, element: str) -> Scalar:
        return self.emit(f"arith.constant {value} : {element}", element)

    def index(self, loop: int) -> Scalar:
        return self.emit(f"linalg.index {loop} : index", "index")

    def compare(self, a: Scalar, b: Scalar, predicate: str = "") -> Scalar:
        if a.type in FLOATS:
            op, predicates = "cmpf", ["olt", "ogt", "oge", "ule", "oeq"]
        else:
            op, predicates = "cmpi", ["slt", "sge", "ugt", "ne"]
        predicate = predicate or self.random.choice(predicates)
        return self.emit(f"arith.{op} {predicate}, {a.name}, {b.name} : {a.type}", "i1")

    def select(self, condition: Scalar, a: Scalar, b: Scalar) -> Scalar:
        return self.emit(f"arith.select {condition.name}, {a.name}, {b.name} : {a.type}", a.type)

    def cast(self, x: Scalar, to: str) -> Scalar:
        if x.type == to:
            return x
        if to == "i1":
            return self.compare(x, self.constant(literal(self.random, x.type), x.type))
        grows, sign = WIDTHS[to] > WIDTHS[x.type], "u" if x.type == "i1" else "s"
        if "index" in (x.type, to):
            if {x.type, to} & {"i1", *FLOATS}:
                return self.cast(self.cast(x, "i64"), to)
            op = "index_cast"
        elif x.type in HALVES and to in HALVES:
            return self.cast(self.cast(x, "f32"), to)
        elif x.type in FLOATS and to in FLOATS:
            op = "extf" if grows else "truncf"
        elif x.type in FLOATS:
            x, op = self.op("arith.maxnumf", self.op("arith.minnumf", x, 100.0), -100.0), "fptosi"
        elif to in FLOATS:
            op = f"{sign}itofp"
        else:
            op = f"ext{sign}i" if grows else "trunci"
        return self.emit(f"arith.{op} {x.name} : {x.type} to {to}", to)

    def unary(self, x: Scalar) -> Scalar:
        if x.type in FLOATS:
            op = self.random.choice(["exp", "tanh", "erf", "absf", "rsqrt", "log", "floor", ""])
            if op == "exp":
                x = self.op("arith.minimumf", x, 3.0)
            if op in ("rsqrt", "log"):
                x = self.op("arith.addf", self.op("math.absf", x), 0.5)
            return self.op(f"math.{op}" if op else "arith.negf", x)
        if x.type == "i1":
            return self.op("arith.xori", x, 1)
        op = self.random.choice(["divsi", "remsi", "remui", "floordivsi", "shli", "shrsi", "addi"])
        return self.op(f"arith.{op}", x, self.random.randint(1, 7))

    def binary(self, a: Scalar, b: Scalar) -> Scalar:
        if self.random.random() < 0.1:
            return self.select(self.compare(a, b), b, self.unary(a))
        if a.type not in FLOATS:
            return self.op(f"arith.{self.random.choice([*INTEGER_COMBINERS, 'subi'])}", a, b)
        op = self.random.choice(
            ["addf", "addf", "subf", "subf", "mulf", "mulf", "divf", "maximumf"]
        )
        if op == "divf":
            b = self.op("arith.addf", self.op("math.absf", b), 0.5)
        return self.op(f"arith.{op}", a, b)

    def expression(self, element: str) -> Scalar:
        """Uses every input."""
        terms = list(self.inputs)
        if self.rank and self.random.random() < 0.15:
            terms.append(self.index(self.random.randrange(self.rank)))
        result = self.cast(terms[0], element)
        for term in terms[1:]:
            result = self.binary(result, self.cast(term, element))
        for _ in range(self.random.choice([0, 0, 1, 1, 2])):
            result = self.unary(result)
        return result

    def accumulate(self, term: Scalar) -> str:
        """Adds an output that reduces `term`, and returns the combiner's name."""
        total, real = self.output(term.type), term.type in FLOATS
        if term.type != "i1" and self.random.random() < 0.15:
            self.results.append(self.recurrence(total, term))
            return "recurrence"
        combiner = self.random.choice(FLOAT_COMBINERS if real else INTEGER_COMBINERS)
        # A long product of arbitrary factors ends at zero, whatever is done to it.
        if combiner == "mulf":
            term = self.op("math.exp", self.op("arith.mulf", self.op("math.sin", term), 0.0002))
        if combiner == "muli":
            term = self.op("arith.ori", term, 1)
        self.results.append(self.op(f"arith.{combiner}", *self.random.sample([term, total], 2)))
        return combiner

    def recurrence(self, total: Scalar, term: Scalar) -> Scalar:
        """A combiner that gives another answer in any other order."""
        kind, factor = ("f", 0.5) if term.type in FLOATS else ("i", 3)
        match self.random.randrange(3):
            case 0:
                return self.op(f"arith.sub{kind}", term, total)
            case 1:
                scaled = self.op(f"arith.mul{kind}", total, factor)
                return self.op(f"arith.add{kind}", scaled, term)
            case _:
                return term

    def argmax(self, loop: int, which: str, position: str) -> list[str]:
        """As torch-mlir writes it; `which` is "max" or "min". Returns the combiners' names."""
        x, real = self.inputs[0], self.inputs[0].type in FLOATS
        best, where = self.output(x.type), self.output(position)
        here = self.cast(self.index(loop), position)
        combiner = which + ("imumf" if real else "si")
        predicate = ("o" if real else "s") + ("gt" if which == "max" else "lt")
        self.results.append(self.op(f"arith.{combiner}", x, best))
        self.results.append(self.select(self.compare(x, best, predicate), here, where))
        return [combiner, "select"]
