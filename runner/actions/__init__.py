"""Modules that need the controller. One of these comes before a node module of the same name.

An action is declared like a node module, with one of two functions:

- `prepare(params, context) -> ModuleCall`, if all that it does is build one call. It can join a pipeline.
- `async run(params, context) -> Result`, for all else.

Either may raise Failure or KplayError. What several actions share is in `support`.
"""
