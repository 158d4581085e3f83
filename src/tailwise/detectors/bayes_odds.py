"""The odds of a class under naive Bayes: columns that are independent within each class."""

from typing import Any, NamedTuple, Self

import numpy as np
from scipy.sparse import issparse
from sklearn.naive_bayes import BernoulliNB, GaussianNB, MultinomialNB

from tailwise.data.blocks import Array, Rows
from tailwise.data.checks import check_between, check_choice
from tailwise.data.limits import require_memory
from tailwise.detectors.odds import HeldOut, OddsClassifier, row_weights
from tailwise.metric.labels import Labelled

_FOLDS = 5
_TRIAL_ROWS = 4000  # of each class, enough to tell which of two models is clearly better


class Counts(NamedTuple):
    """Each class draws a row's events from its own shares of the columns."""

    log_shares: Array  # columns by classes

    @classmethod
    def of(cls, rows: Rows, codes: Array, smoothing: float) -> Self:
        """Fitted under a Dirichlet prior."""
        return cls(MultinomialNB(alpha=smoothing).fit(rows, codes).feature_log_prob_.T.copy())

    def log_likelihoods(self, block: Rows) -> Array:
        """The log likelihood of each row under each class."""
        return block @ self.log_shares


class Flags(NamedTuple):
    """Each class sets each column with its own chance."""

    logits: Array  # columns by classes
    log_all_clear: Array

    @classmethod
    def of(cls, rows: Rows, codes: Array, smoothing: float) -> Self:
        """Fitted under a beta prior."""
        model = BernoulliNB(alpha=smoothing, binarize=None).fit((rows > 0).astype(float), codes)
        log_set = model.feature_log_prob_.T.copy()
        log_clear = np.log(-np.expm1(log_set))
        return cls(log_set - log_clear, log_clear.sum(axis=0))

    def log_likelihoods(self, block: Rows) -> Array:
        """The log likelihood of each row under each class."""
        return (block > 0).astype(float) @ self.logits + self.log_all_clear


class Measurements(NamedTuple):
    """Each class has its own Gaussian in each column."""

    means: Array  # classes by columns
    precisions: Array

    @classmethod
    def of(cls, rows: Rows, codes: Array, smoothing: float) -> Self:
        """Fitted with a floor on each variance that follows its own column's units."""
        rows = _dense(rows)
        origin = rows[0].astype(float)
        model = GaussianNB(var_smoothing=0).fit(rows - origin, codes)
        between = (model.theta_ - model.class_prior_ @ model.theta_) ** 2
        total = model.class_prior_ @ (model.var_ + between)
        # A constant column tells nothing, and its weight of zero keeps it out of the odds.
        variances = model.var_ + np.where(total > 0, smoothing * total / len(rows), np.inf)
        return cls(origin + model.theta_, 1 / variances)

    def log_likelihoods(self, block: Rows) -> Array:
        """The log likelihood of each row under each class."""
        block = _dense(block)
        squares = [(block - mean) ** 2 @ precision for mean, precision in zip(*self, strict=True)]
        log_heights = np.log(np.where(self.precisions > 0, self.precisions, 1)).sum(axis=1)
        return (log_heights - np.column_stack(squares)) / 2


_MODELS: dict[str, Any] = {"multinomial": Counts, "bernoulli": Flags, "gaussian": Measurements}


