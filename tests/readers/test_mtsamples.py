import warnings

import pandas as pd
import rdata

from clinembed.datasets.corpora import read_mtsamples


def test_a_repeated_text_becomes_one_row_with_all_its_specialties(tmp_path):
    table = {
        "note_id": [1, 2, 3, 4],
        "transcription": ["Knee pain.", "Cough.", "Knee pain.", " "],
        "medical_specialty": [" Surgery", "Radiology", "Orthopedic", "Letters"],
    }
    rdata.write_rda(tmp_path / "a.rda", {"mtsamples": pd.DataFrame(table, dtype="string[python]")})
    assert read_mtsamples(tmp_path / "a.rda").to_dict("list") == {
        "id": ["1", "2"],
        "text": ["Knee pain.", "Cough."],
        "specialties": [["Orthopedic", "Surgery"], ["Radiology"]],
    }


def test_the_published_file_is_read_quietly(shared):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        table = read_mtsamples(shared / "data/mtsamples/mtsamples.rda")
    assert not caught
    assert len(table) == table["id"].nunique() == table["text"].nunique() == 2357
