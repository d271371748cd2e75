"""`weir compare --git` and `weir bisect` on small repositories, with large planted changes."""

import os
import re
import signal
import subprocess
from pathlib import Path

import pytest
from harness import BUILD, ROOT, SANITISERS, Background, parse_document, wait_until, weir

traced = pytest.mark.skipif(bool(SANITISERS), reason="a sanitised program cannot be traced")

MAIN = """
#include <benchmark/benchmark.h>
extern "C" long first(long), second(long);
void one(benchmark::State& state) { long n = 0; for (auto _ : state) n = first(n); }
void two(benchmark::State& state) { long n = 0; for (auto _ : state) n = second(n); }
BENCHMARK(one);
BENCHMARK(two);
BENCHMARK_MAIN();
"""
KERNEL = "long %s(long x) { for (int i = 0; i < %d; ++i) x = x * 99991 + (x >> 7); return x; }\n"
WIDE = ("--threshold", "20%", "--max-time", 10)


@pytest.fixture(scope="module")
def recipe(tmp_path_factory):
    """Each build notes its commit in $BUILDS."""
    main = tmp_path_factory.mktemp("main") / "main.o"
    subprocess.run(["g++", "-O1", "-c", "-xc++", "-", "-o", main], input=MAIN, text=True,
                   check=True)
    return ("--program", "bench", "--build", 'git rev-parse HEAD >> "$BUILDS"; '
            f"gcc -O2 -g {main} first.c second.c -o bench -lbenchmark -lstdc++")


class Repository:
    def __init__(self, path):
        self.path = path
        path.mkdir()
        self.git("init", "-b", "main")

    def git(self, *words):
        return subprocess.check_output(
            ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com", "-c",
             "protocol.file.allow=always", *map(str, words)], cwd=self.path, text=True).strip()

    def write(self, **files):
        """A number is the work of the function of that name."""
        for name, text in files.items():
            is_kernel = isinstance(text, int)
            file = self.path / (name + ".c" if is_kernel else name.replace("_", "."))
            file.write_text(KERNEL % (name, text) if is_kernel else text)

    def commit(self, subject="Edit", **files):
        self.write(**files)
        self.git("add", "-A")
        self.git("commit", "--allow-empty", "-m", subject)
        return self.git("rev-parse", "HEAD")

    def idle(self, count):
        return [self.commit(notes=str(os.urandom(8))) for _ in range(count)]

    def state(self):
        return {path: (path.lstat().st_mtime_ns, path.lstat().st_size)
                for path in self.path.rglob("*")}

    def run(self, *words, status):
        before = self.state()
        done = weir(words[0], "--json", *words[1:], cwd=self.path, timeout=400)
        assert done.returncode == status, done.stderr + done.stdout[-3000:]
        assert self.state() == before and not leftovers()
        return {run["name"]: run for run in parse_document(done.stdout)["runs"]}


def leftovers():
    return [*Path(os.environ["TMPDIR"]).iterdir(), *Path(os.environ["XDG_CACHE_HOME"]).iterdir()]


def builds():
    return Path(os.environ["BUILDS"]).read_text().split()


@pytest.fixture
def repo(tmp_path, monkeypatch):
    for name in "TMPDIR", "XDG_CACHE_HOME":
        (tmp_path / f"{name} folder").mkdir()
        monkeypatch.setenv(name, str(tmp_path / f"{name} folder"))
    (tmp_path / "builds").touch()
    monkeypatch.setenv("BUILDS", str(tmp_path / "builds"))
    made = Repository(tmp_path / "repo")
    made.commit("Begin", first=500, second=500)
    made.git("tag", "good")
    return made


@traced
def test_the_working_tree_is_taken_as_it_is_and_left_so(repo, recipe):
    hook = repo.path / ".git" / "hooks" / "post-checkout"
    hook.write_text(f"#!/bin/sh\ntouch {repo.path}/hooked\n")
    hook.chmod(0o755)
    repo.write(first=1500)
    runs = repo.run("compare", "--git", "main", *recipe, *WIDE, status=1)
    assert runs["one"]["verdict"] == "slower" and runs["two"]["untouched"]
    assert runs["one"]["causes"][0]["function"] == "first"
    assert any("linked anew" in note for note in runs["one"]["notes"])


