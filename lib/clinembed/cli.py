"""The command line. Each command imports what it needs, so that `--help` answers at once."""

import argparse
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from clinembed import __version__
from clinembed.errors import InputError, Unavailable, failed_write, is_disk_full, refused_access
from clinembed.jobs.workers import Terminated, interrupted_by_sigterm

if TYPE_CHECKING:
    from clinembed.study.study import Study


def _study(args: argparse.Namespace) -> "Study":
    from clinembed.params.loading import load_params
    from clinembed.study.scaffold import PARAMS_FILE

    params = load_params(args.params or (PARAMS_FILE if Path(PARAMS_FILE).is_file() else "quick"))

    from clinembed.study.study import open_study

    return open_study(params, args.output, args.data_dir, args.offline)


def _run(args: argparse.Namespace) -> int:
    study = _study(args)
    if args.dry_run:
        from clinembed.study.inputs import describe

        print("\n".join(describe(study)))
        return 0
    from clinembed.study.publishing import Folders
    from clinembed.study.runner import run_study

    return run_study(study, Folders(args.output, study.params.name), args.only)


def _init(args: argparse.Namespace) -> None:
    from clinembed.study.scaffold import PARAMS_FILE, init_study, update_study

    if args.update:
        print(update_study(args.folder))
        return
    init_study(args.folder)
    print(f"Edit {args.folder / PARAMS_FILE}, then run `clinembed run` in that folder.")


def _fetch(args: argparse.Namespace) -> int:
    from clinembed.study.inputs import gather

    study = _study(args)
    failures = gather(study.params, study.everything(), args.folder, study.jobs.context)
    for failure in failures:
        print(f"error: {failure}", file=sys.stderr)
    if not failures:
        print(f"Copy {args.folder} across, and run with --offline --data-dir {args.folder}")
    return 1 if failures else 0


def _review(args: argparse.Namespace) -> None:
    from clinembed.corpus.reviewing import write_review

    print(write_review(_study(args), args.output, args.top, args.every))


def _pretrain(args: argparse.Namespace) -> None:
    from clinembed.embeddings.contextual.pretraining import pretrain_together

    if outcome := pretrain_together(_study(args), args.embedding):
        print(outcome)


def _check(args: argparse.Namespace) -> int:
    from clinembed.study.check import check_machine

    return check_machine(args.device)


def _annotations_import(args: argparse.Namespace) -> None:
    from clinembed.annotation.exchange import import_answers

    options = (args.label, args.annotator, args.chosen, args.skip_unknown)
    print(import_answers(_study(args), args.file, *options, args.question, args.empty_is_negative))


def _annotations_export(args: argparse.Namespace) -> None:
    from clinembed.annotation.exchange import export_answers

    print(export_answers(_study(args), args.file, args.label, args.draw))


def _export(args: argparse.Namespace) -> None:
    from clinembed.apply.model_folder import load_header
    from clinembed.study.exporting import export_by_name, leave_settings
    from clinembed.study.publishing import Folders
    from clinembed.study.scaffold import PARAMS_FILE

    study = _study(args)
    to = args.to or Folders(args.output, study.params.name)
    folder = export_by_name(study, args.task, args.model, args.embedding, to)
    if args.to and Path(Path(args.params or PARAMS_FILE).name).is_file():
        leave_settings(study, load_header(folder), Path())  # --output may be elsewhere
    print(f"Wrote {folder}")


def _predict(args: argparse.Namespace) -> None:
    from clinembed.apply.predict import predict_file

    _reclaim_paths(args)
    options = (args.text_column, args.id_column, args.sheet, args.repeated_ids)
    further = (args.evidence, args.workers, args.cut_texts)
    by_patient = (args.by_patient, args.patient_column, args.date_column)
    print(
        predict_file(args.model, args.file, args.output, *options, *further, args.keep, *by_patient)
    )


def _validate(args: argparse.Namespace) -> None:
    from clinembed.apply.reading import Options
    from clinembed.apply.validation import validate
    from clinembed.apply.validation_output import publish

    _reclaim_paths(args)
    options = Options(
        args.text_column,
        args.id_column,
        args.sheet,
        args.repeated_ids,
        args.patient_column,
        cut_texts=args.cut_texts,
    )
    validation = validate(args.model, args.file, options, args.label_column, args.by, args.workers)
    print(publish(validation, args.output))


def _survey_write(args: argparse.Namespace) -> None:
    from clinembed.intrinsic.review_sheet import read_review_sheet
    from clinembed.intrinsic.survey import write_dictionary
    from clinembed.readers.prompts import read_prompts

    pairs = read_review_sheet(args.pairs) if args.pairs else None
    prompts = read_prompts(args.prompts, need_answers=False) if args.prompts else None
    write_dictionary(pairs, prompts, args.output)
    print(f"Wrote {args.output}. Upload it to REDCap, and keep it: reading the replies needs it.")


