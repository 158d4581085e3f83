"""The three distributions of Bernacchia and Naveau (2008), with exact cumulant functions."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from scipy import special, stats

from tailwise.data.blocks import Array, map_blocks
from tailwise.data.checks import check_between
from tailwise.patterns.ascent import ascend, curvatures, distinct, stationary_point, unit

__all__ = ["Family", "Gamma", "Gaussian", "SkewNormal"]

_ROUNDING = 1e-12


class Family(ABC):
    """A distribution whose centred cumulant function G(s) = log E exp(s·(x - mean)) is known.

    Examples
    --------
    >>> import tailwise as tw
    >>> family = tw.families.Gaussian([[4, 0], [0, 1]])
    >>> float(family.cumulant([1, 0]))
    2.0
    """

    mean: Array
    covariance: Array
    largest_radius = np.inf

    @abstractmethod
    def pdf(self, x: Any) -> Array:
        """The probability density.

        Parameters
        ----------
        x : array-like
            A point, or points by columns.

        Returns
        -------
        float or ndarray
            One value a point.
        """

    @abstractmethod
    def sample(self, n: int, random_state: Any = 0) -> Array:
        """Draw `n` independent rows.

        Parameters
        ----------
        n : int
        random_state : int or Generator, default 0

        Returns
        -------
        ndarray
            Rows by columns.
        """

    @abstractmethod
    def cumulant(self, s: Any) -> Array:
        """The cumulant function G.

        Parameters
        ----------
        s : array-like
            A point, or points by columns.

        Returns
        -------
        float or ndarray
            One value a point; infinite on the edge of the domain of G.
        """

    @abstractmethod
    def gradient(self, s: Array) -> Array:
        """The gradient of G.

        Parameters
        ----------
        s : ndarray
            A point, or points by columns.

        Returns
        -------
        ndarray
            Of the shape of `s`.
        """

    @abstractmethod
    def hessian(self, s: Array) -> Array:
        """The second derivatives of G.

        Parameters
        ----------
        s : ndarray
            One point.

        Returns
        -------
        ndarray
            Columns by columns.
        """

    def maxima(self, radius: float) -> Array:
        """The directions in which G peaks at `radius`.

        A ring of equal maxima, as in an isotropic Gaussian, selects no direction and is left out.

        Parameters
        ----------
        radius : float
            0 gives the small-radius limit, ±PC1, and `largest_radius` the large-radius limit.

        Returns
        -------
        ndarray
            Unit rows, largest G first.
        """
        radius = self._usable(radius)
        size = len(self.mean)
        axes = np.vstack([np.linalg.eigh(self.covariance)[1].T, np.eye(size), np.ones(size)])
        nudges = 1e-3 * np.random.default_rng(0).standard_normal(axes.shape)  # off the saddles
        starts = radius * unit(np.vstack([nudges + axes, nudges - axes]))

        def step(points: Array, _: Array) -> Array:
            return radius * unit(self.gradient(points))

        points = ascend(step, starts, tolerance=1e-13, max_steps=20_000, merge=True)
        heights = self.cumulant(points)
        peaks = [
            np.isinf(g) or curvatures(self, s).max() < -1e-9
            for s, g in zip(points, heights, strict=True)
        ]
        points = points[peaks][np.argsort(-heights[peaks], kind="stable")]
        return unit(points[distinct(points, 0.9999)] if len(points) else points)

    def stationary_points(self, radius: float) -> Array:
        """The maxima, saddles and minima of G that grow out of ±PC1, ±PC2 and so on.

        Parameters
        ----------
        radius : float
            A branch that ends before it is left out.

        Returns
        -------
        ndarray
            Unit rows.
        """
        radius = self._usable(radius)
        axes = np.linalg.eigh(self.covariance)[1].T[::-1]
        found = (stationary_point(self, sign * axis, radius) for axis in axes for sign in (1, -1))
        return np.array([direction for direction in found if direction is not None])

    def _usable(self, radius: float) -> float:
        """`radius`, or one that stands for its limit to within rounding."""
        if not 0 <= radius <= self.largest_radius * (1 + _ROUNDING):
            raise ValueError(
                f"The radius must lie between 0 and {self.largest_radius:.6g}, not {radius:g}: "
                "only there does the cumulant function exist in every direction."
            )
        spread = np.sqrt(np.trace(self.covariance))
        return float(np.clip(radius, 1e-7 / spread, 1e7 / spread))

    def _points(self, values: Any) -> Array:
        points = np.asarray(values, float)
        if points.shape[-1:] != self.mean.shape:
            raise ValueError(f"Expected {len(self.mean)} values a point, not shape {points.shape}.")
        return points


class SkewNormal(Family):
    """Azzalini's skew-normal: density 2 φ(x; scale) Φ(skew·x).

    Parameters
    ----------
    scale : array
        A positive definite matrix.
    skew : array

    Examples
    --------
    >>> import numpy as np, tailwise as tw
    >>> family = tw.families.SkewNormal(np.diag([1.2, 0.5143]), skew=[4.365, -1.455])
    >>> family.maxima(5).round(2)
    array([[ 1.  ,  0.05],
           [-0.48, -0.88]])
    """

    def __init__(self, scale: Any, skew: Any) -> None:
        self.scale, self.skew = (
            np.atleast_2d(np.array(scale, float)),
            np.array(skew, float, ndmin=1),
        )
        if self.scale.shape != 2 * self.skew.shape:
            raise ValueError(
                f"The matrix must have shape {2 * self.skew.shape}, not {self.scale.shape}."
            )
        if not np.allclose(self.scale, self.scale.T) or np.linalg.eigvalsh(self.scale)[0] <= 0:
            raise ValueError("The matrix must be symmetric and positive definite.")
        self._lean = self.scale @ self.skew / np.sqrt(1 + self.skew @ self.scale @ self.skew)
        self.mean = np.sqrt(2 / np.pi) * self._lean
        self.covariance = self.scale - np.outer(self.mean, self.mean)

    def pdf(self, x: Any) -> Array:
        x = self._points(x)
        return 2 * stats.multivariate_normal(cov=self.scale).pdf(x) * special.ndtr(x @ self.skew)

    def sample(self, n: int, random_state: Any = 0) -> Array:
        rng = np.random.default_rng(random_state)
        rows = rng.multivariate_normal(0 * self.mean, self.scale, n, method="cholesky")
        return np.where((rng.standard_normal(n) < rows @ self.skew)[:, None], rows, -rows)

    def cumulant(self, s: Any) -> Array:
        s = self._points(s)
        skewing = np.log(2) + special.log_ndtr(s @ self._lean) - s @ self.mean
        return np.vecdot(s @ self.scale, s) / 2 + skewing

    def gradient(self, s: Array) -> Array:
        return s @ self.scale + _mills(s @ self._lean)[..., None] * self._lean - self.mean

    def hessian(self, s: Array) -> Array:
        along = s @ self._lean
        shrinkage = _mills(along) * (along + _mills(along)) if along > -1e4 else 1
        return self.scale - shrinkage * np.outer(self._lean, self._lean)


class Gaussian(SkewNormal):
    """A Gaussian of mean zero, whose maxima are ±PC1 at every radius.

    Parameters
    ----------
    cov : array
        A positive definite matrix.

    Examples
    --------
    >>> import tailwise as tw
    >>> float(tw.families.Gaussian([[1.2, 0], [0, 0.5]]).cumulant([1, 0]))
    0.6
    """

    def __init__(self, cov: Any) -> None:
        super().__init__(cov, np.zeros(len(np.atleast_2d(cov))))

    @property
    def cov(self) -> Array:
        """The covariance matrix."""
        return self.scale


class Gamma(Family):
    """Cheriyan and Ramabhadran's gamma: each column is one shared gamma variable plus its own.

    G exists in every direction only up to `largest_radius`, 1 / √(number of columns).

    Parameters
    ----------
    shared : float
        The shape of the shared variable.
    shapes : array
        The shape of each column's own.

    Examples
    --------
    >>> import tailwise as tw
    >>> family = tw.families.Gamma(shared=2, shapes=[0.5, 4])
    >>> family.maxima(family.largest_radius)[0].round(3)
    array([0.707, 0.707])
    """

    def __init__(self, shared: float, shapes: Any) -> None:
        self.shared, self.shapes = shared, np.array(shapes, float, ndmin=1)
        check_between("shared", shared, 0)
        check_between("each of shapes", float(self.shapes.min()), 0)
        self.mean = shared + self.shapes
        self.covariance = shared + np.diag(self.shapes)
        self.largest_radius = 1 / np.sqrt(len(self.shapes))

    def pdf(self, x: Any) -> Array:
        x = self._points(x)
        return map_blocks(self._integrate, x.reshape(-1, len(self.shapes))).reshape(x.shape[:-1])[
            ()
        ]

    def sample(self, n: int, random_state: Any = 0) -> Array:
        rng = np.random.default_rng(random_state)
        return rng.gamma(self.shared, size=(n, 1)) + rng.gamma(
            self.shapes, size=(n, len(self.shapes))
        )

    def cumulant(self, s: Any) -> Array:
        loads, shapes = self._loads(self._points(s)), np.append(self.shapes, self.shared)
        if loads.max() > 1 + _ROUNDING:
            raise ValueError(
                f"The cumulant function exists only where each entry of s and their sum are below "
                f"1, but one is {loads.max():g}. Use a radius below {self.largest_radius:.6g}."
            )
        with np.errstate(divide="ignore"):
            return -(np.log1p(-np.where(loads > 1 - _ROUNDING, 1, loads)) + loads) @ shapes

    def gradient(self, s: Array) -> Array:
        loads = self._loads(s)
        pulls = loads / np.maximum(1 - loads, _ROUNDING)
        return self.shapes * pulls[..., :-1] + self.shared * pulls[..., -1:]

    def hessian(self, s: Array) -> Array:
        slack = np.maximum(1 - self._loads(s), _ROUNDING)
        return self.shared / slack[-1] ** 2 + np.diag(self.shapes / slack[:-1] ** 2)

    @staticmethod
    def _loads(s: Array) -> Array:
        """What `s` puts on each column's own variable, and last on the shared one."""
        return np.concatenate([s, s.sum(axis=-1, keepdims=True)], axis=-1)

    def _integrate(self, block: Array) -> Array:
        """Over the shared variable, by the tanh-sinh rule, which copes with poles at both ends."""
        steps, width = np.linspace(-6, 6, 481, retstep=True)
        inside = block.min(axis=1) > 0
        x = np.where(inside[:, None], block, 1)
        least = x.min(axis=1, keepdims=True)
        log_shared, log_left = (
            np.log(least) + special.log_expit(sign * np.pi * np.sinh(steps)) for sign in (1, -1)
        )
        logs = np.log(np.pi * np.cosh(steps) * width / least) + log_shared + log_left
        logs += _log_gamma_density(log_shared, self.shared)
        for column, shape in zip((x - least).T, self.shapes, strict=True):
            with np.errstate(divide="ignore"):
                logs += _log_gamma_density(np.logaddexp(np.log(column)[:, None], log_left), shape)
        return np.where(inside, np.exp(np.minimum(special.logsumexp(logs, axis=1), 700)), 0)


def _mills(z: Array) -> Array:
    """φ(z) / Φ(z), without underflow."""
    return np.asarray(np.sqrt(2 / np.pi) / special.erfcx(-z / np.sqrt(2)))


def _log_gamma_density(log_z: Array, shape: float) -> Array:
    return (shape - 1) * log_z - np.exp(log_z) - special.gammaln(shape)
