"""spark-submit jobs/interval.py STEP DIR --start TIME --end TIME ...: one step of one interval."""

import sys

from fairtrack.cli.app import main

if __name__ == "__main__":
    main(["interval", *sys.argv[1:]])
