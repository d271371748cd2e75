"""The input of the shell pipelines."""

from harness.process import run


def write_numbers() -> None:
    """Leaves numbers.gz in the working folder."""
    run(["sh", "-c", "seq 6000000 | gzip -1 >numbers.gz"])
