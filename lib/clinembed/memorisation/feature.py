"""A study's answer to "may I share this model?". No other feature needs any of these jobs."""

import math

import pandas as pd
from scipy import stats

from clinembed.catalogue import NO_EMBEDDING
from clinembed.jobs.job import Feature, Job, Kind
from clinembed.memorisation.planting import RIVALS
from clinembed.params.embeddings import MaskedPretraining, TrainedVectors
from clinembed.params.schema import Params
from clinembed.stats.frames import noted, records
from clinembed.words import counted, listing, number

_HERE = "clinembed.memorisation"
PLANT = Kind("planted", 1, f"{_HERE}.planting:plant", local=True)
VECTORS, ENCODER, CLASSIFIER = (
    Kind(f"probe_{name}", 1, f"{_HERE}.probes:probe_{name}")
    for name in ("vectors", "encoder", "classifier")
)
# The mean exposure of a name whose rank is drawn at random.
CHANCE = math.log2(RIVALS + 1) - math.lgamma(RIVALS + 2) / math.log(2) / (RIVALS + 1)


class Memorisation(Feature):
    def planned(self) -> list[Job]:
        return list(self._probes().values())

    @staticmethod
    def conditions(params: Params) -> dict[str, object]:
        return {"memorisation": params.memorisation and params.report_labels}

    def _probes(self) -> dict[tuple[str, bool], Job]:
        params, study, jobs = self.params, self.study, {}
        if not (wanted := params.memorisation) or not params.report_labels:
            return {}
        task, seed = study.corpus.tasks()[0], {"seed": params.seed}
        dataset = study.corpus.plan.dataset(task)
        keywords = {label: params.labels[label].keywords for label in params.task(task).labels}
        for cleaned in (False, True):
            rules = (params.corpus.deidentification or {}) if cleaned else None
            where = f"with planted names{', de-identified' * cleaned}"
            settings = seed | {"reports": wanted.reports, "deidentify": rules}
            planted = Job(PLANT, f"reports {where}", settings, {"dataset": dataset})
            for name in wanted.embeddings:
                if not isinstance(params.embeddings[name], TrainedVectors | MaskedPretraining):
                    continue  # there is no probe for it
                job, kind = study.embeddings.plan.embedding(name), VECTORS
                recipe = job.settings["model"]
                if name in params.transformers:
                    kind, recipe = (
                        ENCODER,
                        recipe | ({"steps": wanted.steps} if wanted.steps else {}),
                    )
                again = Job(
                    job.kind,
                    f"{name} {where}",
                    seed | {"model": recipe},
                    {**job.needs, "text": planted},
                )
                needs = {"planted": planted, "embedding": again}
                jobs[name, cleaned] = Job(kind, f"probe {again.title}", seed, needs)
            for name in (name for name in wanted.models if name in params.models.declared()):
                job = study.classification.plan.fit(dataset, keywords, task, name, NO_EMBEDDING)
                settings = {**job.settings, "version": job.kind.version}
                jobs[name, cleaned] = Job(
                    CLASSIFIER, f"probe {name} {where}", settings, {"planted": planted}
                )
        return jobs

    def exposures(self) -> pd.DataFrame:
        """A row for each `model`, `deidentified` or not, and number of `repeats`.

        `exposure` is the mean over its `names`, in bits. So many are `left` in the training text.
        """
        rows, alpha = [], self.params.statistics.alpha
        for (model, cleaned), stored in self.jobs.results(self._probes(), "Planted names").items():
            is_embedding = model in self.params.embeddings
            title = (
                self.names.embedding(model)
                if is_embedding
                else f"{self.names.model(model)} (exported)"
            )
            for repeats, own in pd.DataFrame(stored.summary["probes"]).groupby("repeats"):
                mean = own["exposure"].mean()
                reach = stats.t.isf(alpha / 2, len(own) - 1) * own["exposure"].sem()
                rows.append(
                    {
                        "model": model,
                        "deidentified": cleaned,
                        "repeats": repeats,
                        "exposure": mean,
                        "exposure_low": max(mean - reach, 0),
                        "exposure_high": min(mean + reach, math.log2(RIVALS + 1)),
                        "chance": CHANCE,
                        "names": len(own),
                        "left": own["left"].sum(),
                        "title": title,
                    }
                )
        table = records(
            rows,
            "model deidentified repeats exposure exposure_low exposure_high chance names left "
            "title",
        )
        return noted(table, finding=_finding(table))


def _finding(table: pd.DataFrame) -> str:
    parts = []
    for cleaned, rows in table.query("repeats > 0").groupby("deidentified"):
        # A margin of one bit keeps one of the many intervals from deciding by chance.
        found = rows.query("exposure_low > chance + 1").drop_duplicates("model").itertuples()
        shown = [
            f"{r.title} at {counted(r.repeats, 'repeat')} ({number(r.exposure, 1)} bits)"
            for r in found
        ]
        text = f"show in {listing(shown)}" if shown else "are not found in any model"
        if cleaned:
            one = rows.drop_duplicates("repeats")
            left = f"{one['left'].sum()} of {one['names'].sum()}"
            parts.append(f"With it, which leaves {left} in the text, they {text}.")
        else:
            parts.append(f"Without de-identification, planted names {text}.")
    return " ".join(parts) + (f" Chance is {number(CHANCE, 1)} bits." if parts else "")
