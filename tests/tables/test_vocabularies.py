import random
import string

import pytest

from lesionlab.tables import vocabularies
from lesionlab.tables.vocabularies import credit, licence, sex, site, skin_tone, skin_type

PUBLIC_SITES = (
    "back;lower extremity;trunk;upper extremity;abdomen;face;chest;foot;neck;scalp;hand;ear;genital;acral;"
    "anterior torso;posterior torso;lateral torso;torso;head/neck;palms/soles;oral/genital;forearm;arm;nose;thigh;lip"
)


def test_the_sites_of_ham10000_isic_and_pad_stay_as_published():
    assert [site(name.upper()) for name in PUBLIC_SITES.split(";")] == PUBLIC_SITES.split(";")


@pytest.mark.parametrize(
    ("meaning", "cell", "word"),
    [
        (site, "left arm, see record 40100", "arm"),
        (site, "Back of the hand", "hand"),
        (site, "head_neck_face", "head/neck"),
        (site, "lower limbs", "lower extremity"),
        (site, "genital areas", "genital"),
        (site, "Rücken", "back"),
        (site, "Mrs Armstrong", "other"),
        (site, "unknown", ""),
        (sex, " Männlich", "male"),
        (sex, "F", "female"),
        (sex, "see 40100", "other"),
        (sex, "n/a", ""),
        (skin_type, "3.0", "III"),
        (skin_type, "2,0", "II"),
        (skin_type, "Fitzpatrick type iv", "IV"),
        (skin_type, "II-III", "other"),
        (skin_type, "-", ""),
        (skin_tone, "0", "0"),
        (skin_tone, "40100", "other"),
        (licence, "cc by-nc 4.0", "CC-BY-NC"),
        (licence, "CC0", "CC-0"),
        (licence, "Consent form 40100", "other"),
        (credit, "Hospital Clinic de Barcelona", "Hospital Clínic de Barcelona"),
        (credit, "Dr Jones", "other"),
    ],
)
def test_a_cell_becomes_a_fixed_word(meaning, cell, word):
    assert meaning(cell) == word


@pytest.mark.parametrize("meaning", [site, sex, skin_type, skin_tone, licence, credit])
def test_no_text_gets_through_and_an_answer_is_its_own_answer(meaning):
    generator = random.Random(0)
    words = [*vocabularies._SITES, "male", "F", "II", "5", "CC-BY", "Anonymous", "other", ""]
    for word in words * 3:
        marker = "".join(generator.choices(string.ascii_lowercase, k=9))
        for cell in (word, f"{word} {marker}", f"{marker}, {word}"):
            assert marker not in meaning(cell).lower()
            assert meaning(meaning(cell)) == meaning(cell)
    assert all(site(name) == name for name in vocabularies._SITES)
