"""A digest of the code behind a step, so that nobody bumps a version by hand.

It is read from the source, without importing it. From the step's functions it follows every name to its
definition, and every attribute to the methods of that name in the classes found so far.
"""

import ast
import platform
import re
import sys
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder
from importlib.metadata import version
from importlib.util import find_spec, resolve_name
from pathlib import Path

from odpipe.storage.files import value_digest

# These move bytes, lend hardware, or carry values that a step declares anyway. They change no result.
PLUMBING = (
    "odpipe.compute.gpus",
    "odpipe.compute.hardware",
    "odpipe.compute.runtime",
    "odpipe.compute.threads",
    "odpipe.errors",
    "odpipe.logins",
    "odpipe.settings",
    "odpipe.sources.download",
    "odpipe.sources.http",
    "odpipe.sources.pacing",
    "odpipe.sources.raw_file",
    "odpipe.sources.transfer",
    "odpipe.storage.code_digest",
    "odpipe.storage.files",
    "odpipe.storage.outputs",
)
# A function that returns one of these only names other files or models, which a step lists in its recipe.
_DECLARATIONS = re.compile(r"Output|list\[(Output|Remote)\]|dict\[str, Entry\]")
# The key of a module's statements that define no name, and so run for their effect.
_EFFECTS = "<effects>"


@cache
def code_digest(*roots: str) -> str:
    """Digest the functions, classes or modules with the dotted names `roots`, and all that they can run.

    Comments, docstrings and formatting do not count.
    """
    return value_digest(reachable(*roots))


@cache
def reachable(*roots: str) -> dict[str, str]:
    """The source of each definition that `roots` can run, by name. A library's names have no source."""
    packages = {"odpipe", *(root.partition(".")[0] for root in roots)}
    found: dict[str, str] = {}
    names, seen, attributes, methods = set(roots), set[str](), set[str](), dict[str, _Definition]()
    while True:
        new = {name: method for name, method in methods.items() if name.rpartition(".")[2] in attributes}
        for name in names - seen:
            seen.add(name)
            if name.partition(".")[0] not in packages:
                found[name] = ""
            elif defined := _look_up(name):
                new |= defined
                attributes.update(name.split(".")[-1:] if name in roots else ())
            elif defined is None and name in roots:
                raise LookupError(f"{name} is not defined")
        if not (new := {name: definition for name, definition in new.items() if name not in found}):
            return found
        for name, definition in new.items():
            found[name] = definition.source
            names |= definition.names
            attributes |= definition.attributes
            methods |= definition.methods


def libraries(module: str) -> set[str]:
    """The packages that `module` uses, itself or through odpipe."""
    return {name.partition(".")[0] for name in reachable(module)} - sys.stdlib_module_names


def library_versions(module: str) -> dict[str, str]:
    """The versions of Python, of odpipe, and of the loaded libraries that `module` uses."""
    used = libraries(module) if module != "__main__" and _find(module) else set()
    loaded = {name: getattr(sys.modules.get(name), "__version__", "") for name in sorted({"numpy", *used})}
    own = {"python": platform.python_version(), "odpipe": version("odpipe")}
    return own | {name: str(number) for name, number in loaded.items() if number}


@dataclass
class _Definition:
    """`names` are the dotted names that it uses. `methods` count only once an attribute names them."""

    source: str = ""
    names: set[str] = field(default_factory=set)
    attributes: set[str] = field(default_factory=set)
    methods: dict[str, _Definition] = field(default_factory=dict)


@cache
def _look_up(name: str) -> dict[str, _Definition] | None:
    """The definitions that a dotted name stands for, or None if there is no such name."""
    module, *rest = name.split(".")
    while rest and _find(f"{module}.{rest[0]}"):
        module = f"{module}.{rest.pop(0)}"
    if f"{module}.".startswith(tuple(f"{plumbing}." for plumbing in PLUMBING)):
        return {}
    source = _module(module)
    # Another package may reach its own code in any way, so its modules count whole.
    if not rest or rest[0] == "*" or not name.startswith("odpipe."):
        whole = {f"{module}.{own}": source.define(own) for own in source.statements}
        methods = {name: method for own in whole.values() for name, method in own.methods.items()}
        return whole | methods | {module: _Definition(names=set().union(*source.imports.values()))}
    if rest[0] in source.statements:
        return {f"{module}.{own}": source.define(own) for own in (rest[0], _EFFECTS)}
    if rest[0] in source.imports:
        return {name: _Definition(names={".".join([to, *rest[1:]]) for to in source.imports[rest[0]]})}
    return None


