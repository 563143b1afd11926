"""Reads the configs of rsbench's data generator. There, symbols stand for concepts by position, not by name."""

import json
import math
import re
from collections.abc import Callable, Mapping, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from fiberscope.formats.rsbench.settings import MAX_YAML_BYTES, Settings
from fiberscope.formats.rsbench.sympy_text import rewritten
from fiberscope.task.concepts import MAX_CONCEPTS
from fiberscope.task.tables.text_files import read_text
from fiberscope.util.errors import TaskError, listing, located
from fiberscope.util.files import FilePath
from fiberscope.util.phrases import plural

_LISTED, _SHARE = "combinations_in_distribution", "prop_in_distribution"
_SCENES_DRAWN = {"n_figures": "sample_size", "n_samples": "n_samples"}  # by dialect; the others go through every state
_CHANCE_OF_A_GAP = 0.001  # below this, scenes that are drawn at random count as covering every state

# The numbers that the generator puts into a formula, which may compare a symbol with one.
_KANDINSKY_CODES = {"shape": {"square": 4, "circle": 5, "triangle": 6}, "color": {"red": 1, "yellow": 2, "blue": 3}}
_CLEVR_FIRST_CODES = {"color": 0, "shape": 10, "material": 20, "size": 30}


def read_generator_config(path: Path, properties: FilePath | None = None, has_support: bool = False) -> dict[str, Any]:
    """The arguments of `Task`. `has_support` says that the user gives the observed states."""
    text = read_text(path, MAX_YAML_BYTES)
    with located(path):
        settings = Settings(text.replace("\N{NO-BREAK SPACE}", " "))
        for key in settings:
            if key not in (_LISTED, _SHARE) and (
                meant := get_close_matches(key.casefold(), [_LISTED, _SHARE], 1, 0.85)
            ):
                raise TaskError(f"the generator would ignore the setting {key}. Did you mean {meant[0]}?")
        dialects: dict[str, Callable[[Settings], dict[str, Any]]] = {
            "n_digits": _logic,
            "num_digits": _arithmetic,
            "n_figures": _kandinsky,
            "n_samples": lambda settings: _clevr(settings, _properties(path, properties)),
        }
        marks = [key for key in dialects if key in settings]
        if not marks or len(set(marks) - {"n_samples"}) > 1:
            raise TaskError(f"a config of rsbench's generator has exactly one of {', '.join(dialects)}")
        if properties is not None and marks[0] != "n_samples":
            raise TaskError("--properties is for CLEVR configs, and this is not one")
        arguments = dialects[marks[0]](settings)
        if has_support:
            return arguments
        if _LISTED not in settings:
            _refuse_unnamed_states(settings, marks[0], arguments["concepts"])
        elif cause := _why_listed_states_may_differ(settings, marks[0], arguments):
            arguments["doubts"] = [f"{cause}. Pass the generated states with --data."]
        return arguments


def _why_listed_states_may_differ(settings: Settings, dialect: str, arguments: Mapping[str, Any]) -> str:
    """Two cases in which the generator does not produce just the states that the config lists."""
    if dialect == "n_samples":
        listed, scenes = len(arguments["data"]), settings.number("n_samples", 0, 10**18)
        if 2 * listed > scenes:
            drawn = f"draws only {plural(scenes, 'scene')}, half for each label"
            return f"The config lists {plural(listed, 'state')} but {drawn}, so training may not see them all"
    if dialect == "num_digits" and len(arguments["labels"]) not in (1, settings.number(dialect, 1, MAX_CONCEPTS)):
        return "With more or fewer equations than num_digits, the generator does not take the listed digits in order"
    return ""