def _survey_read(args: argparse.Namespace) -> None:
    from clinembed.intrinsic.survey import read_survey, write_benchmark

    survey = read_survey(args.export, args.dictionary, args.unfinished)
    print(survey.responses)
    for path in write_benchmark(survey, args.output):
        print(f"Wrote {path}")


def _add_study_arguments(parser: argparse.ArgumentParser, output: Path) -> None:
    parser.add_argument(
        "params",
        nargs="?",
        metavar="PROFILE_OR_YAML",
        help="findings, pathology, quick, full, paper or a params file "
        "(default: ./study.yaml, else quick)",
    )
    parser.add_argument(
        "--output", type=Path, default=output, metavar="DIR", help="where results are written"
    )
    parser.add_argument("--data-dir", type=Path, metavar="DIR", help="look here before downloading")
    parser.add_argument("--offline", action="store_true", help="open no connection")


def _add_list(parser: argparse.ArgumentParser, flag: str, metavar: str, help: str) -> None:
    parser.add_argument(flag, nargs="+", action="extend", default=[], metavar=metavar, help=help)


def _add_applying_arguments(parser: argparse.ArgumentParser) -> None:
    # Optional to argparse only: see `_reclaim_paths`.
    parser.add_argument("model", type=Path, metavar="MODEL").required = False
    parser.add_argument("file", type=Path, metavar="FILE").required = False
    _add_list(parser, "--text-column", "NAME", "default: the columns that the study read")
    parser.add_argument("--id-column", metavar="NAME")
    parser.add_argument("--sheet", metavar="NAME", help="of a workbook, or all")
    parser.add_argument(
        "--repeated-ids",
        choices=["refuse", "first", "last", "join"],
        help="for rows that share an id",
    )
    parser.add_argument(
        "--cut-texts", choices=["refuse", "keep"], help="for texts that were cut at one length"
    )
    parser.add_argument("--workers", type=int, metavar="N", help="default: one for each core")


def _reclaim_paths(args: argparse.Namespace) -> None:
    """In `--text-column NAME MODEL FILE`, argparse takes the two paths for names of columns."""
    paths = [path for path in (args.model, args.file) if path]
    if len(args.text_column) + len(paths) < 3 and len(paths) < 2:
        raise InputError("give the model's folder and the file of reports, before any option")
    taken = [Path(args.text_column.pop()) for _ in range(2 - len(paths))][::-1]
    model_first = not paths or not (taken and (taken[0] / "model.json").is_file())
    args.model, args.file = paths + taken if model_first else taken + paths