class BayesOdds(OddsClassifier):
    """Classify counts, flags or measurements by naive Bayes, with a cross-validated threshold.

    Parameters
    ----------
    model : {"auto", "multinomial", "bernoulli", "gaussian"}, default "auto"
        "auto" is "bernoulli" for zeros and ones, and "multinomial" for other sparse data and for
        counts, unless "gaussian" is clearly better on held-out rows. All else is "gaussian".
    smoothing : float, default 1
        Imaginary events added to every count. A Gaussian variance gains this many times its
        column's variance over the number of rows.
    class_weight : dict, "balanced" or None, default "balanced"
        The cost of an error on a row of each class. "balanced" makes a rare class matter as much
        as a common one, and None aims at plain accuracy.

    Attributes
    ----------
    model_ : str
    threshold_ : float or ndarray
        The log odds above which a row is of ``classes_[1]``, chosen on five folds. With more
        classes, what `class_weight` takes off each class's log likelihood.

    Examples
    --------
    >>> import tailwise as tw
    >>> counts = [[5, 1], [4, 0], [1, 6], [0, 3]]
    >>> model = tw.BayesOdds().fit(counts, ["quiet", "quiet", "stormy", "stormy"])
    >>> model.log_odds([[3, 0], [1, 2]]).round(2)
    array([-4.83,  1.61])
    """

    _saved = "model_ _fitted"
    _accepts_sparse = True

    def __init__(
        self,
        model: str = "auto",
        *,
        smoothing: float = 1.0,
        class_weight: dict[Any, float] | str | None = "balanced",
    ) -> None:
        self.model = model
        self.smoothing = smoothing
        self.class_weight = class_weight

    def _fit(self, data: Labelled, stakes: Array) -> HeldOut:
        check_choice("model", self.model, ("auto", *_MODELS))
        check_between("smoothing", self.smoothing, 0)
        auto = self.model == "auto"
        self.model_ = _suited_model(data, stakes, self.smoothing) if auto else self.model
        self._refuse_negative(data.rows)
        kind, sizes = _MODELS[self.model_], data.sizes[data.codes]
        self._fitted = kind.of(data.rows, data.codes, self.smoothing)
        # Each class is cut into runs of rows, so that neighbours in time are held out together.
        folds = np.where((sizes > 1) & (len(stakes) == 2), data.ranks() * _FOLDS // sizes, -1)
        logs = np.empty((len(folds), len(stakes)))
        for fold in np.unique(folds[folds >= 0]):
            held = folds == fold
            others = kind.of(data.rows[~held], data.codes[~held], self.smoothing)
            logs[held] = others.log_likelihoods(data.rows[held])
        return HeldOut(logs[folds >= 0], data.codes[folds >= 0])

    def _log_likelihoods(self, block: Rows) -> Array:
        self._refuse_negative(block)
        return self._fitted.log_likelihoods(block)

    def _refuse_negative(self, rows: Rows) -> None:
        if self.model_ != "gaussian" and (least := _cells(rows).min(initial=0)) < 0:
            column = self._layout.describe((rows == least).nonzero()[1][0])
            raise ValueError(
                f"Negative values in data are not counts or flags: {column} holds {least:g}. "
                'Correct it, or use model="gaussian".'
            )


def _suited_model(data: Labelled, stakes: Array, smoothing: float) -> str:
    cells = _cells(data.rows)
    if ((cells == 0) | (cells == 1)).all():
        return "bernoulli"
    # The multinomial compares columns with each other, so a single one tells it nothing.
    if cells.min() < 0 or data.rows.shape[1] == 1:
        return "gaussian"
    if issparse(data.rows):
        return "multinomial"
    counts = (cells == np.rint(cells)).all() and cells.max() < 2**53  # all larger floats are whole
    if not counts or _gaussian_wins(data, stakes, smoothing):
        return "gaussian"
    return "multinomial"


def _gaussian_wins(data: Labelled, stakes: Array, smoothing: float) -> bool:
    """Whole numbers may be ratings, or counts whose total matters: try both models on a half."""
    ranks, strides = data.ranks(), 2 * (1 + data.sizes[data.codes] // _TRIAL_ROWS)
    train, test = ranks % strides == 0, ranks % strides == 1
    rows, codes = data.rows[test], data.codes[test]

    def hits(kind: Any) -> Array:
        logs = kind.of(data.rows[train], data.codes[train], smoothing).log_likelihoods(rows)
        return row_weights(codes, stakes) * ((logs + np.log(stakes)).argmax(axis=1) == codes)

    gains = hits(Measurements) - hits(Counts)
    return bool(gains.sum() > 2 * np.linalg.norm(gains))


def _cells(rows: Rows) -> Array:
    return rows.data if issparse(rows) else rows


def _dense(rows: Rows) -> Array:
    if not issparse(rows):
        return rows
    size = 32 * rows.shape[0] * rows.shape[1]
    require_memory(size, "A Gaussian model of sparse data", 'Use model="multinomial" for counts.')
    return rows.toarray()
