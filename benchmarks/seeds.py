"""Train one neural classifier of the `full` study under several seeds, on the same folds.

    python benchmarks/seeds.py [--model bilstm] [--embedding fasttext_clinical] [--seeds 5]

A seed sets the first weights, the dropout and the order of the batches. The embedding stays as it
is. The first seed is the study's own, so after `full` it is read from the store.
"""

import argparse

from sklearn.metrics import f1_score

import clinembed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--task", default="binary")
    parser.add_argument("--model", default="bilstm")
    parser.add_argument("--embedding", default="fasttext_clinical")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--output", default=".", help="the folder that holds store/")
    parser.add_argument("--data-dir")
    parser.add_argument("--offline", action="store_true")
    args = parser.parse_args()

    params = {
        "extends": "full",
        "tasks": {args.task: {"embeddings": [args.embedding]}},
        "statistics": {"repeats": args.seeds},
    }
    study = clinembed.open_study(params, args.output, args.data_dir, args.offline)
    scores = (
        study.predictions(args.task, models=[args.model])
        .groupby(["label", "repeat"])
        .apply(lambda rows: f1_score(rows["truth"], rows["predicted"]))
        .unstack()
    )
    print(scores.rename(columns=lambda repeat: f"seed {study.params.seed + repeat}").round(3))
    print(scores.T.agg(["mean", "std", "min", "max"]).T.round(3))


if __name__ == "__main__":
    main()
