"""How voters err, their consensus, and the reports on voters and items. It knows no features."""

from steadfit._voters.base import VotersMixin
from steadfit._voters.camps import learn_voters
from steadfit._voters.confusions import Confusions
from steadfit._voters.consensus import Consensus
from steadfit._voters.crowd import Crowd, require_memory_for_consensus
from steadfit._voters.em import EM_STOPPING, VoterLearner
from steadfit._voters.model import Items, Voters
