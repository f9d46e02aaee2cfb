"""Invented reports of stones, with a side and a size. The sentences are model-labelled."""

import numpy as np
import pandas as pd

_PRESENT = [
    "There is a {mm} mm calculus in the {side} ureter.",
    "A calculus in the {side} kidney measures {cm} x 0.1 cm.",
    "The {side} renal calculus, previously {other} mm, now measures {mm} mm.",
    "Calculus 2 cm above the {side} ureteric orifice, with a diameter of {mm} mm.",
]
_UNSIZED = "A small calculus is seen on the {side}. The spleen measures {other} cm."
_ABSENT = ["No calculus on the {side}.", "No calculi. The {side} kidney measures {other} cm."]


def stones(n: int = 160, seed: int = 0) -> pd.DataFrame:
    """Each patient has two reports. `side` and `size` are blank where there is no stone."""
    rng, rows = np.random.default_rng(seed), []
    for at in range(n):
        mm, side, kind = int(rng.integers(2, 19)), rng.choice(["left", "right"]), rng.random()
        wording = _ABSENT if kind < 0.4 else [_UNSIZED] if kind < 0.5 else _PRESENT
        text = rng.choice(wording).format(mm=mm, cm=mm / 10, side=side, other=mm + 20)
        if kind >= 0.4 and at % 3 == 0:
            text = f"The {'right' if side == 'left' else 'left'} adrenal is normal. {text}"
        rows.append(
            {
                "id": f"r{at}",
                "patient": f"p{at // 2}",
                "date": f"2020-{2 - at % 2:02}-{1 + at % 28:02}",
                "text": f"FINDINGS: {text} The liver is normal, as on {at} other images.",
                "stone": int(kind >= 0.4),
                "side": side if kind >= 0.4 else "",
                "size": "" if kind < 0.4 else "not stated" if kind < 0.5 else f"{mm} mm",
            }
        )
    return pd.DataFrame(rows)
