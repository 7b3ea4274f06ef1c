# SPDX-License-Identifier: MIT
"""Makes a random C or C++ program from a seed. The program counts its own calls.

Callers do the counting, so that the compiler is free to shape each function's start.
"""

import random
from dataclasses import dataclass

FUNCTIONS = 48
ROUNDS = 12

# Keeps a program short, and its nesting below the kernel's 64 pending uretprobes.
MAX_CALLS = 48

PRELUDE = """#include <setjmp.h>
#include <stdio.h>
#ifdef __clang__
#define WHOLE __attribute__((noinline))
#else
#define WHOLE __attribute__((noipa))
#endif
#define KEEP(value) __asm__ volatile("" : "+r"(value))
#define UNLIKELY(test) __builtin_expect(!!(test), 0)
typedef unsigned long word;
word calls[256], raised[256], turns[256];
volatile word sink;
__attribute__((cold)) WHOLE void rarely(word x) { sink = x; }
#ifdef __cplusplus
struct guard { word x; ~guard() { sink = x; } };
extern "C" {
#endif
"""

EPILOGUE = """#ifdef __cplusplus
}}
#endif
int main(void)
{{
    word sum = 0;
    for (word round = 0; round < {rounds}; round++) {{
{calls}
    }}
    for (int i = 0; i < {count}; i++)
        printf("%lu %lu %lu\\n", calls[i], raised[i], turns[i]);
    printf("%lu\\n", sum);
    return 0;
}}
"""

# Callgrind counts any jump to a function's first instruction as a call, and also the
# jump by which an unwinder or longjmp comes back into a function.
CALLGRIND_DIFFERS = {"loop", "self_jump", "catcher", "cleaner", "setter"}


@dataclass
class Function:
    number: int
    kind: str
    body: str = ""
    cost: int = 1  # the most calls that one call makes, itself included

    @property
    def name(self):
        return f"gen_{self.number}_{self.kind}"

    def call(self, argument):
        return f"(calls[{self.number}]++, {self.name}({argument}))"


