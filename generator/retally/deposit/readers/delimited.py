"""CSV and its relatives. Arrow reads the cells; the csv module finds the header and the line numbers."""

import csv
import io
from collections.abc import Iterator
from functools import cache
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from retally import limits
from retally.deposit.columns import counted, raw_bytes
from retally.deposit.readers.header import ROWS_SEARCHED, choose_columns, find_header, tidy
from retally.deposit.readers.stream import BLOCK_BYTES, File, encoding_of, open_bytes, open_text
from retally.deposit.table import Origin, Table, Wanted, check_size
from retally.errors import refuse
from retally.study import Integers

_DELIMITERS = ",;\t|"
csv.field_size_limit(max(csv.field_size_limit(), 4 * BLOCK_BYTES))


def read_delimited(file: File, wanted: Wanted) -> Table:
    delimiter, header, last_line = _find_layout(file, wanted)
    chosen = choose_columns(header, wanted, file.name, last_line)

    @cache
    def lines() -> Integers:
        return np.fromiter(_record_lines(file, delimiter, len(header), last_line), np.int64)

    try:
        cells = _read_cells(file, delimiter, len(header), last_line, list(chosen) or [0])
    except (pa.ArrowException, UnicodeError):
        if len(lines()):  # which names the row at fault, if there is one
            raise refuse(f"has a row longer than {BLOCK_BYTES // 2**20} MiB.", file=file.name) from None
        return Table(Origin(file.name), 0, {name: pa.array([], pa.string()) for name in chosen.values()})
    # Arrow lets an unclosed quote swallow the rows after it.
    if any(b"\n" in data or b"\r" in data for column in cells.columns for data in raw_bytes(column)):
        lines()
    columns = {name: cells[str(index)] for index, name in chosen.items()}
    return tidy(Origin(file.name, lines), cells.num_rows, columns, header)


def _find_layout(file: File, wanted: Wanted) -> tuple[str, list[str], int]:
    """The delimiter, the header and the line on which it ends."""
    with open_text(file) as stream:
        head = stream.read(2**20)
    found = []
    for delimiter in _DELIMITERS:
        reader = csv.reader(io.StringIO(head, newline=""), delimiter=delimiter, skipinitialspace=True)
        numbered = list(islice(((row, reader.line_num) for row in reader if row), ROWS_SEARCHED))
        rows = [row for row, _ in numbered]
        if any(cell.strip() for row in rows for cell in row):
            at, hits = find_header(rows, wanted)
            width = len(rows[at])
            even = sum(len(row) == width for row in rows[at:]) if width > 1 else 0
            found.append(((hits, even), (delimiter, *numbered[at])))
    if not found:
        raise refuse("is empty.", "It needs a header and a row for each record.", file.name)
    return max(found, key=lambda candidate: candidate[0])[1]


def _read_cells(file: File, delimiter: str, width: int, skip: int, chosen: list[int]) -> Any:
    def on_odd_row(row: Any) -> str:
        return "error" if row.text.replace(delimiter, "").strip() else "skip"

    names = [str(index) for index in range(width)]
    # The last column is where an unclosed quote goes unnoticed, so it is always read.
    included = [names[index] for index in sorted({*chosen, width - 1})]
    encoding = encoding_of(file).replace("utf_8_sig", "utf8")
    batches, size = [], 0
    with open_bytes(file) as stream:
        reader = pa.csv.open_csv(
            stream,
            pa.csv.ReadOptions(
                column_names=names,
                skip_rows=skip,
                encoding=encoding,
                block_size=BLOCK_BYTES,
                use_threads=False,
            ),
            pa.csv.ParseOptions(delimiter=delimiter, newlines_in_values=True, invalid_row_handler=on_odd_row),
            pa.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), include_columns=included),
        )
        for batch in reader:
            batches.append(batch)
            size += batch.num_rows
            check_size(file.name, size, len(included))
    return pa.Table.from_batches(batches, reader.schema)


def _record_lines(file: File, delimiter: str, width: int, skip: int) -> Iterator[int]:
    """The line on which each row starts. Refuses rows that do not fit the header."""
    with open_text(file) as stream:
        lines = iter(lambda: stream.readline(limits.SMALL_BYTES), "")
        reader = csv.reader(islice(lines, skip, None), delimiter=delimiter, strict=True)
        line = skip + 1
        try:
            for row in reader:
                if len(row) == width:
                    yield line
                elif "".join(row).strip():
                    raise refuse(
                        f"this row has {counted(len(row), 'cell')}, and the header has {width:,}.",
                        f"Give every row the same cells, with quotes around any that holds {delimiter!r}.",
                        file.name,
                        line,
                    )
                line = skip + reader.line_num + 1
        except csv.Error:
            raise refuse(
                "a quoted cell does not end properly, or is too long.",
                'Close the quote, and write a quote inside a cell as "".',
                file.name,
                line,
            ) from None
