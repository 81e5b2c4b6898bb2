"""Random edits of a model, between changes to its sources, with two levels of readers below it."""
