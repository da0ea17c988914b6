"""The hit counts that an example's shape and launch imply, whatever the probes counted."""

import math
import re
from typing import Any

Json = dict[str, Any]
# The examples whose schedules `expected_hits` knows.
CLOSED_FORMS = ("softmax", "layer_norm", "bias_gelu", "sum", "sum_and_squares")


def _trips(kernel: Json) -> int:
    """Each thread takes a tile of the first argument on each trip."""
    tile = re.search(r"tile (\d+)", kernel["schedule"])
    elements = math.prod(int(size) for size in kernel["shapes"][0]["type"].split("x")[:-1])
    threads = math.prod(kernel["grid"]) * math.prod(kernel["block"])
    trips: int = math.ceil(elements / (threads * int(tile[1] if tile else 1)))
    return trips


def expected_hits(kernel: Json) -> list[int]:
    """For one launch of a kernel from a profile, in the order of its scopes."""
    block_warps = math.ceil(math.prod(kernel["block"]) / 32)
    warps = math.ceil(math.prod(kernel["grid"]) / kernel["sample"]) * block_warps
    hits: list[int] = []
    reduced = False
    for scope in kernel["scopes"]:
        parent = scope["parent"]
        if scope["name"] == "final reduce" or (parent is None and reduced):
            # The examples reduce whole tensors, so one block goes on from here.
            reduced = True
            hits.append(block_warps)
        elif parent is None:
            hits.append(warps)
        else:
            looped = kernel["scopes"][parent]["kind"] == "loop"
            hits.append(hits[parent] * (_trips(kernel) if looped else 1))
    return hits


def wrong_hits(profile: Json, launches: int | None = None) -> list[str]:
    """Says what differs. By default the launches are those that the profile states."""
    wrong = []
    for kernel in profile["kernels"]:
        if not kernel["scopes"]:
            wrong.append(f"{kernel['name']} has no scopes")
        count = launches or max(kernel["launches"], 1)
        for scope, hits in zip(kernel["scopes"], expected_hits(kernel), strict=True):
            if scope["hits"] != hits * count:
                wrong.append(f"'{scope['name']}' has {scope['hits']} hits, not {hits * count}")
    return wrong
