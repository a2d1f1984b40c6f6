"""Gives each host, domain, address and account another name, the same wherever it stands."""

import re
from collections.abc import Iterable, Iterator

from nodecheck.checks import catalogue
from nodecheck.model.kinds import JOB_KINDS
from nodecheck.model.report import AREAS
from nodecheck.snapshot.addresses import ADDRESS, AddressMask

_NAME = r"[A-Za-z0-9][\w-]{0,62}(?:\.[A-Za-z0-9][\w-]{0,62}){0,9}"
_ESCAPE = r"(%[2-5][0-9a-fA-F])"  # as in the address of a broker, within that of a startd
# Where each kind of name is learnt: the fields or knobs that hold nothing else, and in any text.
_HOST_FIELDS = (
    r"(RunContext|Request|Endpoint)\.host|Host\.\w*names?|Dns\.peers|Declared\.hosts|port|machine"
    r"|connect"
    r"|Config\.name_without_dns|Token\.issuer|Starters\.access_points"
    r"|(\w+\.)?(\w*HOSTNAME|\w+_HOST|\w*DOMAIN(_NAME)?|CCB_ADDRESS|(ALLOW|DENY)_\w+)"
)
_HOSTS_IN_TEXT = (
    rf"(?:@|alias(?:=|%3d)|://|Submitting machine is \"|(?<!\S)(?={_NAME}:/(?!/)))({_NAME})"
)
_ACCOUNT_FIELDS = (
    r"Account\.name|JobAccounts\.unknown|Notice\.(by|allows)"
    r"|(\w+\.)?(owner|account|user|group)|\w+_USER"
)
_ACCOUNTS_IN_TEXT = (
    r"(?:/home/|\bas user |\b(?:closed|silenced) by |\b(?:Owner|User) *(?:=[?!]=|[=!]?=) *\\?\")"
    rf"({_NAME})|(?<![\w.-])({_NAME})@"
)
_ENDINGS = ("com", "org", "net", "edu", "gov", "internal", "localdomain")
_FILE_TYPES = ("ad", "db", "gz", "in", "js", "ko", "md", "pl", "py", "rc", "sh", "so", "xz")
# Words that checks go by, or that say nothing of a site.
_USUAL_NAMES = ("local", "localhost", "root", "condor", "nobody", "dedicatedscheduler")
_IDENTITIES = ("condor_pool", "unauthenticated", "unmapped", "family", "child", "parent")
_FILE_SYSTEMS = ("nfs", "cvmfs", "lustre", "ceph", "gpfs")
_TERMS = ("true", "false", "own", "collector", "peer", "password")
_KEPT = {word for check_id in catalogue() for word in re.split("[._]", check_id)}
_KEPT.update(JOB_KINDS, _ENDINGS, _USUAL_NAMES, _IDENTITIES, _FILE_SYSTEMS, _TERMS)


class Masks:
    """Called with any text, it gives that masked."""

    def __init__(self, texts: Iterable[tuple[str, str]], key: bytes) -> None:
        """`texts` are all that will be masked, each with its field."""
        hosts: set[str] = set()
        accounts: set[str] = set()
        for field, text in set(texts):
            hosts.update(_names_in(field, text, _HOST_FIELDS, _HOSTS_IN_TEXT))
            accounts.update(_names_in(field, text, _ACCOUNT_FIELDS, _ACCOUNTS_IN_TEXT))
        self._address = AddressMask(key)
        self._aliases: dict[str, str] = {}
        self._domains = {".".join(name.split(".")[-2:]) for name in hosts if "." in name}
        for name in sorted(accounts - _KEPT):
            self._alias(name, "user")
        for name in sorted(hosts, key=lambda name: (-name.count("."), name)):
            self._host(name)
        domain_labels = {label for name in hosts for label in name.split(".")[1:]}
        words = ({name.partition(".")[0] for name in hosts} - domain_labels | accounts) - _KEPT
        either = "|".join(map(re.escape, sorted(words, key=len, reverse=True))) or "(?!)"
        self._word = re.compile(rf"(?i)(?<![a-z0-9])({either})(?![a-z0-9])")

    def __call__(self, text: str) -> str:
        pieces = re.split(_ESCAPE, text)
        pieces[::2] = (re.sub(rf"({ADDRESS})|{_NAME}", self._masked, one) for one in pieces[::2])
        return "".join(pieces)

    def _masked(self, found: re.Match[str]) -> str:
        name = found[0]
        if found[1]:
            return self._address(name)
        labels = name.lower().split(".")
        for end in range(len(labels), 1, -1):  # a file may be named after a host
            if ".".join(labels[end - 2 : end]) in self._domains or _is_a_domain(labels[:end]):
                return ".".join([self._host(".".join(labels[:end])), *name.split(".")[end:]])
        name = re.sub(r"(?<=[_-])[0-9]{1,3}(\.[0-9]{1,3}){3}", lambda a: self._address(a[0]), name)
        return self._word.sub(lambda word: self._alias(word[0].lower(), "host"), name)

    def _host(self, name: str) -> str:
        first, *domain = name.split(".")
        return ".".join([self._alias(first, "host"), *(self._alias(one, "dom") for one in domain)])

    def _alias(self, word: str, kind: str) -> str:
        if word in _KEPT:
            return word
        return self._aliases.setdefault(word, f"{kind}{len(self._aliases) + 1}")


def _names_in(field: str, text: str, fields: str, in_text: str) -> Iterator[str]:
    names = [found[found.lastindex or 0] for found in re.finditer(in_text, text)]
    if re.fullmatch(fields, field):
        names += re.findall(_NAME, re.sub(rf"{ADDRESS}|[^\s,]*[@/]|\?\S*", " ", text))
    for name in map(str.lower, names):
        if not re.fullmatch(rf"{ADDRESS}|[0-9.-]+|slot[0-9_]+", name):
            yield name


def _is_a_domain(labels: list[str]) -> bool:
    """By its looks alone, which many a file's name shares."""
    if labels[0] in AREAS and len(labels) == 2:
        return False
    ending = labels[-1]
    is_a_country = len(ending) == 2 and ending.isalpha() and ending not in _FILE_TYPES
    return ending in _ENDINGS or (is_a_country and len(labels) > 2)
