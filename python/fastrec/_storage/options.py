"""`storage_options` as obstore's arguments."""

import os
from datetime import timedelta
from typing import Any

_FSSPEC_NAMES = {
    "key": "access_key_id",
    "secret": "secret_access_key",
    "anon": "skip_signature",
}
_CLIENT_OPTIONS = ("allow_http", "connect_timeout", "proxy_url", "read_timeout", "timeout")
_ENDPOINT_VARIABLES = ("AWS_ENDPOINT", "AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3")

# obstore's own defaults keep a mistyped endpoint waiting for minutes.
_RETRIES = {
    "max_retries": 10,
    "retry_timeout": timedelta(seconds=60),
    "backoff": {"init_backoff": timedelta(seconds=0.1), "max_backoff": timedelta(seconds=3)},
}


def obstore_arguments(root: str, options: dict[str, Any]) -> dict[str, Any]:
    """Keywords for `obstore.store.from_url(root, ...)`. Flat options are sorted into its groups."""
    flat = {**options.get("config", {}), **options}
    flat = {_FSSPEC_NAMES.get(key, key): value for key, value in flat.items() if key != "config"}

    client = dict(flat.pop("client_options", None) or {})
    client |= {key: flat.pop(key) for key in _CLIENT_OPTIONS if key in flat}
    for key, value in client.items():
        if key.endswith("timeout") and str(value).replace(".", "", 1).isdigit():
            client[key] = timedelta(seconds=float(value))
    endpoints = [str(value) for key, value in flat.items() if "endpoint" in key.lower()]
    endpoints = endpoints or [os.environ.get(name, "") for name in _ENDPOINT_VARIABLES]
    if any(url.startswith("http://") for url in (root, *endpoints)):
        client.setdefault("allow_http", True)

    retries = _RETRIES | (flat.pop("retry_config", None) or {})
    if root.startswith("http"):
        # Some web servers refuse a listing with 501, which obstore retries like any server error.
        retries["max_retries"] = (options.get("retry_config") or {}).get("max_retries", 3)
    if "max_retries" in flat:
        retries["max_retries"] = int(flat.pop("max_retries"))
    retries["backoff"] = {"base": 2, **retries["backoff"]}  # type: ignore[dict-item]
    return {**flat, "client_options": client or None, "retry_config": retries}
