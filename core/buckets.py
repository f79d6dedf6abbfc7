"""What Cloud Storage still keeps of objects that were deleted or overwritten."""

from dataclasses import dataclass
from datetime import datetime

from reviewflow.errors import ReviewflowError


@dataclass(frozen=True)
class Remnant:
    uri: str
    until: datetime | None
    """When soft delete lets it go. None for an old version, which stays until it is deleted."""


def remnants(folder: str) -> list[Remnant]:
    """Under a gs:// URL. TensorFlow's client can't list them, so this takes Google's own."""
    from google.api_core.exceptions import BadRequest, GoogleAPIError
    from google.auth.exceptions import GoogleAuthError
    from google.cloud.storage import Client

    bucket, _, prefix = f"{folder}/".removeprefix("gs://").partition("/")
    try:
        client = Client(project=None)
        versions = client.list_blobs(bucket, prefix=prefix, versions=True)
        found = [blob for blob in versions if blob.time_deleted]
        try:
            deleted = client.list_blobs(bucket, prefix=prefix, soft_deleted=True)
            found += [blob for blob in deleted if blob.hard_delete_time]
        except BadRequest as error:
            if "soft delete policy is required" not in str(error).lower():  # So it has none.
                raise
    except (GoogleAPIError, GoogleAuthError, OSError) as error:
        raise ReviewflowError(
            f"Cannot tell whether {folder} keeps what was deleted from it: {error}"
        ) from None
    return [Remnant(f"gs://{bucket}/{b.name}", b.hard_delete_time) for b in found if b.size]
