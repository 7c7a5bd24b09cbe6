"""Builds the libFuzzer targets, and runs them in turn. What they learn and find is kept in build/fuzz/TARGET/."""

import argparse
import os
import subprocess
import sys

from harness import ROOT
from harness.environments import programs
from seeds import SEEDS

# No input of 8 KiB has any need of 64 MB at once, or of 20 seconds.
LIMITS = ["-max_len=8192", "-malloc_limit_mb=64", "-timeout=20"]
# The headers of protobuf and Abseil mark memory as off limits, and their uninstrumented libraries never unmark it.
SANITIZERS = {
    "ASAN_OPTIONS": "detect_container_overflow=0 allow_user_poisoning=0 handle_abort=1 malloc_context_size=8",
    "UBSAN_OPTIONS": "print_stacktrace=1",
}


def parse_arguments() -> tuple[argparse.Namespace, list[str]]:
    epilog = "Flags such as -runs=0 go to libFuzzer."
    parser = argparse.ArgumentParser(prog="./dev fuzz", description=__doc__, epilog=epilog, allow_abbrev=False)
    parser.add_argument("targets", nargs="*", choices=SEEDS, metavar="TARGET", help=f"default: {', '.join(SEEDS)}")
    parser.add_argument("--seconds", type=int, default=120, help="for each target (default: %(default)s)")
    return parser.parse_known_args()


def fuzz(target: str, flags: list[str]) -> bool:
    folder = ROOT / "build" / "fuzz" / target
    corpus = folder / "corpus"
    corpus.mkdir(parents=True, exist_ok=True)
    for index, seed in enumerate(SEEDS[target]()):
        (corpus / f"seed-{index}").write_bytes(seed)
    command = [ROOT / "build" / "bin" / f"{target}_fuzzer", f"-artifact_prefix={folder}/", *LIMITS, *flags, corpus]
    symbolizer = {"ASAN_SYMBOLIZER_PATH": str(programs("fuzz") / "llvm-symbolizer")}
    print(f"==> {target}", file=sys.stderr)
    return subprocess.call(command, env=SANITIZERS | symbolizer | dict(os.environ)) == 0


def main() -> None:
    arguments, flags = parse_arguments()
    targets = arguments.targets or list(SEEDS)
    programs("fuzz")
    if subprocess.call([ROOT / "dev", "build", *(f"{target}_fuzzer" for target in targets)]) != 0:
        sys.exit("The targets did not build.")
    flags = [f"-max_total_time={arguments.seconds}", "-print_final_stats=1", *flags]
    if failed := [target for target in targets if not fuzz(target, flags)]:
        sys.exit(f"Failed: {', '.join(failed)}. To try one input again, run build/bin/TARGET_fuzzer FILE.")


if __name__ == "__main__":
    main()
