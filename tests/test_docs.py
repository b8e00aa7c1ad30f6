"""The examples in the manual run as written."""

import dataclasses
import json
import re
import shlex
import shutil

import pytest
from helpers import ROOT

from collage_engine import Options

PAGES = ["README.md", "docs/usage.md", "docs/inputs.md", "docs/words.md", "docs/layouts.md", "docs/production.md"]


@pytest.mark.filterwarnings("ignore::collage_engine.ResolutionWarning")
@pytest.mark.parametrize("page", PAGES)
def test_examples_run(page, workdir, clip, command):
    shutil.copy(clip, "clip.mp4")
    shutil.copytree("photos", "examples/photos")
    shutil.copytree("photos", "albums/one")
    text = re.sub(r"## Common jobs\n.*?\n## ", "", (ROOT / page).read_text(), flags=re.S)  # test_jobs.py runs those
    names = {}
    examples = 0
    for language, code in re.findall(r"```(\w+)\n(.*?)```", text, re.S):
        if language == "python":
            exec(code, names)
            examples += 1
        elif language == "jsonl":
            assert all(map(json.loads, code.splitlines()))
            (workdir / "jobs.jsonl").write_text(code)
        for line in re.findall(r"^collage-engine (.*)", code, re.M) if language == "sh" else ():
            command(*shlex.split(line, comments=True))
            examples += 1
    assert examples


def test_every_option_is_documented():
    text = (ROOT / "docs/usage.md").read_text()
    assert not [field.name for field in dataclasses.fields(Options) if field.init and f"`{field.name}`" not in text]


def test_links_lead_somewhere():
    for page in (ROOT / "README.md", ROOT / "examples/README.md", *(ROOT / "docs").glob("*.md")):
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
