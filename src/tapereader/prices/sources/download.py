"""Requests that retry with back-off, and never take a partial reply for a whole one."""

from collections.abc import Callable, Iterator, Mapping

from tapereader.errors import TapereaderError
from tapereader.prices import limits

ATTEMPTS = 4
FIRST_WAIT_SECONDS = 1.0
LONGEST_WAIT_SECONDS = 60
TIMEOUT_SECONDS = 30


class TryAgain(TapereaderError):
    """A failure that may pass: an outage, a rate limit, or an empty or cut-short reply."""

    def __init__(self, message: str, wait: float = 0) -> None:
        super().__init__(message)
        self.wait = wait


class OverQuota(TryAgain):
    """The vendor will take no more requests for now, for any symbol."""


class IncompleteReply(TryAgain):
    """The vendor answered, but with less than a symbol's history."""


class NotFound(TapereaderError):
    """The vendor says that it has nothing by this name."""


def with_retries[T](attempt: Callable[[], T]) -> T:
    from tenacity import RetryCallState, Retrying, retry_if_exception_type, stop_after_attempt

    def wait(state: RetryCallState) -> float:
        asked = getattr(state.outcome and state.outcome.exception(), "wait", 0)
        doubled = FIRST_WAIT_SECONDS * 2 ** (state.attempt_number - 1)
        return min(max(asked, doubled), LONGEST_WAIT_SECONDS)

    retrying = Retrying(
        retry=retry_if_exception_type(TryAgain),
        stop=stop_after_attempt(ATTEMPTS),
        wait=wait,
        reraise=True,
    )
    return retrying(attempt)


def reply_chunks(url: str, headers: Mapping[str, str] | None = None) -> Iterator[bytes]:
    import requests

    try:
        with requests.get(url, headers=headers, stream=True, timeout=TIMEOUT_SECONDS) as reply:
            status = f"the server answered {reply.status_code} {reply.reason}"
            if reply.status_code in (408, 429) or reply.status_code >= 500:
                wait = reply.headers.get("Retry-After", "")
                failure = OverQuota if reply.status_code == 429 else TryAgain
                raise failure(f"{status}.", float(wait) if wait.isdecimal() else 0)
            if reply.status_code == 404:
                raise NotFound(f"{status}. Check the name.")
            if reply.status_code != 200:
                cause = "the key or access" if reply.status_code in (401, 403) else "the name"
                raise TapereaderError(f"{status}. Check {cause}.")
            size = 0
            for chunk in reply.iter_content(1 << 20):
                if (size := size + len(chunk)) > limits.MAX_BYTES:
                    raise TapereaderError(f"it is over the limit of {limits.MAX_BYTES:,} bytes.")
                yield chunk
    except requests.RequestException as error:
        # Only the error's kind is shown, since its text can quote a header that holds a key.
        raise TryAgain(f"the connection failed ({type(error).__name__}).") from None
