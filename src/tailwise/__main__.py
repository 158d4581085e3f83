"""``python -m tailwise``."""

from tailwise.cli import script

if __name__ == "__main__":
    raise SystemExit(script())