def _refuse_unnamed_states(settings: Settings, dialect: str, concepts: Mapping[str, Any]) -> None:
    """A config that lists no states stands for all of them only if the generator would produce them all."""
    advice = (
        "and the config does not say which. Pass the generated states with --data, "
        "or draw some with --subsample (--subsample 1 keeps them all)"
    )
    if _SHARE in settings and settings.number(_SHARE, 0, 1, False) < 1:
        with settings.at(_SHARE):
            raise TaskError(f"the generator leaves some states out of training, {advice}")
    key = _SCENES_DRAWN.get(dialect)
    if key is None or key not in settings:
        return
    scenes = settings.number(key, 0, 10**18)
    states = math.prod(len(array["values"]) ** array["count"] for array in concepts.values())
    # The chance that some state is in none of the scenes is below states * exp(-scenes / states).
    if scenes < states or scenes < states * math.log(states / _CHANCE_OF_A_GAP):
        with settings.at(key):
            raise TaskError(
                f"the generator draws {plural(scenes, 'scene')} at random, too few for all states, {advice}"
            )


def _logic(settings: Settings) -> dict[str, Any]:
    count = settings.number("n_digits", 1, MAX_CONCEPTS)
    if settings.number("xor_rule", 0, 1):
        rule = "xor(digit)"
    else:
        rule = _rule(settings, "logic", "symbols", [f"digit[{place}]" for place in range(count)])
    concepts = {"digit": {"values": "bool", "count": count}}
    return {"concepts": concepts, "labels": {"y": rule}, "data": _digit_rows(settings, count, [0, 1])}


def _arithmetic(settings: Settings) -> dict[str, Any]:
    """Each equation has digits of its own."""
    count, values = settings.number("num_digits", 1, MAX_CONCEPTS), settings.texts("digit_values", 1)
    with settings.at("digit_values"):
        if not set(values) <= set("0123456789"):
            raise TaskError(f"expected digits from 0 to 9, got {listing(values)}")
    digits = sorted(set(map(int, values)))
    formulas = settings.texts("logic", 1) if settings.is_list("logic") else [settings.texts("logic")]
    if count * len(formulas) > MAX_CONCEPTS:
        raise TaskError(f"a task may have at most {MAX_CONCEPTS:,} concepts")
    labels = {}
    for number, formula in enumerate(formulas):
        symbols = _bound(settings, "symbols", [f"digit[{number * count + place}]" for place in range(count)])
        with settings.at("logic"):
            labels["y" if len(formulas) == 1 else f"y_{number}"] = rewritten(formula, symbols, arithmetic=True)
    concepts = {"digit": {"values": digits, "count": count * len(formulas)}}
    return {"concepts": concepts, "labels": labels, "data": _digit_rows(settings, count * len(formulas), digits)}


def _kandinsky(settings: Settings) -> dict[str, Any]:
    """`logic` gives each figure a pattern, from the shape and then the colour of each of its objects."""
    figures, each = (settings.number(key, 1, MAX_CONCEPTS) for key in ("n_figures", "n_shapes"))
    if 2 * figures * each > MAX_CONCEPTS:
        raise TaskError(f"a task may have at most {MAX_CONCEPTS:,} concepts")
    codes = {}
    for name, known in _KANDINSKY_CODES.items():
        values = settings.texts(f"{name}s", 1)
        with settings.at(f"{name}s"):
            if not set(values) <= set(known):
                raise TaskError(f"the generator draws only {', '.join(known)}, not {listing(set(values) - set(known))}")
        codes[name] = {value: known[value] for value in values}
    scene = _scene(settings, codes, ["color", "shape"], figures, each)
    for figure in range(figures):
        places = [f"{name}_code[{figure * each + place}]" for place in range(each) for name in codes]
        scene["define"][f"pattern_{figure}"] = _rule(settings, "logic", "symbols", places)
    patterns = [f"pattern_{figure}" for figure in range(figures)]
    return scene | {"labels": {"y": _rule(settings, "aggregator_logic", "aggregator_symbols", patterns)}}


