"""An invented hospital export, with identifiers planted in it."""

import numpy as np
import pandas as pd

PLANTED = ["Quenneville", "Oyelaran", "Brzezinski", "8675309", "4/17/2019", "555-0142", "Larkspur"]
MISSED = "zorblatt"  # a name in lower case with no cue, which no rule can know
SCRIPT = "<script>window.ran = true</script> &lt;script&gt;window.ran = true&lt;/script&gt;"
_FILLER = [
    "The heart is normal in size.",
    "The lungs are clear with no effusion or pneumothorax.",
    "There is mild atelectasis in the left lower lobe.",
    "A calcified granuloma lies in the right upper lobe.",
    "The aorta is tortuous and the spine shows degenerative change.",
    "No rib fracture is seen.",
    "There is a small pleural effusion with edema.",
    "The mediastinum is stable.",
]
_FINDING = ["No pulmonary embolism.", "Acute embolus fills a segmental artery."]


def export(n=150, seed=0):
    rng, rows = np.random.default_rng(seed), []
    for number in range(n):
        positive = rng.random() < 0.35
        body = " ".join(rng.choice(_FILLER, 3, replace=False))
        text = (
            "Patient: Odalys Quenneville  MRN: 8675309\nCompared with 4/17/2019 from Larkspur "
            f"Hospital. {body} The nodule measures {number} mm per {MISSED}. "
            f"{_FINDING[int(positive)]} "
            f"Discussed with Dr. Oyelaran at 615-555-0142. {SCRIPT}\nSigned by Ida Brzezinski, MD"
        )
        title = "XR CHEST" if number % 10 == 9 else "CT chest"
        rows.append(
            (f"R{number:05}", f"{number // 2:04}", title, 16 + number % 60, text, int(positive))
        )
    return pd.DataFrame(rows, columns=["Accession", "MRN", "Exam", "Age", "Report", "truth"])


def two_columns(n=150, seed=0):
    """The same with a history, in which a finding is only asked about, and more labels."""
    table, rng = export(n, seed), np.random.default_rng([seed, 1])
    table["cough"] = (rng.random(n) < 0.4).astype(int)
    table["History"] = np.where(table["cough"], "Cough. Embolism?", "Fever, known effusion.")
    table["effusion"] = table["Report"].str.contains("small pleural").astype(int)
    table["Codes"] = np.where(table["Report"].str.contains("granuloma"), "786.2;J84.10", "5150")
    return table.assign(Site=rng.choice(["North", "South"], n))
