from . import datasets as datasets
from . import plot as plot
from .change.compare import compare as compare
from .change.cusum import Cusum as Cusum
from .change.monitor import Monitor as Monitor
from .change.segmenter import Segmenter as Segmenter
from .change.subspace import SubspaceChange as SubspaceChange
from .detectors.auto import AutoDetector as AutoDetector
from .detectors.bayes_odds import BayesOdds as BayesOdds
from .detectors.directional import VonMisesFisher as VonMisesFisher
from .detectors.hotelling import Hotelling as Hotelling
from .detectors.mcf import MCFDetector as MCFDetector
from .detectors.mixture import MixtureDensity as MixtureDensity
from .detectors.neighbor_density import NeighborDensity as NeighborDensity
from .detectors.neighbor_odds import NeighborOdds as NeighborOdds
from .io.fields import read_field as read_field
from .io.models import load as load
from .io.models import save as save
from .io.tables import read_table as read_table
from .metric.lmnn import LMNN as LMNN
from .patterns import families as families
from .patterns.eof import EOF as EOF
from .patterns.mcf import MCF as MCF
from .patterns.seasons import anomalies as anomalies
from .stats.neighbors import kneighbors as kneighbors
from .stats.tails import fit_tail as fit_tail

__version__: str
