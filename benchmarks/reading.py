"""Reports a second that the readers give, decoded, in each format. Times are processor seconds."""

import argparse
import base64
import json
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from clinembed import read_reports

LINES = ["FINDINGS: The heart is normal in size, and the lungs are clear with no effusion."] * 8
TEXT = "\n".join(LINES)


def message(number: int) -> str:
    head = ["MSH|^~\\&|RIS||||20200102||ORU^R01|1|P|2.5", "PID|1||7", f"OBR|1||{number}|1^CHEST"]
    return "\r".join([*head, *(f"OBX|1|TX|GDT||{line}||||||F" for line in LINES), ""])


def resource(number: int) -> str:
    form = {"contentType": "text/plain", "data": base64.b64encode(TEXT.encode()).decode()}
    return json.dumps({"resourceType": "DiagnosticReport", "id": number, "presentedForm": [form]})


def write(folder: Path, size: int) -> Iterator[Path]:
    table = pd.DataFrame({"id": range(size), "mrn": 7, "date": "2020-01-02", "text": TEXT})
    rtf = "{\\rtf1\\ansi " + "\\par ".join(LINES) + "}"
    contents = {
        "plain.csv": table.to_csv(index=False),
        "plain.jsonl": table.to_json(orient="records", lines=True),
        "copy.tsv": table.assign(text="\\n".join(LINES)).to_csv(index=False, sep="\t"),
        "rtf.csv": table.assign(text=rtf).to_csv(index=False),
        "oru.hl7": "".join(map(message, range(size))),
        "fhir.ndjson": "\n".join(map(resource, range(size))),
    }
    for name, content in contents.items():
        (folder / name).write_text(content, encoding="utf-8", newline="")
        yield folder / name


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reports", type=int, default=5000)
    size = parser.parse_args().reports
    with tempfile.TemporaryDirectory() as folder:
        for path in write(Path(folder), size):
            start = time.process_time()
            reports = read_reports(path)
            seconds = time.process_time() - start
            print(f"{path.name:12} {size / seconds:8,.0f}  right: {set(reports['text']) == {TEXT}}")


if __name__ == "__main__":
    main()
