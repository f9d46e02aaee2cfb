"""The job that joins exported classifiers into one model, in which each answers for some labels."""

import shutil

from clinembed.apply.model_folder import HEADER, load_header, write_header
from clinembed.apply.private_settings import LEFT
from clinembed.jobs.job import Work


def combine(work: Work) -> None:
    """`labels` pairs each label with the input that answers for it. Each input gets a subfolder."""
    answering = {label: str(part) for label, part in work.settings["labels"]}
    parts = {name: load_header(work.inputs[name]) for name in dict.fromkeys(answering.values())}
    first = next(iter(parts.values()))
    shared = {key: first[key] for key in ("preparation", "deidentify")}
    for name, part in parts.items():
        own = [label for label in answering if answering[label] == name]
        if any(part[key] != value for key, value in shared.items()):
            raise ValueError("the parts of a combined model must prepare their text alike")
        if (part.get("reading") or {}).get("classes") and own != part["labels"]:
            raise ValueError("a part with classes must answer for all its labels, in their order")
        for file in (HEADER, *part["files"]):
            (work.out / name / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(work.inputs[name] / file, work.out / name / file)

    thresholds, sources = [], {}
    for label, name in answering.items():
        part = parts[name]
        thresholds.append(part["thresholds"][part["labels"].index(label)])
        if source := ((part.get("reading") or {}).get("labels") or {}).get(label):
            sources[label] = source
    if reading := first.get("reading"):
        # With several parts, each one's own header gives its classes.
        classes = reading.get("classes") if len(parts) == 1 else None
        reading = reading | {"labels": sources, "classes": classes}
    recipe = {"labels": list(answering), "parts": list(answering.values()), "reading": reading}
    recipe |= {"thresholds": thresholds, "converged": all(p["converged"] for p in parts.values())}
    shared |= {key: first[key] for key in (LEFT, "lists") if key in first}
    write_header(work.out, "combined", recipe | shared)
