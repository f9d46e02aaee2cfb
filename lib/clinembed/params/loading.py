"""Reading a params file, with all that it extends, into checked settings."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from clinembed.catalogue import CLASSIFIERS
from clinembed.errors import InputError, nearest
from clinembed.params.own_reports import leave_openi
from clinembed.params.schema import Params
from clinembed.params.yaml_file import read_yaml

# Keys whose values name the user's own files. "*" stands for any entry.
_PATH_KEYS = (
    ("notebooks",),
    ("corpus", "path"),
    ("models", "*", "folder"),
    ("models", "*", "predictions"),
    ("corpus", "labels_file", "path"),
    ("embeddings", "*", "path"),
    ("embeddings", "*", "options"),
    ("embeddings", "*", "weights"),
    ("similarity", "benchmarks", "*", "path"),
    ("similarity", "glossary"),
    ("cloze", "prompts"),
    *(("concepts", "corpora", "*", split) for split in ("train", "development", "test")),
    ("survey", "export"),
    ("survey", "dictionary"),
)
_NAME_MODEL = ("corpus", "deidentify", "name_model")  # a name, unless a folder has it
_DECLARATIONS = (
    ("labels",),
    ("tasks",),
    ("few_labels", "tasks"),
    ("texts",),
    ("embeddings",),
    ("similarity", "benchmarks"),
    ("concepts", "corpora"),
)
_PROFILES = ("findings", "pathology", "quick", "full", "paper")
_WHAT_IT_IS = ("method", "estimator", "prompted")  # an entry that changes one inherits no key


def template_dir() -> Path:
    """The folder with the shipped `params/` and `notebooks/`: in the package, or the checkout."""
    package = Path(__file__).resolve().parents[1]
    return package / "template" if (package / "template").is_dir() else package.parents[1]


def profiles() -> dict[str, Path]:
    return {name: template_dir() / "params" / f"{name}.yaml" for name in _PROFILES}


def is_address(location: str) -> bool:
    return location.startswith(("http://", "https://"))


def find_params(name: str | Path, beside: Path = Path()) -> Path:
    """Return the file that a profile's name, or a path, stands for."""
    if str(name) in profiles():
        return profiles()[str(name)]
    path = beside / Path(name).expanduser()
    if not path.is_file():
        others = [*profiles(), *(str(other) for other in path.parent.glob("*.y*ml"))]
        raise InputError(f"'{name}' is no profile and no params file. {nearest(str(name), others)}")
    return path


def load_params(source: str | Path | Mapping[str, Any]) -> Params:
    """Load a profile, a YAML file, or a mapping of the same shape."""
    if isinstance(source, Mapping):
        where, settings = "params", _extend(_copy(source), Path(), "params", ())
    else:
        path = find_params(source)
        where, settings = str(path), _read(path, ())
    try:
        return Params.model_validate(settings)
    except ValidationError as error:
        problems = dict.fromkeys(describe_problem(problem, settings) for problem in error.errors())
        raise InputError("\n".join(f"{where}: {problem}" for problem in problems)) from None


def _read(path: Path, chain: tuple[Path, ...]) -> dict[str, Any]:
    if path.resolve() in chain:
        raise InputError(f"{path}: 'extends' leads back to this file")
    settings = read_yaml(path)
    if not isinstance(settings, dict):
        raise InputError(f"{path}: expected keys and values, starting with 'extends: quick'")
    settings = _copy(settings)
    settings.setdefault("name", re.sub(r"[^\w.+-]+", "_", path.stem))
    return _extend(settings, path.parent, str(path), (*chain, path.resolve()))


def _extend(
    settings: dict[str, Any], folder: Path, where: str, chain: tuple[Path, ...]
) -> dict[str, Any]:
    corpus = settings.get("corpus")
    if isinstance(corpus, dict) and isinstance(corpus.get("labels_file"), str):
        corpus["labels_file"] = {"path": corpus["labels_file"]}
    for section, key, ending in (("annotation", "database", ""), ("compute", "scheduler", ".json")):
        group = settings.get(section)  # these files need not exist yet
        if (
            isinstance(group, dict)
            and isinstance(group.get(key), str)
            and group[key].endswith(ending)
        ):
            group[key] = str((folder / Path(group[key]).expanduser()).resolve())
    _find_own_modules(settings.get("models"), folder)
    _resolve_paths(settings, folder, where)
    base = {}
    if "extends" in settings:
        try:
            parent = find_params(str(settings.pop("extends")), folder)
        except InputError as error:
            raise InputError(f"{where}: extends: {error}") from None
        base = _read(parent, chain)
    for key in settings:
        if nearest(str(key), ["extends", *Params.model_fields]) == "Did you mean 'extends'?":
            raise InputError(f"{where}: unknown key '{key}'. Did you mean 'extends'?")
    for name in leave_openi(base, settings):
        _forget(base, "tasks", name)
        del base["tasks"][name]
    for section in ("tasks", "embeddings", "labels"):
        changes = settings.get(section)
        for name, change in changes.items() if isinstance(changes, dict) else ():
            if change is None:
                _forget(base, section, name)
    return _merge(base, settings, (), where)


def _find_own_modules(models: Any, folder: Path) -> None:
    """An estimator's module may lie beside the params file, where Python would not look."""
    for model in models.values() if isinstance(models, dict) else ():
        if isinstance(model, dict) and isinstance(model.get("estimator"), str):
            module = re.split("[.:]", model["estimator"])[0]
            if (folder / f"{module}.py").is_file() or (folder / module / "__init__.py").is_file():
                model.setdefault("folder", ".")


