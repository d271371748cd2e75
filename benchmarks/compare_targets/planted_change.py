"""Makes a Google Benchmark suite from a seed, and then one change to it.

Each case calls four functions of its own, which differ in kind and length.
"""

import random
from dataclasses import dataclass, field, replace
from pathlib import Path

from harness.compiler import compile_once

MOST_CASES = 50
MAIN = """
#include <benchmark/benchmark.h>
extern "C" { extern long (*const cases[])(long); extern const int case_count; }
int main(int count, char** words) {
  for (int at = 0; at < case_count; ++at) {
    benchmark::RegisterBenchmark(("case" + std::to_string(at)).c_str(), [at](auto& state) {
      long value = 1;
      for (auto _ : state) value = cases[at](value);
    });
  }
  benchmark::Initialize(&count, words);
  benchmark::RunSpecifiedBenchmarks();
}
"""
# Each turn needs the last one's result, and takes about as many cycles as the others.
TURNS = ("x = x * 6364136223846793005 + (x >> 7);", "x = (x ^ (x >> 29)) * 99991;",
         "x = table[x & 255] + i;")
# How a function gets its count of turns.
COUNTS = {"code": "enum {{ {name}_n = {n} }};",
          "a constant": "static const volatile int {name}_n = {n};",
          "a variable": "int {name}_n = {n};",
          "a table": "const int {name}_all[40] = {{[33] = {n}}};\n"
                     "#define {name}_n {name}_all[index_33]"}


@dataclass(frozen=True)
class Function:
    name: str
    turn: str
    turns: int
    count_in: str
    calls: int = 1
    # Turns that every thousandth call adds, and that no call does.
    rare: int = 1
    unrun: int = 1

    def source(self) -> str:
        def loop(name: str, count: object) -> str:
            return (f"APART long {name}(long x) {{ int n = {count}; "
                    f"for (int i = 0; i < n; ++i) {self.turn} return x; }}")

        return "\n".join([
            COUNTS[self.count_in].format(name=self.name, n=self.turns),
            loop(f"{self.name}_unrun", self.unrun) + f"\n{loop(self.name, f'{self.name}_n')}",
            loop(f"{self.name}_rare", self.rare)])

    def call(self) -> str:
        return (f"for (int i = 0; i < {self.calls}; ++i) x = {self.name}(x);\n"
                f"if (round % 1000 == 999) x = {self.name}_rare(x);\n"
                f"if (index_33 == 0) x = {self.name}_unrun(x);")


@dataclass
class Suite:
    seed: int
    case_count: int = 1
    cases: list[list[Function]] = field(init=False)

    def __post_init__(self) -> None:
        chance = random.Random(self.seed)
        self.cases = [[Function(f"f{case}_{at}", chance.choice(TURNS), chance.randint(200, 1500),
                                chance.choice(list(COUNTS)), 100 if at == 3 else 1)
                       for at in range(4)] for case in range(self.case_count)]
        for functions in self.cases:
            functions[3] = replace(functions[3], turns=functions[3].turns // 100 + 8)

    def add_work(self, share: float, how: str) -> str:
        """To the first case. `how` is "turns", "calls" or "rare". Gives the function to blame."""
        functions = self.cases[0]
        more = share * sum(one.turns * one.calls for one in functions)
        at = 3 if how == "calls" else self.seed % 3
        one = functions[at]
        functions[at] = (replace(one, calls=one.calls + round(more / one.turns)) if how == "calls"
                         else replace(one, rare=round(1000 * more)) if how == "rare"
                         else replace(one, turns=one.turns + round(more)))
        return one.name + ("_rare" if how == "rare" else "")

    def edit_unrun_code(self) -> None:
        """It grows, and moves all that follows."""
        self.cases[0][0] = replace(self.cases[0][0], unrun=5 + self.seed % 12)

    def source(self) -> str:
        parts = ["#define APART __attribute__((noipa))", "int index_33 = 33; long table[256];"]
        for number, functions in enumerate(self.cases):
            parts += [one.source() for one in functions]
            parts.append(f"long case{number}(long x) {{ static unsigned round; ++round;\n"
                         + "\n".join(one.call() for one in functions) + "\nreturn x; }")
        names = ", ".join(f"case{number}" for number in range(self.case_count))
        return "\n".join([*parts, f"long (*const cases[])(long) = {{{names}}};",
                          f"const int case_count = {self.case_count};\n"])

    def build(self, target: Path, main: Path, *flags: str) -> Path:
        target.unlink(missing_ok=True)
        return compile_once(target, "-O2", "-g", *flags, main, "-xc", "-", "-lbenchmark",
                            source=self.source())


def compile_main(folder: Path) -> Path:
    return compile_once(folder / "main.o", "-O2", "-c", "-xc++", "-", source=MAIN)
