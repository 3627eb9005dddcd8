"""The explorer's page in Chromium: the first flame graph of a million samples, and the cost of a hover and a zoom."""

import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

if __name__ == "__main__":
    subprocess.run([ROOT / "scripts/build", "podprof", "query_benchmark"], check=True, stdout=subprocess.DEVNULL)
    subprocess.run([ROOT / "scripts/web", "playwright", "test", "--project", "bench"], check=True)
