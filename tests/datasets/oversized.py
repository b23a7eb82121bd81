"""Small files that would fill the memory. As a script it reads each under a cap, and prints what became of it."""

import io
import json
import struct
import zipfile
import zlib

from explorer.datasets import parse_table
from explorer.datasets.limits import FILE_LIMITS, MB, OWN_FILES, SHARED_FILES
from explorer.errors import InputError

CAP_BYTES, CAP_SECONDS = 1000 * MB, 60


def zipped(members):
    """A member is its text, or else its length in spaces."""
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in members.items():
            with archive.open(name, "w") as member:
                for part in [content.encode()] if isinstance(content, str) else [b" " * MB] * (content // MB):
                    member.write(part)
    return file.getvalue()


def xlsx(rows, strings="", before=""):
    relation = '<Relationships><Relationship Id="r" Type="{}/{}" Target="{}"/></Relationships>'
    kinds = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    sheets = '<sheets><sheet name="A" sheetId="1" r:id="r"/></sheets>'
    return zipped(
        {
            "_rels/.rels": relation.format(kinds, "officeDocument", "xl/workbook.xml"),
            "xl/workbook.xml": f'<workbook xmlns:r="{kinds}">{sheets}</workbook>',
            "xl/_rels/workbook.xml.rels": relation.format(kinds, "worksheet", "worksheets/a.xml"),
            "xl/sharedStrings.xml": f"<sst>{strings}</sst>",
            "xl/worksheets/a.xml": f"<worksheet>{before}<sheetData>{rows}</sheetData></worksheet>",
        }
    )


def ods(cell, rows=1):
    row = f'<table:table-row table:number-rows-repeated="{rows}">{cell}</table:table-row>'
    return zipped(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest:manifest/>",
            "content.xml": f'<office:spreadsheet><table:table table:name="A">{row}</table:table></office:spreadsheet>',
        }
    )


def xls(*cells):
    """Numbers, each with its row and column, as Excel 97's records in a compound file."""

    def record(kind, data=b""):
        return struct.pack("<HH", kind, len(data)) + data

    def begin(kind):
        return record(0x809, struct.pack("<HH12x", 0x600, kind))

    def entry(name, kind, child, start, size):
        title = (name + "\0").encode("utf-16-le")
        return struct.pack("<64sHBBiii36xiQ", title, len(title), kind, 1, -1, -1, child, start, size)

    stream = begin(5) + record(0x85, struct.pack("<IHBB", 37, 0, 1, 0) + b"A") + record(0x0A) + begin(0x10)
    stream += b"".join(record(0x203, struct.pack("<HH2xd", *cell)) for cell in cells) + record(0x0A)
    signature = bytes.fromhex("d0cf11e0a1b11ae1")
    header = struct.pack("<8s16x5H6x10i", signature, 0x3E, 3, 0xFFFE, 9, 6, 0, 1, 1, 0, 4096, -2, 0, -2, 0, 0)
    chains = struct.pack("<10i", -3, -2, *range(3, 10), -2)
    directory = entry("Root Entry", 5, 1, -2, 0) + entry("Workbook", 2, -1, 2, 4096)
    return (
        header.ljust(512, b"\xff")
        + chains.ljust(512, b"\xff")
        + directory.ljust(512, b"\0")
        + stream.ljust(4096, b"\0")
    )


def png(side):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    size = chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 8, 0, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + size + chunk(b"IDAT", zlib.compress(bytes(MB))) + chunk(b"IEND", b"")


def run_file(**arrays):
    """Anyone can seal one."""
    import h5py

    from explorer.storage.sealing import seal

    with h5py.File(file := io.BytesIO(), "w") as run:
        for name, options in arrays.items():
            run.create_dataset(f"internals/{name}", dtype="u1", **options)
    return file.getvalue() + seal(file.getvalue(), vouched=False)


ONE = '<row r="1"><c r="A1"><v>1</v></c></row>'
WORDS = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
APART = "could not be read within the limits"

#: By name: the limits, what makes the file, and a part of what is said of it.
CASES = {
    "ordinary.xls": (OWN_FILES, lambda: xls((0, 0, 1.5), (1, 0, 2.5)), "read 2 rows"),
    "only-declared.xlsx": (OWN_FILES, lambda: xlsx(ONE, before='<dimension ref="A1:XFD1048576"/>'), "read 1 rows"),
    "far.xls": (SHARED_FILES, lambda: xls((0, 0, 1), (65535, 1400, 2)), APART),
    "far.xlsx": (OWN_FILES, lambda: xlsx(ONE + '<row><c r="ALL900000"><v>1</v></c></row>'), "900,000,000 cells"),
    "far-in-disguise.xlsx": (SHARED_FILES, lambda: xlsx(ONE + "<row><c r='ALL90000'><v>1</v></c></row>"), APART),
    "inflating.xlsx": (SHARED_FILES, lambda: zipped({"xl/workbook.xml": 60 * MB}), "bytes once unpacked"),
    "one-string-many-times.xlsx": (
        SHARED_FILES,
        lambda: xlsx('<row><c t="s"><v>0</v></c></row>' * 20_000, f"<si><t>{'a' * MB}</t></si>"),
        APART,
    ),
    "repeated.ods": (OWN_FILES, lambda: ods(WORDS.format("a"), rows=10**9), "1,000,000,000 rows"),
    "one-string-many-times.ods": (SHARED_FILES, lambda: ods(WORDS.format("a" * MB), rows=20_000), APART),
    "inflating.npz": (OWN_FILES, lambda: zipped({"arr_0.npy": 60 * MB}), "not an .xlsx or .ods workbook"),
    "large.png": (OWN_FILES, lambda: png(9000), "81,000,000 pixels"),
    "vast.png": (OWN_FILES, lambda: png(2_000_000), "too large"),
    "large.bmp": (
        SHARED_FILES,
        lambda: b"BM" + struct.pack("<I4xIIiiHH24x", 0, 54, 40, 600, 600, 1, 24),
        "360,000 pixels",
    ),
    "tall.csv": (SHARED_FILES, lambda: b"1\n" * 60_000, "rows"),
    "sparse.csv": (OWN_FILES, lambda: b"a," * 1500 + b"\n" + b"1,2\n" * 100_000, "cells"),
    "voters.soc": (OWN_FILES, lambda: b"999999999: 1,2,3\n", "999,999,999 rows"),
    "declared.nc": (SHARED_FILES, lambda: run_file(record={"shape": 10**12, "compression": "gzip"}), "damaged"),
    "wordy.nc": (SHARED_FILES, lambda: run_file(record={"data": [32] * 2 * MB}, packed={"data": [32]}), "The text in"),
}


def outcome(name):
    limits, make, _ = CASES[name]
    FILE_LIMITS.set(limits)
    try:
        if name.endswith(".nc"):
            from explorer.storage.opening import Saved

            return f"opened {Saved(make(), name).steps} steps"
        return f"read {parse_table(make(), name).rows} rows"
    except InputError as refusal:
        return str(refusal)


if __name__ == "__main__":
    import resource

    resource.setrlimit(resource.RLIMIT_AS, (CAP_BYTES, CAP_BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (CAP_SECONDS, CAP_SECONDS))
    said = {name: outcome(name) for name in CASES}
    readers = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024
    print(json.dumps({"said": said, "largest reader": readers}))
