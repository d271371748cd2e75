"""Result documents for the tests of reports: real ones, and edited copies of them."""

import copy
import functools
import json

from harness import parse_document, weir

COMMANDS = {
    "throughput": ["throughput", "--transport", "udp", "--size", 512, "--count", 2000],
    "paced": ["throughput", "--transport", "udp", "--size", 512, "--rate", "10M", "--count", 100],
    "latency": ["latency", "--count", 200],
}


@functools.cache
def _measured(name):
    return parse_document(weir(*COMMANDS[name], "--json").stdout)


def real_run(which, **changes):
    """Made valid, since a busy machine can spoil any run. Parameters and metrics are merged."""
    run = {**copy.deepcopy(_measured(which)["runs"][0]), "status": "valid", "notes": []}
    for key, value in changes.items():
        run[key] = {**run[key], **value} if key in ("parameters", "metrics") else value
    return run


def document(runs):
    environment = copy.deepcopy(_measured("latency")["environment"])
    return {"schema_version": 1, "environment": environment, "runs": runs}


def save(path, contents):
    path.write_text(json.dumps(contents, indent=1))
    return path


def report(*inputs, out):
    done = weir("report", *inputs, "--out", out)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    return out.read_bytes().decode()


def survey():
    """Enough for every section and every kind of chart."""
    runs = []
    for step in (1, 2, 3):
        size, rate = 64 * 4**step, step * 1e9
        figures = {"received_bits_per_second": rate, "lost_packets": step, "lost_percent": step}
        runs += [
            real_run("throughput", name=f"udp/size:{size}", parameters={"size": size},
                     metrics=figures, drops={"qdisc": step}),
            real_run("paced", name=f"udp/rate:{step}G", metrics=figures,
                     parameters={"rate_bits_per_second": rate, "rate_packets_per_second": step}),
            real_run("latency", name=f"tcp/size:{size}", parameters={"size": size}),
            {"kind": "capacity", "name": f"udp/size:{size}", "status": "valid", "notes": [],
             "parameters": {"transport": "udp", "size": size, "loss": 0},
             "metrics": {"capacity_low_bits_per_second": rate}},
            {"kind": "micro", "name": f"sort/{size}", "status": "valid", "notes": [],
             "parameters": {}, "metrics": {"real_time_ns": size}},
            {"kind": "program", "name": f"mine/depth:{step}", "status": "valid", "notes": [],
             "parameters": {}, "metrics": {"score": step},
             "cell": {"section": "mine", "values": {"depth": step}}},
        ]
    return document(runs)


AWKWARD_TEXTS = [
    "</script><b>x</b>", "<!--<script>", '"><img src=x onerror=window.ran=1>', "=1+1", "a|b\\|c",
    "a\n\n# b\r\n- c", "```\n<b>", "[a](http://localhost/) www.example.test **b** _c_ ~d~ &amp;",
    "{{sections}} {} $(x)'",
]


def with_text_everywhere(text):
    """A survey with `text` in every place that a user or a program can name."""
    contents = survey()
    contents["environment"].update({"host_name": text, text: text})
    for run in contents["runs"]:
        run.update(name=text + run["name"], notes=[text], command=[text, text], label=text,
                   verdict={"limit": text, "text": text}, drops={text: 99}, absent={text * 2: text})
        run["parameters"].update({text: text, "interface": text, "host": text})
        run["metrics"][text] = 1
        if run["kind"] == "program":
            run.update(kind=text, cell={"section": text,
                                        "values": {text + "n": run["metrics"]["score"]}})
    contents["runs"].append(real_run("throughput", name=text, parameters={"transport": text}))
    contents["runs"].append(real_run("latency", name=text, status="failed", notes=[text]))
    return contents