def _forget(base: dict[str, Any], section: str, name: str) -> None:
    """Removing a declaration also removes the inherited settings that name it."""
    if section == "labels":
        if name in (named := (base.get("few_labels") or {}).get("labels") or []):
            named.remove(name)
        (base.get("few_labels") or {}).get("tasks", {}).pop(name, None)
        return
    for model in filter(None, base.get("models", {}).values()):
        overrides = [dict(o) for o in model.get("overrides", []) if o.get(section) != [name]]
        for override in overrides:
            override[section] = [other for other in override.get(section, []) if other != name]
        model["overrides"] = overrides
    concepts, few = base.get("concepts", {}), base.get("few_labels") or {}
    users = [
        *base.get("tasks", {}).values(),
        *concepts.get("corpora", {}).values(),
        concepts.get("checkpoints") or {},
        few,
        *few.get("tasks", {}).values(),
        base.get("memorisation") or {},
    ]
    if section == "embeddings":
        for model, names in few.get("few_only", {}).items():
            few["few_only"][model] = [other for other in names if other != name]
    for user in users if section == "embeddings" else base.get("embeddings", {}).values():
        if user.get(section):
            user[section] = [other for other in user[section] if other != name]


def _copy(value: Any) -> Any:
    """Copy nested mappings, so that two uses of one YAML anchor no longer share an object."""
    return {k: _copy(v) for k, v in value.items()} if isinstance(value, Mapping) else value


def _strings(node: Any, keys: tuple[str, ...], place: str = "") -> Iterator[tuple[Any, str, str]]:
    """Yield the mapping, key and dotted name of each string under these keys."""
    if not isinstance(node, dict):
        return
    for key in list(node) if keys[0] == "*" else [keys[0]]:
        if len(keys) > 1:
            yield from _strings(node.get(key), keys[1:], f"{place}{key}.")
        elif isinstance(node.get(key), str):
            yield node, key, f"{place}{key}"


def _paths(settings: dict[str, Any]) -> Iterator[tuple[Any, str, str]]:
    for keys in _PATH_KEYS:
        for node, key, name in _strings(settings, keys):
            if not (key in ("options", "weights") and is_address(node[key])):
                yield node, key, name


def _resolve_paths(settings: dict[str, Any], folder: Path, where: str) -> None:
    """Make each path absolute, from the folder of its params file, and see that it exists."""
    for node, key, name in _paths(settings):
        path = (folder / Path(node[key]).expanduser()).resolve()
        if not path.exists():
            hint = "an address goes under 'url'" if is_address(node[key]) else "correct the path"
            raise InputError(f"{where}: {name}: {path} does not exist; {hint}")
        node[key] = str(path)
    for node, key, _ in _strings(settings, _NAME_MODEL):
        if node[key] and (path := folder / Path(node[key]).expanduser()).is_dir():
            node[key] = str(path.resolve())


def without_paths(settings: dict[str, Any]) -> dict[str, Any]:
    """Return the settings as they would be wherever the user's files lay."""
    settings = _copy(settings)
    for node, key, _ in (*_paths(settings), *_strings(settings, _NAME_MODEL)):
        if Path(node[key]).is_absolute():
            node[key] = "a path"
    return settings


def _merge(
    base: dict[str, Any], over: dict[str, Any], at: tuple[str, ...], where: str
) -> dict[str, Any]:
    """Mappings merge key by key; other values replace; null removes a declaration."""
    merged = dict(base)
    for key, value in over.items():
        inherited = base.get(key)
        if value is None and (
            at in _DECLARATIONS or (at == ("models",) and key not in CLASSIFIERS)
        ):
            if key not in base:
                place = ".".join(at)
                raise InputError(f"{where}: {place}: no '{key}' to remove. {nearest(key, base)}")
            del merged[key]
        elif isinstance(value, dict):
            inherited = inherited if isinstance(inherited, dict) else {}
            if at == ("embeddings",) and key not in base and "method" not in value:
                raise InputError(
                    f"{where}: embeddings.{key}: a new embedding needs a 'method'. "
                    f"Or is it a change to a declared one? {nearest(str(key), base)}"
                )
            if any(value.get(k, inherited.get(k)) != inherited.get(k) for k in _WHAT_IT_IS):
                inherited = {}
            merged[key] = _merge(inherited, value, (*at, key), where)
        else:
            merged[key] = value
    return merged


def describe_problem(problem: ErrorDetails, settings: Any) -> str:
    """Word one of pydantic's errors in terms of the keys that the user wrote."""
    keys, node = [], settings
    for key in problem["loc"]:
        node = dict(enumerate(node)) if isinstance(node, list) else node
        if isinstance(node, dict) and key in node:
            keys.append(str(key))
            node = node[key]
    context: dict[str, Any] = problem.get("ctx", {})
    if problem["type"] == "missing":
        message = f"the key '{problem['loc'][-1]}' is missing"
    elif problem["type"] == "value_error":
        message = str(context["error"])
    elif problem["type"] in ("literal_error", "union_tag_invalid"):
        given = str(context.get("tag", problem["input"]))
        choices = re.findall(r"'([^']+)'", context.get("expected_tags") or context["expected"])
        message = f"'{given}' is not known. {nearest(given, choices)}"
    elif problem["type"] == "string_pattern_mismatch" and problem["loc"][-1] == "estimator":
        message = f"'{problem['input']}' is no import path, such as sklearn.svm.LinearSVC"
    elif problem["type"] == "string_pattern_mismatch":
        message = f"'{problem['input']}' cannot be a name; use letters, digits and _ . + -"
    else:
        message = f"{problem['msg'].removeprefix('Input ')} (it is {problem['input']!r:.200})"
    return f"{'.'.join(keys)}: {message}" if keys else message
