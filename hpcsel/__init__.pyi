"""The public names. Editors, type checkers and `__init__.py` all read this one list."""

from .core.errors import HpcselError as HpcselError
from .core.errors import InputError as InputError
from .core.errors import StoppedError as StoppedError
from .core.errors import StoreError as StoreError
from .features.constrained.landscape import constrained_features as constrained_features
from .features.ela import ela as ela
from .kernels.sampling import lhs as lhs
from .learning.ranking.metrics import pairwise_ranking_error as pairwise_ranking_error
from .optimizers.api import optimize as optimize
from .problems.bbob import bbob as bbob
from .problems.bbob.affine import affine as affine
from .problems.bbob.many_affine import many_affine as many_affine
from .problems.cmop import cmop as cmop
from .problems.cmop.generated import generated_cmop as generated_cmop
from .problems.command import command as command
from .problems.constrained import ConstrainedProblem as ConstrainedProblem
from .problems.generated import generated as generated
from .problems.generated.applied import applied as applied
from .problems.user import Problem as Problem
from .study.spec import Study as Study
from .workflow.evaluate import evaluate as evaluate
from .workflow.evaluate import evaluate_tables as evaluate_tables
from .workflow.export import export as export
from .workflow.maintain import merge as merge
from .workflow.maintain import prune as prune
from .workflow.maintain import verify as verify
from .workflow.minimize import minimize as minimize
from .workflow.presets import init as init
from .workflow.recommend import recommend as recommend
from .workflow.results.tables import load as load
from .workflow.results.tables import studies as studies
from .workflow.run.ranks import run as run
from .workflow.search import Search as Search
from .workflow.slurm.submit import submit as submit
from .workflow.status import status as status

__version__: str
