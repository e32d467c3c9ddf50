"""Joins each `register` and `set_fact` to the tasks that read it."""

from collections.abc import Iterator
from typing import Any

from runner.model.source import is_template
from runner.model.tasks import Play, Task, Variables
from runner.plan.graph import Edge, Graph, Vertex
from runner.playbook.keywords import as_tuple
from runner.template import Reads, reads

_UNNAMED = ""  # Stands for variables whose names only the run will tell.


def add_data_edges(graph: Graph, play: Play) -> None:
    producers: dict[str, Vertex] = {}
    known: dict[int, Reads] = {}
    for vertex in graph:
        if vertex.task is None:
            continue
        read = _reads_through_variables(vertex.task, play, known)
        vertex.reads = read.names
        names = producers.keys() if read.opaque else read.names | {_UNNAMED} if read.names else ()
        for producer in {producers[name] for name in names if name in producers}:
            graph.join(producer, vertex, Edge.DATA)
        producers |= dict.fromkeys(produced(vertex.task), vertex)


def produced(task: Task) -> Iterator[str]:
    if task.register:
        yield task.register
    if task.traits.sets_variables == "from_arguments":
        yield from (_UNNAMED if is_template(name) else name for name in task.args if name != "cacheable")
    elif task.traits.sets_variables == "from_files":
        yield _UNNAMED


def templates_of(task: Task) -> tuple[list[Any], list[Any]]:
    """The task's values that may hold templates, and its conditions."""
    keywords = task.keywords
    args = dict(task.args)
    args.pop("argument_spec", None)  # Its descriptions may show `{{ }}`, and are never rendered.
    expressions = [each for name in task.traits.expressions for each in as_tuple(args.pop(name, None))]
    values = [task.action, args, list(task.bulk_args), list(keywords.environment), keywords.notify]
    values += [keywords.delegate_to, keywords.become_user, keywords.ignore_errors, task.retries, task.delay]
    conditions = [*keywords.when, *task.changed_when, *task.failed_when, *task.until, *expressions]
    if task.loop:
        values += [task.loop.terms, task.loop.label]
        conditions += task.loop.break_when
    return values, conditions


def _reads_through_variables(task: Task, play: Play, known: dict[int, Reads]) -> Reads:
    layers: list[Variables] = [play.vars, *task.keywords.vars, *task.include_context.include_params]
    if task.role:
        layers += [task.role.defaults, task.role.vars, task.role.params]
    direct = reads(*templates_of(task))
    names, opaque, waiting = set(direct.names), direct.opaque, list(direct.names)
    while waiting:
        name = waiting.pop()
        for value in (layer[name] for layer in layers if name in layer):
            if id(value) not in known:
                known[id(value)] = reads(value)
            further = known[id(value)]
            opaque |= further.opaque
            waiting += further.names - names
            names |= further.names
    return Reads(frozenset(names), opaque)
