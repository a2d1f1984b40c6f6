"""Secrets that nothing marks as such, to plant in whatever a snapshot reads."""

import re

SECRETS = [
    "marmalade",
    "correct horse battery staple",
    "Tr0ub4dor_3x",
    "https://deploy:swordfish@vault.example.net/v1/kv/walrus?sig=abracadabra",
    "c2VzYW1lIG9wZW4gdXA+/Zm9vYmFy==",
    "/9j4AAQSkZJRg/ABAQEASABIAAD",
    "48392017",
]
# Also words of HTCondor's messages and of ours, so they are sought only as they stand together.
OF_KNOWN_WORDS = "shadow token window master"
_PARTS = {part for one in SECRETS for part in re.findall(r"\w{6,}", one)} - {"correct", "example"}


def traces_in(text):
    return sorted(part for part in (*_PARTS, OF_KNOWN_WORDS) if part in text)
