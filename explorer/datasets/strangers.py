"""Kinds of file that are not read. Some would pass for a table, and the rest deserve to be named."""

import re

from explorer.errors import InputError

_AS_TABLE = "Save its table as CSV or .xlsx."
_AS_EDGES = "Export a list of edges, with the two ends of each in two columns."
_KINDS = [
    (rb"\x1f\x8b|BZh\d1AY|\xfd7zXZ|7z\xbc\xaf|Rar!\x1a|\x28\xb5\x2f\xfd", "a compressed file", "Unpack it."),
    (rb"\x93NUMPY", "a NumPy array", "Pass numpy.load(...) as the data, or write it with numpy.savetxt."),
    (rb"\x89HDF\r\n", "an HDF5 file", "Open a saved run as a run, and save a table as CSV or .xlsx."),
    (rb"PAR1\x15|ARROW1\0|\$FL[23]@|<stata_dta>|MATLAB \d\.\d MAT|RD[XA]\d\n", "another program's own file", _AS_TABLE),
    (rb"%PDF-", "a PDF", _AS_TABLE),
    (rb"\{\\rtf", "rich text", "Save it as plain text."),
    (rb"....ftyp(hei[cx]|mif1|avif)", "a HEIC or AVIF image", "Save it as a PNG or a JPEG."),
    (rb"(<\?xml[^>]*>\s*)?<(graphml|gexf)\b", "a network in XML", _AS_EDGES),
    (
        rb"(?i:<(\?xml|!doctype|html|table|meta)\b)",
        "a web page or XML",
        "Open it in a spreadsheet, and save it as .xlsx.",
    ),
    (rb'\[?\s*\{\s*"[^"\n]*"\s*:|\[\s*\[\s*[-\d"]', "JSON or a printed matrix", _AS_TABLE),
    (rb"(?i:\*(vertices|network) )", "a Pajek network", _AS_EDGES),
    (rb"(Creator [^\n]*\s*)?graph\s*\[|(strict )?(di)?graph[^\n,;]*\{", "a network in GML or DOT", _AS_EDGES),
    (rb"%%MatrixMarket", "a Matrix Market file", _AS_EDGES),
]


def refuse_strangers(content: bytes | str, name: str) -> None:
    start = content[:1000]
    start = (start.encode(errors="replace") if isinstance(start, str) else start).removeprefix(b"\xef\xbb\xbf")
    for sign, kind, fix in _KINDS:
        if re.match(rb"\s*(?:%b)" % sign, start, re.S):
            raise InputError(f"{name} is {kind}, which is not read. {fix}")
