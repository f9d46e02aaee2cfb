"""A validation for its readers: on the terminal, as CSV files, and as one page."""

import base64
import io
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib as mpl
import pandas as pd
from jinja2 import Environment, PackageLoader
from matplotlib.figure import Figure

from clinembed import __version__, words
from clinembed.apply import validation_tables as tables
from clinembed.apply.validation import Validation
from clinembed.errors import InputError
from clinembed.files import replacing, writing
from clinembed.page.style import BLUE, GREY, use_style
from clinembed.page.tables import cell_text, to_html
from clinembed.readers.writing import check_replaceable, dump_rows, not_replaced, with_columns
from clinembed.stats.diagnostics import SCORES, SMALLEST

PAGE = "validation.html"
_FOOTER = b"<footer>clinembed "
_HEADINGS = {"ppv": "PPV", "npv": "NPV", "brier": "Brier score", "by": "Column"}
_COUNTS = ("true_positives", "false_negatives", "false_positives", "true_negatives")
_UNSCORED = ("unlabelled", "without_text", "skipped")
_LATER_COLUMNS = ("skipped", "weighted")  # which a validation of 0.2.0 lacks


class _Section(NamedTuple):
    title: str
    caption: str
    tables: list[pd.DataFrame]
    figures: Sequence[tuple[str, str]] = ()  # a label, and its PNG in base 64


def _worded(frame: pd.DataFrame, columns: Sequence[str]) -> pd.DataFrame:
    shown, rows = {}, frame.to_dict("records")
    for column in columns:
        heading = _HEADINGS.get(column) or words.capital(column.replace("_", " "))
        shown[heading] = [
            words.estimate(row, column) if f"{column}_low" in row else cell_text(row[column])
            for row in rows
        ]
    return pd.DataFrame(shown)


def _calibration_figure(label: str, bins: pd.DataFrame) -> str:
    with mpl.rc_context():
        use_style(literal_dollars=True)
        axes = (figure := Figure(figsize=(3.2, 3.2))).subplots()
        axes.plot([0, 1], [0, 1], color=GREY, linestyle="--", linewidth=1)
        axes.vlines(bins["probability"], bins["observed_low"], bins["observed_high"], color=BLUE)
        axes.plot(bins["probability"], bins["observed"], "o", color=BLUE)
        axes.set(title=label, xlabel="Mean probability", ylabel="Observed share of positives")
        figure.savefig(png := io.BytesIO(), format="png", dpi=200)
    return base64.b64encode(png.getvalue()).decode()


def _frames(validation: Validation) -> dict[str, pd.DataFrame]:
    whole = pd.DataFrame(map(tables.agreement, validation.judged), columns=tables.AGREEMENT_COLUMNS)
    if not (judged := [one for one in validation.judged if not one.number]):
        return {"agreement": whole}
    cells = {one.name: tables.confusion_matrix(one).stack() for one in judged}
    subgroups = [tables.subgroup_scores(judged, by) for by in judged[0].subgroups]
    frames = {
        "scores": pd.concat(map(tables.scores, judged)),
        "confusion": pd.concat(cells, names=["label"]).rename("reports").reset_index(),
        "calibration": pd.concat(map(tables.calibration, judged)),
        "agreement": whole,
    }
    return frames | ({"subgroups": pd.concat(subgroups)} if subgroups else {})


def _sections(validation: Validation, frames: dict[str, pd.DataFrame]) -> list[_Section]:
    sections = _class_sections(validation, frames) if "scores" in frames else []
    shown = {
        "Numbers": (
            "The shares that are exactly right and within the tolerance, with “not stated” as an "
            "answer, and the median error where both give a value.",
            ["exact", "exact_if_stated", "within", "median_error", "tolerance", "unit"],
        ),
        "Ordered classes": ("Kappa has quadratic weights.", ["weighted_kappa"]),
        "What a person must still read": (
            "The share of reports that is not marked for review, and the accuracy among those.",
            ["unread", "unread_accuracy"],
        ),
    }
    for title, (caption, columns) in shown.items():
        if len(rows := frames["agreement"].dropna(subset=columns[0])):
            table = _worded(rows, ["label", "reports", *columns])
            sections.append(_Section(title, caption, [table]))
    return sections


