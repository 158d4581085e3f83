"""scikit-learn's names for the columns of a fit."""

from tailwise.data.blocks import Array
from tailwise.data.layout import Layout


class FittedColumns:
    """Gives scikit-learn's column attributes to a model whose fit sets `_layout`."""

    _saved = "_layout"
    _layout: Layout

    @property
    def n_features_in_(self) -> int:
        """The number of columns of the fit."""
        return self._layout.n_columns

    @property
    def feature_names_in_(self) -> Array:
        """The names of those columns, if they had any."""
        return self._layout.feature_names()
