"""The seam for evaluation tools' logs: each value of `format` other than "table" has an importer here.

An importer returns tables whose columns are named as fields (see fields.py), with `p_<label>` for vectors
and `latency_ms` for latency. They then take the same path as any table, `where` and `repeats` included.
It reaches any further file through `folder.file`, which confines it and notes its checksum.
"""

from collections.abc import Callable
from pkgutil import resolve_name

from retally.deposit.folder import Folder
from retally.deposit.readers.stream import File
from retally.deposit.table import Table
from retally.errors import refuse
from retally.spec.sources import Source

Importer = Callable[[File, Source, Folder], list[Table]]

_IMPORTERS: dict[str, str] = {}  # format -> "module:function", imported only when it is used


def importer_for(file: File, source: Source) -> Importer | None:
    """None for an ordinary table."""
    if source.format == "table":
        return None
    if source.format not in _IMPORTERS:
        raise refuse(f'format = "{source.format}" has no importer.', file=file.name)
    importer: Importer = resolve_name(_IMPORTERS[source.format])
    return importer
