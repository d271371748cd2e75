"""The libraries export their public interface, all of it, and little else."""

import re
import subprocess

from harness import BUILD, ROOT

HEADERS = re.sub(r"//.*", "", "".join(map(lambda path: path.read_text(),
                                          (ROOT / "include" / "weir").iterdir())))


def functions(*arguments):
    """The names of those that are defined, each with its version if it has one."""
    listing = subprocess.run(["nm", "--demangle", "--defined-only", *arguments], check=True,
                             capture_output=True, text=True).stdout
    return {(re.split(r"[(\[]", name)[0], version) for name, version
            in re.findall(r"^\w+ [TW] (.*?)(?:@@(\S+))?$", listing, re.M)}


def is_public(name):
    first, *rest = name.removeprefix("weir::").split("::")
    if not name.startswith("weir") or not first.isidentifier():
        return False
    if rest:
        return bool(re.search(rf"^(class|struct|namespace) {first}\b[^;]*\{{", HEADERS, re.M)
                    and first[0].isupper() or first == "detail")
    return bool(re.search(rf"^\S.*[ *]{first}\(", HEADERS, re.M))


def test_libweir_exports_what_its_headers_declare():
    exported = functions("--dynamic", BUILD / "lib" / "libweir.so")
    public = {name for name, version in exported if "PRIVATE" not in version}
    # The Lua module declares these itself.
    lua = (ROOT / "bindings" / "lua" / "weir" / "bench.lua").read_text()
    assert {name for name in public if not is_public(name) and name + "(" not in lua} == set()

    listing = subprocess.run(["nm", "--demangle", BUILD / "src" / "libweir_whole.a"], check=True,
                             capture_output=True, text=True).stdout
    defined = {re.split(r"[(\[]", name)[0] for name in re.findall(r"^\w+ T (.*)", listing, re.M)}
    assert public and {name for name in defined if is_public(name)} - public == set()


def test_the_drop_in_exports_only_googles_names():
    exported = functions("--dynamic", BUILD / "lib" / "libweir_benchmark.so")
    assert exported and all("benchmark::" in name for name, _ in exported)


def test_plug_ins_export_only_their_entry_points():
    entries = {"weir_transport", "weir_messenger", "gst_plugin_weir_get_desc",
               "gst_plugin_weir_register"}
    for plugin in (BUILD / "lib").glob("*/*.so"):
        names = subprocess.run(["nm", "--dynamic", "--defined-only", "--just-symbols", plugin],
                               check=True, capture_output=True, text=True).stdout.split()
        assert names and set(names) <= entries, plugin
