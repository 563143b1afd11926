"""A program as ProbLog's clauses, in which the networks have become calls of one built-in."""

from pathlib import Path
from typing import Any, NamedTuple

from problog.logic import And, AnnotatedDisjunction, Clause, Constant, Or, Term, Var, unquote
from problog.program import PrologString

from fiberscope.formats.programs.prolog.terms import is_number, list_items, problog_errors, rounding_to, subterms
from fiberscope.formats.programs.request import MAX_PROGRAM_BYTES
from fiberscope.task.tables.text_files import read_text
from fiberscope.util.errors import TaskError, located

NETWORK, EMBEDDING, KNOWN = (f"fiberscope_{name}" for name in ("network", "embedding", "known"))
UNWRITTEN = Term("t", Term("fiberscope_unwritten"))  # stands for t(_)


class Network(NamedTuple):
    domain: tuple[Any, ...]  # of terms
    head: Any  # the atom that the program calls it by
    inputs: Any  # as in `head`
    output: Any  # as in `head`; 1 for a network that gives the probability of a fact


class Program:
    def __init__(self, path: Path) -> None:
        self.clauses: list[tuple[Any, Any]] = []  # each a head and a body
        self.random_clauses: list[Any] = []  # as ProbLog parsed them
        self.libraries: list[Any] = [Term("use_module", Term("library", Term("lists")))]  # as in DeepProbLog
        self.networks: dict[str, Network] = {}
        self.goals: list[Any] = []
        self._files: set[Path] = set()
        self._add_file(path)
        if not self.networks:
            raise TaskError(
                f"{path}: the program declares no network, as in nn(net, [X], Y, [0, 1, 2]) :: digit(X, Y), "
                "so it has no concepts that a model could get wrong"
            )

    def _add_file(self, path: Path) -> None:
        if path.resolve() in self._files:
            return
        self._files.add(path.resolve())
        source = PrologString(read_text(path, MAX_PROGRAM_BYTES) + "\n")
        with located(path), problog_errors(), rounding_to(None):
            statements = list(source)
        for statement in statements:
            heads, body = parts_of(statement)
            location = source.lineno(next(filter(None, (getattr(t, "location", 0) for t in (*heads, body))), None))
            with located(f"{path}, line {location[1]}" if location else path), problog_errors():
                if len(heads) > 1 or _is_random(heads[0]):
                    self._add_random(statement, heads)
                else:
                    self._add(heads[0], body, path)

    def _add_random(self, statement: Any, heads: list[Any]) -> None:
        for head in heads:
            if head.probability is None or head.probability.functor == "nn":
                raise TaskError(f"every part of a disjunction needs a number as its probability, but {head} has none")
            if head.probability.functor == "t" and head.probability.args[:1] == (Var("_"),):
                head.probability = UNWRITTEN  # ProbLog would stop at the variable, with no word on the cause
        self.random_clauses.append(statement)

    def _add(self, head: Any, body: Any, path: Path) -> None:
        if head.signature == "_directive/0":
            self._add_directive(body, path)
        elif head.functor == "evidence" and head.arity in (1, 2):
            raise TaskError(f"{head} is evidence, which is not supported; put the condition in the query")
        elif head.signature == "query/1":
            if body is not None:
                raise TaskError("a query with a body is not supported; write each as a fact, or pass --query")
            self.goals.append(head.args[0])
        else:
            goals = [goal for goal in (body, self._last_goal(head)) if goal is not None]
            self.clauses.append((head.with_probability(None), And.from_list(goals) if goals else None))

    def _last_goal(self, head: Any) -> Any:
        """What stands in for a network, or for a probability of 0 or 1."""
        chance = head.probability
        if chance is None or is_number(chance):
            return None if chance is None or chance.value else Term("fail")
        if chance.arity not in (2, 3, 4):
            raise TaskError(f"nn takes 2, 3 or 4 arguments, not {chance.arity}")
        name, inputs, *rest = chance.args
        if chance.arity == 3:
            return Term("=", rest[0], Term(EMBEDDING, name, inputs))
        output, domain = (rest[0], list_items(rest[1])) if rest else (Constant(1), [Constant(0), Constant(1)])
        if not domain or any(isinstance(part, Var) for part in subterms([name, *domain])):
            raise TaskError(f"in {chance}, the network and its values must be written out, as in [0, 1, 2]")
        declared = Network(tuple(domain), head.with_probability(None), inputs, output)
        if self.networks.setdefault(unquote(str(name)), declared).domain != declared.domain:
            raise TaskError(f"the network {name} is declared with two lists of values")
        return Term(NETWORK, name, inputs, output)

    def _add_directive(self, goal: Any, path: Path) -> None:
        loads = goal.signature in ("use_module/1", "use_module/2", "consult/1", "include/1", "ensure_loaded/1")
        targets = [goal.args[0]] if loads else list_items(goal)
        if not targets:
            raise TaskError(f"the directive {goal} is not supported")
        for target in targets:
            if target.signature == "library/1":
                chosen = goal.args[1:] if loads else ()
                self.libraries.append(Term("use_module", target, *chosen))
                continue
            name = unquote(str(target)).strip('"')
            other = path.parent / (name if name.endswith(".pl") else f"{name}.pl")
            if not other.is_file():
                raise TaskError(f"{goal} names no Prolog file, and Python that a program names is never run")
            self._add_file(other)


def parts_of(statement: Any) -> tuple[list[Any], Any]:
    """Its heads, and its body if it has one."""
    if isinstance(statement, AnnotatedDisjunction):
        return list(statement.heads), statement.body
    head, body = (statement.head, statement.body) if isinstance(statement, Clause) else (statement, None)
    return head.to_list() if isinstance(head, Or) else [head], body


def _is_random(head: Any) -> bool:
    chance = head.probability
    return chance is not None and chance.functor != "nn" and not (is_number(chance) and chance.value in (0, 1))
