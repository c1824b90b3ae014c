"""The errors that only a client raises."""

from lexsem.models.errors import LexSemError


class ServiceError(LexSemError):
    """A service that gave no answer. `status` and `request_id` are those of its reply, if there was one."""

    code = "service_error"
    status: int | None = None
    request_id: str | None = None


class UnreachableError(ServiceError):
    """No connection, or no reply in time."""

    code = "unreachable"


class AuthenticationError(ServiceError):
    """The key is missing or wrong."""

    code = "unauthorized"


class BusyError(ServiceError):
    """The service is overloaded or restarting. `retry_after` is the seconds that it asked for."""

    code = "unavailable"
    retry_after: float = 0
