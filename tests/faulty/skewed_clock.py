"""A process whose clock is wrong by the seconds in its first argument."""

import sys
from datetime import datetime, timedelta

from memsluice.support import clock
from memsluice_service.cli import main

SKEW = timedelta(seconds=float(sys.argv.pop(1)))


class Skewed(datetime):
    @classmethod
    def now(cls, zone=None):
        return datetime.now(zone) + SKEW


clock.datetime = Skewed
main()
