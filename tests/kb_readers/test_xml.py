import io

import pytest

from sublink_kb.errors import InputError
from sublink_kb.files import open_source
from sublink_kb.xml import iter_elements


def elements(content):
    with open_source(io.BytesIO(content)) as source:
        yield from iter_elements(source, ["b"])


def test_neither_an_external_entity_nor_a_dtd_is_loaded(tmp_path):
    (secret := tmp_path / "secret").write_text("leaked")
    (dtd := tmp_path / "a.dtd").write_text("<!not a DTD")
    xml = f'<!DOCTYPE a SYSTEM "{dtd.as_uri()}" [<!ENTITY x SYSTEM "{secret.as_uri()}">]><a><b>&x;</b></a>'
    assert ["".join(b.itertext()) for b in elements(xml.encode())] == ["&x;"]


def test_an_undeclared_entity_does_not_end_the_file_in_silence():
    with pytest.raises(InputError, match=r"line 2: .*nbsp"):
        list(elements(b"<a><b>1</b>\n<b>&nbsp;</b><b>3</b></a>"))


def test_finished_elements_are_freed():
    held = [len(list(b.itersiblings(preceding=True))) for b in elements(b"<a>" + b"<b/>" * 100 + b"</a>")]
    assert (len(held), max(held)) == (100, 1)


@pytest.mark.parametrize(("declared", "actual"), [("ISO-8859-7", "iso8859-7"), ("UTF-8", "utf-16")])
def test_text_is_decoded_as_it_was_saved(declared, actual):
    xml = f'\n<?xml version="1.0" encoding="{declared}"?><a xmlns="urn:x"><b>β</b></a>'
    assert [b.text for b in elements(xml.encode(actual))] == ["β"]


def test_an_element_that_was_cut_short_is_not_handed_out():
    found = elements(b"<a><b>whole</b><b>cut sh")
    assert next(found).text == "whole"
    with pytest.raises(InputError, match="cut short"):
        next(found)
