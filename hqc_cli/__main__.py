"""python -m hqc_cli, for when the scripts folder is not on the PATH."""

import sys

from hqc_cli import main

sys.exit(main())
