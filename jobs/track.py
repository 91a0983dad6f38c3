"""spark-submit jobs/track.py INPUT... --from RUN_DIR --task TASK --time COL --out DIR"""

import sys

from fairtrack.cli.app import main

if __name__ == "__main__":
    main(["track", *sys.argv[1:]])
