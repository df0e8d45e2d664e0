"""links.py CMAKE BUILD: every link and anchor of the manual leads somewhere, both in the checkout
and as the build in the folder BUILD installs it."""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)


def anchors(page):
    """As GitHub makes them of headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    found = re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page)))
    return [link for link in found if not re.match(r"\w+:", link)]


def faults(manual):
    pages = [manual / "README.md", manual / "CHANGELOG.md", *manual.glob("docs/*.md")]
    assert links(pages[0]), f"{pages[0]} has no link"
    for page in pages:
        for link in links(page):
            path, _, anchor = link.partition("#")
            target = (page.parent / path if path else page).resolve()
            if not target.exists() or not target.is_relative_to(manual.resolve()):
                yield f"{page}: {link} leads nowhere"
            elif anchor and anchor not in anchors(target):
                yield f"{page}: {link} names no heading"


def main(cmake, build):
    with tempfile.TemporaryDirectory() as stage:
        install = [cmake, "--install", build, "--component", "manual"]
        subprocess.run(
            install, env=os.environ | {"DESTDIR": stage}, check=True, stdout=subprocess.DEVNULL
        )
        [changelog] = Path(stage).rglob("CHANGELOG.md")
        found = [*faults(Path(os.environ["PROJECT_ROOT"])), *faults(changelog.parent)]
    print("\n".join(found) or "every link holds")
    return bool(found)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
