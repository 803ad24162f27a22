"""The output folder: replaced whole, only after a build succeeds, and only if Retally made it."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from retally.audit import checksums
from retally.errors import refuse
from retally.progress import notice

_ELSEWHERE = "Choose another folder with --out."


def check_output(out: Path, inputs: Iterable[Path]) -> None:
    target = out.resolve()
    if target.exists() and not target.is_dir():
        raise refuse("is a file, and the output must be a folder.", _ELSEWHERE, str(out))
    for path in inputs:
        if target.exists() and any(target.samefile(place) for place in _with_parents(path) if place.exists()):
            raise refuse(f"holds the input {path}, which a build would replace.", _ELSEWHERE, str(out))
    if target in _with_parents(Path.cwd()):
        raise refuse("holds the current folder, which a build would replace.", _ELSEWHERE, str(out))
    if target.is_dir() and any(target.iterdir()) and checksums.listed(target) is None:
        raise refuse(
            "is not empty, and Retally did not make it.", "Empty it, or choose another with --out.", str(out)
        )


def _with_parents(path: Path) -> list[Path]:
    resolved = path.resolve()
    return [resolved, *resolved.parents]


@contextmanager
def replacing(out: Path) -> Iterator[tuple[Path, Path]]:
    """A folder to fill, which then takes the place of `out`, and a scratch folder on the same disk."""
    target = out.resolve()
    work = target.with_name(f".{target.name}.retally")
    new, old, scratch = work / "new", work / "old", work / "scratch"
    target.parent.mkdir(parents=True, exist_ok=True)
    with _locked(work.with_name(f"{work.name}.lock"), out):
        try:
            _tidy(work, old, target)  # after a build that was killed
            scratch.mkdir(parents=True)
            yield new, scratch
            checksums.write(new)
            check_output(out, [])
            if target.exists():
                _keep_others_files(target, new)
                target.rename(old)
            new.rename(target)
        finally:
            _tidy(work, old, target)


@contextmanager
def _locked(path: Path, out: Path) -> Iterator[None]:
    lock = FileLock(path)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        notice(f"Waiting for another build into {out}.")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def _tidy(work: Path, old: Path, target: Path) -> None:
    if old.is_dir() and not target.exists():
        old.rename(target)
    with suppress(FileNotFoundError):
        shutil.rmtree(work)


def _keep_others_files(site: Path, new: Path) -> None:
    """What someone put beside the pages, such as CNAME or .git, is theirs and goes into the new site."""
    ours = {*(checksums.listed(site) or ()), checksums.NAME}
    kept = set()
    for folder, folders, files in os.walk(site):
        place = Path(folder).relative_to(site)
        in_theirs = bool(place.parts) and not (new / place.parts[0]).exists()
        if in_theirs and not (folders or files):
            (new / place).mkdir(parents=True, exist_ok=True)
        for name in [*files, *(name for name in folders if Path(folder, name).is_symlink())]:
            if (path := place / name).as_posix() in ours:
                continue
            if os.path.lexists(new / path):
                raise refuse(
                    "was not written by Retally, and the new site has a file of that name.",
                    "Move it away.",
                    str(site / path),
                )
            (new / place).mkdir(parents=True, exist_ok=True)
            shutil.copy2(site / path, new / path, follow_symlinks=False)
            kept.add(path.parts[0])
    if kept:
        notice(f"Kept files that Retally did not write, in: {', '.join(sorted(kept))}.")
