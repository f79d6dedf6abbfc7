"""Files behind http(s) URLs, kept by their content."""

import hashlib
import os
import re
import shutil
import tempfile
import time
from pathlib import Path, PurePosixPath
from typing import IO
from urllib.parse import unquote, urlsplit

import requests

from reviewflow.atomic import drafting
from reviewflow.corpus.limits import require_sane_size
from reviewflow.errors import DataError, UnavailableError

_TIMEOUT_SECONDS = (10, 60)  # to connect, and between two bytes
_WAITS_SECONDS = (1.0, 4.0)  # before each further attempt


def download(url: str, downloads: Path | None = None) -> Path:
    """A local copy, whose path changes only when the content does.

    The server is asked each time. One that gives an ETag sends an unchanged file only once.
    Raises UnavailableError if it stays out of reach, and DataError if asking again cannot help.
    """
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "reviewflow"
    folder = (downloads or cache / "downloads") / hashlib.sha256(url.encode()).hexdigest()[:16]
    # A password or a signed query must not reach logs and reports.
    shown = re.sub(r"(?<=//)[^/]*@|[?#].*", "", url)
    waits = list(_WAITS_SECONDS)
    while True:
        try:
            return _fetch(url, shown, folder)
        except (OSError, ValueError) as error:
            cause, passing = _cause(error, folder)
        if not passing:
            raise DataError(
                f"Cannot download {shown}: {cause}. Check the address, or give a local copy."
            )
        if not waits:
            raise UnavailableError(
                f"Cannot download {shown}: {cause}, in {len(_WAITS_SECONDS) + 1} attempts. "
                "Check the address, or try again later."
            )
        time.sleep(waits.pop(0))


def _cause(error: OSError | ValueError, folder: Path) -> tuple[str, bool]:
    """Why a download failed, and whether that may pass by itself."""
    match error:
        case requests.HTTPError(response=requests.Response(status_code=status, reason=reason)):
            return f"the server answered {status} {reason}", status in (408, 429) or status >= 500
        case requests.Timeout():
            return "the server did not answer in time", True
        case requests.exceptions.SSLError() if "CERTIFICATE" in str(error):
            return "the server's certificate is not trusted", False
        case requests.exceptions.ChunkedEncodingError():
            return "the connection broke before the end of the file", True
        case requests.ConnectionError():
            return "the connection failed or stalled", True
        case requests.RequestException() | ValueError():
            return f"the address or the answer is not valid ({type(error).__name__})", False
    return f"cannot write in {folder}: {error.strerror}", False


def _fetch(url: str, shown: str, folder: Path) -> Path:
    name = re.sub(r"[^\w.-]", "_", PurePosixPath(unquote(urlsplit(url).path)).name)[-60:]
    name = name.lstrip("._") or "download"
    kept = next(folder.glob(f"[!.]*/{name}"), None)
    tag = kept.with_name(".etag") if kept else None
    headers = {"If-None-Match": tag.read_text("utf-8")} if tag and tag.is_file() else {}
    with requests.get(url, headers=headers, stream=True, timeout=_TIMEOUT_SECONDS) as response:
        if kept and response.status_code == 304:
            return kept
        if response.status_code != 200:
            raise requests.HTTPError(response=response)
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder) as body:
            path = folder / _save(response, shown, body) / name
            if not path.exists():
                body.seek(0)
                with drafting(path) as draft, draft.open("wb") as file:
                    shutil.copyfileobj(body, file)
        if etag := response.headers.get("ETag"):
            path.with_name(".etag").write_text(etag, "utf-8")
    if kept and kept != path:
        shutil.rmtree(kept.parent, ignore_errors=True)
    return path


def _save(response: requests.Response, shown: str, file: IO[bytes]) -> str:
    """Write the body, and give its hash."""
    digest = hashlib.sha256()
    for block in response.iter_content(1 << 16):
        digest.update(block)
        file.write(block)
        # Chunked answers don't count their bytes, so only the absolute limit holds for them.
        require_sane_size(shown, packed=response.raw.tell() or file.tell(), unpacked=file.tell())
    return digest.hexdigest()[:16]
