import re

import pytest

from mocnn.local.manifest import load_manifest
from tests.support.specs import ROOT

PAGES = [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]


def test_every_reason_that_status_can_show_is_explained():
    sources = [*ROOT.glob("trainer-image/**/*.py"), *ROOT.glob("operator/mocnn/**/*.py")]
    command_line_only = ("cli", "library", "local", "access.py", "prune.py", "site_keys.py")
    text = "".join(path.read_text() for path in sources if not set(path.parts[-2:]) & set(command_line_only))
    reasons = set(re.findall(r'(?:Error\(\s*|reason=)"([A-Z][A-Za-z]+)"', text)) - {"SearchNotFound"}
    assert len(reasons) > 30
    assert [reason for reason in reasons if f"`{reason}`" not in (ROOT / "docs/troubleshooting.md").read_text()] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]+)#?([^)]*)\)", page.read_text()):
        assert (page.parent / target).exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", (page.parent / target).read_text(), re.MULTILINE)
            assert anchor in [heading.lower().replace(" ", "-").rstrip("?") for heading in headings]


def test_the_federated_pages_manifest_is_valid(tmp_path):
    (tmp_path / "skin.yaml").write_text(
        re.search(r"```yaml\n(.*?)```", (ROOT / "docs/federated.md").read_text(), re.S)[1]
    )
    assert load_manifest(tmp_path / "skin.yaml").spec.site_names == ["clinic", "north", "south"]


def test_the_tutorials_manifest_is_valid(tmp_path):
    (tmp_path / "flowers.yaml").write_text(
        "".join(re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.DOTALL))
    )
    assert load_manifest(tmp_path / "flowers.yaml").spec.models[-1].name == "phone"
