#!/usr/bin/env python3
"""Export the models in models.py as linalg on tensors, with debug info.

Needs the packages in examples/requirements.txt.
"""

import argparse
import re
from pathlib import Path

from models import EXAMPLES, Shape
from torch_mlir import fx

HERE = Path(__file__).resolve().parent


def parse_shape(text: str) -> Shape:
    if not re.fullmatch(r"[1-9][0-9]*(x[1-9][0-9]*)*", text):
        raise argparse.ArgumentTypeError(f"expected sizes such as 512x1024, got {text!r}")
    return tuple(map(int, text.split("x")))


def export(name: str, shape: Shape | None) -> str:
    example = EXAMPLES[name]
    module = fx.export_and_import(
        example.model(), *example.inputs(shape), output_type="linalg-on-tensors", func_name=name
    )
    text: str = module.operation.get_asm(enable_debug_info=True)
    # Python records absolute paths, which mean nothing on another machine.
    return re.sub(r'"[^"]*/examples/models\.py"', '"examples/models.py"', text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="default: every example")
    parser.add_argument("--shape", type=parse_shape, help="of the first argument, such as 512x1024")
    parser.add_argument("--output-dir", type=Path, default=HERE, help="default: examples/")
    parser.add_argument("--suffix", default="", help="added to each file's name")
    args = parser.parse_args()
    for name in args.names:
        if name not in EXAMPLES:
            parser.error(f"no example {name!r}; choose from {', '.join(EXAMPLES)}")

    args.output_dir.mkdir(parents=True, exist_ok=True)
    for name in args.names or EXAMPLES:
        path = args.output_dir / f"{name}{args.suffix}.mlir"
        path.write_text(export(name, args.shape), encoding="utf-8")
        print(path)


if __name__ == "__main__":
    main()