def test_each_side_has_its_own_files_and_submodules(repo, tmp_path, monkeypatch):
    inner = Repository(tmp_path / "inner")
    inner.commit(version="1")
    repo.git("submodule", "add", inner.path, "sub")
    repo.commit(_gitignore="ignored\n", gone="")
    (repo.path / "sub" / "version").write_text("2")
    (repo.path / "gone").unlink()
    repo.write(untracked="", ignored="")
    monkeypatch.setenv("GIT_INDEX_FILE", str(repo.path / ".git" / "index"))  # As in a hook.
    build = 'echo $(ls)/$(cat sub/version) | tr " " , >> "$BUILDS"; git add -u --dry-run'
    runs = repo.run("compare", "--git", "HEAD", "--build", build, "--commands", "--program",
                    "cat sub/version", "--runs", 3, "--threshold", "99%", "--filter", "memory",
                    status=0)
    assert list(runs) == ["peak memory"]
    assert builds() == ["first.c,gone,second.c,sub/1", "first.c,second.c,sub,untracked/2"]


@traced
def test_a_case_that_depends_on_its_address_gets_a_wide_interval(repo, recipe):
    """A stand-in for a loop that crosses a cache line: three times the work at half of all."""
    repo.write(first_c="long first(long x) { int n = (long)first & 16 ? 1500 : 500;\n"
                       "  for (int i = 0; i < n; ++i) x = x * 99991 + (x >> 7); return x; }\n")
    repo.commit()
    repo.write(first_c='asm(".skip 16");\n' + (repo.path / "first.c").read_text())
    done = weir("compare", "--git", "HEAD", *recipe, "--all", "--filter", "one", "--json",
                "--threshold", "99%", "--max-time", 3, "--no-causes", cwd=repo.path, timeout=400)
    [run] = parse_document(done.stdout)["runs"]
    ratios = run["samples"]["ratio"]
    # All of six pairs fall on one side once in 32 times, and then the case may be settled.
    assert len(ratios) <= 6 or min(ratios) < 0.6 < 1.6 < max(ratios)


def test_words_after_two_dashes_go_to_the_programs(repo):
    repo.commit(bench=f'#!/bin/sh\necho "$*" >> "$BUILDS"\nexec {BUILD}/tests/weir_cases\n')
    for commits in ["HEAD"], ["HEAD", "HEAD"]:
        repo.run("compare", "--git", *commits, "--build", "chmod +x bench", "--program", "bench",
                 "--filter", "^plain$", "--threshold", "99%", "--", "a", "--b", status=0)
    assert set(Path(os.environ["BUILDS"]).read_text().splitlines()) == {"a --b"}


@pytest.mark.parametrize("words, status, message", [
    ("compare --git nowhere --build true --program x", 2, '"nowhere" is no commit'),
    ("compare --git main main main --build true --program x", 2, "one more commit at most"),
    ("compare --git main --program x", 2, "give --build"),
    ("compare --git main --build true --program /bin/true", 2, "from the top of the repository"),
    ("compare --git main --build true --program first.c", 2, "is no program"),
    ("compare a b --build true", 2, "are for --git"),
    ("compare --git main --build true --program x", 3, 'made no "x"'),
    ("compare --git main --build ls\tabsent --program x", 3, "does not build.*No such file"),
    ("bisect main good --build true --program x", 2, "no ancestor"),
    ("bisect main HEAD --build true --program x", 2, "are the same"),
    ("bisect good main --build false --program x", 3, "does not build"),
])
def test_what_cannot_be_done_is_named(repo, words, status, message):
    repo.idle(1)
    done = weir(*words.split(" "), cwd=repo.path)
    assert done.returncode == status and re.search(message, done.stderr), done.stderr
    assert not leftovers()


def test_nothing_is_left_after_a_kill(repo):
    with Background("compare", "--git", "main", "--program", "x", "--build",
                    'mkdir d; touch d/f; chmod a-w d; echo $$ > "$BUILDS"; sleep 99',
                    cwd=repo.path) as running:
        [shell] = wait_until(builds, "it builds")
        running.process.kill()
    wait_until(lambda: not leftovers() and not Path("/proc", shell).exists(), "all is gone")


