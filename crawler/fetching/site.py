"""One API at one host with one credential, checked before any socket opens."""

import re
from hashlib import sha256
from importlib.metadata import entry_points, version
from ipaddress import ip_address
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

from crawler.errors import BadInput
from crawler.fetching.adapter import Adapter, Credentials
from crawler.settings import Access, http_url

# An adapter may insist on a token even where this process sends nothing.
_STAND_IN_TOKEN = "unused"  # noqa: S105
_CONTACT = re.compile(r"[\w.+%'=-]+@[\w-]+(\.[\w-]+)+|https?://[\w.~:/?#@!$&*+,;=%-]+", re.ASCII)


class Site:
    """Where requests go, and as whom.

    Attributes:
        offline: Whether this process sends nothing itself, as in a replay or with workers.
        scope: Names the records of this API, host and viewer in the store.
        fingerprint: Names the credential's quota in the store, without revealing the credential.
        is_real: Whether the host is the real service's.
    """

    def __init__(self, access: Access, token: str | None = None, *, offline: bool = False) -> None:
        self.access = access
        self.offline = offline
        token = _STAND_IN_TOKEN if offline else _checked_token(token) or access.token()
        self.adapter = _adapter_class(access.api)(Credentials(token, access.identifier))
        self.service = self.adapter.service
        self.token = None if self.service.anonymous or offline else token
        self.url = access.url or self.service.url

        parts = urlsplit(self.url)
        host = (parts.hostname or "").rstrip(".")
        self.host = parts.netloc.lower()
        self.is_loopback = is_loopback(host)
        self.is_real = any(f".{host}".endswith(f".{real}") for real in self.service.real_hosts)
        self.scope = f"{access.api} {self.host}{parts.path} {self.service.viewer}"
        # A limit follows the login name where there is one, and a password's hash can be guessed.
        holder = self.token and ((access.identifier or "").lower() if self._logs_in else self.token)
        self.fingerprint = sha256(f"{access.api} {self.host} {holder}".encode()).hexdigest()[:16]

        exposed = parts.scheme == "http" and not self.is_loopback
        if self.token and exposed and (self.is_real or not access.allow_http):
            remedy = "" if self.is_real else ", or allow-http on a network that you trust"
            raise BadInput(f"the token would reach {self.host} unencrypted: use https{remedy}")
        self.user_agent = self._user_agent()
        direct = offline or self.is_loopback or proxy_bypass(self.host)
        self.proxy = None if direct else _proxy_for(parts.scheme)

    def check_budget(self, max_entries: int | None) -> str | None:
        """Refuse to run up an open-ended bill. Say how large the bill can get."""
        price = self.service.entry_price
        if not (self.is_real and price):
            return None
        terms = f"{self.host} bills ${price:g} for each list entry and profile"
        if max_entries is None:
            raise BadInput(f"{terms}: set --max-entries to the most that you will pay for")
        return f"{terms}: {max_entries:,} entries can cost at most ${price * max_entries:,.2f}"

    @property
    def _logs_in(self) -> bool:
        return self.adapter.login_request(None) is not None

    def _user_agent(self) -> str:
        product, contact = f"pastwalk/{version('pastwalk')}", (self.access.contact or "").strip()
        if not contact:
            if self.is_real and self.service.needs_contact and not self.offline:
                raise BadInput(
                    f"{self.host} asks crawlers for a contact: "
                    "give your email or URL in --contact or PASTWALK_CONTACT"
                )
            return product
        if len(contact) > 200 or not _CONTACT.fullmatch(contact):
            raise BadInput("the contact must be one email address or URL, in ASCII")
        return f"{product} (+{contact})"


def _adapter_class(api: str | None) -> type[Adapter]:
    installed = entry_points(group="pastwalk.adapters")
    if api is None or api not in installed.names:
        raise BadInput(f"the api must be one of {', '.join(sorted(installed.names))}, not {api!r}")
    adapter: type[Adapter] = installed[api].load()
    return adapter


def _checked_token(token: str | None) -> str | None:
    token = (token or "").strip()
    if not re.fullmatch(r"[!-~]*", token):
        raise BadInput("the token must be one word of ASCII text")
    return token


def _proxy_for(scheme: str) -> str | None:
    if not (text := getproxies().get(scheme)):
        return None
    if parts := http_url(text if "://" in text else f"http://{text}"):
        return parts.geturl()
    # The text may hold a password.
    raise BadInput(f"{scheme.upper()}_PROXY must be a URL such as http://proxy.example.org:3128")


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
