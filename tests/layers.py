"""tests/layers.py BUILD: holds the source, and the objects in BUILD, to docs/hacking.md."""
import collections
import graphlib
import pathlib
import re
import subprocess
import sys

TOP = pathlib.Path(__file__).resolve().parent.parent
SOURCE = TOP / "src"
# Each may use those before it. Of the outer three, none may use another.
INNER = ["base", "model", "stats", "feed", "report"]
OUTER = ["collect", "io", "ui"]
MODULES_IN_A_FOLDER = 15
# What the other folders of bpf may use: what all share, and the stack service.
BPF_SHARED = ("common", "unwind")
# All that the model may call. The sanitizers and the compiler add names with two underscores.
PURE_MODULES = {f"base/{name}" for name in "cpuset error hist map memory parse text".split()}
PURE_FUNCTIONS = re.compile(r"__\w+|_GLOBAL_OFFSET_TABLE_|(mem|str)\w+|snprintf|qsort|bsearch|free|"
                            r"tolower|sqrt|hypot|pow|round|ceil|fmax|fmin")


def name_of(path):
    return str(path.relative_to(SOURCE))


def may_use(layer):
    if layer in INNER:
        return INNER[:INNER.index(layer) + 1]
    return INNER + ([layer] if layer in OUTER else [*OUTER, "cli"])


def includes_point_one_way(files):
    for path in files:
        layer = name_of(path).split("/")[0]
        for used in re.findall(r'^#include "(\w+)/', path.read_text(), re.M):
            if used not in may_use(layer) and (layer, used) != ("collect", "bpf"):
                yield f"{name_of(path)} includes a header of {used}, which {layer} may not use"


def bpf_includes_point_one_way(files):
    graph = {}
    for path in files:
        name, folder, text = str(path.relative_to(TOP)), path.parent.name, path.read_text()
        graph[name] = re.findall(r'^#include "(.*)"', text, re.M)
        for used in graph[name]:
            if used.split("/")[:2] not in (["bpf", each] for each in
                                           (folder, *(BPF_SHARED if folder != "common" else ()))):
                yield f"{name} includes {used}, which bpf/{folder} may not use"
        # Such a header would use what its includer has defined, which is a circle too. The
        # one that forbids the helpers with locks has to come after their last use.
        if re.search(r'^}.*^#include "(?!bpf/common/no_locks)', text, re.M | re.S):
            yield f"{name} includes a header after its own code"
        if not text.startswith("/*"):
            yield f"{name} must begin with a comment on what it is for"
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        yield "these include each other in a circle: " + " -> ".join(reversed(error.args[1]))


def folders_are_small(files):
    counts = collections.Counter(path.parent for path in files if path.suffix == ".c")
    for folder, count in counts.items():
        if count > MODULES_IN_A_FOLDER:
            yield f"{folder.relative_to(TOP)} has {count} modules; give some a folder of their own"


def modules_say_what_they_are_for(files):
    for path in files:
        speaks_for_module = path.suffix == ".h" or not path.with_suffix(".h").exists()
        if speaks_for_module and not path.read_text().startswith("/*"):
            yield f"{name_of(path)} must begin with a comment on what it is for"


def types_have_one_meaning(files):
    shared = [path for path in TOP.glob("bpf/*/*.h")
              if not path.name.endswith(".bpf.h") and path.name != "ktypes.h"]
    homes = collections.defaultdict(list)
    for path in files + shared:
        for name in re.findall(r"\b(?:struct|enum|union) (\w+) \{", path.read_text()):
            homes[name].append(str(path.relative_to(TOP)))
    for name, paths in homes.items():
        if len(paths) > 1:
            yield f"the type {name} has a meaning in each of {' and '.join(paths)}"


def read_objects(files, build):
    """What each module uses, and which module defines each symbol."""
    modules = {str(build / "src" / name_of(path.with_suffix(".o"))): name_of(path)[:-2]
               for path in files if path.suffix == ".c" and path.name != "static.c"}
    listing = subprocess.check_output(["nm", "-APg", *modules], text=True)
    uses, homes = {module: [] for module in modules.values()}, {}
    for path, symbol, kind in re.findall(r"^(.*): (\S+) (\w)", listing, re.M):
        if kind in "Uw":
            uses[modules[path]].append(symbol)
        else:
            homes[symbol] = modules[path]
    return uses, homes


def no_modules_call_in_a_circle(uses, homes):
    graph = {module: {homes[symbol] for symbol in used if symbol in homes}
             for module, used in uses.items()}
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        yield "these call each other in a circle: " + " -> ".join(reversed(error.args[1]))


def the_model_makes_no_system_call(uses, homes):
    for module in (module for module in uses if module.startswith("model/")):
        for symbol in uses[module]:
            home = homes.get(symbol)
            if not (home.startswith("model/") or home in PURE_MODULES if home
                    else PURE_FUNCTIONS.fullmatch(symbol)):
                yield f"{module} calls {symbol}, which is not known to be free of system calls"


def main():
    files = sorted(SOURCE.rglob("*.[ch]"))
    uses, homes = read_objects(files, pathlib.Path(sys.argv[1]))
    faults = [*includes_point_one_way(files), *folders_are_small(files),
              *bpf_includes_point_one_way(sorted(TOP.glob("bpf/**/*.[ch]"))),
              *modules_say_what_they_are_for(files), *types_have_one_meaning(files),
              *no_modules_call_in_a_circle(uses, homes),
              *the_model_makes_no_system_call(uses, homes)]
    sys.exit("\n".join(faults) or 0)


if __name__ == "__main__":
    main()