@traced
def test_each_case_gets_its_commit_past_one_that_does_not_build_and_in_a_merge(repo, recipe,
                                                                               tmp_path):
    repo.idle(1)
    slows_one = repo.commit("Slow <b>one</b>", first=1500)
    repo.git("checkout", "-b", "side")
    repo.idle(1)
    slows_two = repo.commit(second=1500)
    repo.idle(1)
    repo.git("checkout", "main")
    repo.commit(other="")
    broken = repo.commit(first_c="does not compile")
    repo.commit(first=1500)
    repo.git("merge", "--no-edit", "side")
    repo.idle(1)
    page = tmp_path / "page.html"
    runs = repo.run("bisect", "good", "main", *recipe, *WIDE, "--out", page, status=0)
    assert {name: run["commit"] for name, run in runs.items()} == {"one": slows_one,
                                                                   "two": slows_two}
    assert runs["one"]["metrics"]["ratio_low"] > 1
    assert runs["one"]["causes"][0]["function"] == "first"
    assert runs["two"]["skipped_commits"] == [broken] and builds().count(broken) == 1
    assert "Slow &lt;b&gt;one" in page.read_text()


@traced
def test_a_change_in_two_steps_is_spread(repo, recipe):
    steps = [repo.commit(first=1500), *repo.idle(1), repo.commit(first=4500)]
    [run] = repo.run("bisect", "good", "main", *recipe, *WIDE, "--filter", "one", "--no-causes",
                     status=1).values()
    assert run["verdict"] == "spread" and "commit" not in run
    assert [part["last"] for part in run["parts"]] == [steps[0], steps[2]]


@traced
def test_an_interrupted_search_goes_on_where_it_was(repo, recipe):
    early = repo.idle(6)
    slows = repo.commit(first=1500)
    [bad] = repo.idle(1)
    # The fourth build waits, once.
    stall = '; if [ $(wc -l < "$BUILDS") = 4 ]; then sleep 99; fi'
    words = ("bisect", "good", "main", *recipe[:-1], recipe[-1] + stall, *WIDE, "--filter", "one",
             "--no-causes")
    with Background(*words, "--out", repo.path.parent / "cut.md", cwd=repo.path) as running:
        wait_until(lambda: len(builds()) == 4, "it has asked about a commit", 200)
        running.process.send_signal(signal.SIGINT)
        assert running.process.wait(30) == 3
    assert builds()[2] == early[3]
    assert "did not finish" in (repo.path.parent / "cut.md").read_text()
    assert repo.run(*words, status=0)["one"]["commit"] == slows
    assert not {bad, early[3]} & set(builds()[4:])


@traced
def test_with_nothing_slower_there_is_only_the_comparison(repo, recipe):
    repo.idle(2)
    runs = repo.run("bisect", "good", "main", *recipe, *WIDE, status=1)
    assert {run["kind"] for run in runs.values()} == {"comparison"} and len(builds()) == 2


@traced
def test_the_gate_of_the_action_fetches_its_base_and_writes_the_summary(repo, recipe, tmp_path):
    base = repo.git("rev-parse", "HEAD")
    repo.commit(first=1500)
    clone = tmp_path / "clone"
    repo.git("clone", "--depth", 1, f"file://{repo.path}", clone)
    summary = tmp_path / "summary"
    done = subprocess.run([ROOT / "scripts" / "gate"], cwd=clone, text=True, capture_output=True,
                          env={**os.environ, "PATH": f"{BUILD}/bin:{os.environ['PATH']}",
                               "GATE_BASE": base, "GATE_BUILD": recipe[3], "GATE_PROGRAM": "bench",
                               "GATE_OPTIONS": "--filter 'one|none'\n--threshold 20%",
                               "GATE_REPORTS": tmp_path / "out", "GITHUB_STEP_SUMMARY": summary})
    assert done.returncode == 1, done.stderr
    assert "| one | slower |" in summary.read_text() and "| two |" not in summary.read_text()
    assert (tmp_path / "out" / "compare.html").exists()
