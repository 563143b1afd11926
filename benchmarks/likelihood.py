"""Times the label likelihood, forward and backward, on the sum of two numbers, beside KLay. Needs PyTorch.

KLay gets the circuit that suits it best: one for all labels, which takes the label's digits as further inputs, so that
a batch is one call, and combines the columns by pairs, so that it has few layers. Its time is the better of its
semirings, among those that do not underflow. With `--compile` it also runs under `torch.compile`.
"""

import argparse
import itertools
import random
import statistics
import time
from collections.abc import Callable

import klay
import torch

import fiberscope

LogProb = Callable[[torch.Tensor], torch.Tensor]

DIGITS = [1, 2, 3, 5, 15, 50, 100]
BATCHES = [32, 512]
ROUNDS = 5
SECONDS_PER_ROUND = 0.03


def sum_circuit(digits: int) -> klay.Circuit:
    """Its inputs are the values of the digits of both numbers, lowest first, and then those of the label."""
    circuit = klay.Circuit()

    def value(place: int, digit: int) -> klay.NodePtr:
        return circuit.literal_node(1 + 10 * place + digit)

    def any_of(pairs: list[tuple[klay.NodePtr, klay.NodePtr]]) -> klay.NodePtr:
        return circuit.or_node([circuit.and_node(list(pair)) for pair in pairs])

    carries = list(itertools.product(range(2), repeat=2))
    matrices = []
    for k in range(digits):
        sums = [
            any_of([(value(k, a), value(digits + k, s - a)) for a in range(10) if 0 <= s - a < 10]) for s in range(19)
        ]
        options = {(old, new): [(y, 10 * new + y - old) for y in range(10)] for old, new in carries}
        matrices.append(
            {
                carry: any_of([(value(2 * digits + k, y), sums[s]) for y, s in options[carry] if 0 <= s < 19])
                for carry in carries
            }
        )
    while len(matrices) > 1:
        products = [
            {(old, new): any_of([(left[old, mid], right[mid, new]) for mid in range(2)]) for old, new in carries}
            for left, right in zip(matrices[::2], matrices[1::2], strict=False)
        ]
        matrices = products + matrices[2 * len(products) :]
    circuit.set_root(any_of([(matrices[0][0, last], value(3 * digits, last)) for last in range(2)]))
    circuit.remove_unused_nodes()
    return circuit


def klay_rivals(digits: int, labels: list[int], compiled: bool) -> list[LogProb]:
    """The label's digits are made ready outside the timing; fiberscope takes its labels apart inside it."""
    torch.compiler.reset()  # after eight shapes, PyTorch would stop compiling
    circuit = sum_circuit(digits)
    label_digits = torch.tensor([[label // 10**k % 10 for k in range(digits + 1)] for label in labels])
    chosen = torch.nn.functional.one_hot(label_digits, 10).flatten(1).float()

    def rival(semiring: str, dtype: torch.dtype, compile: bool) -> LogProb:
        module = circuit.to_torch_module(semiring, compile=compile)
        fixed = (chosen.log().clamp(min=-1e4) if semiring == "log" else chosen).to(dtype)

        def log_prob(probabilities: torch.Tensor) -> torch.Tensor:
            given = probabilities.flatten(1).to(dtype)
            inputs = torch.cat([given.log() if semiring == "log" else given, fixed], 1)
            mass = module(inputs, inputs.detach())[:, 0]  # no literal is negated
            return (mass if semiring == "log" else mass.log()).float()

        return log_prob

    forms = [("real", torch.float32), ("real", torch.float64), ("log", torch.float32)]
    return [rival(*form, compile) for form in forms for compile in {False, compiled}]


def microseconds(log_prob: LogProb, probabilities: torch.Tensor) -> float:
    start, calls = time.perf_counter(), 0
    while time.perf_counter() - start < SECONDS_PER_ROUND:
        torch.autograd.grad(log_prob(probabilities).sum(), probabilities)
        calls += 1
    return (time.perf_counter() - start) / calls * 1e6


def compare(digits: int, examples: int, compiled: bool) -> tuple[float, float]:
    rule = f"sum(d[i] * 10 ** (i % {digits}) for i in range({2 * digits}))"
    likelihood = fiberscope.Likelihood(fiberscope.Task({"d": {"values": "0..9", "count": 2 * digits}}, rule))
    labels = [random.randrange(10**digits) + random.randrange(10**digits) for _ in range(examples)]
    probabilities = torch.randn(examples, 2 * digits, 10).softmax(2).requires_grad_()

    def ours(given: torch.Tensor) -> torch.Tensor:
        return likelihood.log_prob(given, labels)

    rivals = [
        rival
        for rival in klay_rivals(digits, labels, compiled)
        if torch.allclose(rival(probabilities), ours(probabilities), rtol=1e-4, atol=1e-4)
    ]
    rounds = [[microseconds(each, probabilities) for each in (ours, *rivals)] for _ in range(ROUNDS)]
    own, *theirs = map(statistics.median, zip(*rounds, strict=True))
    return own, min(theirs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--compile", action="store_true")
    options = parser.parse_args()
    torch.manual_seed(0)
    random.seed(0)
    print(f"PyTorch {torch.__version__}, {torch.get_num_threads()} threads, median of {ROUNDS} rounds\n")
    print("| digits | examples | fiberscope, µs | KLay, µs | speed-up |\n|---|---|---|---|---|")
    for examples, digits in itertools.product(BATCHES, DIGITS):
        ours, theirs = compare(digits, examples, options.compile)
        print(f"| {digits} | {examples} | {ours:,.0f} | {theirs:,.0f} | {theirs / ours:.1f}x |", flush=True)


if __name__ == "__main__":
    main()
