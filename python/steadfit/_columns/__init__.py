"""Tables as users have them: the kind of each column, to numbers and back."""

from steadfit._columns.encoder import Encoder
from steadfit._columns.guess import MOST_LEVELS
from steadfit._columns.kinds import HOLE, UNSEEN
from steadfit._columns.schema import Schema
from steadfit._columns.table import Header, Table, extension_series
from steadfit._columns.text import parse_number
