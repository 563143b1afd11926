"""What a file's name says about its format: one that tables are read from, or one that can only be named."""

from pathlib import Path

COMPRESSIONS = {"gz": "gzip", "gzip": "gzip", "bz2": "bz2", "xz": "lzma"}  # with the module that opens each
TABLE_FORMATS = (
    "CSV or other delimited text, JSON, JSON lines (each also as .gz), Parquet, .xlsx, .npy, .npz, .pt, .safetensors"
)

TABLE_KINDS = {
    "text": "csv tsv tab data",
    "json": "json",
    "json_lines": "jsonl ndjson",
    "parquet": "parquet pq",
    "workbook": "xlsx xlsm",
    "archive": "npy npz pt pth safetensors",
}
_OTHER_FORMATS = {
    "a Weka ARFF file": "arff",
    "an Excel workbook in an old or binary format": "xls xlsb",
    "an OpenDocument spreadsheet": "ods",
    "an Apple Numbers spreadsheet": "numbers",
    "an Arrow (Feather) file": "feather arrow",
    "an ORC or Avro file": "orc avro",
    "an HDF5 file": "h5 hdf5 hdf",
    "a MATLAB file": "mat",
    "an R data file": "rds rda rdata",
    "an SPSS file": "sav",
    "a Stata file": "dta",
    "a SAS file": "sas7bdat xpt",
    "an SQLite database": "sqlite sqlite3 db",
    "a TFRecord file": "tfrecord tfrecords",
    "a LIBSVM file": "libsvm svmlight",
    "a Python pickle, which can run code": "pkl pickle joblib ckpt",
    "an ONNX model": "onnx",
    "a ZIP archive": "zip",
    "a tar archive": "tar tgz",
    "a 7-Zip or RAR archive": "7z rar",
    "compressed with Zstandard": "zst",
    "an XML file": "xml",
    "an HTML page": "html htm",
    "a PDF document": "pdf",
    "a Word document": "doc docx rtf",
    "an image": "png jpg jpeg gif tif tiff",
    "a Scallop program": "scl",
    "Python code": "py",
    "a Jupyter notebook": "ipynb",
    "an SMT-LIB script": "smt smt2",
    "a MiniZinc model": "mzn fzn",
    "a PDDL file": "pddl",
    "an OWL or RDF ontology": "owl rdf ttl",
    "a Datalog program": "dl",
    "a sentential decision diagram (SDD)": "sdd vtree psdd",
    "a circuit in negation normal form (NNF)": "nnf",
    "a weighted MaxSAT formula (WCNF)": "wcnf",
    "a pseudo-Boolean formula (OPB)": "opb",
    "an AIGER circuit": "aig aag",
    "a Graphviz graph": "dot gv",
    "an automaton in the HOA format": "hoa",
    "a Bayesian network": "bif uai",
}
_SIGNATURES = {
    b"PK\x03\x04": "a ZIP archive, as .xlsx, .npz and .pt files are",
    b"\x1f\x8b": "compressed with gzip (.gz)",
    b"PAR1": "a Parquet file (.parquet)",
    b"\x93NUMPY": "a NumPy array (.npy)",
    b"\xd0\xcf\x11\xe0": "an Excel workbook in the old format (.xls)",
    b"\x89HDF": "an HDF5 file",
    b"SQLite format": "an SQLite database",
    b"ARROW1": "an Arrow (Feather) file",
    b"\x80": "a Python pickle",
}


def suffixes(path: Path) -> list[str]:
    """From the last to the first, without those that say nothing: Notepad saves `rules.cnf` as `rules.cnf.txt`."""
    return [
        suffix for suffix in path.name.casefold().split(".")[:0:-1] if suffix not in ("txt", "snappy", *COMPRESSIONS)
    ]


def kind_of(path: Path) -> str | None:
    """The key in TABLE_KINDS, if the name has one."""
    return _look_up(path, TABLE_KINDS)


def other_format(path: Path) -> str | None:
    """Words for the file's format, if it is a known one that nothing here reads."""
    return _look_up(path, _OTHER_FORMATS)


def format_by_content(path: Path) -> str | None:
    """Words for the format of a file that is no text, if its first bytes tell."""
    if not path.is_file():  # a pipe can be read only once
        return None
    with path.open("rb") as stream:
        start = stream.read(16)
    return next((words for signature, words in _SIGNATURES.items() if start.startswith(signature)), None)


def _look_up(path: Path, suffixes_of: dict[str, str]) -> str | None:
    last = suffixes(path)[:1]
    if path.suffix.casefold() == ".txt" and last not in (["json"], ["jsonl"]):  # as in `weights.npy.txt`
        return None
    return next((key for key, known in suffixes_of.items() if last and last[0] in known.split()), None)
