"""A study as a whole: its plan of jobs, and running its notebooks."""

from clinembed.compat import old_modules

__path__.append(old_modules("study"))
