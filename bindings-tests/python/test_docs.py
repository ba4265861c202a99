"""The manual's Python samples run."""

import re
import shutil

import pytest
from support import ROOT

SAMPLE = re.compile(r"```python\n(.*?)```", re.S)
PAGES = [page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if SAMPLE.search(page.read_text())]
GIVEN = "import oncewrite as ow; write, row, topic, device, gps_time = print, {}, 'positions', 'a', 1"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_samples_of(page, positions, server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(positions, "positions.csv")
    exec("\n".join([GIVEN, *SAMPLE.findall(page.read_text())]), {"redis_url": server.url})
