import codecs

import traces
from traces import Launch, add_up, fails, opclock, save, to_csv, totals

launches = traces.random_launches(1) + [Launch("often", 0, 1_001)] * 1_234
expected = add_up(launches)


def table(group="", point=".", separator=","):
    def spell(ns):
        return f"{ns // 1000:_}.{ns % 1000:03}".replace(".", point).replace("_", group)

    rows = [
        [f"12{point}5", spell(ns), f"{calls:_}".replace("_", group), name]
        for name, (calls, ns) in expected.items()
    ]
    header = ["Avg (us)", "Total Time (us)", "Instances", "Name"]
    return to_csv([header, *rows], delimiter=separator)


plain = table()
header, body = plain.split("\n", 1)
total = traces.scaled(sum(launch.ns for launch in launches), 3)
for text in [
    *(plain.replace("\n", end) for end in ("\r\n", "\r", "\r\r\n", "\n\n", "\n,,,\n", ",\n")),
    *(plain.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")),
    codecs.BOM_UTF16_BE + table(separator="\t").encode("utf-16-be"),
    plain.rstrip("\n"),
    "sep=;\n" + table(separator=";"),
    table(",", "."),
    *(table(group, ",", ";") for group in ("", ".", " ", "\u00a0", "\u202f", "'")),
    table(".", ","),
    "Kernels by name,,,\n,,,\n" + plain,
    header.upper() + "\n" + body,
    header.lower().replace(" (us)", "") + "\nus,us,,\n" + body,
    plain + f",{total},{len(launches)},Total\n",
    "```csv\n" + plain + "```\n",
]:
    assert totals(save(text)) == expected, text

# A kernel can be called "sum".
stats = "Name,Calls,TotalDurationNs\n"
assert totals(save(stats + "a,1,5\nsum,1,7\n")) == {"a": (1, 5), "sum": (1, 7)}

open_question = "Total Time (us);Instances;Name\n1,250;2;k\n"
fails(open_question, "line 2: '1,250' under 'Total Time (us)' may be 1250 or 1.250")
assert totals("trace", "--decimal=comma") == {"k": (2, 1_250)}
assert totals("trace", "--decimal=point") == {"k": (2, 1_250_000)}
assert totals(save("Name;Calls;TotalDurationNs\nk;1.001;5.440\n")) == {"k": (1_001, 5_440)}

fails("Total Time,Instances,Name\n5,1,k\n", "no known unit")
fails("Total Time (?s),Instances,Name\n5,1,k\n", "no known unit")
fails("Total Time (ns),Name\n5,k\n", "line 1 may be a header")
fails(stats + "k,1,234,5678\n", "line 2: it has 4 cells")
fails(stats + "k,1.5,10\n", "'1.5' under 'Calls' is not a count")
fails(stats + "k,1,#DIV/0!\n", "is not a time")
fails(stats + "k,1,-4\n", "is not a time")
fails(
    "Kernel_Name,Start_Timestamp,End_Timestamp\nk,2.09406E+15,2.09406E+15\n",
    "rounded by a spreadsheet",
)
assert "may have been rounded" in opclock("hot", save(stats + "k,1,1.16937E+11\n")).stderr
filtered = "Name,Calls,TotalDurationNs,Percentage\nk,1,5,60.0\n"
assert "rows are missing" in opclock("hot", save(filtered)).stderr