class _Module:
    def __init__(self, name: str) -> None:
        spec = _find(name)
        text = Path(spec.origin).read_bytes() if spec and spec.origin and spec.origin.endswith(".py") else ""
        tree = ast.parse(text)
        self.name, self.define = name, cache(self._define)
        self.imports: dict[str, set[str]] = defaultdict(set)
        self.statements: dict[str, list[ast.stmt]] = {_EFFECTS: []}
        self._note_imports(tree.body, spec.parent if spec else None)
        for node in tree.body:
            for bound in _bound_by(node):
                self.statements.setdefault(bound, []).append(node)

    def _note_imports(self, body: list[ast.stmt], package: str | None) -> None:
        """Also drops docstrings. Imports inside functions count as the module's."""
        body[:] = [n for n in body if not (isinstance(n, ast.Expr) and isinstance(n.value, ast.Constant))]
        for node in body:
            if isinstance(node, ast.Import):
                for alias in node.names:
                    top = alias.name.partition(".")[0]
                    self.imports[alias.asname or top].add(alias.name if alias.asname else top)
            elif isinstance(node, ast.ImportFrom):
                parent = resolve_name("." * node.level + (node.module or ""), package)
                for alias in node.names:
                    self.imports[alias.asname or alias.name].add(f"{parent}.{alias.name}")
            for block in ("body", "orelse", "finalbody", "handlers", "cases"):
                self._note_imports(getattr(node, block, []), package)

    def _define(self, name: str) -> _Definition:
        nodes = self.statements[name]
        if not (len(nodes) == 1 and isinstance(own := nodes[0], ast.ClassDef) and self.is_plain(own)):
            return self._read(nodes)
        methods: dict[str, list[ast.stmt]] = defaultdict(list)
        always: list[ast.AST] = [*own.decorator_list, *own.type_params, *own.bases, *own.keywords]
        for node in own.body:
            # Python itself calls the special methods, but a repr is only ever shown.
            if isinstance(node, ast.FunctionDef) and (node.name[:2] != "__" or node.name == "__repr__"):
                methods[f"{self.name}.{name}.{node.name}"].append(node)
            else:
                always.append(node)
        definition = self._read(always)
        definition.methods = {method: self._read(body) for method, body in methods.items()}
        return definition

    def is_plain(self, own: ast.ClassDef) -> bool:
        """Whether only odpipe calls the methods. A library may call any method of its classes' heirs."""
        bases = [name for base in own.bases for name in self._read([base]).names]
        parents = [(name.rpartition(".")[0], name.rpartition(".")[2]) for name in bases]
        return (
            self.name.startswith("odpipe.")
            and len(bases) == len(own.bases)
            and all(
                module.startswith("odpipe.")
                and isinstance(parent := _module(module).statements.get(name, [None])[0], ast.ClassDef)
                and _module(module).is_plain(parent)
                for module, name in parents
            )
        )

    def _read(self, nodes: Sequence[ast.AST]) -> _Definition:
        pending: list[ast.AST] = [node for node in nodes if not _declares(node)]
        definition = _Definition("\n".join(map(ast.unparse, pending)))
        while pending:
            node, path = pending.pop(), list[str]()
            while isinstance(node, ast.Attribute):
                path, node = [node.attr, *path], node.value
            if isinstance(node, ast.Name):
                targets = {f"{self.name}.{node.id}"} if node.id in self.statements else set()
                targets |= self.imports.get(node.id, set())
                # A bare name that is also one of odpipe's modules is a local variable.
                targets -= {name for name in targets if not path and name[:7] == "odpipe." and _find(name)}
                definition.names |= {".".join([target, *path]) for target in targets}
            definition.attributes.update(path)
            pending += ast.iter_child_nodes(node)
        return definition


_module = cache(_Module)


def _bound_by(node: ast.stmt) -> list[str]:
    match node:
        case ast.Import() | ast.ImportFrom() | ast.If(test=ast.Name("TYPE_CHECKING"), orelse=[]):
            return []
        case ast.FunctionDef(name) | ast.ClassDef(name) | ast.AnnAssign(ast.Name(name)):
            return [name]
        case ast.Assign([ast.Name(name)]) | ast.TypeAlias(ast.Name(name)):
            return [name]
        case ast.Assign([ast.Tuple(targets)]):
            return [ast.unparse(target) for target in targets]
    return [_EFFECTS]


def _declares(node: ast.AST) -> bool:
    returns = node.returns if isinstance(node, ast.FunctionDef) else None
    return bool(returns and _DECLARATIONS.fullmatch(ast.unparse(returns)))


@cache
def _find(module: str) -> ModuleSpec | None:
    # `find_spec` on a dotted name would import its parent, and torch with it.
    parent, _, _ = module.rpartition(".")
    if not parent:
        return find_spec(module)
    package = _find(parent)
    if package is None or package.submodule_search_locations is None:
        return None
    return PathFinder.find_spec(module, list(package.submodule_search_locations))
