"""The tails of version 1."""

from tailwise.io.migration.steps import Step, add

STEPS: dict[str, list[Step]] = {
    "Tail": [add(side="upper", set_aside=())],
}
