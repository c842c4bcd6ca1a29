"""Where builds are kept. The folder can be deleted at any time."""

import os
from pathlib import Path

from platformdirs import user_cache_path

from hqcpy import RequestError


def cache_folder(name: str) -> Path:
    folder = Path(os.environ.get("HQC_CACHE_DIR") or user_cache_path("hqc-toolkit", appauthor=False)).absolute() / name
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise RequestError(f"cannot make the cache {folder}: {error.strerror}; set HQC_CACHE_DIR") from None
    return folder
