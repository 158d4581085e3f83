"""The change-point models of version 1."""

from tailwise.io.classes import State, build
from tailwise.io.migration.steps import MODEL, NO_BAD_CELLS, Step, add, add_fitted, is_fitted

_COSTS = ("MeanCost", "MeanVarCost", "TrendCost")  # by the number that version 1 gave each


def _cost_object(state: State) -> State:
    if is_fitted(state):
        cost = build(_COSTS[state.pop("model_")], {})
        state |= {"cost_": cost, "kinds_": cost.kinds}
    return state


_UNTESTED = add_fitted(order_=None, cycles_={}, counters_=[], changes_=None, candidates_=[])
STEPS: dict[str, list[Step]] = {
    "Segmenter": [*MODEL, add(n_changes=None, cycles=None), _UNTESTED, _cost_object],
    "SubspaceChange": [NO_BAD_CELLS],
}
