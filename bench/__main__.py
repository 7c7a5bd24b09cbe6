"""Measures Portico beside its limits and its peers. Markdown goes to standard output, progress to standard error."""

import argparse
import os
import signal
import sys
from itertools import chain

from bench import (
    embedding,
    growth,
    images,
    metrics,
    pipelines,
    protocols,
    python_models,
    restarts,
    rollouts,
    scaling,
    text,
)
from bench.machine import Cores, describe_machine
from bench.rounds import CannotRunError
from bench.serving import suite as serving
from bench.serving.workloads import READY, TINY_WORKLOADS, WORKLOADS, has_part, is_chosen
from bench.soak import suite as soak

# A suite is a module with `add_arguments(group)` and `run(arguments, cores)`, which returns Markdown.
SUITES = {
    "serving": serving,
    "protocols": protocols,
    "metrics": metrics,
    "pipelines": pipelines,
    "python": python_models,
    "images": images,
    "text": text,
    "embedding": embedding,
    "scaling": scaling,
    "growth": growth,
    "rollouts": rollouts,
    "restarts": restarts,
    "soak": soak,
}
USUAL_SUITES = [name for name in SUITES if name != "soak"]  # It takes ten minutes.

# By suite, for those that --workloads narrows.
WORKLOAD_NAMES = {
    "serving": [*(workload.name for workload in WORKLOADS), READY],
    **{suite: [workload.name for workload in TINY_WORKLOADS] for suite in ("protocols", "metrics", "pipelines")},
    "python": [workload.name for workload in python_models.WORKLOADS],
}


def narrow_suites(parser: argparse.ArgumentParser, arguments: argparse.Namespace) -> None:
    """Keeps those that have one of the workloads asked for."""
    offered = {suite: WORKLOAD_NAMES.get(suite, []) for suite in arguments.suites}
    names = list(dict.fromkeys(chain(*offered.values())))
    for part in arguments.workloads:
        if not any(has_part(name, part) for name in names):
            parser.error(f"{part!r} matches none of these suites' workloads: {', '.join(names) or 'they have none'}")
    arguments.suites = [suite for suite, own in offered.items() if any(is_chosen(name, arguments) for name in own)]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("--suites", nargs="+", choices=SUITES, default=USUAL_SUITES, help="default: all but soak")
    parser.add_argument(
        "-w",
        "--workloads",
        nargs="+",
        metavar="NAME",
        help=f"run only these, of the suites {', '.join(WORKLOAD_NAMES)}: names such as tiny-json-1, or parts of them",
    )
    parser.add_argument("-r", "--rounds", type=int, default=5, help="turns per contender (default: %(default)s)")
    parser.add_argument("-s", "--scale", type=float, default=1, help="multiplies the length of every turn")
    for name, suite in SUITES.items():
        suite.add_arguments(parser.add_argument_group(f"the {name} suite"))
    arguments = parser.parse_args()
    if arguments.rounds < 1 or not arguments.scale > 0:
        parser.error("--rounds and --scale must be greater than 0")
    if arguments.workloads:
        narrow_suites(parser, arguments)
    return arguments


def main() -> None:
    arguments = parse_arguments()
    os.environ["PORTICO_COMPILE_CACHE"] = "off"  # A start is cold unless its suite gives it a cache.
    # Unwinding stops the servers.
    for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    try:
        cores = Cores.choose()
        os.sched_setaffinity(0, {cores.load})
        sections = [SUITES[name].run(arguments, cores) for name in arguments.suites]
    except CannotRunError as error:
        sys.exit(str(error))
    method = f"Rounds: {arguments.rounds}. Contenders take turns in each, and figures are medians."
    if arguments.rounds < 3:
        method += " **Fewer than three rounds support no claim.**"
    print(*sections, "## Machine", f"{describe_machine(cores)} {method}", sep="\n\n")


if __name__ == "__main__":
    main()
