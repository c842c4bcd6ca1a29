"""Hold the panel to its target: after the first search at level 1, each change is answered within a second.

Run it as `python -m benchmarks.panel`. It works the real widgets, without a browser, and counts processor time. An
answer is the first drawing after a change, with the plots, the tree and the counts. The full search follows it.
"""

import sys
import time
from math import inf

from tabulate import tabulate

from explorer import Request, interact

TARGET_SECONDS = 1
ANOTHER_FIRST_SEARCH = "target x86"  # Its limbs are wider, so it can use nothing that was recorded for the others.


def main() -> None:
    start = time.process_time()
    panel = interact(Request(level=1))
    print(f"The first search takes {time.process_time() - start:.1f} s.\n")
    drawings: list[float] = []
    panel.plots.observe(lambda _: drawings.append(time.process_time()), "value")

    changes = [
        ("RAM limit of 12 KiB", panel.ram, 12 << 10),
        ("flash limit of 8 KiB", panel.flash, 8 << 10),
        ("RAM limit of 6 KiB", panel.ram, 6 << 10),
        ("no flash limit", panel.flash, inf),
        ("no RAM limit", panel.ram, inf),
        ("a plan", panel.editor, "TC3(TC3(KA2(KA2(KA2(R16)))))"),
        ("a wrong plan", panel.editor, "TC3(TC3("),
        ("a plan with a hole", panel.editor, "TC3(TC3(*))"),
        ("no plan", panel.editor, ""),
        ("FAFFT off", panel.rules["FAFFT"], False),
        ("TC4 off", panel.rules["TC4"], False),
        ("FAFFT on", panel.rules["FAFFT"], True),
        ("TC4 on", panel.rules["TC4"], True),
        *((f"n = {n}", panel.n, n) for n in (16000, 12323, 20000, 17669)),
        *((f"target {target}", panel.target, target) for target in ("m4", "rv32", "c", "x86", "m4f")),
    ]
    rows = []
    for name, control, value in changes:
        drawings.clear()
        start = time.process_time()
        control.value = value
        end = time.process_time()
        rows.append((name, min(drawings, default=end) - start, end - start))
    print(tabulate(rows, ["change", "answer, s (measured)", "full search, s"], floatfmt=".2f"))
    if slow := [name for name, seconds, _ in rows if seconds > TARGET_SECONDS and name != ANOTHER_FIRST_SEARCH]:
        sys.exit(f"the target is {TARGET_SECONDS} s, and these took longer: {', '.join(slow)}")


if __name__ == "__main__":
    main()
