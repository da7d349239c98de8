"""Fills the fuzzers' corpora with the inputs of the other tests, and writes a dictionary for each.

usage: python3 tests/fuzz/seed.py FOLDER
"""
import hashlib
import itertools
import re
import sys
import unittest
from pathlib import Path
from typing import Any
from unittest import mock

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "tests" / "cli"))
import parquet_files  # noqa: E402
import support  # noqa: E402
import test_parquet  # noqa: E402
import test_xlsx  # noqa: E402

MAX_BYTES = 4096
WORDS = {
    "source": "=> <- |> ... ** // == != <= with do for while if else in break continue not and or import as "
    "f\"{ :.3f} \\u{ 0x 1e308 9223372036854775807 4294967296 2147483648 1000000 [] [[]] () -1 1j",
    "npy": "'descr' 'fortran_order' 'shape' True False '<f4' '>f8' '<U3' '|S2' '|b1' '<c16' '|O' (0,) 4294967296",
    "safetensors": '"dtype" "shape" "data_offsets" "__metadata__" "tsl" "BF16" "BOOL" "F64" "U8" null 4294967296',
    "text": 'sep=; NA N/A #DIV/0! Total true false inf 1,234 1.234,5 1e308 9223372036854775808 "" \r\n',
    "json": "null true false NaN Infinity 1e999 \\ud83d \\u0000 [[]] {} 9223372036854775808",
    "idx": "",
    "xlsx": '<row> </row> <c> </c> <v> </v> <f/> <is> </is> <t> </t> <si/> <rPh> r="XFD1048576" r="C3" s="1" t="s" '
    't="d" t="b" t="e" t="str" _xD83D_ &#10; [h] yy 1e308 -1 2024-03-01T09:30 ../ date1904="1" state="hidden"',
    "compressed": "",
    "parquet": "PAR1 PARE array _tuple",
    "time": "%Y %y %m %d %j %U %G %V %u %a %b %I %p %f %s %z %:z %Z %-d %c T Z W53 +01:00 -0700 GMT LHDT Mar Fri PM "
    "24:00 :60 +290000- -290000- 9999",
    "pattern": "$0 $1 $2 $$ ${ } ${1} ${x} $x $4294967297 (?<x> (?J) (?| (?= (?<= \\K \\w+ .* )?",
}
WORDS["npz"] = WORDS["npy"] + " .npy PK\3\4 PK\1\2 PK\5\6 PK\6\6 PK\6\7"


def keep(folder: Path, target: str, content: bytes) -> None:
    if len(content) <= MAX_BYTES:
        (folder / target / hashlib.sha1(content).hexdigest()).write_bytes(content)


def target_of(content: bytes) -> str:
    if content[4:9] == b"\0\0\0\0{":
        return "safetensors"
    starts = {b"\x93NUMPY": "npy", b"PAR1": "parquet", b"PK": "npz", b"\0\0": "idx", b"{": "json", b"[": "json"}
    starts.update(dict.fromkeys([b"\x28\xb5", b"\x50\x2a", b"\xfd7zXZ", b"BZh"], "compressed"))
    return next((target for start, target in starts.items() if content.startswith(start)), "text")


def seed_files(folder: Path) -> None:
    """Runs the tests of the readers, and keeps what they give to tsl."""
    run = support.TslTest.tsl

    def recording(test: support.TslTest, *args: Any, stdin: Any = b"", **options: Any) -> support.Result:
        files = [path for path in test.folder.iterdir() if path.is_file() and path.stat().st_size <= MAX_BYTES]
        for content in [stdin.encode() if isinstance(stdin, str) else stdin or b"", *map(Path.read_bytes, files)]:
            keep(folder, target_of(content), content)
        return run(test, *args, stdin=stdin, **options)

    with mock.patch.object(support.TslTest, "tsl", recording):
        names = ["test_files", "test_parquet", "test_delimited", "test_aligned", "test_compression"]
        unittest.defaultTestLoader.loadTestsFromNames(names).run(unittest.TestResult())


def seed_workbooks(folder: Path) -> None:
    """Keeps the parts of the tests' workbooks, as workbook.h wants them."""
    zipped = test_xlsx.zipped
    paths = "xl/sheets/0.xml", "xl/text.xml", "xl/looks.xml", "xl/book.xml", "xl/_rels/book.xml.rels"

    def recording(parts: dict[str, Any], *args: Any) -> Any:
        if all(isinstance(parts.get(path), str) for path in paths):
            keep(folder, "xlsx", "\0".join(parts[path] for path in paths).encode())
        return zipped(parts, *args)

    with mock.patch.object(test_xlsx, "zipped", recording):
        unittest.defaultTestLoader.loadTestsFromModule(test_xlsx).run(unittest.TestResult())


def seed_parquet(folder: Path) -> None:
    """The tests' files with every encoding are too large to keep, so each of their columns makes one."""
    columns, _ = test_parquet.sample_columns(12)
    for column, codec in zip(columns, itertools.cycle(parquet_files.CODECS)):
        keep(folder, "parquet", parquet_files.Writer(1, page_values=7, statistics=False).write(column))
        keep(folder, "parquet", parquet_files.Writer(2, codec, group_rows=7).write(column))
    keep(folder, "parquet", test_parquet.with_durations())


def seed_source(folder: Path) -> list[str]:
    """Keeps the test scripts and the library's examples. Gives the library's names."""
    for path in ROOT.glob("tests/lang/**/*.tsl"):
        for program in path.read_text(errors="replace").split("\n# ---"):
            keep(folder, "source", re.sub(r"(^| +)# .*", "", program, flags=re.M).strip().encode())
    rows = "".join(path.read_text() for path in ROOT.glob("stdlib/**/*.c"))
    for example in re.findall(r'\.example = "(.*)"', rows):
        keep(folder, "source", example.encode().decode("unicode_escape").encode("latin-1"))
    return re.findall(r'\.signature = "([a-z][\w.]*\(?)', rows)


def seed_times(folder: Path) -> None:
    """Keeps each string of the tests of `time.parse`, as a format and as a time."""
    for text in re.findall(r'"([^"\n]*)"', (ROOT / "tests/lang/time/parse.tsl").read_text()):
        keep(folder, "time", f"{text}\n{text}".encode())


def seed_patterns(folder: Path) -> None:
    """Keeps each pattern and replacement of the tests of `text.substitute`, with a subject."""
    tests = (ROOT / "tests/lang/text/patterns.tsl").read_text()
    for subject, pattern, replacement in re.findall(r'substitute\((.*?), r?"([^"]*)", r?"([^"]*)"\)', tests):
        keep(folder, "pattern", f"{pattern}\n{replacement}\n{subject}".encode())


def main() -> None:
    folder = Path(sys.argv[1])
    for target in WORDS:
        (folder / target).mkdir(parents=True, exist_ok=True)
    seed_files(folder)
    seed_parquet(folder)
    seed_workbooks(folder)
    seed_times(folder)
    seed_patterns(folder)
    names = seed_source(folder)
    for target, words in WORDS.items():
        entries = words.split(" ") + (names if target == "source" else [])
        lines = ('"' + "".join(f"\\x{byte:02x}" for byte in entry.encode()) + '"\n' for entry in entries if entry)
        (folder / f"{target}.dict").write_text("# Words of the format\n" + "".join(lines))


if __name__ == "__main__":
    main()
