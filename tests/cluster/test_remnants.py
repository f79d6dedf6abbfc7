"""`purge` on a bucket that keeps what is deleted. The emulator has no soft delete, so a stand-in
answers Google's client with listings in the JSON API's form."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest

import reviewflow
from reviewflow.errors import ReviewflowError
from reviewflow.storage import locate
from reviewflow.store import erasure

EXAMPLES = "runs/pipeline/reviews/ExampleGen/examples/1/Split-train/0.parquet"
NO_POLICY = (400, "Soft delete policy is required to list soft-deleted versions")


def soft(name, day=9):
    return {"name": name, "size": "5", "hardDeleteTime": f"2031-01-{day:02}T10:00:00.000Z"}


@pytest.fixture
def purge(workspace, monkeypatch):
    """Purges with these listings. Each is a list of objects, or an error's status and message."""
    listings = {}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            query, status = parse_qs(urlsplit(self.path).query), 200
            listing = listings["deleted" if "softDeleted" in query else "versions"]
            if isinstance(listing, tuple):
                status, body = listing[0], {"error": {"message": listing[1]}}
            else:
                (prefix,) = query.get("prefix", [""])
                body = {"items": [item for item in listing if item["name"].startswith(prefix)]}
            self.send_response_only(status)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

    def purge(deleted=NO_POLICY, versions=()):
        listings.update(deleted=deleted, versions=list(versions))
        return reviewflow.purge(workspace=workspace)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        address = f"127.0.0.1:{server.server_port}"
        monkeypatch.setenv("STORAGE_EMULATOR_HOST", f"http://{address}")
        monkeypatch.setattr("google.auth.default", None)  # No credentials are looked for.
        monkeypatch.setattr(erasure, "artifacts_root", lambda _: locate("gs://b/runs"))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield purge
        server.shutdown()


def test_purge_succeeds_only_when_no_text_can_be_restored(purge):
    with pytest.raises(ReviewflowError, match=r"not erased.* 2 of .* until 2031-01-12 10:00 UTC"):
        purge([soft(EXAMPLES), soft("runs/copies/spans.0a/rows.parquet", day=12)])
    old = {"name": EXAMPLES, "size": "5", "timeDeleted": "2031-01-02T10:00:00.000Z"}
    with pytest.raises(ReviewflowError, match=f"old versions, as of gs://b/{EXAMPLES}"):
        purge(versions=[old])
    with pytest.raises(ReviewflowError, match=r"Cannot tell whether.*no right to list"):
        purge((403, "no right to list"))

    harmless = [
        "runs/last-run",
        "runs/pipeline/reviews/SchemaGen/schema/7/x",
        f"runs-2{EXAMPLES[4:]}",
    ]
    assert purge([*map(soft, harmless)], versions=[{"name": EXAMPLES, "size": "5"}])
    assert purge()
