"""One file per verb: settings, what is learned from them, and the expressions that apply it."""
