"""Times the label likelihood, forward and backward, against the dense states-by-labels matrix. Needs PyTorch."""

import statistics
import time
from collections.abc import Callable

import torch

import fiberscope

Loss = Callable[[torch.Tensor, torch.Tensor], torch.Tensor]

CASES = [(2, 32), (2, 64), (2, 256), (2, 2048), (5, 32), (5, 256)]  # digits, examples
ROUNDS = 15


def dense_likelihood(digits: int) -> Loss:
    sums = torch.cartesian_prod(*[torch.arange(10)] * digits).sum(1)
    matrix = torch.nn.functional.one_hot(sums).float()

    def log_prob(probabilities: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        states, *others = probabilities.unbind(1)
        for column in others:
            states = (states[:, :, None] * column[:, None, :]).flatten(1)
        return (states @ matrix).gather(1, labels[:, None])[:, 0].log()

    return log_prob


def microseconds(log_prob: Loss, probabilities: torch.Tensor, labels: torch.Tensor) -> float:
    start, calls = time.perf_counter(), 0
    while time.perf_counter() - start < 0.05:
        torch.autograd.grad(log_prob(probabilities, labels).sum(), probabilities)
        calls += 1
    return (time.perf_counter() - start) / calls * 1e6


def main() -> None:
    torch.manual_seed(0)
    print(f"PyTorch {torch.__version__}, float32, {torch.get_num_threads()} threads, median of {ROUNDS} rounds\n")
    print("| digits | examples | dense, µs | fiberscope, µs | speed-up |\n|---|---|---|---|---|")
    for digits, examples in CASES:
        task = fiberscope.Task({"digit": {"values": "0..9", "count": digits}}, "sum(digit)")
        rivals = dense_likelihood(digits), fiberscope.Likelihood(task).log_prob
        probabilities = torch.randn(examples, digits, 10).softmax(2).requires_grad_()
        labels = torch.randint(10, (examples, digits)).sum(1)
        torch.testing.assert_close(*(rival(probabilities, labels) for rival in rivals), atol=1e-4, rtol=1e-4)
        rounds = [[microseconds(rival, probabilities, labels) for rival in rivals] for _ in range(ROUNDS)]
        dense, ours = map(statistics.median, zip(*rounds, strict=True))
        print(f"| {digits} | {examples:,} | {dense:,.0f} | {ours:,.0f} | {dense / ours:.1f}x |", flush=True)


if __name__ == "__main__":
    main()
