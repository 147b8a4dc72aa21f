"""Robot, as pabot starts it, but back in the user's folder: pabot litters its own."""

import os

from robot.run import run_cli

if __name__ == "__main__":
    os.chdir(os.environ["NODROP_FOLDER"])
    run_cli()
