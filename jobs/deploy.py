"""spark-submit jobs/deploy.py STUDY --out DIR: saves a model for each task, with its card."""

import sys

from fairtrack.cli.app import main

if __name__ == "__main__":
    main(["run", "--stage", "deploy", *sys.argv[1:]])
