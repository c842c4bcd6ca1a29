"""A paper's artifact: its files, and rebuilding its tables from its sources."""

import json
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from codegen.backend.render import render
from codegen.places.measure import measure
from codegen.report import recipe
from codegen.report.page import picture
from codegen.report.recipe import Recipe
from codegen.report.study import Section, Study
from explorer import export
from hqcpy import RequestError
from hqcpy.files import sibling
from hqcpy.version import VERSION

SOURCES = "sources"
_LOG_FORMAT = 1
_TABLES = {"csv": "csv", "md": "markdown", "tex": "latex"}


def rebuild_artifact(artifact: str | Path, out: str | Path, *, cc: str | None = None) -> list[str]:
    """Build, check and time an artifact's sources, repeat its searches, and write the tables and logs to `out`.

    Returns the files that differ from the artifact's. If it has a file of rules, that is run.
    """
    folder = Path(artifact)
    stated = Recipe.read(folder)
    with new_folder(Path(out)) as staging:
        request = recipe.request_in(folder, stated.options)
        built = {
            name: measure(folder / SOURCES / name, cc=cc or stated.cc, cflags=stated.cflags) for name in stated.sources
        }
        study = Study(request, stated.lengths, built)
        write_files(staging, files := _findings(study, list(study.sections())))
    return [name for name, data in files.items() if _stored(folder / name) != data]


def artifact_files(study: Study, sections: Sequence[Section], stated: Recipe) -> dict[str, bytes]:
    """All but the sources, the inputs and the page."""
    figures = {section.name: section.plot() for section in sections if section.plot}
    pictures = {f"figures/{name}.{end}": picture(each, end) for name, each in figures.items() for end in ("pdf", "svg")}
    rules, prices = ("extra_rules" in stated.options), ("prices" in stated.options)
    readme = render("report/README.md.j2", request=study.request, version=VERSION, rules=rules, inputs=rules or prices)
    return {
        "README.md": readme,
        "rebuild.py": render("report/rebuild.py.j2"),
        "requirements.txt": "".join(f"{name}=={each}\n" for name, each in recipe.dependencies().items()).encode(),
        recipe.NAME: stated.to_json(),
        **_findings(study, sections),
        **pictures,
    }


def _findings(study: Study, sections: Sequence[Section]) -> dict[str, bytes]:
    logs = {f"logs/{name}.json": {"format": _LOG_FORMAT} | each.to_dict() for name, each in study.built.items()}
    texts = {name: json.dumps(log, indent=2) + "\n" for name, log in logs.items()}
    for section in sections:
        texts |= {f"tables/{section.name}.{end}": export(section.table, style) for end, style in _TABLES.items()}
    return {name: text.encode() for name, text in texts.items()}


def _stored(path: Path) -> bytes | None:
    """Line ends do not count, since version control may have changed them."""
    return path.read_bytes().replace(b"\r\n", b"\n") if path.is_file() else None


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)


@contextmanager
def new_folder(out: Path) -> Iterator[Path]:
    """A folder to fill, which becomes `out` if all goes well. Nothing that exists is replaced."""
    if out.exists() or out.is_symlink():
        raise RequestError(f"{out} exists already; move it away, or name a new folder")
    staging = sibling(out.absolute())
    try:
        staging.mkdir(parents=True)
    except OSError as error:
        raise RequestError(f"cannot make {out}: {error.strerror}") from None
    try:
        yield staging
        staging.rename(out)
    finally:
        shutil.rmtree(staging, ignore_errors=True)
