"""Annotation within a study: the pool, the desk, and the replay."""

from clinembed.jobs.job import Feature, Job, Kind

POOL = Kind("pool", 1, "clinembed.annotation.pool:draw_pool")
REPLAY = Kind("replay", 5, "clinembed.annotation.replay:replay")


class Annotation(Feature):
    def planned(self) -> list[Job]:
        return [self.pool(), *self.replays().values()] if self.params.uses_reports else []

    def pool(self, label: str | None = None) -> Job:
        """The filter's own label is annotated on unfiltered reports."""
        wanted = self.params.corpus.report_type
        needs = (
            {"corpus": self.study.corpus.plan.reports}
            if wanted and label == wanted.label
            else self.study.corpus.plan.filtered()
        )
        settings = {"size": self.params.annotation.sample, "seed": self.params.seed}
        return Job(POOL, "draw the pool to annotate", settings, needs)

    def replays(self) -> dict[str, Job]:
        """Learning curves for each task with one label, or else for the first task's first."""
        params, jobs = self.params, {}
        tasks = [name for name, task in params.tasks.items() if task.source == "reports"]
        tasks = [name for name in tasks if not params.classes(name)]
        for name in [n for n in tasks if len(params.task(n).labels) == 1] or tasks[:1]:
            label = params.task(name).labels[0]
            settings = {
                "keywords": params.labels[label].keywords,
                "options": params.mention_options(label),
                "seed": params.seed,
            }
            needs = {"dataset": self.study.corpus.plan.dataset(name)}
            jobs[name] = Job(REPLAY, f"{name}: learning curves", settings, needs)
        return jobs
