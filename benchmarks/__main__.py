"""Print the speed table: ``python -m benchmarks [WORD ...]`` runs the cases that name a word."""

import importlib
import pkgutil
import sys

from benchmarks import speed
from benchmarks.harness import CASES, Unavailable, run

for module in pkgutil.iter_modules(speed.__path__, "benchmarks.speed."):
    importlib.import_module(module.name)

print("| Work | tailwise | Fastest peer | Its time | Ratio | Peak MB | Results agree |")
print("| --- | --: | --- | --: | --: | --: | --- |")
for name in CASES:
    if any(word.lower() in name.lower() for word in sys.argv[1:] or [""]):
        try:
            print("|", " | ".join(run(name)), "|", flush=True)
        except Unavailable as reason:
            print(f"Skipped {name}: {reason}", file=sys.stderr)
