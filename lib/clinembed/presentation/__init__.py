"""Tables, figures and computed sentences for the chapters."""

from clinembed.compat import old_modules

__path__.append(old_modules("presentation"))
