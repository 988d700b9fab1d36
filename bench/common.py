"""What the scripts in this folder share."""

import gzip
import shutil
from pathlib import Path

BUILT = Path(__file__).resolve().parents[1] / "build/bin"


def program(name: str) -> str:
    """The one on the PATH, or else this clone's."""
    return shutil.which(name) or str(BUILT / name)


def read_bytes(path: str | Path) -> bytes:
    """Of a plain or a gzipped file."""
    try:
        content = Path(path).read_bytes()
    except OSError as error:
        raise SystemExit(f"{path}: {error.strerror}") from None
    return gzip.decompress(content) if Path(path).suffix == ".gz" else content
