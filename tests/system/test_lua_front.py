"""The Lua module, with the real LuaJIT."""

import json
import os
import re
import shutil
import signal
import subprocess

import pytest
from fronts import assert_failed, per_iteration, run_suite, seems_empty
from harness import BUILD, ROOT
from pytest import approx
from sanitisers import skip_sanitised

MODULES = BUILD / "share" / "lua" / "5.1"
NEW = "local bench = require('weir.bench').new(arg)\n"
ONE_CASE = "bench:add{name='one', payload=os.time, skip_check=true, iterations=3}\n"
RUN = "\nbench:run_and_report()\n"
either_way = pytest.mark.parametrize("mode", [[], ["--in-process"]], ids=["worker", "in-process"])


@pytest.fixture
def lua(tmp_path):
    def run(script, *arguments, out=("--out=result.json",), luajit=(), path=MODULES, **options):
        (tmp_path / "suite.lua").write_text(script)
        return run_suite("luajit", *luajit, "-" if "input" in options else "suite.lua", *out,
                         *arguments, cwd=tmp_path,
                         env={**os.environ, "LUA_PATH": f"{path}/?.lua"}, **options)

    return run


def passed(done):
    assert done.returncode == 0, done.stdout + done.stderr
    return done


@either_way
def test_each_step_runs_as_often_as_promised(lua, mode):
    done = passed(lua(NEW + """
        local logs = {}
        for _, n in ipairs{1, 2, 7, 100003} do
          for _, skip in ipairs{false, true} do
            local log = {setup = 0, reset = 0, payload = 0, checker = 0, teardown = 0}
            local case = {name = n .. tostring(skip), iterations = n, skip_check = skip}
            for step in pairs(log) do
              case[step] = function() log[step] = log[step] + 1 return true end
            end
            bench:add(case)
            logs[log] = case
          end
        end
        assert(bench:run())
        for log, case in pairs(logs) do
          local checked = case.skip_check and 0 or 1
          assert(log.setup == 1 and log.teardown == 1 and log.checker == checked)
          assert(log.payload == case.iterations + checked and log.reset == log.payload)
          assert(bench:metric(case.name, 'iterations') == case.iterations)
        end
        assert(bench:metric('none', 'iterations') == nil)
        assert(bench:report())""", *mode))
    assert list(done.runs)[:3] == ["1false", "1true", "2false"]


def test_the_checker_gets_the_results_and_items_are_read_afterwards(lua):
    done = passed(lua(NEW + """
        local case = {name = 'c', iterations = 5, items = 1,
                      parameters = {size = 8, kind = 'x', share = 0.5, on = true}}
        function case.payload() case.items = 42 return 1, nil, 'three' end
        function case.checker(...) return select('#', ...) == 3 and select(3, ...) == 'three' end
        function case.teardown() case.bytes = 9ULL end
        bench:add(case)""" + RUN))
    run = done.runs["c/kind:x/on:true/share:0.5/size:8"]
    assert (per_iteration(run, "items"), per_iteration(run, "bytes")) == approx((42, 9))


@either_way
def test_a_failure_is_that_case_alone_and_the_exit_status(lua, mode):
    done = lua(NEW + """
        local function nothing() end
        local function yes() return true end
        local torn, calls = 0, 0
        local function add(case)
          case.payload, case.checker = case.payload or nothing, case.checker or yes
          case.teardown = case.teardown or function() torn = torn + 1 end
          case.iterations = 1000
          bench:add(case)
          return case
        end
        local function recurse() return 1 + recurse() end
        add{name = 'wrong', checker = function() return false end}
        add{name = 'silent', checker = nothing}
        add{name = 'setup', setup = function() error('no input') end}
        add{name = 'late', payload = function() calls = calls + 1 assert(calls < 500, 'worn') end}
        add{name = 'object', payload = function() error({}) end}
        add{name = 'deep', payload = recurse}
        add{name = 'teardown', teardown = function() error('stuck') end}
        add{name = 'items'}.items = 'many'
        add{name = 'good'}
        local result = bench:run_and_report()
        print('then', result, torn)""", *mode)
    assert done.returncode == 1
    assert "then\tfalse\t8\n" in done.stdout
    for name, reason in {"wrong": "check failed", "silent": "returned nil",
                         "setup": "suite.lua:16: no input", "late": "worn", "object": "table",
                         "deep": "stack overflow", "teardown": "stuck", "items": '"many"'}.items():
        assert_failed(done.runs[name], reason)
    assert done.runs["good"]["status"] == "valid"