class Program:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.is_cpp = seed // 2 % 2 == 1
        self.compiler = ["gcc", "clang"][seed % 2]
        self.flags = [
            ["-O2", "-O0", "-O3", "-Os", "-O1"][seed % 5],
            self.random.choice(["-fcf-protection=full", "-fcf-protection=none"]),
            self.random.choice(["-fomit-frame-pointer", "-fno-omit-frame-pointer"]),
            self.random.choice(
                ["-fstack-protector-all", *["-fno-stack-protector"] * 3]
            ),
            *self.random.choice([["-fPIE", "-pie"], ["-fno-pie", "-no-pie"]]),
            "-gdwarf-4",  # Debian 12's valgrind cannot read clang's DWARF 5
        ]
        self.functions = []
        self._callable = []
        makers = [
            self._leaf,
            self._loop,
            self._early_exit,
            self._switch,
            self._tail_call,
            self._pointer,
            self._recursion,
            self._self_jump,
            self._mutual,
            self._cold,
            self._stack_array,
        ]
        # Unwinding changes the method of a whole program, so some go without.
        if self.random.random() < 0.7:
            makers.append(self._exception if self.is_cpp else self._longjmp)
        self._callable.append(self._leaf())
        while len(self.functions) < FUNCTIONS:
            for maker in self.random.sample(makers, len(makers)):
                self._callable.append(maker())

    def source(self):
        heads = [f"WHOLE word {f.name}(word x)" for f in self.functions]
        parts = [f"{head};" for head in heads]
        parts += [f"jmp_buf back_{f.number};" for f in self._of_kind("setter")]
        parts += [f"{h}\n{{\n\t{f.body}\n}}" for h, f in zip(heads, self.functions)]
        calls = [f"\t\tsum += {f.call('sum % 997 + round')};" for f in self._callable]
        main = EPILOGUE.format(
            rounds=ROUNDS, calls="\n".join(calls), count=len(self.functions)
        )
        return "\n".join([PRELUDE, *parts, main])

    def _of_kind(self, kind):
        return [function for function in self.functions if function.kind == kind]

    def _new(self, kind):
        self.functions.append(Function(len(self.functions), kind))
        return self.functions[-1]

    def _callee(self, caller, times=1):
        room = (MAX_CALLS - caller.cost) // times
        fitting = [f for f in self._callable if f.cost <= room // 3]
        callee = self.random.choice(fitting or self._callable[:1])
        caller.cost += callee.cost * times
        return callee

    def _call(self, caller, times=1):
        return self._callee(caller, times).call(self._value())

    def _value(self):
        k = self.random.randrange(1, 60)
        forms = ["x", f"x + {k}", f"x * {k}", f"x ^ x >> {k}", f"x / {k}", "x + sink"]
        return f"({self.random.choice(forms)})"

    def _test(self):
        k = self.random.randrange(2, 6)
        return self.random.choice([f"x % {k} == 0", f"x & {k}", f"x > {k * 150}"])

    def _leaf(self):
        f = self._new("leaf")
        value = self.random.choice([self._value(), "(word)((x & 255) * 1.5)", "7"])
        f.body = f'__asm__ volatile(""); return {value};'
        return f

    def _loop(self):
        f = self._new("loop")
        forms = [
            "do { KEEP(x); x >>= 2; } while (x > 3); return x;",
            "while (sink = x, x & 3) x++; return x;",
            "for (;;) { KEEP(x); if (x % 5 == 0) return x; x = x / 2; }",
        ]
        f.body = self.random.choice(forms)
        return f

    def _early_exit(self):
        f = self._new("early_exit")
        f.body = (
            f'__asm__ volatile(""); if ({self._test()}) return {self._value()};'
            f" x += {self._call(f)}; return x ^ {self._call(f)};"
        )
        return f

    def _switch(self):
        f = self._new("switch")
        size = self.random.randrange(5, 12)
        cases = []
        for case in range(size):
            form = self.random.choice(["return {};", "x += {}; break;", "sink = {};"])
            value = self._call(f) if self.random.random() < 0.4 else self._value()
            cases.append(f"case {case}: KEEP(x); {form.format(value)}")
        limit = size + self.random.randrange(2)
        f.body = f"switch (x % {limit}) {{ {' '.join(cases)} }} return x;"
        return f

    def _tail_call(self):
        f = self._new("tail_call")
        f.body = f"return {self._call(f)};"
        if self.random.random() < 0.7:
            f.body = f"if ({self._test()}) return {self._call(f)}; {f.body}"
        return f

    def _pointer(self):
        f = self._new("pointer")
        callees = [self._callee(f) for _ in range(4)]
        f.body = (
            "static word (*const table[])(word) = "
            f"{{ {', '.join(callee.name for callee in callees)} }};"
            " static const int numbers[] = "
            f"{{ {', '.join(str(callee.number) for callee in callees)} }};"
            " calls[numbers[x & 3]]++;"
            f" return table[x & 3](x >> 2){self.random.choice(['', '', ' + 1'])};"
        )
        return f

    def _recursion(self):
        f = self._new("recursion")
        f.cost = 8
        f.body = (
            f"if (x % 8 == 0) return {self._call(f)};"
            f" word inner = {f.call('x - 1')}; KEEP(inner); return inner + x;"
        )
        return f

    def _self_jump(self):
        """Its turns are calls or a loop, as the compiler likes."""
        f = self._new("self_jump")
        f.cost = 4
        f.body = (
            "KEEP(x); if (x % 4 == 0) return x;"
            f" turns[{f.number}]++; return {f.name}(x - 1);"
        )
        return f

    def _mutual(self):
        ping, pong = self._new("mutual"), self._new("mutual")
        ping.cost = 6
        for one, other in (ping, pong), (pong, ping):
            one.body = f"KEEP(x); return x % 6 ? {other.call('x - 1')} : x;"
        return ping

    def _cold(self):
        f = self._new("cold")
        way_out = self.random.choice(["x += {};", "return {};", "return {} + 1;"])
        f.body = (
            f"if (UNLIKELY({self._test()})) {{ rarely(x); sink = x * 3; rarely(sink);"
            f" {way_out.format(self._call(f))} }} return x + {self._call(f)};"
        )
        return f

    def _stack_array(self):
        f = self._new("stack_array")
        array = self.random.choice(
            [
                "volatile word a[600];",
                "volatile word a[4] __attribute__((aligned(64)));",
                "volatile word *a = (word *)__builtin_alloca(x % 64 + 8);",
            ]
        )
        f.body = f"{array} a[0] = x; x = {self._call(f)}; return x + a[0];"
        return f

    def _way_up(self, top, middle_kind, leave):
        """Returns a call that passes through a frame to one that may `leave`."""
        middle, bottom = self._new(middle_kind), self._new("leaver")
        counted = f"raised[{middle.number}]++; raised[{bottom.number}]++;"
        bottom.body = (
            f"if ({self._test()}) {{ {counted} {leave} }} return {self._call(bottom)};"
        )
        guard = "guard g{x}; " if middle_kind == "cleaner" else ""
        after = self.random.choice(["", " + 1"])
        middle.body = f"{guard}return {bottom.call(self._value())}{after};"
        top.cost += 1 + bottom.cost
        return middle.call("x")

    def _exception(self):
        f = self._new("catcher")
        call = self._way_up(f, self.random.choice(["passer", "cleaner"]), "throw x;")
        f.body = f"try {{ return {call}; }} catch (word) {{ return {self._call(f)}; }}"
        return f

    def _longjmp(self):
        f = self._new("setter")
        call = self._way_up(f, "passer", f"longjmp(back_{f.number}, 1);")
        f.body = f"if (setjmp(back_{f.number})) return 3; return {call} + 1;"
        return f
