import sys
from typing import NamedTuple

import pytest

from sublink import Linker
from sublink.cli import main

HOSPITAL = """id,name,synonyms,type,parents
H:1,Cardiovascular disease,,disease,
H:2,Heart disease,,disease,H:1
H:3,Vascular disease,,disease,H:1
H:4,Myocardial infarction,heart attack,disease,H:2|H:3
H:5,Hypotension,low blood pressure,disease,H:3
H:6,Lead poisoning,,disease,
H:7,Common cold,cold,disease,
H:8,Cold temperature,cold,exposure,
H:10,Warfarin,,drug,
H:11,Heparin,,drug,
H:12,Lead,,drug,
H:13,Zorvatinib,,drug,
H:20,Pacemaker,,device,H:23
H:21,Drug-eluting stent,,device,H:23
H:22,Aerosol mask,,device,
H:23,Implant,,device,
H:30,CAT,catalase,gene,
H:31,WAS,was|can|large,gene,
H:32,BRCA1,,gene,
H:33,Interleukin 1 2,,gene,
H:34,α-synuclein,,gene,
H:40,Atrophy of skin,atrophy,phenotype,
"""


class Run(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def sublink(monkeypatch, capfd, tmp_path):
    """The command line, in this process and in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["sublink", *map(str, arguments)])
        with pytest.raises(SystemExit) as ending:
            main()
        return Run(ending.value.code or 0, *capfd.readouterr())

    return run


@pytest.fixture(scope="session")
def hospital_csv(tmp_path_factory):
    path = tmp_path_factory.mktemp("hospital") / "hospital.csv"
    path.write_text(HOSPITAL, encoding="utf-8")
    return path


@pytest.fixture(scope="session")
def hospital(hospital_csv):
    return Linker(kb=hospital_csv)


@pytest.fixture(scope="session")
def links():
    def links(linker, text, **options):
        mentions = linker.link(text, **options).mentions
        assert all(text[m.start : m.end] == m.text for m in mentions)
        return [(m.text, m.concept) for m in mentions]

    return links
