"""PubTator files that give each passage of an article its own record."""

import io

from sublink import read
from sublink.formats import write

ARTICLES = (
    b"7|t|Lithium in mice\n7|a|\n7\t0\t7\tLithium\tChemical\tMESH:D008094\n\n"
    b"7|t|Methods\n7|a|\n\n"
    b"7|t|We gave lithium.\n7|a|\n7\t8\t15\tlithium\tChemical\tMESH:D008094\n\n"
    b"8|t|Another one\n8|a|\n\n"
)


def test_records_with_one_id_are_one_document():
    article, other = read(io.BytesIO(ARTICLES))
    assert (article.text, other.text) == ("Lithium in mice Methods We gave lithium.", "Another one")
    assert [(p.start, p.section) for p in article.passages] == [
        (0, "title"),
        (16, "passage"),
        (24, "passage"),
    ]
    assert [(a.start, a.end) for a in article.annotations] == [(0, 7), (32, 39)]


def test_a_repeated_abstract_is_not_a_passage():
    assert len(list(read(io.BytesIO(b"7|t|A\n7|a|B\n\n" * 2)))) == 2


def test_an_article_is_written_back_with_each_passage_s_offsets(linker):
    out = io.BytesIO()
    write(linker.link_many(read(io.BytesIO(ARTICLES))), out, "pubtator")
    assert out.getvalue() == ARTICLES
