"""Small logs and scenarios, as other programs write them."""

import json

import yaml

# Per run: the instance, its length, and the lines of its .dat file.
RUNS = [(1, 100, [(1, 50.0), (10, 0.5), (40, 1e-9)]), (2, 200, [(1, 70.0), (30, 0.9)])]


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode("latin-1"))


def coco_log(folder, runs=RUNS, name="A", function=1, dim=2, old=False):
    """`old` is the layout of 2009, from Windows."""

    def line(time, value):
        second = f"{value + 3:+.9e}" if old else "0"
        text = f"{time} {second} {value:+.9e} +8.0e+01 +8.0e+01 +1.0e+00 -1.0e+00\n"
        return text.replace("e+0", "e+00").replace("e-0", "e-00") if old else text

    head = "% function evaluation | noise-free fitness - Fopt (7.948e+01) | best\n"
    stem, end = f"data_f{function}/any name_DIM{dim}", "\r\n" if old else "\n"
    by_target = "".join(head + "".join(line(*at) for at in lines) for *_, lines in runs)
    by_time = "".join(head + line(*lines[0]) + line(n, lines[-1][1]) for _, n, lines in runs)
    entries = ", ".join(f"{instance}:{n}|{lines[-1][1]:.1e}" for instance, n, lines in runs)
    header = f"funcId = {function}, DIM = {dim}, Precision = 1.000e-008, algId = '{name}'"
    if not old:
        header = f"suite = 'bbob', {header}, data_format = 'bbob-new2', settings = ''"
    data = stem.replace("/", "\\") if old else stem
    index = f"{header}\n% by Pos\xedk\n{data}.dat, {entries}"
    for path, text in (
        (f"{stem}.dat", by_target),
        (f"{stem}.tdat", by_time),
        (f"f{function}_{dim}.info", index),
    ):
        write(folder / path, text.replace("\n", end))
    return folder


def ioh_log(folder, runs=RUNS, name="B", function=(1, "Sphere"), maximize=False, info=""):
    """As in ioh, a run's last line is its last evaluation, and not its best."""
    number, title = function
    data, last = f"data_f{number}_{title}/IOHprofiler_f{number}_DIM2.dat", -99 if maximize else 99
    lines = [
        ["evaluations raw_y", *(f"{t} {v:.10f}" for t, v in [*own, (n, last)])]
        for _, n, own in runs
    ]
    write(folder / data, "".join(f"{line}\n" for own in lines for line in own))
    listed = [
        {"instance": instance, "evals": n, "best": {"evals": own[-1][0], "y": own[-1][1], "x": []}}
        for instance, n, own in runs
    ]
    index = {
        "suite": "unknown_suite",
        "function_id": number,
        "function_name": title,
        "maximization": maximize,
        "algorithm": {"name": name, "info": info},
        "scenarios": [{"dimension": 2, "path": data, "runs": listed}],
    }
    write(folder / f"IOHprofiler_f{number}_{title}.json", json.dumps(index))
    return folder


def arff(folder, stem, columns, rows):
    head = [
        "% a comment",
        "@relation r",
        "@ATTRIBUTE instance_id STRING",
        "@attribute repetition numeric",
    ]
    head += [f"@attribute {column}" for column in columns]
    write(folder / f"{stem}.arff", "\r\n".join([*head, "", "@data", *rows, ""]))


def scenario(folder, runs, **changes):
    """`runs` has "value,status" of the algorithms A and B on each of the instances i0, i1..."""
    steps = {
        "base": {"provides": ["size"]},
        "more": {"provides": "depth", "requires": ["base"]},
        "dear": {"provides": ["probe"]},
    }
    about = {
        "scenario_id": "TINY",
        "performance_measures": ["runtime"],
        "performance_type": ["runtime"],
        "maximize": [False],
        "algorithm_cutoff_time": 100,
        "feature_steps": steps,
        "default_steps": "more",
    }
    write(folder / "description.txt", yaml.safe_dump(about | changes))
    each = range(len(runs))
    rows = [f"i{i},1,{name},{run}" for i in each for name, run in zip("AB", runs[i], strict=True)]
    status = "{ok, timeout, memout, presolved, crash}"
    arff(
        folder,
        "algorithm_runs",
        ["algorithm string", "runtime numeric", f"runstatus {status}"],
        rows,
    )
    features = [f"i{i},1,{i},{'?' if i == 1 else 7},0" if i else "i0,1,?,?,?" for i in each]
    arff(folder, "feature_values", [f"{f} numeric" for f in ("size", "depth", "probe")], features)
    arff(
        folder,
        "feature_costs",
        [f"{s} numeric" for s in steps],
        [f"i{i},1,1,{2 if i else '?'},50" for i in each],
    )
    statuses = [f"i{i},1,{'ok' if i else 'presolved'},ok,ok" for i in each]
    arff(folder, "feature_runstatus", [f"{step} {status}" for step in steps], statuses)
    folds = [
        f"i{i},{repetition},{(i // repetition) % 2 + 1}" for repetition in (2, 1) for i in each
    ]
    arff(folder, "cv", ["fold numeric"], folds)
    return folder
