"""The error response, and the HTTP and gRPC status of each error code."""

import logging
import traceback
from typing import Literal, Self

from pydantic import BaseModel, Field

from smallclass.errors import NotFoundError, SmallclassError, TooLargeError

logger = logging.getLogger("bentoml.smallclass")

Code = Literal["invalid", "unauthorized", "not_found", "too_large", "busy", "internal", "timeout"]

STATUSES: dict[Code, tuple[int, str]] = {
    "invalid": (400, "INVALID_ARGUMENT"),
    "unauthorized": (401, "UNAUTHENTICATED"),
    "not_found": (404, "NOT_FOUND"),
    "too_large": (413, "RESOURCE_EXHAUSTED"),
    "busy": (429, "RESOURCE_EXHAUSTED"),
    "internal": (500, "INTERNAL"),
    "timeout": (504, "DEADLINE_EXCEEDED"),
}


class BusyError(SmallclassError):
    """The queue is full. The same request may succeed later."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"The service is busy: {cause}. Try again in a second.")


class Failure(BaseModel):
    error: str = Field(description="What is wrong, and what to do about it.")
    code: Code
    known: list[str] = Field([], description="With not_found, the names that do exist.")

    @classmethod
    def from_exception(cls, error: Exception) -> Self:
        match error:
            case NotFoundError():
                return cls(error=str(error), code="not_found", known=error.known)
            case TooLargeError():
                return cls(error=str(error), code="too_large")
            case BusyError():
                return cls(error=str(error), code="busy")
            case SmallclassError():
                return cls(error=str(error), code="invalid")
            case TimeoutError():
                return cls(error="The request took too long. Send it in parts.", code="timeout")
        # An exception's message may quote the request, so only its type and traceback are logged.
        logger.error(
            "%s\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__))
        )
        return cls(error="The service failed. Its log has the traceback.", code="internal")