def _class_sections(validation: Validation, frames: dict[str, pd.DataFrame]) -> list[_Section]:
    scores, bins, matrices = frames["scores"], frames["calibration"], []
    caption = "Each with its 95% interval. Prevalence is the share of reports that are positive."
    if scores["weighted"].any():
        caption += " Weighted scores have the intervals of Fay and Feuer."
    for one in (one for one in validation.judged if not one.number):
        matrix = tables.confusion_matrix(one).add_prefix("Predicted ")
        matrices.append(matrix.rename_axis(f"True {one.name}").reset_index())
        if one.classes:
            accuracy = words.estimate(tables.scores(one).iloc[0], "accuracy")
            caption += f" Each class of {one.name} is set against the rest; accuracy is {accuracy}."
    ranges = [f"{a:g} to {b:g}" for a, b in zip(bins["bin_start"], bins["bin_end"], strict=True)]
    sections = [
        _Section("Scores", caption, [_worded(scores, ["label", *SCORES, "prevalence"])]),
        _Section(
            "Counts",
            "Reports that are unlabelled, without text or otherwise skipped are in no score.",
            [_worded(scores, ["label", "reports", *_COUNTS, *_UNSCORED])],
        ),
        _Section("Confusion matrices", "Reports, by true label and by prediction.", matrices),
        _Section(
            "Calibration",
            "In a calibrated model, the observed share of positives equals the mean probability.",
            [
                _worded(
                    bins.assign(bin=ranges), ["label", "bin", "reports", "probability", "observed"]
                ),
                _worded(scores, ["label", "brier"]),
            ],
            [
                (str(label), _calibration_figure(str(label), own))
                for label, own in bins.groupby("label", sort=False)
            ],
        ),
    ]
    for by, rows in frames["subgroups"].groupby("by", sort=False) if "subgroups" in frames else ():
        table = _worded(rows, ["label", "subgroup", "reports", "positives", *SCORES])
        table.loc[rows["suppressed"].to_numpy(), "Reports"] = "suppressed"
        caption = (
            f"Values that fewer than {SMALLEST} reports have are pooled. A subgroup with 1 to "
            f"{SMALLEST - 1} positives or negatives is suppressed, and so are enough others that "
            "subtraction cannot give its counts."
        )
        sections.append(_Section(f"Scores by {by}", caption, [table]))
    return sections


def _write(folder: Path, page: str, frames: dict[str, pd.DataFrame], source: Path) -> None:
    """Replace an earlier validation's files, once all the new ones are written."""
    with writing(target := folder / PAGE):
        if target.exists() and not (target.is_file() and _FOOTER in target.read_bytes()):
            raise not_replaced(target)
    headers = {"subgroups": tables.SUBGROUP_COLUMNS} | {n: list(f) for n, f in frames.items()}
    for name in ("scores", "confusion", "calibration"):
        if name not in frames and (target := folder / f"{name}.csv").exists():
            raise InputError(
                f"{target} would pass for a part of this validation; give another --output"
            )
    for name, columns in headers.items():
        if (target := folder / f"{name}.csv").resolve() == source.resolve():
            raise InputError(f"--output: {source} would be overwritten; give another folder")
        check_replaceable(target, with_columns(columns, _LATER_COLUMNS))
    with ExitStack() as stack:
        stack.enter_context(replacing(folder / PAGE)).write_bytes(page.encode())
        for name, frame in frames.items():
            partial = stack.enter_context(replacing(folder / f"{name}.csv", private=True))
            dump_rows(partial, [list(frame), *frame.itertuples(index=False)])
    if "subgroups" not in frames:  # an earlier run's would pass for ours
        with writing(target := folder / "subgroups.csv"):
            target.unlink(missing_ok=True)


def publish(validation: Validation, folder: Path) -> str:
    """Write the tables and the page, and return the same as text."""
    frames = _frames(validation)
    sections = _sections(validation, frames)
    model, file = validation.model.resolve().name, validation.file.name
    opening = (
        f"The model “{model}” on {file}, which holds {words.counted(validation.reports, 'report')}."
    )
    pages = Environment(loader=PackageLoader("clinembed.page"), autoescape=True)
    content: dict[str, Any] = {"opening": opening, "notes": validation.notes, "sections": sections}
    page = pages.get_template(PAGE).render(content, to_html=to_html, version=__version__)
    _write(folder, page, frames, validation.file)

    paragraphs = ["\n".join([opening, *validation.notes])]
    for section in sections:
        paragraphs.append(f"{section.title}. {section.caption}")
        # A terminal may show nothing but ASCII.
        paragraphs += [t.replace(words.BLANK, "-").to_string(index=False) for t in section.tables]
    written = words.listing([PAGE, *(f"{name}.csv" for name in frames)])
    return "\n\n".join([*paragraphs, f"Wrote {written} in {folder}."])
