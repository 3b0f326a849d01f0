"""How voters err, their consensus, and the reports on voters and items. It knows no features."""

from steadfit._voters.caseloads import caseload_evidence
from steadfit._voters.confusions import Confusions, Tabulated, curvature, tabulate
from steadfit._voters.habits import discerning_votes, first_guess
from steadfit._voters.inputs import CrowdTargets, read_crowd_targets, require_memory_for_consensus
from steadfit._voters.model import Voters, review_priority
from steadfit._voters.priors import NO_CONFUSIONS, Precisions, precisions_for
from steadfit._voters.report import voter_columns
