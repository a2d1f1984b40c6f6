"""The examples in the manual."""

import re

from testpool.cache import CHECKOUT

PAGES = [CHECKOUT / "README.md", CHECKOUT / "CHANGELOG.md", *sorted(CHECKOUT.glob("docs/**/*.md"))]


def blocks(language, page=""):
    texts = (path.read_text() for path in PAGES if page in ("", path.name))
    return [
        block for text in texts for block in re.findall(rf"(?ms)^```{language}\n(.*?)^```", text)
    ]
