"""`storage_options` as obstore's arguments."""

import os
import re
from datetime import timedelta
from typing import Any

_FSSPEC_NAMES = {
    "key": "access_key_id",
    "secret": "secret_access_key",
    "anon": "skip_signature",
}
_CLIENT_OPTIONS = ("allow_http", "connect_timeout", "proxy_url", "read_timeout", "timeout")
_NAMES_A_SERVICE = re.compile("endpoint|account_name", re.IGNORECASE)
_ENDPOINT_VARIABLES = (
    "AWS_ENDPOINT",
    "AWS_ENDPOINT_URL",
    "AWS_ENDPOINT_URL_S3",
    "AZURE_STORAGE_ACCOUNT_NAME",
)

# obstore's own defaults keep a mistyped endpoint waiting for minutes.
_RETRIES = {"max_retries": 10, "retry_timeout": timedelta(seconds=60)}
_BACKOFF = {"init_backoff": timedelta(seconds=0.1), "max_backoff": timedelta(seconds=3)}
# obstore limits the length of a whole request, which a healthy but slow link can pass. A download
# can be limited by its silences instead.
_TIME_LIMITS = {"read_timeout": timedelta(seconds=30), "timeout": timedelta(days=1)}
# The progress of an upload cannot be seen, so its parts get the time they need at 250 kbit/s.
_PATIENT_TIME_LIMITS = {"timeout": timedelta(minutes=20)}


def obstore_arguments(root: str, options: dict[str, Any], is_patient: bool) -> dict[str, Any]:
    """Keywords for `obstore.store.from_url(root, ...)`. Flat options are sorted into its groups."""
    flat = _flatten(options)

    client = dict(flat.pop("client_options", None) or {})
    client |= {key: flat.pop(key) for key in _CLIENT_OPTIONS if key in flat}
    for key, value in client.items():
        if key.endswith("timeout") and str(value).replace(".", "", 1).isdigit():
            client[key] = timedelta(seconds=float(value))
    if "timeout" not in client:
        client = (_PATIENT_TIME_LIMITS if is_patient else _TIME_LIMITS) | client
    if any(url.startswith("http://") for url in (root, *endpoints(options))):
        client.setdefault("allow_http", True)
    flat.pop("max_retries", None)
    return {**flat, "client_options": client or None, "retry_config": retry_config(root, options)}


def retry_config(url: str, options: dict[str, Any]) -> dict[str, Any]:
    flat = _flatten(options)
    # Some web servers refuse a listing with 501, which obstore retries like any server error.
    fewer = {"max_retries": 3} if url.startswith("http") else {}
    retries: dict[str, Any] = _RETRIES | fewer | (flat.get("retry_config") or {})
    retries["max_retries"] = int(flat.get("max_retries", retries["max_retries"]))
    retries["backoff"] = {"base": 2, **_BACKOFF, **retries.get("backoff", {})}
    return retries


def endpoints(options: dict[str, Any]) -> list[str]:
    """The servers and accounts that the options name, or else the environment."""
    flat = _flatten(options)
    given = [str(flat[key]) for key in sorted(flat) if _NAMES_A_SERVICE.search(key)]
    return given or [os.environ[name] for name in _ENDPOINT_VARIABLES if name in os.environ]


def _flatten(options: dict[str, Any]) -> dict[str, Any]:
    flat = {**options.get("config", {}), **options}
    return {_FSSPEC_NAMES.get(key, key): value for key, value in flat.items() if key != "config"}
