"""Gives addresses others in their place. Those of one subnet stay in one, of whatever size."""

import hmac
import ipaddress
from typing import Union

_V4 = r"(?<![\w.])(?:[0-9]{1,3}\.){1,3}(?:\*|(?<=\.)[0-9]{1,3})(?:/[0-9]{1,2}\b)?(?![\w*]|\.\w)"
_V6 = r"(?<![\w:])[0-9a-fA-F]{0,4}(?::[0-9a-fA-F]{0,4}){2,7}(?:/[0-9]{1,3}\b)?(?![\w:]|\.\w)"
_V6_IN_A_SINFUL = r"(?<=\[)[0-9a-f]{0,4}(?:-[0-9a-f]{0,4}){2,7}(?=\])"
ADDRESS = f"{_V4}|{_V6}|{_V6_IN_A_SINFUL}"
# For the first byte, by the version and by whether the address is public, which checks ask.
_FIRST_BYTES: dict[tuple[int, bool], tuple[int, ...]] = {
    (4, False): (10, *range(240, 255)),
    (4, True): tuple(range(11, 100)),
    (6, False): (0xFD, 0xFC),
    (6, True): tuple(range(0x30, 0x3F)),
}

Address = Union[ipaddress.IPv4Address, ipaddress.IPv6Address]


class AddressMask:
    def __init__(self, key: bytes) -> None:
        self._key = key
        self._first_bytes: dict[tuple[int, bool], list[int]] = {kind: [] for kind in _FIRST_BYTES}

    def __call__(self, text: str) -> str:
        """`text` matches ADDRESS. It stays as it is if it turns out to be none."""
        if "-" in text:
            return self(text.replace("-", ":")).replace(":", "-")
        given, slash, length = text.partition("/")
        octets = given.count(".") if given.endswith("*") else 0
        padded = given[:-1] + ".".join("0" * (4 - octets)) if octets else given
        try:
            masked = self._masked(ipaddress.ip_address(padded))
            if slash and str(ipaddress.ip_network(text, strict=False)) == text:
                return str(ipaddress.ip_network(f"{masked}/{length}", strict=False))
        except ValueError:
            return text
        if octets:
            return ".".join([*str(masked).split(".")[:octets], "*"])
        return f"{masked}{slash}{length}"

    def _masked(self, address: Address) -> Address:
        is_a_netmask = address.packed[0] == 255
        if address.is_loopback or address.is_unspecified or address.is_multicast or is_a_netmask:
            return address
        bits, number = address.max_prefixlen, int(address)
        kept = 16 if address.is_link_local else 8
        # Each bit is flipped or not by the bits before it, so a common beginning stays one.
        flips = sum(self._flips(bits, at, number >> at + 1) << at for at in range(bits - kept))
        first = address.packed[0] if address.is_link_local else self._first_byte(address)
        return type(address)((number ^ flips) % (1 << bits - 8) | first << bits - 8)

    def _flips(self, *place: int) -> int:
        return int(hmac.digest(self._key, repr(place).encode(), "sha256")[0] & 1)

    def _first_byte(self, address: Address) -> int:
        kind: tuple[int, bool] = address.version, address.is_global
        seen, choices = self._first_bytes[kind], _FIRST_BYTES[kind]
        if address.packed[0] not in seen:
            seen.append(address.packed[0])
        return choices[seen.index(address.packed[0]) % len(choices)]
