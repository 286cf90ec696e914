"""Exceptions. Running out of budget is not one of them: that is a result with a stop reason."""


class SurefootError(Exception):
    """Base class. The message is one line that names the cause and, where known, the remedy."""


class UsageError(SurefootError, ValueError):
    """A setting, question or file that cannot be used as given."""


class CredentialsError(SurefootError):
    """A key is missing, or the service refused it."""


class SearchError(SurefootError):
    """A search backend failed.

    `retryable`: the same request may work later (a rate limit, a timeout, a 5xx).
    `final`: no request will work for the rest of the run (the plan is spent).
    """

    def __init__(self, message: str, *, retryable: bool = False, final: bool = False) -> None:
        super().__init__(message)
        self.retryable = retryable
        self.final = final
