"""The job that embeds one ambiguous word in each of its sentences (Si et al., figure 3)."""

import numpy as np

from clinembed.concepts.schemes import segment
from clinembed.jobs.job import Work

# Invented, and model-labelled.
COLD = {
    "illness": [
        "She caught a cold from her grandson last week.",
        "His asthma flares whenever he gets a cold.",
        "The child has had a cold with a runny nose for three days.",
        "He took a decongestant for a head cold.",
        "The cough began after a bad cold in November.",
        "Surgery was postponed because the patient had a cold.",
        "She denies any recent cold, fever or sore throat.",
        "What seemed a common cold turned out to be pneumonia.",
        "Both parents are recovering from a cold.",
        "Her sinusitis followed a lingering cold.",
    ],
    "temperature": [
        "The left foot is pale and cold to the touch.",
        "Apply a cold pack to the ankle twice a day.",
        "Her fingers turn white in cold weather.",
        "The wound was rinsed with cold saline.",
        "He was found outside on a cold night, shivering.",
        "The tooth is sensitive to hot and cold drinks.",
        "Her skin was cold and clammy on arrival.",
        "Breathing cold air brings on the wheeze.",
        "The graft was stored in a cold solution for six hours.",
        "He complains that his hands always feel cold.",
    ],
}


def words_of(sentence: str) -> list[str]:
    return [sentence[start:end] for spans in segment(sentence) for start, end in spans]


def embed_word(work: Work) -> None:
    from clinembed.embeddings.contextual.elmo import Elmo
    from clinembed.embeddings.contextual.transformer import TransformerEncoder

    folder = work.inputs["encoder"]
    encoder = (
        Elmo.load(folder) if (folder / "elmo.json").is_file() else TransformerEncoder.load(folder)
    )
    sentences = [words_of(sentence) for sentence in work.settings["sentences"]]
    places = [
        [w.lower() for w in words].index(work.settings["word"].lower()) for words in sentences
    ]
    vectors = [rows[place] for rows, place in zip(encoder.embed(sentences), places, strict=True)]
    np.save(work.out / "vectors.npy", np.array(vectors))
