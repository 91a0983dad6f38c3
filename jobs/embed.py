"""spark-submit jobs/embed.py STUDY --out DIR: the transformers' embeddings of the labelled posts."""

import sys

from fairtrack.cli.app import main

if __name__ == "__main__":
    main(["run", "--stage", "embed", *sys.argv[1:]])
