"""The commands, options and examples, as --help gives them."""

import re

from harness import weir


def help_of(*command):
    done = weir(*command, "--help")
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def section(text, heading):
    return re.search(rf"^{heading}:\n((?:  .*\n)+)", text, re.M)[1].splitlines()


def examples_in(text):
    return [line.strip() for line in section(text, "Examples")]


def options_of(command):
    """Each long name, with its placeholder."""
    return dict(re.findall(r"^ {2,10}(?:-[\w-]+, *)*(--[\w-]+)(?: ([\w|-]+))?",
                           help_of(command), re.M))


COMMANDS = [line.split()[0] for line in section(help_of(), "Commands")]
