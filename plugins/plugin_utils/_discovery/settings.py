"""etcd's settings from its three sources, and the client options that follow from them."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

import yaml

from .._model.installation import Installation, Setting
from .config_keys import ELSEWHERE, KEYLESS

_UNSET: tuple[object, ...] = (None, "", [])
_CLIENT_VARIABLES = {
    "endpoints": ("ETCDCTL_ENDPOINTS",),
    "ca_cert": ("ETCDCTL_CACERT", "ETCDCTL_CA_FILE"),
    "client_cert": ("ETCDCTL_CERT", "ETCDCTL_CERT_FILE"),
    "client_key": ("ETCDCTL_KEY", "ETCDCTL_KEY_FILE"),
}


def load_mapping(text: str) -> dict[str, Any]:
    """A YAML or JSON mapping; empty for anything else, since discovery reads files that may not be etcd's."""
    try:
        document = yaml.safe_load(text)
    except yaml.YAMLError:
        return {}
    return document if isinstance(document, dict) else {}


def from_flags(argv: list[str], source: str) -> dict[str, Setting]:
    settings = {}
    for word, following in zip(argv, [*argv[1:], "-"], strict=False):
        if match := re.fullmatch(r"--?([a-z][\w-]*)(?:=(.*))?", word, re.DOTALL):
            value = match[2] if match[2] is not None else "true" if following.startswith("-") else following
            settings[match[1]] = Setting(value, "flag", source)
    return settings


def from_environment(variables: Mapping[str, str], origins: Mapping[str, str], source: str) -> dict[str, Setting]:
    return {
        name.removeprefix("ETCD_").lower().replace("_", "-"): Setting(value, "environment", origins.get(name, source))
        for name, value in variables.items()
        if name.startswith("ETCD_") and value
    }


def from_config(text: str, source: str) -> dict[str, Setting]:
    """By flag name. A flag's name where etcd does not look for it sets nothing."""
    document = load_mapping(text)
    passed_over = {*KEYLESS, *ELSEWHERE, *(place[0] for place in ELSEWHERE.values())}
    flat = {str(key): value for key, value in document.items() if key not in passed_over}
    for flag, (*section, key) in ELSEWHERE.items():
        holder = document.get(section[0]) if section else document
        flat[flag] = holder.get(key) if isinstance(holder, dict) else None
    return {flag: Setting(_as_flag(value), "config", source) for flag, value in flat.items() if value not in _UNSET}


def _as_flag(value: object) -> str:
    if isinstance(value, list):
        return ",".join(map(str, value))
    return str(value).lower() if isinstance(value, bool) else str(value)


def client_from_variables(variables: Mapping[str, str], origins: Mapping[str, str], source: str) -> dict[str, Setting]:
    return {
        option: Setting(variables[name], "environment", origins.get(name, source))
        for option, names in _CLIENT_VARIABLES.items()
        for name in reversed(names)
        if variables.get(name)
    }


def complete_client(installation: Installation) -> None:
    """Where the platform names no client credentials, borrow the member's own."""
    client, settings = installation.client, installation.settings
    advertised = settings.get("advertise-client-urls") or settings.get("listen-client-urls")
    source = advertised.source if advertised else "etcd's default"
    client.setdefault("endpoints", Setting(installation.client_urls[0], "default", source))
    if "https://" not in client["endpoints"].value:
        return
    if (
        authority := settings.get("trusted-ca-file")
        or settings.get("peer-trusted-ca-file")
        or settings.get("cert-file")
    ):
        client.setdefault("ca_cert", authority)
    # A peer certificate is sure to be valid for clients; a server certificate need not be.
    same_ca = installation.value("peer-trusted-ca-file") == installation.value("trusted-ca-file")
    prefix = "peer-" if same_ca and "peer-cert-file" in settings else ""
    if "client_cert" not in client and {"trusted-ca-file", f"{prefix}cert-file", f"{prefix}key-file"} <= set(settings):
        client["client_cert"], client["client_key"] = settings[f"{prefix}cert-file"], settings[f"{prefix}key-file"]
