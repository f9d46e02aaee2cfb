"""Reading YAML strictly, and in bounded time and memory."""

from pathlib import Path
from typing import Any

import yaml

from clinembed.errors import InputError

MAX_DEPTH = 50
MAX_REPEATED = 1_000_000  # the characters that all of a file's aliases may stand for


def read_yaml(path: Path) -> Any:
    try:
        return yaml.load(path.read_bytes(), _Loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        kind = "" if isinstance(error, _Refused) else "not valid YAML: "
        raise InputError(f"{path}, line {line}: {kind}{error.problem}") from None
    except yaml.YAMLError:
        raise InputError(f"{path}: cannot be read as text; save it as UTF-8") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


class _Refused(yaml.MarkedYAMLError):
    def __init__(self, problem: str, mark: Any) -> None:
        super().__init__(problem=problem, problem_mark=mark)


class _Loader(yaml.SafeLoader):
    def __init__(self, stream: bytes) -> None:
        super().__init__(stream)
        self._depth = self._repeated = 0
        # Of each finished node, with its aliases written out.
        self._characters: dict[yaml.Node, int] = {}
        self._levels: dict[yaml.Node, int] = {}

    def compose_node(self, parent: Any, index: Any) -> Any:
        event = self.peek_event()
        self._depth += 1
        self._check_depth(self._depth, event.start_mark)
        node: Any = super().compose_node(parent, index)
        self._depth -= 1
        if isinstance(event, yaml.AliasEvent):
            self._check_alias(node, event)
        elif isinstance(node, yaml.ScalarNode):
            self._characters[node], self._levels[node] = len(node.value) + 1, 1
        else:
            pairs = isinstance(node, yaml.MappingNode)
            parts = [part for pair in node.value for part in pair] if pairs else node.value
            self._characters[node] = 1 + sum(self._characters[part] for part in parts)
            self._levels[node] = 1 + max((self._levels[part] for part in parts), default=0)
        return node

    def _check_depth(self, depth: int, mark: Any) -> None:
        if depth > MAX_DEPTH:
            raise _Refused(
                f"values are nested more than {MAX_DEPTH} deep; check the brackets and indents",
                mark,
            )

    def _check_alias(self, node: yaml.Node, alias: yaml.AliasEvent) -> None:
        if node not in self._characters:
            raise _Refused(
                f"the alias *{alias.anchor} is inside the value that it stands for; remove it",
                alias.start_mark,
            )
        self._check_depth(self._depth + self._levels[node], alias.start_mark)
        self._repeated += self._characters[node]
        if self._repeated > MAX_REPEATED:
            raise _Refused(
                f"the aliases stand for more than {MAX_REPEATED:,} characters; use fewer of them",
                alias.start_mark,
            )

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        """PyYAML chooses a type by a value's looks, and lets Python fail on 2021-02-30."""
        try:
            return super().construct_object(node, deep)
        except (ValueError, KeyError, IndexError, AttributeError):
            kind = "date" if node.tag.endswith("timestamp") else "value"
            raise _Refused(
                f"'{node.value:.40}' is no possible {kind}; correct it, or put it in quotation "
                "marks if it is text",
                node.start_mark,
            ) from None

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        """YAML lets the last of two equal keys win in silence, and reads the code 042 as 34."""
        seen = set()
        for key, value in node.value if isinstance(node, yaml.MappingNode) else ():
            if key.value in ("codes", "classes") and isinstance(value, yaml.CollectionNode):
                for item in value.value:
                    (item[0] if isinstance(item, tuple) else item).tag = "tag:yaml.org,2002:str"
            if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                if key.value in seen:
                    problem = f"'{key.value}' is given twice; keep one"
                    raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)
