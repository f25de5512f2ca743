"""What `--store` may say, and how to repeat it without its password."""

import os
import re
from pathlib import Path
from urllib.parse import urlsplit

from platformdirs import user_data_path

from crawler.errors import BadInput

MEMORY = ":memory:"

# A scheme, even with its colon mistyped, "user:password@host" or "host:port". Not a drive letter.
_MEANT_AS_URL = re.compile(
    r"(?i)\s*([a-z][a-z\d+.-]+:/|(rediss?|unix)\W?//|[^/\\]*:[^\\]*@|[\w.-]+:\d+(/\d+)?$)"
)


def default_location() -> str:
    return os.environ.get("PASTWALK_STORE") or str(user_data_path("pastwalk") / "store.db")


def is_url(location: str) -> bool:
    return bool(_MEANT_AS_URL.match(location))


def shown(location: str) -> str:
    """The location without a URL's user, password and query, even if the URL is malformed."""
    if not is_url(location):
        return location
    scheme = re.match(r"(\w+://)?", location)
    before, _, after = location.rpartition("@")
    # An @ that follows a ? may belong to a password on either side of it.
    place = "..." if "?" in before else after.partition("?")[0].rpartition("://")[2]
    return (scheme[0] if scheme else "") + place


def check_redis_url(url: str) -> None:
    """Refuse what redis-py would misread, or quote in its own error."""
    if not _is_redis_url(url):
        raise BadInput(
            f"the store {shown(url)} is neither a file nor a URL such as "
            "redis://:PASSWORD@HOST:6379/0 (percent-encode any / ? # @ in the password)"
        )


def _is_redis_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
        port = parts.port
    except ValueError:
        return False
    if parts.fragment or "@" in parts.path + parts.query:
        return False
    if parts.scheme == "unix":
        return Path(parts.path).is_absolute()
    has_place = bool(parts.hostname and port != 0 and re.fullmatch(r"/?\d*/?", parts.path))
    return parts.scheme in {"redis", "rediss"} and has_place
