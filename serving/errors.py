"""Failures that carry a gRPC status code, which REST turns into an HTTP one."""

import logging

from grpc import StatusCode

from reviewflow.errors import ReviewflowError

_BY_NUMBER = {code.value[0]: code for code in StatusCode}
_CALLERS_FAULT = (StatusCode.INVALID_ARGUMENT, StatusCode.NOT_FOUND)


class ServingError(ReviewflowError):
    """A request that a model or a server could not answer."""

    def __init__(self, code: StatusCode, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message
        if code in _CALLERS_FAULT:
            self.exit_status = 2

    def __str__(self) -> str:
        return self.message


def status_code(number: int) -> StatusCode:
    return _BY_NUMBER.get(number, StatusCode.UNKNOWN)


def invalid(message: str) -> ServingError:
    return ServingError(StatusCode.INVALID_ARGUMENT, message)


def not_found(message: str) -> ServingError:
    return ServingError(StatusCode.NOT_FOUND, message)


def failed_precondition(message: str) -> ServingError:
    return ServingError(StatusCode.FAILED_PRECONDITION, message)


def too_late() -> ServingError:
    return ServingError(StatusCode.DEADLINE_EXCEEDED, "Timed out waiting for notification")


class TooLargeError(ServingError):
    """HTTP has a code for this, while the one for RESOURCE_EXHAUSTED invites a retry."""

    def __init__(self, limit: int, flag: str) -> None:
        super().__init__(
            StatusCode.RESOURCE_EXHAUSTED,
            f"The request is larger than the limit of {limit} bytes. Send less at a time, or "
            f"raise --{flag}.",
        )


def as_serving_error(error: Exception) -> ServingError:
    """What the caller is told. A fault of ours is also logged."""
    if isinstance(error, ServingError):
        return error
    logging.getLogger(__name__).error("A request failed unexpectedly.", exc_info=error)
    return ServingError(StatusCode.INTERNAL, f"{type(error).__name__}: {error}")
