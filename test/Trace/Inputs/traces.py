"""Runs opclock, and writes traces the way each profiler does."""

import csv
import io
import json
import random
import sqlite3
import subprocess
from collections import Counter, namedtuple
from pathlib import Path

Launch = namedtuple("Launch", "name start ns stream", defaults=[7])

ADD = "void at::native::vectorized_elementwise_kernel<4, at::native::CUDAFunctor_add<float> >(int)"
GELU = "void at::native::vectorized_elementwise_kernel<4, at::native::GeluCUDAKernelImpl>(int)"
NORM = "void at::native::(anonymous namespace)::vectorized_layer_norm_kernel<float, float>(int)"
GEMM = "ampere_sgemm_128x64_nn"
NAMES = [ADD, GELU, NORM, GEMM, "<unnamed>::fused(float *, int)", 'say<"hi", 1>()', "größe;1"]


def opclock(*words, status=0, **options):
    result = subprocess.run(["opclock", *map(str, words)], capture_output=True, **options)
    result.stdout, result.stderr = result.stdout.decode(), result.stderr.decode()
    assert status is None or result.returncode == status, (words, result)
    return result


def as_json(*words, **options):
    return json.loads(opclock(*words, "--format=json", **options).stdout)


def save(data, name="trace"):
    Path(name).write_bytes(data.encode() if isinstance(data, str) else data)
    return name


def fails(data, message, *flags):
    result = opclock("hot", save(data), *flags, status=1)
    assert message in result.stderr and not result.stdout, (message, result)


def totals(*words, **options):
    report = as_json("hot", *words, **options)
    times = [kernel["total_ns"] for kernel in report["kernels"]]
    assert times == sorted(times, reverse=True) and sum(times) == report["total_ns"]
    assert sum(kernel["calls"] for kernel in report["kernels"]) == report["launches"]
    return {kernel["name"]: (kernel["calls"], kernel["total_ns"]) for kernel in report["kernels"]}


def add_up(launches):
    calls, times = Counter(), Counter()
    for launch in launches:
        calls[launch.name] += 1
        times[launch.name] += launch.ns
    return {name: (calls[name], times[name]) for name in calls}


def random_launches(seed, count=40):
    """Unsorted, with starts that a double can't hold."""
    rng = random.Random(seed)
    return [
        Launch(rng.choice(NAMES), 1_695_835_573_023_613_001 + rng.randrange(10**9), ns)
        for ns in [0, *(rng.randrange(10 ** rng.randrange(3, 9)) for _ in range(count))]
    ]


def scaled(ns, digits):
    return f"{ns // 10**digits}.{ns % 10**digits:0{digits}}" if digits else str(ns)


def to_csv(rows, **options):
    text = io.StringIO()
    csv.writer(text, lineterminator="\n", **options).writerows(rows)
    return text.getvalue()


def event(cat, name, start, ns, tid=1, **args):
    return (
        f'{{"ph": "X", "cat": "{cat}", "name": {json.dumps(name)}, "pid": 1, "tid": {tid},\n'
        f' "ts": {scaled(start, 3)}, "dur": {scaled(ns, 3)}, "args": {json.dumps(args)}}}'
    )


def kineto_of(events, device="Test GPU"):
    head = f'{{"deviceProperties": [{{"id": 0, "name": "{device}"}}], "displayTimeUnit": "ms",\n'
    return head + '"traceEvents": [\n' + ",\n".join(events) + '\n], "traceName": "t"}\n'


def kernel_events(launches, cat="kernel"):
    return [event(cat, *launch[:3], device=0, stream=launch.stream) for launch in launches]


def kineto(launches):
    others = [event(cat, "other", 1, 999) for cat in ("cpu_op", "gpu_user_annotation")]
    return kineto_of([*others, event("gpu_memcpy", "Memcpy", 1, 5), *kernel_events(launches)])


def rocprof_stats(launches):
    rows = [[name, calls, ns, ns / calls] for name, (calls, ns) in add_up(launches).items()]
    header = ["Name", "Calls", "TotalDurationNs", "AverageNs"]
    return to_csv([header, *rows], quoting=csv.QUOTE_NONNUMERIC)


