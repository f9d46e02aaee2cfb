"""A study's recommended models, saved to be applied elsewhere."""

from pathlib import Path

from clinembed.apply.exporting import export_choices, export_tagger
from clinembed.classification.findings import ALL
from clinembed.errors import Unavailable
from clinembed.jobs.job import Feature


class Export(Feature):
    """A run writes the models under `models/`. Outside a run they stay in the store."""

    def classifiers(self) -> dict[str, str]:
        """Refit and save each task's recommended models, and `all` together. Give the folders."""
        study, folders = self.study, {}
        tasks = [task for task in study.corpus.tasks() if study.classification.classify([task])]
        for task in dict.fromkeys([ALL, *tasks] if tasks else []):
            try:
                folders[task] = self._place(export_choices(study, task))
            except Unavailable as reason:
                self.jobs.listener.not_run(f"The models of '{task}' were not exported. {reason}")
        return folders

    def taggers(self) -> dict[str, str]:
        """Save each concept corpus's chosen tagger, and give the folders."""
        chosen = self.study.concepts.chosen().items()
        return {name: self._place(export_tagger(self.study, result)) for name, result in chosen}

    def _place(self, folder: Path) -> str:
        return folder.relative_to(self.jobs.store.root.parent).as_posix()
