"""Rebuild the tables of this artifact, and compare them with those in tables/. See README.md."""

import argparse
import sys
from pathlib import Path

from codegen import rebuild_artifact
from hqcpy import CheckFailed, RequestError

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--out", default="rebuilt", help="a new folder for the tables (default: rebuilt)")
parser.add_argument("--cc", help="a compiler in place of the one in artifact.json")
options = parser.parse_args()
try:
    differing = rebuild_artifact(Path(__file__).parent, options.out, cc=options.cc)
except (CheckFailed, RequestError) as error:
    print(f"rebuild.py: {error}", file=sys.stderr)
    sys.exit(1 if isinstance(error, CheckFailed) else 2)
if differing:
    sys.exit(f"Wrote {options.out}. These differ from the artifact's: {', '.join(differing)}")
print(f"Wrote {options.out}. All tables and logs agree with the artifact's.")