@pytest.mark.usefixtures("may_crash", "exits_early")
def test_a_crash_is_that_case_alone_and_nothing_is_printed_twice(lua):
    done = lua("io.write('<before>')" + NEW + """
        io.write('<after>')
        bench:add{name = 'crash', skip_check = true,
                  payload = function() require('ffi').cast('int*', 8)[0] = 1 end}
        bench:add{name = 'exit', skip_check = true, payload = function() os.exit(0) end}
        """ + ONE_CASE + "assert(not bench:run()) bench:report() io.write('<end>')")
    assert done.returncode == 1
    assert_failed(done.runs["crash"], "SEGV")
    assert_failed(done.runs["exit"], "exit")
    assert done.runs["one"]["status"] == "valid"
    assert re.findall(r"<(\w+)>", done.stdout) == ["before", "after", "end"]


def test_what_comes_before_new_happens_once(lua, tmp_path):
    script = "io.open('log', 'a'):write('x')" + NEW + ONE_CASE + RUN
    assert "one" in passed(lua("", input=script)).runs
    assert (tmp_path / "log").read_text() == "x"


@skip_sanitised("ThreadSanitizer has a thread of its own", by="thread")
def test_a_script_with_threads_is_executed_again_and_keeps_them(lua):
    done = passed(lua("""
        local ffi = require('ffi')
        ffi.cdef 'int pthread_create(long*, void*, void*, void*); int pause(void);'
        assert(ffi.C.pthread_create(ffi.new('long[1]'), nil, ffi.C.pause, nil) == 0)
        print('<before>')""" + NEW + ONE_CASE + RUN + """
        print(io.open('/proc/self/status'):read('*a'))"""))
    assert "Threads:\t2\n" in done.stdout and done.stdout.count("<before>") == 1


def test_an_interrupt_ends_the_script_and_keeps_the_finished_runs(lua):
    done = lua("""
        local ffi = require('ffi')
        ffi.cdef 'int kill(int, int); int getpid(void); int pause(void);'
        local first = ffi.C.getpid()
        """ + NEW + ONE_CASE + """
        bench:add{name = 'stopped', skip_check = true, payload = function() ffi.C.pause() end,
                  setup = function() ffi.C.kill(first, 2) end}
        """ + RUN + "print('<end>')")
    assert done.returncode == -signal.SIGINT
    assert list(done.runs) == ["one"] and "<end>" not in done.stdout


@either_way
@pytest.mark.usefixtures("exits_early")
def test_the_scripts_own_ending_is_kept(lua, mode):
    assert lua(NEW + ONE_CASE + RUN + "os.exit(7)", *mode).returncode == 7
    done = lua(NEW + ONE_CASE + "bench:run() assert(false, 'miscounted')", *mode)
    assert done.returncode == 1 and done.stderr.count("miscounted") == 1
    assert lua(NEW + ONE_CASE + RUN, "--benchmark_filter=none", *mode).returncode == 1


def test_two_suites_in_one_script(lua):
    done = passed(lua((NEW + ONE_CASE + RUN) * 2, out=()))
    assert len(re.findall(r"^one\b", done.stdout, re.M)) == 2


def test_options_leave_arg(lua):
    done = passed(lua(NEW + "print(arg[-2], arg[-1], arg[0], #arg, table.concat(arg, ','))",
                      "10", "--benchmark_min_time", "2", "-joff", "a b", "--benchmark_filter=x",
                      "--", "-jon", luajit=["-O3"], out=()))
    assert done.stdout == "luajit\t-O3\tsuite.lua\t3\t10,a b,-jon\n"
    done = lua(NEW, "--benchmark_bogus=1")
    assert done.returncode != 0 and "--benchmark_bogus" in done.stderr


@pytest.mark.parametrize("luajit, flags, on", [
    ([], [], True), ([], ["-joff"], False), (["-joff"], [], False), (["-joff"], ["-jon"], True)])
