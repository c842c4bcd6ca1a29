"""Hold `hqc enumerate` to its target: level 5 at depth 5, with four splits and three leaves, within 20 seconds.

Run it as `python -m benchmarks.enumeration`. It counts processor time, in which other programs have no share.
"""

import contextlib
import io
import json
import sys
import time

from hqc_cli import main as hqc

COMMAND = "enumerate --level 5 --depth 5 --only TC4,TC3,KA3,KA2,R16,WIN,FAFFT --format json"
PLANS = 4095
TARGET_SECONDS = 20


def main() -> None:
    with contextlib.redirect_stdout(io.StringIO()) as output:
        hqc(COMMAND.split())
    seconds = time.process_time()  # This includes starting Python and importing the toolkit.
    plans = len(json.loads(output.getvalue()))
    print(f"hqc {COMMAND}: {plans:,} plans in {seconds:.1f} s (measured)")
    if plans != PLANS or seconds > TARGET_SECONDS:
        sys.exit(f"the target is {PLANS:,} plans in {TARGET_SECONDS} s")


if __name__ == "__main__":
    main()