def _parser(output: Path) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="clinembed", description="Compare text representations on clinical reports."
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    run = commands.add_parser("run", help="run a study and write its report")
    _add_study_arguments(run, output)
    run.add_argument(
        "--only",
        nargs="+",
        action="extend",
        default=[],
        metavar="NOTEBOOK",
        help="the start of its name",
    )
    run.add_argument("--dry-run", action="store_true", help="list the jobs and what is missing")
    run.set_defaults(command=_run)

    init = commands.add_parser("init", help="start a study with its own notebooks and params")
    init.add_argument("folder", type=Path, metavar="DIR")
    init.add_argument(
        "--update", action="store_true", help="bring this version's chapters, and keep the earlier"
    )
    init.set_defaults(command=_init)

    fetch = commands.add_parser("fetch", help="gather a study's data and models, for --offline")
    fetch.add_argument("folder", type=Path, metavar="DIR")
    _add_study_arguments(fetch, output)
    fetch.set_defaults(command=_fetch)

    review = commands.add_parser("review", help="list what de-identification replaces and may miss")
    _add_study_arguments(review, output)
    review.add_argument(
        "--top", type=int, default=200, metavar="N", help="strings of each kind (default: 200)"
    )
    review.add_argument("--every", type=int, default=1, metavar="N", help="read one report in N")
    review.set_defaults(command=_review)

    pretrain = commands.add_parser("pretrain", help="pre-train one encoder, as under accelerate")
    pretrain.add_argument("embedding", metavar="EMBEDDING")
    _add_study_arguments(pretrain, output)
    pretrain.set_defaults(command=_pretrain)

    check = commands.add_parser("check", help="try each architecture on this machine's device")
    check.add_argument("--device", choices=["auto", "cuda", "mps", "cpu"], default="auto")
    check.set_defaults(command=_check)

    annotations = commands.add_parser("annotations", help="exchange answers with other tools")
    ways = annotations.add_subparsers(required=True, metavar="STEP")
    inward = ways.add_parser(
        "import", help="add answers from CSV, Prodigy, Label Studio or doccano"
    )
    outward = ways.add_parser("export", help="write .jsonl for Prodigy, or .json for Label Studio")
    for way, command in ((inward, _annotations_import), (outward, _annotations_export)):
        way.add_argument("file", type=Path, metavar="FILE")
        _add_study_arguments(way, output)
        way.add_argument("--label", metavar="NAME", help="the one label that is meant")
        way.set_defaults(command=command)
    inward.add_argument("--annotator", metavar="NAME", help="default: as the file says")
    inward.add_argument(
        "--chosen", choices=["random", "uncertain"], help="how the reports were picked"
    )
    inward.add_argument("--skip-unknown", action="store_true", help="allow texts from elsewhere")
    inward.add_argument("--question", metavar="NAME", help="the question that answers --label")
    inward.add_argument(
        "--empty-is-negative",
        action="store_true",
        help="take a text with no class in doccano for a negative",
    )
    outward.add_argument("--draw", type=int, metavar="N", help="write N random reports to label")

    export = commands.add_parser("export", help="refit one of a study's models on all labels")
    _add_study_arguments(export, output)
    export.add_argument("--task", help="a task, a concept corpus, or all (default: the first task)")
    export.add_argument("--model", help="such as bilstm (default: the recommended one)")
    export.add_argument("--embedding", help="such as word2vec (default: the model's best)")
    export.add_argument("--to", type=Path, metavar="DIR", help="default: models/STUDY/TASK")
    export.set_defaults(command=_export)

    predict = commands.add_parser("predict", help="apply an exported model to a file of reports")
    _add_applying_arguments(predict)
    predict.add_argument("--output", type=Path, required=True, metavar="FILE")
    predict.add_argument(
        "--evidence", action="store_true", help="add the de-identified sentence behind a positive"
    )
    _add_list(predict, "--keep", "COLUMN", "copy these columns into the output")
    predict.add_argument(
        "--by-patient", type=Path, metavar="FILE", help="also write a row for each patient"
    )
    for role in ("patient", "date"):
        predict.add_argument(f"--{role}-column", metavar="NAME", help="for --by-patient")
    predict.set_defaults(command=_predict)

    validate = commands.add_parser("validate", help="score an exported model on a labelled file")
    _add_applying_arguments(validate)
    validate.add_argument(
        "--output", type=Path, default=Path("validation"), metavar="DIR", help="default: validation"
    )
    _add_list(validate, "--by", "COLUMN", "also score each subgroup of these columns")
    _add_list(validate, "--label-column", "LABEL=COLUMN", "where this file holds a label")
    validate.add_argument(
        "--patient-column", metavar="NAME", help="widens the intervals for repeated patients"
    )
    validate.set_defaults(command=_validate)

    survey = commands.add_parser("survey", help="ask clinicians to rate pairs and fill in prompts")
    steps = survey.add_subparsers(required=True, metavar="STEP")
    write = steps.add_parser("write", help="write a REDCap data dictionary")
    write.add_argument("--pairs", type=Path, metavar="FILE", help="the edited review sheet")
    write.add_argument("--prompts", type=Path, metavar="FILE")
    write.add_argument("--output", type=Path, required=True, metavar="FILE")
    write.set_defaults(command=_survey_write)
    read = steps.add_parser("read", help="turn the replies into pairs.csv and prompts.csv")
    read.add_argument("export", type=Path, metavar="EXPORT")
    read.add_argument("--dictionary", type=Path, metavar="FILE")
    read.add_argument("--unfinished", choices=["drop", "keep"], default="drop")
    read.add_argument("--output", type=Path, required=True, metavar="DIR")
    read.set_defaults(command=_survey_read)
    return parser


def main(argv: Sequence[str] | None = None, output: Path = Path()) -> int:
    """Return the exit status: 0, 1 for a failure, 2 for bad input, 130 or 143 if stopped."""
    args = _parser(output).parse_args(argv)
    if getattr(args, "offline", False):
        os.environ["HF_HUB_OFFLINE"] = "1"  # the hub's client reads it once, when it is imported

    from clinembed.jobs.scheduler import JobFailed
    from clinembed.jobs.workers import QUIET_LIBRARIES

    os.environ.update(QUIET_LIBRARIES)
    try:
        with interrupted_by_sigterm():
            return args.command(args) or 0
    except (InputError, Unavailable, JobFailed, OSError) as error:
        cause = refused_access(error) or error
        if isinstance(error, OSError) and is_disk_full(error):
            place = error.filename2 or error.filename or getattr(args, "output", "a file")
            cause = failed_write(place, error)
        print(f"error: {cause}", file=sys.stderr)
        return 2 if isinstance(cause, InputError | Unavailable) else 1
    except KeyboardInterrupt as interrupt:
        print("Interrupted. Finished jobs are kept; run again to go on.", file=sys.stderr)
        return 143 if isinstance(interrupt, Terminated) else 130
