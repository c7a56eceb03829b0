"""The examples and every Python block of the docs run."""

import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
EXPECTED = {
    "quickstart": "The same as the true network: True",
    "fit_then_infer": "7 edges",
    "raw_table": "The saved model agrees: True",
    "expert_knowledge": "The expert knowledge directed it",
    "tan_classifier": "Accuracy on new patients: 9",
    "bootstrap_and_plot": "strength",
}


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(ROOT / "examples")


@pytest.mark.parametrize("name", sorted({path.stem for path in ROOT.glob("examples/*.py")} - {"clinic"}))
def test_example(name, capsys):
    runpy.run_path(str(ROOT / "examples" / f"{name}.py"), run_name="__main__")
    assert EXPECTED[name] in capsys.readouterr().out


def blocks(page):
    return re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.S)


@pytest.mark.parametrize(
    "page", list(filter(blocks, [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))])), ids=lambda p: p.name
)
def test_page(page):
    from clinic import checkups, patients

    data = patients(600)
    data.mask(data.index.to_series() % 50 == 0).to_csv("patients.csv", index=False, na_rep="?")
    checkups().to_csv("checkups.csv", index=False)
    names = {}
    for block in blocks(page):
        exec(compile(block, page.name, "exec"), names)
    assert any(set(names["dag"]) >= set(table) for table in (data, checkups())) and names["dag"].edges
