"""A program as plain clauses. Networks become calls of one built-in, and chance becomes a call that refuses."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from problog.errors import ProbLogError
from problog.logic import And, AnnotatedDisjunction, Clause, Constant, Or, Term, Var, unquote
from problog.program import PrologString

from fiberscope.task.tables.spelling import identifier
from fiberscope.task.tables.text_files import read_text
from fiberscope.util.errors import TaskError, located

MAX_PROGRAM_BYTES = 5 * 10**6

NETWORK, EMBEDDING, REFUSE, ANSWER = (f"fiberscope_{name}" for name in ("network", "embedding", "refuse", "answer"))
LIBRARIES = ["aggregate", "apply", "builtin", "collect", "control", "cut", "lists", "string"]


class Network(NamedTuple):
    predicate: str
    domain: tuple[Any, ...]  # of terms


class Query(NamedTuple):
    name: str
    goal: Any
    head: Any  # of a clause whose body is the goal; its arguments are the goal's named variables


class Program:
    def __init__(self, path: Path, queries: Sequence[str]) -> None:
        self.clauses: list[Any] = []
        self.libraries: list[Any] = [Term("use_module", Term("library", Term("lists")))]  # as in DeepProbLog
        self.networks: dict[str, Network] = {}
        self.refusals: list[str] = []
        self._goals: list[Any] = []
        self._files: set[Path] = set()
        self._add_file(path)
        with located(path):
            goals = [_goal(text) for text in queries] or self._goals
            if not self.networks:
                raise TaskError("the program declares no network, as in nn(net, [X], Y, [0, 1, 2]) :: digit(X, Y).")
            if not goals:
                raise TaskError(
                    "the program has no query. Pass one with a name for each input and a variable for the label, "
                    'as in --query "addition(a, b, Sum)"'
                )
        self.queries = list(_queries(goals))
        self.clauses += [Clause(query.head, query.goal) for query in self.queries]

    def _add_file(self, path: Path) -> None:
        if path.resolve() in self._files:
            return
        self._files.add(path.resolve())
        source = PrologString(read_text(path, MAX_PROGRAM_BYTES) + "\n")
        with located(path), problog_errors():
            statements = list(source)
        for statement in statements:
            heads, body = _parts(statement)
            location = source.lineno(next(filter(None, (getattr(t, "location", 0) for t in (*heads, body))), None))
            line = f"line {location[1]}" if location else None
            with located(f"{path}, {line}" if line else path), problog_errors():
                for head in heads:
                    self._add(head, body, path, line)

    def _add(self, head: Any, body: Any, path: Path, line: str | None) -> None:
        if head.signature == "_directive/0":
            self._add_directive(body, path)
        elif head.functor == "evidence" and head.arity in (1, 2):
            raise TaskError(f"{head} is evidence, which is not deterministic knowledge")
        elif head.signature == "query/1":
            if body is not None:
                raise TaskError("a query with a body is not supported; write each as a fact, or pass --query")
            self._goals.append(head.args[0])
        else:
            last = self._last_goal(head, f"{path.name}, {line}")
            goals = [goal for goal in (body, last) if goal is not None]
            plain = head.with_probability(None)
            self.clauses.append(Clause(plain, And.from_list(goals)) if goals else plain)

    def _last_goal(self, head: Any, place: str) -> Any:
        """What stands in for the probability of a head."""
        chance = head.probability
        if chance is None or (isinstance(chance, Constant) and chance.value in (0, 1)):
            return None if chance is None or chance.value else Term("fail")
        if chance.functor != "nn":
            self.refusals.append(f"{head} ({place}) is probabilistic, and only deterministic knowledge can be counted")
            return Term(REFUSE, Constant(len(self.refusals) - 1))
        if chance.arity not in (2, 3, 4):
            raise TaskError(f"nn takes 2, 3 or 4 arguments, not {chance.arity}")
        name, inputs, *rest = chance.args
        if chance.arity == 3:
            return Term("=", rest[0], Term(EMBEDDING, name, inputs))
        output, domain = (rest[0], list_items(rest[1])) if rest else (Constant(1), [Constant(0), Constant(1)])
        if not domain or not all(term.is_ground() for term in (name, *domain)):
            raise TaskError(f"in {chance}, the network and its values must be written out, as in [0, 1, 2]")
        network = self.networks.setdefault(unquote(str(name)), Network(unquote(head.functor), tuple(domain)))
        if network.domain != tuple(domain):
            raise TaskError(f"the network {name} is declared with two lists of values")
        return Term(NETWORK, name, inputs, output)

    def _add_directive(self, goal: Any, path: Path) -> None:
        loads = goal.signature in ("use_module/1", "use_module/2", "consult/1", "include/1", "ensure_loaded/1")
        for target in [goal.args[0]] if loads else list_items(goal) or [None]:
            if target is None:
                raise TaskError(f"the directive {goal} is not supported")
            if target.signature == "library/1":
                self.libraries.append(Term("use_module", target, *goal.args[1:] * loads))
                continue
            name = unquote(str(target)).strip('"')
            other = path.parent / (name if name.endswith(".pl") else f"{name}.pl")
            if not other.is_file():
                raise TaskError(f"{goal} names no Prolog file, and Python that a program names is never run")
            self._add_file(other)


@contextmanager
def problog_errors() -> Iterator[None]:
    """ProbLog raises errors of many kinds on a faulty program, not only its own."""
    try:
        yield
    except (TaskError, MemoryError, RecursionError):
        raise
    except ProbLogError as error:
        raise TaskError(str(error).removesuffix(".")) from None
    except Exception as error:
        raise TaskError(f"ProbLog cannot run this: {type(error).__name__}: {error}") from None


def list_items(term: Any) -> list[Any] | None:
    items = []
    while isinstance(term, Term) and term.signature == "./2":
        items.append(term.args[0])
        term = term.args[1]
    return items if isinstance(term, Term) and term.signature == "[]/0" else None


def _parts(statement: Any) -> tuple[list[Any], Any]:
    if isinstance(statement, AnnotatedDisjunction):
        return list(statement.heads), statement.body
    head, body = (statement.head, statement.body) if isinstance(statement, Clause) else (statement, None)
    heads = head.to_list() if isinstance(head, Or) else [head]
    return heads, body


def _goal(text: str) -> Any:
    with located(f"--query {text!r}"), problog_errors():
        goals = list(PrologString(f"{text.strip().removeprefix('?-').removesuffix('.')} ."))
        if len(goals) != 1 or isinstance(goals[0], Clause | AnnotatedDisjunction):
            raise TaskError("expected one goal")
    return goals[0].args[0] if goals[0].signature == "query/1" else goals[0]


def _queries(goals: Sequence[Any]) -> Iterator[Query]:
    uses, names = Counter(goal.functor for goal in goals), Counter[str]()
    for number, goal in enumerate(goals):
        name = identifier(str(goal.functor if uses[goal.functor] == 1 else goal))
        names[name] += 1
        variables = [part for part in dict.fromkeys(subterms(goal)) if isinstance(part, Var) and part.name != "_"]
        yield Query(name if names[name] == 1 else f"{name}_{number}", goal, Term(f"{ANSWER}_{number}", *variables))


def subterms(term: Any) -> Iterator[Any]:
    """From left to right."""
    stack = [term]
    while stack:
        yield (part := stack.pop())
        stack += reversed(getattr(part, "args", ()))
