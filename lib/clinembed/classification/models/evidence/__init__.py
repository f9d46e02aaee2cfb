"""The evidence model: the keyword rule, and its corrections learnt sentence by sentence."""
