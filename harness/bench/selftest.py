"""The instrument against the reference DUT: five runs of each check, with their spread."""

import subprocess
import sys
import tempfile
from pathlib import Path

from _common import verdict

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as out:
        argv = [str(Path(sys.executable).with_name("nodrop")), "selftest", "--repeat", "5"]
        done = subprocess.run([*argv, "--out", out], stderr=subprocess.PIPE, text=True)
    if done.returncode > 1:
        sys.exit(done.stderr.splitlines()[-1])
    print(f"Every reading is within what is allowed: {verdict(done.returncode == 0)}")
