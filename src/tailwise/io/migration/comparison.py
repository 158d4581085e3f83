"""The comparisons of version 1."""

from tailwise.io.migration.steps import Step, add

STEPS: dict[str, list[Step]] = {
    "Comparison": [add(set_aside=(), drift=None, changes=None, relations=None, ignored=())],
}
