"""Replay annotation on twelve findings of Open-i, and time the desk.

    python benchmarks/annotation.py replay [--random-share 0] [--findings NAME ...]
    python benchmarks/annotation.py speed [--answers 400] [--joined 2 8]

`replay` sets each of five folds aside, and has Open-i's codes answer the real queue on the rest.
A new evidence model learns from those answers alone. Its F1 is pooled over the folds set aside.

`speed` times the widget's kernel from an answer to the next report, the write to disk included.
Open-i has too few reports for its pool, so each report there is `--joined` of them in a row.
"""

import argparse
import itertools
import json
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from sklearn.metrics import f1_score

from clinembed import open_study
from clinembed.annotation.annotating import annotate
from clinembed.annotation.queue import Question, Queue, Rules
from clinembed.classification.models.evidence.odds import Floats
from clinembed.corpus.answers import ACCEPT, DRAWS, REJECT, Answers
from clinembed.corpus.folds import Rows
from clinembed.jobs.job import Context
from clinembed.params.corpus import Annotation
from clinembed.readers.reports import text_digest
from findings import FINDINGS, KEYWORDS, Reports, evidence, part, rule, show

BUDGETS = (50, 100, 200)
POOL = 5000


def ask(reports: Reports, name: str, pool: Rows, random_share: float) -> list[Question]:
    """The questions that the queue puts, one at a time. Their `report` is a row of `reports`."""
    truth, texts = reports.labels[:, list(FINDINGS).index(name)], [reports.texts[r] for r in pool]
    frame = pd.DataFrame({"id": pool.astype(str), "text": texts, "digest": map(text_digest, texts)})
    settings = Annotation(random_share=random_share, overlap=0)
    rules = Rules(KEYWORDS[name], {}, json.dumps({"keywords": KEYWORDS[name]}))
    with tempfile.TemporaryDirectory() as scratch:
        answers, asked = Answers(Path(scratch) / "answers.sqlite"), list[Question]()
        queue = Queue(frame, len(pool), {}, answers, name, "codes", settings, rules)
        queue.use_terms(KEYWORDS[name])
        while len(asked) < BUDGETS[-1] and (question := queue.next()):
            queue.think_ahead(question)
            queue.answer(question, ACCEPT if truth[int(question.report)] else REJECT)
            asked.append(question)
    return asked


def replay_finding(reports: Reports, name: str, random_share: float) -> dict[str, float]:
    truth, keywords = reports.labels[:, [list(FINDINGS).index(name)]], {name: KEYWORDS[name]}
    found = {budget: np.zeros(truth.shape) for budget in BUDGETS}
    drawn = []
    for fold, roles in enumerate(reports.rounds):
        pool = np.random.default_rng(fold).permutation([*roles.train, *roles.validation])
        asked = ask(reports, name, pool, random_share)
        drawn.append(sum(question.chosen in DRAWS for question in asked))
        for budget, probabilities in found.items():
            model = evidence(keywords)
            model.fit(part(reports.texts, truth, [int(q.report) for q in asked[:budget]]), None)
            probabilities[roles.test] = model.probabilities([reports.texts[r] for r in roles.test])
    scores = {"rule": f1_score(truth, rule(keywords).probabilities(reports.texts) >= 0.5)}
    scores |= {str(budget): f1_score(truth, said >= 0.5) for budget, said in found.items()}
    return scores | {"drawn": float(np.mean(drawn))}


def replay(reports: Reports, names: list[str], random_share: float) -> None:
    rows = []
    for name in names:
        rows.append(replay_finding(reports, name, random_share))
        print(f"{name}: {rows[-1][str(BUDGETS[-1])]:.3f}", flush=True)
    title = "F1 by the number of answers, and how many of them all were random draws"
    show(title, pd.DataFrame(rows).to_dict("list"), names)


def speed(reports: Reports, name: str, n_answers: int, joined: int, scratch: Path) -> None:
    parts = np.random.default_rng(0).integers(len(reports.raw), size=(POOL, joined))
    texts = ["\n".join(reports.raw[row] for row in rows) for rows in parts]
    truth = reports.labels[parts, list(FINDINGS).index(name)].any(axis=1)
    pd.DataFrame({"id": range(POOL), "text": texts}).to_csv(scratch / "reports.csv", index=False)
    settings = {
        "extends": "findings",
        "corpus": {"path": "reports.csv", "deidentify": {"enabled": False}},
        "labels": {"finding": {"keywords": KEYWORDS[name]}},
    }
    (scratch / "study.yaml").write_text(yaml.safe_dump(settings), "utf-8")
    desk = annotate(open_study(scratch / "study.yaml", scratch, offline=True))

    def now() -> Floats:
        return 1000 * np.array([time.perf_counter(), time.process_time()])

    shown, rows = list[Floats](), []
    desk.observe(lambda _: shown.append(now()), "view")
    for _ in range(n_answers):
        action = ACCEPT if truth[int(desk.question.report)] else REJECT
        start = now()
        desk.receive({"action": action, "token": desk.view["token"], "annotator": "codes"})
        rows.append([*(shown[-1] - start), *(now() - shown[-1])])
    columns = [["To the next report", "Then, while it is read"], ["wall", "processor"]]
    times = pd.DataFrame(rows, columns=pd.MultiIndex.from_product(columns))
    words = np.mean([len(text.split()) for text in texts])
    print(f"\n{name}: {desk.queue.pool_size:,} reports of {words:.0f} words; {n_answers:,} answers")
    summary = times.quantile([0.5, 0.95, 1]).set_axis(["median ms", "95% within", "slowest"])
    print(summary.round().to_string(), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["replay", "speed"])
    parser.add_argument("--findings", nargs="+", choices=list(FINDINGS))
    parser.add_argument("--random-share", type=float, default=0)
    parser.add_argument("--answers", type=int, default=400)
    parser.add_argument("--joined", type=int, nargs="+", default=[2, 8])
    parser.add_argument("--data-dir", type=Path)
    parser.add_argument("--offline", action="store_true")
    given = parser.parse_args()
    reports = Reports(Context(given.data_dir, given.offline))
    if given.part == "replay":
        replay(reports, given.findings or list(FINDINGS), given.random_share)
        return
    for name, joined in itertools.product(given.findings or ["Effusion"], given.joined):
        with tempfile.TemporaryDirectory() as scratch:
            speed(reports, name, given.answers, joined, Path(scratch))


if __name__ == "__main__":
    main()
