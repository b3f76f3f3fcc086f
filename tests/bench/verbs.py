"""Every verb, on a usual project and on one ten times the size."""

import json

from bench import command, race, ratio
from support import SNUG, Project, layout, write_json
from support.profiles import NEEDED, profile, rule


def make_project(folder, tools):
    def tool(n):
        return {"cases": [{"args": {"path": "missing"}, "error": True},
                          *({"argv": ["touch", f"{n}-{k}"]} for k in range(9))]}
    return Project(folder, {"image": layout("reference"), "tools": {f"t{n}": tool(n) for n in range(tools)}}).record()


def make_profile(path, rules, step):
    tests = [rule("ioctl", "ALLOW", (1, "EQ", 0x1000 + step * n)) for n in range(rules)]
    return write_json(path, profile("ERRNO", rule(" ".join(set(NEEDED) - {"ioctl"})), *tests))


def verbs(folder, scale):
    project = make_project(folder / f"project{scale}", 10 * scale)
    a, b = (make_profile(folder / f"{scale}-{step}.json", 50 * scale, step) for step in (1, 2))

    def verb(*argv, **options):
        return command(SNUG, *project.argv(*argv), **options)

    listing = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/list"})
    return {
        "record": verb("record", expect="Every case passes"),
        "verify": verb("verify", expect="Verified"),
        "generate": verb("generate", expect="up to date"),
        "call": verb("call", "t0", "{}", expect="unknown tool", status=1),
        "serve": verb("serve", "--pool", "0", input=listing, expect="t9"),
        "audit": verb("audit", "t0", "{}", expect="0 denials"),
        "why": verb("why", "openat", expect="observed"),
        "report": verb("report", expect="</html>"),
        "lint": verb("lint", a, expect="CLONE_NEWUSER", status=1),
        "diff": verb("diff", a, b, expect="both wider and narrower", status=1),
        "merge": verb("merge", a, b, expect="ioctl"),
        "export": verb("export", "--to", "kubernetes", a, expect="Job"),
    }


def run(folder):
    fresh = (folder / str(n) for n in range(100))
    race("with no project", {
        "true": command("true"),
        "snug --version": command(SNUG, "--version", expect="snug"),
        "snug doctor": command(SNUG, "doctor", expect="will use"),
        "snug init": lambda: command(SNUG, "-C", next(fresh), "init", layout("reference"), expect="Wrote")()}, 5)
    small, large = verbs(folder, 1), verbs(folder, 10)
    for name in small:
        usual, tenfold = race(name, {"10 tools, 100 cases, 50 argument rules": small[name], "ten times that": large[name]},
                              1 if name in ("record", "verify") else 5)
        ratio(f"{name}: ten times the input costs", tenfold / usual)
