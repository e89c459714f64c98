import pytest

from sublink_kb.keys import name_key


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("β-Carotene", "beta carotene"),
        ("Sjögren’s syndrome", "Sjogren Syndrome"),
        ("anaemias", "Anemia"),
        ("diarrhoea", "diarrhea"),
        ("allergies", "allergy"),
        ("tumours", "Tumor"),
        ("co-trimoxazole", "cotrimoxazole"),
        ("lith\u00adium", "Lithium"),
        ("Ca²⁺", "Ca(2+)"),
    ],
)
def test_spellings_of_one_name_share_a_key(one, other):
    assert name_key(one) == name_key(other)


@pytest.mark.parametrize(
    ("one", "other"), [("1,2-diol", "12-diol"), ("gas", "Ga"), ("NAD+", "NAD"), ("ethane", "ethene")]
)
def test_different_names_do_not(one, other):
    assert name_key(one) != name_key(other)
