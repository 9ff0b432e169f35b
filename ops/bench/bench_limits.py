"""The cost of refusing input that is past a limit."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from rig import TOPIC, Failure, report, timed

REFUSAL_TARGET_SECONDS = 1.0
ADDRESS_SPACE = 1 << 30


def inputs_past_limits(folder: Path) -> Iterator[tuple[str, Path, str]]:
    """Each with its name, and words of its refusal."""
    yield "endless input", Path("/dev/zero"), "larger than 64 MiB"
    aliases = "".join(f"a{level + 1}: &a{level + 1} [{f'*a{level}, ' * 9}]\n" for level in range(12))
    for name, text, words in [
        ("nesting", "[" * (60 << 20), "nested deeper"),
        ("aliases", "a0: &a0 x\n" + aliases, "aliases expand"),
        ("values in an object", "a: [" + "1," * (30 << 20), "more than 200000 values"),
        ("200,001 topics", "---\n".join(TOPIC.format(number=n) for n in range(200_001)), "more than 200000 objects"),
        ("memory", ("a: [" + "1," * 100_000 + "]\n---\n") * 300, "MiB of memory"),
    ]:
        file = folder / "input.yaml"
        file.write_text(text)
        yield name, file, words


def bench_limits(kedge: Path, count: int) -> list[bool]:
    met = []
    with tempfile.TemporaryDirectory(prefix="kedge-bench.") as folder:
        for name, file, words in inputs_past_limits(Path(folder)):
            runs = [timed(["prlimit", f"--as={ADDRESS_SPACE}", kedge, "validate", "-f", file]) for _ in range(count)]
            for _, done in runs:
                if done.returncode != 1 or words not in done.stderr or str(file) not in done.stderr:
                    raise Failure(f"{name} was not refused for its limit:\n{done.stderr[-2000:]}")
            met.append(report(f"Refusal, {name}", [seconds for seconds, _ in runs], REFUSAL_TARGET_SECONDS, "s"))
    return met