def test_a_file_silences_the_terminal_and_names_the_machine(lua, tmp_path, luajit, flags, on):
    done = passed(lua(NEW + f"""
        bench:add{{name = 'mode', iterations = 4, items = 2, payload = jit.status,
                   checker = function(on) return on == {str(on).lower()} end}}""" + RUN,
                      *flags, luajit=luajit, out=["--benchmark_out", "out.json"]))
    assert done.stdout + done.stderr == ""
    written = json.loads((tmp_path / "out.json").read_text())
    assert written["context"]["jit"] is on
    assert written["context"]["arch"] in ("x64", "arm64")
    assert isinstance(written["context"]["gc64"], bool)
    assert [(row["name"], row["iterations"]) for row in written["benchmarks"]] == [("mode", 4)]


def test_the_jit_and_the_collector_are_reset_between_cases(lua):
    passed(lua(NEW + """
        local traceinfo, weak = require('jit.util').traceinfo, setmetatable({}, {__mode = 'v'})
        for n = 1, 2 do
          bench:add{name = 'case' .. n, iterations = 1e4, skip_check = true, payload = math.random,
            setup = function()
              assert(jit.status() and not traceinfo(1) and not weak[1])
              assert(collectgarbage('isrunning') and collectgarbage('setpause', 900) == 200)
            end,
            teardown = function()
              assert(traceinfo(1), 'the loop was not compiled')
              jit.off()
              collectgarbage('stop')
              weak[1] = {}
            end}
        end""" + RUN))


def test_a_case_that_cannot_be_compiled_does_not_spoil_the_next(lua):
    passed(lua(NEW + """
        local function interpreted() end
        jit.off(interpreted)
        bench:add{name = 'first', iterations = 1e6, skip_check = true, payload = interpreted}
        bench:add{name = 'second', iterations = 1e4, skip_check = true, payload = function() end,
          teardown = function() assert(require('jit.util').traceinfo(2)) end}""" + RUN))


@pytest.mark.parametrize("skip", ["false", "true"])
def test_results_are_made_but_not_boxed(lua, skip):
    done = passed(lua(NEW + f"local skip = {skip}" + """
        local n, wide = 0, require('ffi').new('uint64_t[1]')
        local function add(name, payload, accepts)
          local start
          bench:add{name = name, payload = payload, iterations = 2e5, skip_check = skip,
            checker = function() return true end,
            setup = function() collectgarbage('stop') start = collectgarbage('count') end,
            teardown = function() assert(accepts((collectgarbage('count') - start) / 200)) end}
        end
        local function none(bytes) return bytes < 4 end
        add('table', function() n = n + 1 return {n} end, function(bytes) return bytes > 32 end)
        add('int64', function() wide[0] = wide[0] + 1 return wide[0] end, none)
        add('second', function() n = n + 1 return 0, math.sin(math.exp(math.cos(n))) end, none)
        """ + RUN))
    assert not seems_empty(done.runs["second"])
    assert done.runs["second"]["metrics"]["empty_loop_ns"] > 0


def test_min_time_is_4_seconds_unless_the_flag_or_the_case_says(lua):
    def measured(run):
        return run["metrics"]["iterations"] * run["metrics"]["real_time_ns"] / 1e9

    script = NEW + """
        local ffi = require('ffi')
        ffi.cdef 'int usleep(unsigned);'
        local function nap() ffi.C.usleep(1000) end
        bench:add{name = 'usual', payload = nap, skip_check = true}
        bench:add{name = 'own', payload = nap, skip_check = true, min_time = 0.3}""" + RUN
    assert measured(passed(lua(script, "--benchmark_filter=usual")).runs["usual"]) >= 4
    runs = passed(lua(script, "--benchmark_min_time=0.01")).runs
    assert 0.01 <= measured(runs["usual"]) < 2 and measured(runs["own"]) >= 0.3


def test_hooks_surround_a_loop_of_the_count_that_they_get(lua):
    passed(lua(NEW + """
        local calls, promised, seen = 0
        bench:before_loop(function(_, iterations) calls, promised = 0, iterations end)
        bench:after_loop(function(name, n) seen = n == calls and n == promised and name end)
        bench:add{name = 'c', min_time = 0.01, skip_check = true,
                  payload = function() calls = calls + 1 end}""" + RUN + "assert(seen == 'c')"))


