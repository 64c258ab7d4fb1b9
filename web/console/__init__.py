"""The operator's console: a page on this computer for running a study."""
