"""obstore's errors as short messages that hold no credentials, and the retries that it omits."""

import asyncio
import errno
import os
import re
import time
from collections.abc import Awaitable, Callable, Iterator, Mapping
from typing import Any, TypeVar

_SECRET_NAME = re.compile(r"key|secret|token|password|credential|sas|authorization", re.IGNORECASE)
_CLOUD_VARIABLE = re.compile(r"AWS_|AZURE_|GOOGLE_")
_STATUS = re.compile(r"status code: (\d{3}[\w ]*)")
_CODE = re.compile(r"<Code>(\w+)</Code>")
_URL_SECRETS = re.compile(r"(?<=://)[^/\s@]*@|\?\S+")
_TIMED_OUT = re.compile(r"TimedOut|kind: Timeout|timed out")
_BROKEN_REPLY = re.compile(r"response body|IncompleteBody|IncompleteMessage|UnexpectedEof")

_Result = TypeVar("_Result")


class Retry:
    """Repeats a call whose reply began well and then broke off, which obstore does not."""

    def __init__(self, config: Mapping[str, Any]) -> None:
        self._config = config

    def __call__(self, action: Callable[..., _Result], *arguments: Any) -> _Result:
        pauses = self._pauses()
        while True:
            try:
                return action(*arguments)
            except Exception as error:
                if not broke_off(error) or (pause := next(pauses, None)) is None:
                    raise
            time.sleep(pause)

    async def awaiting(self, action: Callable[..., Awaitable[_Result]], *arguments: Any) -> _Result:
        pauses = self._pauses()
        while True:
            try:
                return await action(*arguments)
            except Exception as error:
                if not broke_off(error) or (pause := next(pauses, None)) is None:
                    raise
            await asyncio.sleep(pause)

    def _pauses(self) -> Iterator[float]:
        """The seconds before each further attempt. The time limit runs from the first failure."""
        backoff = self._config["backoff"]
        deadline = time.monotonic() + self._config["retry_timeout"].total_seconds()
        for attempt in range(self._config["max_retries"]):
            if time.monotonic() > deadline:
                return
            pause = backoff["init_backoff"].total_seconds() * backoff["base"] ** min(attempt, 32)
            yield min(pause, backoff["max_backoff"].total_seconds())


def broke_off(error: BaseException) -> bool:
    # obstore says "after 3 retries" of what it has repeated itself.
    return bool(_BROKEN_REPLY.search(str(error))) and not re.search(
        r"after \d+ retries", str(error)
    )


def status_of(error: BaseException) -> int | None:
    match = _STATUS.search(str(error))
    return int(match[1][:3]) if match else None


def is_missing_object(error: BaseException) -> bool:
    return isinstance(error, FileNotFoundError) and not _is_missing_bucket(error)


def _is_missing_bucket(error: BaseException) -> bool:
    return bool(re.search("<Code>(NoSuchBucket|ContainerNotFound)<", str(error)))


def explain(error: BaseException, url: str, options: Mapping[str, Any]) -> Exception:
    """The exception to raise in place of `error`, which must not be chained to it."""
    # Servers repeat key ids and signed headers in their answers, so only the code is kept of those.
    text = str(error).partition("\n\nDebug source")[0]
    status, code = _STATUS.search(text), _CODE.search(text)
    if status:
        cause = status[1].strip() + (f" ({code[1]})" if code else "")
    else:
        cause = _URL_SECRETS.sub("", text)
        for secret in sorted(_secrets(options), key=len, reverse=True):
            cause = cause.replace(secret, "***")

    kind = type(error).__name__
    if _is_missing_bucket(error):
        return OSError(errno.ENOENT, "The bucket does not exist; create it or check its name", url)
    if isinstance(error, PermissionError):
        return OSError(errno.EACCES, f"Access was denied: {cause}", url)
    if status_of(error) in (401, 403) or kind in ("PermissionDeniedError", "UnauthenticatedError"):
        advice = "check the credentials and their permissions"
        return OSError(errno.EACCES, f"Access was denied: {cause}; {advice}", url)
    if isinstance(error, TypeError | ValueError) or kind == "UnknownConfigurationKeyError":
        return ValueError(f"{url}: the URL or storage_options are not valid: {cause}")
    if not status and _TIMED_OUT.search(str(error)):
        advice = 'raise "timeout" in storage_options if it is only slow'
        return OSError(errno.ETIMEDOUT, f"The object store failed: it timed out; {advice}", url)
    number = errno.ENOENT if isinstance(error, FileNotFoundError) else errno.EIO
    return OSError(number, f"The object store failed: {cause}", url)


def _secrets(options: Mapping[str, Any]) -> Iterator[str]:
    environment = {key: value for key, value in os.environ.items() if _CLOUD_VARIABLE.match(key)}
    pending = [*options.items(), *environment.items()]
    while pending:
        key, value = pending.pop()
        if isinstance(value, Mapping):
            pending += value.items()
        elif isinstance(value, str) and value and _SECRET_NAME.search(str(key)):
            yield value
