"""Pressing Tab in real shells, which find their scripts where an install puts them."""

import os

import pytest
from declared import COMMANDS, options_of
from harness import BUILD, weir
from terminal import Terminal

SHARE = BUILD / "share"
# Each shell's command, and what sets it up. Ctrl-T then prints the line, and clears it.
SHELLS = {
    "bash": (["bash", "--norc", "--noprofile"], """
        source /usr/share/bash-completion/bash_completion
        bind -x '"\\C-t": printf "%s\\n" "<<$READLINE_LINE>>" SHO""WN; READLINE_LINE='"""),
    "zsh": (["zsh", "-f"], f"""
        fpath=("{SHARE}/zsh/site-functions" $fpath)
        autoload -U compinit; compinit -u -D; bindkey -e
        show() {{ print -r -- "<<$BUFFER>>" SHO""WN; BUFFER=; }}
        zle -N show; bindkey '^T' show"""),
    "fish": (["fish", "--private"], """
        set -g fish_autosuggestion_enabled 0
        bind \\ct 'echo "<<$(commandline)>>" SHO""WN; commandline ""'"""),
}


@pytest.fixture(scope="module", params=SHELLS)
def shell(request, tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    for folder in ("folder", ".ssh", ".local/share/fish/generated_completions"):
        (home / folder).mkdir(parents=True)
    for file in ("form.toml", "my plan.toml"):
        (home / file).touch()
    (home / ".ssh" / "known_hosts").write_text("zebra.example ssh-ed25519 AAAA\n")
    (home / "built").symlink_to(BUILD / "bin")
    command, set_up = SHELLS[request.param]
    (home / ".set-up").write_text(set_up)
    environment = {**os.environ, "HOME": home, "TERM": "xterm",
                   "XDG_DATA_DIRS": f"{SHARE}:/usr/share", "PATH": f"{BUILD}/bin:/usr/bin:/bin"}
    for name in ("XDG_CONFIG_HOME", "XDG_DATA_HOME", "ZDOTDIR"):
        environment.pop(name, None)
    with Terminal(*command, cwd=home, env=environment) as terminal:
        terminal.type('source ./.set-up; echo REA""DY\n')
        terminal.read("READY")
        yield terminal


@pytest.mark.parametrize("typed, completed", [
    ("weir thr", "weir throughput"),
    ("weir --vers", "weir --version"),
    ("weir help lat", "weir help latency"),
    ("weir latency --transp", "weir latency --transport"),
    ("weir latency -n 5 --transport ud", "weir latency -n 5 --transport udp"),
    ("weir latency --transport=ud", "weir latency --transport=udp"),
    ("weir latency --bind ::1 --memory hu", "weir latency --bind ::1 --memory huge"),
    ("weir latency --size fo", "weir latency --size fo"),
    ("weir latency -n 5 zeb", "weir latency -n 5 zebra.example"),
    ("weir fleet --pattern inc", "weir fleet --pattern incast"),
    ("weir sweep plat", "weir sweep platform"),
    ("weir sweep for", "weir sweep form.toml"),
    ("weir sweep my", "weir sweep my\\ plan.toml"),
    ("weir sweep my\\ p", "weir sweep my\\ plan.toml"),
    ("weir sweep --dir fo", "weir sweep --dir folder"),
    ("weir sweep --site=for", "weir sweep --site=form.toml"),
    ("weir report a b for", "weir report a b form.toml"),
    ("weir pipe --shell sha256s", "weir pipe --shell sha256sum"),
    ("~/built/weir env --anon", "~/built/weir env --anonymous"),
])
def test_tab_completes(shell, typed, completed):
    shell.type(typed + "\t\x14")
    shown = shell.read("SHOWN")
    assert shown[shown.rindex("<<") + 2:shown.rindex(">>")].rstrip(" /") == completed


def offers(*words):
    return [line.split("\t")[0] for line in weir("--complete", *words).stdout.splitlines()]


def test_it_offers_what_the_help_lists():
    assert offers("") == COMMANDS
    for command in COMMANDS:
        options = options_of(command)
        assert set(offers(command, "-")) == set(options)
        for option, placeholder in options.items():
            if "|" in placeholder and placeholder.islower():
                assert offers(command, option, "") == placeholder.split("|")


def test_it_minds_what_was_typed_before():
    assert offers("throughput", "--bi") == ["--bidirectional", "--bind"]
    assert offers("throughput", "--reverse", "--bi") == ["--bind"]
    assert offers("throughput", "") == [":hosts"]
    assert "--size" in offers("throughput", "host", "")
    assert offers("compare", "old", "new", "--", "--") == []
    assert offers("nonsense", "") == offers() == []