def _clevr(settings: Settings, domains: Mapping[str, Sequence[str]]) -> dict[str, Any]:
    objects, spare = divmod(len(settings.texts("symbols", 1)), len(domains))
    with settings.at("symbols"):
        if spare:
            raise TaskError(f"expected four for each object: {', '.join(domains)}")
    codes = {name: {v: _CLEVR_FIRST_CODES[name] + k for k, v in enumerate(domains[name])} for name in domains}
    places = [f"{name}_code[{place}]" for place in range(objects) for name in codes]
    return _scene(settings, codes, list(codes), 1, objects) | {
        "labels": {"y": _rule(settings, "logic", "symbols", places)}
    }


def _properties(config: Path, given: FilePath | None) -> dict[str, list[str]]:
    usual = [config.with_name("properties.json"), config.resolve().parent.parent / "clevr_config" / "properties.json"]
    path = Path(given) if given is not None else next(filter(Path.is_file, usual), None)
    if path is None:
        raise TaskError(
            "CLEVR's values are in a properties.json, and none is beside the config; pass --properties FILE"
        )
    text = read_text(path, MAX_YAML_BYTES)
    try:
        properties = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise TaskError(f"{path}: not valid JSON: {error}") from None
    for name in _CLEVR_FIRST_CODES:
        if not isinstance(properties, dict) or not isinstance(properties.get(f"{name}s"), dict):
            raise TaskError(f'{path}: expected "{name}s", with an entry for each {name}')
    return {name: list(properties[f"{name}s"]) for name in _CLEVR_FIRST_CODES}


def _scene(
    settings: Settings, codes: Mapping[str, Mapping[str, int]], order: Sequence[str], figures: int, each: int
) -> dict[str, Any]:
    """An array for each attribute. A listed object gives its attributes in this `order`."""
    rows = []
    for number, scene in enumerate(settings.texts(_LISTED, 3) if _LISTED in settings else [], 1):
        with settings.at(_LISTED), located(f"entry {number}"):
            if list(map(len, scene)) != [each] * figures:
                raise TaskError(f"expected {figures} lists of {each} objects each")
            objects = [_object(text, codes, order) for figure in scene for text in figure]
        rows.append([attributes[name] for name in codes for attributes in objects])
    return {
        "concepts": {name: {"values": list(values), "count": figures * each} for name, values in codes.items()},
        "define": {f"{name}_code": f"[{dict(values)}[value] for value in {name}]" for name, values in codes.items()},
        "data": rows or None,
    }


def _object(text: str, codes: Mapping[str, Mapping[str, int]], order: Sequence[str]) -> dict[str, str]:
    words = re.findall(r"\w+", text)
    if len(words) != len(order) or any(word not in codes[name] for name, word in zip(order, words, strict=True)):
        example = ", ".join(next(iter(codes[name]), "") for name in order)
        raise TaskError(f"expected a known {', '.join(order)}, as in {example!r}, got {text!r}")
    return dict(zip(order, words, strict=True))


def _digit_rows(settings: Settings, count: int, digits: Sequence[int]) -> list[list[int]] | None:
    if _LISTED not in settings:
        return None
    rows = []
    for text in settings.texts(_LISTED, 1):
        rows.append(list(map(int, re.findall("[0-9]", text))))
        with settings.at(_LISTED):
            if len(rows[-1]) != count or not set(rows[-1]) <= set(digits):
                raise TaskError(f"expected {count} digits from {listing(map(str, digits), 10)}, got {text!r}")
    return rows


def _rule(settings: Settings, key: str, symbols_key: str, places: Sequence[str]) -> str:
    symbols, formula = _bound(settings, symbols_key, places), settings.texts(key)
    with settings.at(key):
        return rewritten(formula, symbols, arithmetic=False)


def _bound(settings: Settings, key: str, places: Sequence[str]) -> dict[str, str]:
    symbols = settings.texts(key, 1)
    with settings.at(key):
        if len(symbols) > len(places) or len(set(symbols)) < len(symbols):
            raise TaskError(f"expected at most {len(places)} symbols, each listed once, got {listing(symbols)}")
    return dict(zip(symbols, places, strict=False))
