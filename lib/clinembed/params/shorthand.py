"""Keys that stand for others: a label's `classes`, a task for each label, a study of concepts."""

import re
from typing import Any

Tree = dict[str, Any]


def written_out(given: Tree) -> Tree:
    """Return the settings without shorthand. Doing so twice changes nothing more."""
    if "labels" not in given and not (
        isinstance(given.get("concepts"), dict) and given["concepts"]
    ):
        raise ValueError(
            "the key 'labels' is missing; add it, or start the file with 'extends: quick'"
        )
    if "labels" not in given:
        given = _trained_on_concepts(given)
    labels, tasks = given.get("labels", {}), given.get("tasks", {})
    few = given.get("few_labels") or {}
    further: Any = few.get("tasks", {}) if isinstance(few, dict) else None
    if not _are_mappings(labels, tasks, further):
        return given  # validation names the fault
    entries = [*tasks.values(), *further.values()]
    if not _are_mappings(*labels.values(), *entries) or not all(
        isinstance(task.get("labels", []), list) for task in entries
    ):
        return given

    tasks, further = (
        {n: {"labels": [n]} | task if n in labels else task for n, task in own.items()}
        for own in (tasks, further)
    )
    if given.get("task_for_each_label"):
        report_type = (given.get("corpus") or {}).get("report_type") or {}
        taken = {
            report_type.get("label"),
            *(n for t in (tasks | further).values() for n in t.get("labels", [])),
        }
        tasks |= {n: {"labels": [n]} for n in labels if n not in taken and n not in tasks}
    for task, entry in list(tasks.items()):
        for name in entry.get("labels", []):
            label = labels.get(name, {}) if isinstance(name, str) else {}
            is_tied = label.get("only_if") and not label.get("class_of")
            if (is_tied or label.get("number") is not None) and len(entry["labels"]) > 1:
                raise ValueError(f"tasks.{task}: '{name}' needs a task to itself")
            if label.get("number") is not None:
                del tasks[task]  # every number is studied, by models of its own
    for name in [name for name, label in labels.items() if label.get("classes")]:
        having = [
            (own, n) for own in (tasks, further) for n in own if name in own[n].get("labels", [])
        ]
        coded = any(own[n].get("source", "reports") != "reports" for own, n in having)
        classes = _one_label_a_class(name, labels[name], coded)
        labels = {n: label for n, label in labels.items() if n != name} | classes
        for own, task in having:
            if len(own[task]["labels"]) > 1:
                raise ValueError(f"tasks.{task}: '{name}' has classes, and needs a task to itself")
            own[task] = own[task] | {"labels": list(classes)}
    given = given | {"labels": labels, "tasks": tasks}
    return given | {"few_labels": few | {"tasks": further}} if further else given


def _are_mappings(*values: Any) -> bool:
    return all(isinstance(value, dict) for value in values)


def class_label(name: str, value: Any) -> str:
    """Return the name of the yes-or-no label that stands for one class."""
    return f"{name}.{re.sub(r'[^A-Za-z0-9_.+-]+', '_', str(value))}"


def _one_label_a_class(name: str, label: Tree, coded: bool) -> Tree:
    """`classes` is a list, or gives each class its keywords. In an open corpus each is a code."""
    listed = label["classes"]
    if not isinstance(listed, list | dict) or len(listed) < 2:
        raise ValueError(f"labels.{name}.classes: list two or more")
    if unused := {"keywords", "codes", "values", "threshold"} & {k for k, v in label.items() if v}:
        raise ValueError(f"labels.{name}: '{min(unused)}' does not go with 'classes'")
    labels = {}
    for value in listed:
        labels[class_label(name, value)] = label | {
            "title": f"{label.get('title') or name.replace('_', ' ')}: {value}",
            "values": {str(other): other == value for other in listed},
            "keywords": (listed[value] or []) if isinstance(listed, dict) else [],
            "codes": [str(value)] if coded else [],
            "classes": [],
            "class_of": name,
        }
    if len({key.lower() for key in labels}) < len(listed):
        raise ValueError(f"labels.{name}.classes: two of them differ in no letter or digit")
    return labels


def _trained_on_concepts(given: Tree) -> Tree:
    """Without reports, an embedding that names no text learns from the training splits."""
    corpora = given["concepts"].get("corpora")
    if "corpus" in given or "texts" in given or not isinstance(corpora, dict) or not corpora:
        return given
    obtainable = [
        n for n, c in corpora.items() if isinstance(c, dict) and {"source", "train"} & set(c)
    ]
    return given | {"texts": {"reports": {"sources": obtainable}}} if obtainable else given
