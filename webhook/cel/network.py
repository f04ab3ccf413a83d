"""IP addresses and CIDR ranges, as in Kubernetes. When a rule runs, each is its canonical text."""

import ipaddress
from collections.abc import Callable
from typing import Any, TypeAlias

_Address: TypeAlias = ipaddress.IPv4Address | ipaddress.IPv6Address
_Range: TypeAlias = ipaddress.IPv4Interface | ipaddress.IPv6Interface

_LOCAL_MULTICAST = ipaddress.ip_network("224.0.0.0/24")
_BROADCAST = ipaddress.ip_address("255.255.255.255")


def _address(text: str) -> _Address:
    address = ipaddress.ip_address(text)
    if not isinstance(address, ipaddress.IPv6Address):
        return address
    if address.scope_id or (address.ipv4_mapped and "." in text):
        raise ValueError("an IP address may have no zone, and may not be IPv4 written as IPv6")
    return address.ipv4_mapped or address


def _range(text: str) -> _Range:
    address, _, length = text.partition("/")
    if str(int(length)) != length:  # Python also takes a netmask, or no length
        raise ValueError("a CIDR range ends in its prefix length")
    return ipaddress.ip_interface(f"{_address(address)}/{length}")


def _parses(parse: Callable[[str], object]) -> Callable[[str], bool]:
    def test(text: str) -> bool:
        try:
            parse(text)
        except ValueError:
            return False
        return True

    return test


def _is_link_local_multicast(text: str) -> bool:
    address = _address(text)
    return address in _LOCAL_MULTICAST or (address.version == 6 and _first_bits(address) == 0xFF02)


def _first_bits(address: _Address) -> int:
    """The first 16 bits of an IPv6 address, without the four that are multicast flags."""
    return int(address) >> 112 & 0xFF0F


def _is_global_unicast(text: str) -> bool:
    """As in Go, a private address is one too."""
    ip = _address(text)
    is_local = ip.is_unspecified or ip.is_loopback or ip.is_link_local
    return not (is_local or ip.is_multicast or ip == _BROADCAST)


def _contains_range(outer: str, inner: str) -> bool:
    large, small = _range(outer).network, _range(inner).network
    return small.network_address in large and small.prefixlen >= large.prefixlen


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "ip": lambda text: str(_address(text)),
    "cidr": lambda text: str(_range(text)),
    "isIP": _parses(_address),
    "isCIDR": _parses(_range),
    "ip.isCanonical": lambda text: str(_address(text)) == text,
    ".family": lambda ip: _address(ip).version,
    ".isUnspecified": lambda ip: _address(ip).is_unspecified,
    ".isLoopback": lambda ip: _address(ip).is_loopback,
    ".isLinkLocalUnicast": lambda ip: _address(ip).is_link_local,
    ".isLinkLocalMulticast": _is_link_local_multicast,
    ".isGlobalUnicast": _is_global_unicast,
    ".containsIP": lambda cidr, ip: _address(ip) in _range(cidr).network,
    ".containsCIDR": _contains_range,
    ".ip": lambda cidr: str(_range(cidr).ip),
    ".masked": lambda cidr: str(_range(cidr).network),
    ".prefixLength": lambda cidr: _range(cidr).network.prefixlen,
}