def rocprof_trace(launches):
    header = ["Kind", "Agent_Id", "Queue_Id", "Kernel_Name", "Start_Timestamp", "End_Timestamp"]
    rows = [
        ["KERNEL_DISPATCH", "Agent 1", stream, name, start, start + ns]
        for name, start, ns, stream in launches
    ]
    return to_csv([header, *rows], quoting=csv.QUOTE_NONNUMERIC)


def nsys_summary(launches, unit="ns", digits=0):
    rows = [[scaled(ns, digits), calls, name] for name, (calls, ns) in add_up(launches).items()]
    return to_csv([[f"Total Time ({unit})", "Instances", "Name"], *rows])


def nsys_trace(launches):
    rows = [[start, ns, 8, "H100 (0)", stream, name] for name, start, ns, stream in launches]
    copies = [[1, 50, grid, "H100 (0)", 7, "[CUDA memcpy DtoH]"] for grid in ("", "None")]
    header = ["Start (ns)", "Duration (ns)", "GrdX", "Device", "Strm", "Name"]
    return to_csv([header, *copies, *rows])


def ncu_details(launches):
    rows = [
        ["ID", "Process ID", "Kernel Name", "Metric Name", "Metric Unit", "Metric Value", "Rule"]
    ]
    for number, launch in enumerate(launches):
        head = [number, 99, launch.name]
        rows.append([*head, "Elapsed Cycles", "cycle", "13,485"])
        rows.append([*head, "gpu__time_duration.sum", "nsecond", f"{launch.ns:,}"])
        rows.append([*head, "Duration", "us", scaled(launch.ns, 3), ""])
    return '==PROF== Profiling "k\n' + to_csv(rows, quoting=csv.QUOTE_ALL) + "==PROF== Done\n"


def ncu_raw(launches):
    rows = [[number, 99, launch.name, f"{launch.ns:,}"] for number, launch in enumerate(launches)]
    header = ["ID", "Process ID", "Kernel Name", "gpu__time_duration.sum"]
    return to_csv([header, ["", "", "", "nsecond"], *rows], quoting=csv.QUOTE_ALL)


def database(script, insert=None, rows=()):
    Path("made.db").unlink(missing_ok=True)
    connection = sqlite3.connect("made.db")
    connection.executescript("PRAGMA synchronous = OFF; PRAGMA journal_mode = WAL;" + script)
    if insert:
        connection.executemany(insert, rows)
    connection.commit()
    connection.close()
    return Path("made.db").read_bytes()


def nsys_database(launches):
    place = 'start, "end", deviceId, streamId, globalPid'
    names = ", ".join(f"({number}, '{name}')" for number, name in enumerate(NAMES))
    return database(
        f"""CREATE TABLE StringIds (id INTEGER PRIMARY KEY, value);
        INSERT INTO StringIds VALUES {names};
        CREATE TABLE CUPTI_ACTIVITY_KIND_MEMCPY ({place}, copyKind);
        INSERT INTO CUPTI_ACTIVITY_KIND_MEMCPY VALUES (1, 2, 0, 7, 1, 2);
        CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL ({place}, demangledName);""",
        "INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL VALUES (?, ?, 0, ?, 1, ?)",
        [(start, start + ns, stream, NAMES.index(name)) for name, start, ns, stream in launches],
    )


def rocpd(launches):
    return database(
        """CREATE TABLE processes (environment); INSERT INTO processes VALUES ('TOKEN=hidden');
        CREATE TABLE dispatch (name, start, "end", queue_id);
        CREATE VIEW kernels AS SELECT *, 0 stream_id, 1 pid, 1 agent_abs_index FROM dispatch;""",
        "INSERT INTO dispatch VALUES (?, ?, ?, ?)",
        [(name, start, start + ns, stream) for name, start, ns, stream in launches],
    )


TIMELINES = [kineto, rocprof_trace, nsys_trace, nsys_database, rocpd]
WRITERS = [*TIMELINES, rocprof_stats, nsys_summary, ncu_details, ncu_raw]
