"""What a profile gives up when a study points it at the user's own reports."""

from typing import Any

Tree = dict[str, Any]


def _section(settings: Tree, *keys: str) -> Tree:
    for key in keys:
        settings = settings[key] if isinstance(settings.get(key), dict) else {}
    return settings


def _is_own(settings: Tree) -> bool:
    return any(_section(settings, "corpus").get(key) for key in ("path", "sql"))


def leave_openi(base: Tree, study: Tree) -> list[str]:
    """Take Open-i's labels, sample and spans out of `base`, and return the tasks that go too.

    Unless the study declares tasks, `binary` takes its first label and `multilabel` all of them.
    A label with classes, a number or `only_if` gets a task of its own.
    """
    if _is_own(base) or not _is_own(study):
        return []
    _section(base, "corpus").pop("sample", None)
    for key in ("labels", "negbio", "tasks"):
        _section(base, "few_labels").pop(key, None)
    labels, tasks = _section(study, "labels"), _section(study, "tasks")
    inherited = _section(base, "tasks")
    on_reports = [n for n, task in inherited.items() if task.get("source", "reports") == "reports"]
    public = {label for n in inherited if n not in on_reports for label in inherited[n]["labels"]}
    for name in set(_section(base, "labels")) - public:
        if name in labels:
            base["labels"][name].pop("codes", None)
        else:
            del base["labels"][name]
    for name, label in labels.items():
        if label is None and name not in _section(base, "labels"):
            labels[name] = {}  # a name with nothing after it

    corpora, mentioned = (
        _section(base, "concepts", "corpora"),
        _section(study, "concepts", "corpora"),
    )
    for name in [n for n in corpora if corpora[n].get("source") == "openi"]:
        if (
            not mentioned.get(name)
            and _section(base, "concepts", "checkpoints").get("corpus") == name
        ):
            del base["concepts"]["checkpoints"]
        if name not in mentioned:
            del corpora[name]

    aside = {*public, _section(study, "corpus", "report_type").get("label")}
    own = [name for name, label in labels.items() if label is not None and name not in aside]
    if any(_section(tasks, name).get("labels") for name in tasks):
        own = []
    for name in [n for n in own if {"classes", "number", "only_if"} & set(_section(labels, n))]:
        own.remove(name)
        base.setdefault("tasks", {})[name] = {"labels": [name]}
    gone = []
    for name in on_reports:
        several = len(inherited[name]["labels"]) > 1
        inherited[name]["labels"] = own if several else own[:1]
        if len(own) <= several and name not in tasks:
            gone.append(name)
    return gone
