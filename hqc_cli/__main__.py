"""`python -m hqc_cli` runs the `hqc` command, even if the scripts folder is not on the PATH."""

import sys

from hqc_cli import main

sys.exit(main())
