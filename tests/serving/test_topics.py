from sublink import Indexer


def test_topics_through_a_server_are_those_found_in_process(remote, linker, texts):
    served = list(Indexer(remote).index_many(texts, subset="type:Chemical"))
    assert any(found.topics for found in served)
    assert served == list(Indexer(linker).index_many(texts, subset="type:Chemical"))
