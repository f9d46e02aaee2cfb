"""Text that is read in blocks gives the same lines and records wherever the blocks end."""

import json

from hypothesis import given
from hypothesis import strategies as st

from clinembed.readers.decoding import lines_of
from clinembed.readers.json_records import json_records


def cut(text, size):
    return (text[at : at + size] for at in range(0, len(text), size))


@given(st.text("a\r\n", max_size=30), st.integers(1, 5))
def test_lines_do_not_depend_on_where_blocks_end(text, size):
    assert list(lines_of(cut(text, size), "")) == text.splitlines(keepends=True)


VALUES = st.sampled_from(["", '"é}\\' * 80, 1234567, -1.5e-30, None, True, [[1.5] * 70]])


@given(st.lists(st.dictionaries(st.sampled_from("abc"), VALUES, max_size=4)), st.integers(1, 300))
def test_nor_do_json_objects(records, size):
    for text in ("\n".join(map(json.dumps, records)), json.dumps(records, indent=1)):
        assert list(json_records(cut(text, size), "")) == list(enumerate(records, start=1))
