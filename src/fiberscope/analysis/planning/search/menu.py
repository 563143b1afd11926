"""The actions on offer, numbered, and for each known shortcut those that would remove it."""

from abc import ABC, abstractmethod
from collections.abc import Collection

from fiberscope.analysis.planning.actions import Act
from fiberscope.analysis.planning.setting import Setting
from fiberscope.engines.analysis import Analysis
from fiberscope.logic.solvers.hitting import Core
from fiberscope.task.relabeling import Relabeling
from fiberscope.util.arrays import bits_of


class Menu(ABC):
    """A core may list more actions than remove its shortcut, but never one of the plan that it survived."""

    def __init__(self, setting: Setting, levers: Collection[str]) -> None:
        self.setting, self.task, self.levers = setting, setting.task, levers
        self.everywhere = setting.everywhere(levers)  # these are numbered first
        self.prices = [act.price for act in self.everywhere]
        self.cores: list[Core] = []
        # A learned layer applies no rule to a prediction, so there a new task removes only maps that merge states.
        is_learned = [act.lever == "tasks" and self.task.label_layer == "learned" for act in self.everywhere]
        self.learned_tasks = sum(1 << item for item, learned in enumerate(is_learned) if learned)
        self.fixed_targets = [
            [] if learned else act.targets(self.task) for act, learned in zip(self.everywhere, is_learned, strict=True)
        ]

    @property
    def is_exhaustive(self) -> bool:
        """Whether every action that could help is numbered."""
        return True

    def acts(self, chosen: int) -> list[Act]:
        return [self.act(item) for item in bits_of(chosen)]

    @abstractmethod
    def act(self, item: int) -> Act: ...

    @abstractmethod
    def learn(self, analysis: Analysis, chosen: int) -> None:
        """Add the cores of shortcuts that survive a plan, among them the analysis's witness."""

    @abstractmethod
    def removers(self, shortcut: Relabeling) -> int:
        """The actions that would remove a shortcut of the task as it stands."""

    @abstractmethod
    def shortcut(self, core: int) -> Relabeling: ...

    def can_remove(self, core: int) -> bool:
        """For a core without actions: number one that removes its shortcut, if there is any."""
        return False

    def lower_bound(self) -> float:
        """Holds for the actions that are not numbered too."""
        return 0

    def widen(self, below: float) -> bool:
        """Number more actions, among them some that hit every core for less. False if it is proven that none do."""
        return False