@pytest.mark.parametrize("statement, message", [
    ("bench:add{name='a', payload=print}", 'case "a": it needs a checker, or an explicit skip_'),
    ("bench:add{name='a', payload=print, skip_check=false}", "it needs a checker"),
    ("bench:add{payload=print, skip_check=true}", "case 1: it needs a name"),
    ("bench:add{name='a', skip_check=true}", "it needs a payload"),
    ("bench:add{name='a', tear_down=print}", 'unknown field "tear_down"; the fields are bytes,'),
    ("bench:add{name='a', payload=5}", "payload must be a function, not 5"),
    ("bench:add{iterations=1.5}", "iterations must be a whole number above 0, not 1.5"),
    ("bench:add{min_time='1s'}", 'min_time must be seconds, above 0, not "1s"'),
    ("bench:add{items=0/0}", "items must be a number"),
    ("bench:add{parameters={1}}", "parameters must be"),
    ("bench:add('a')", "a case must be a table"),
    ("bench.add{}", "with a colon"),
    ("bench:report()", "call run() before report()"),
    ("require('weir.bench'):new(arg)", "new() takes the script's arguments"),
])
def test_a_mistake_is_named_with_its_line(lua, statement, message):
    done = lua(NEW + statement)
    assert done.returncode == 1
    assert "suite.lua:2: weir: " in done.stderr and message in done.stderr


def test_a_moved_install_uses_its_own_library_under_either_name(lua, tmp_path, monkeypatch):
    subprocess.run(["cmake", "--install", BUILD, "--prefix", tmp_path / "first"], check=True,
                   capture_output=True)
    prefix = (tmp_path / "first").rename(tmp_path / "moved here")
    modules = prefix / "share" / "lua" / "5.1"
    (tmp_path / "bench.lua").symlink_to(modules / "weir" / "bench.lua")

    def libraries(name, path):
        script = f"local bench = require('{name}').new(arg)" + ONE_CASE + RUN
        done = passed(lua(script + "print(io.open('/proc/self/maps'):read('*a'))", path=path))
        return set(re.findall(r" (/.*)/libweir\.so", done.stdout))

    monkeypatch.setenv("LD_LIBRARY_PATH", str(BUILD / "lib"))
    assert libraries("weir.bench", modules) == {f"{prefix}/lib"}
    assert libraries("bench", modules / "weir") == {f"{prefix}/lib"}
    assert libraries("bench", ".") == {f"{prefix}/lib"}
    passed(lua("require('bench') require('weir.bench')", path=f"{modules}/?.lua;."))
    monkeypatch.setenv("LD_LIBRARY_PATH", str(prefix / "lib"))
    assert libraries("weir.bench", MODULES) == {f"{BUILD.resolve()}/lib"}

    shutil.copy(modules / "weir" / "bench.lua", tmp_path / "copy.lua")
    assert "cannot load its library" in lua("require('copy')", path=".").stderr

    monkeypatch.setenv("PKG_CONFIG_PATH", str(prefix.rename(tmp_path / "again") / "lib/pkgconfig"))
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path / "again" / "lib"))
    subprocess.run(["sh", "-c", 'cc "$0" $(pkg-config --cflags --libs weir)',
                    ROOT / "examples" / "checksum.c"], cwd=tmp_path, check=True)
    assert "sort" in passed(run_suite("./a.out", "--benchmark_dry_run", cwd=tmp_path)).stdout


def test_the_modules_declarations_agree_with_the_header():
    struct, functions = re.findall(r"ffi\.cdef \[\[(.*?)\]\]",
                                   (MODULES / "weir" / "bench.lua").read_text(), re.S)
    checks = "".join(
        f"_Static_assert(offsetof(copy, {field}) == offsetof(weir_defaults, {field}), \"\");"
        for field in re.findall(r"(?:double|int) (\w+);", struct))
    source = ("#include <stddef.h>\n#include <weir/bench.h>\n" + functions
              + struct.replace("weir_defaults", "copy") + checks
              + '_Static_assert(sizeof(copy) == sizeof(weir_defaults), "");')
    subprocess.run(["cc", "-fsyntax-only", f"-I{ROOT}/include", "-xc", "-"], input=source,
                   text=True, check=True)
