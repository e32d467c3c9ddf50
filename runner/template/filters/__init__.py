"""Every filter, by name. Each module imports its heavy libraries only when a filter is called."""

from jinja2.defaults import DEFAULT_FILTERS

from runner.template.filters import addresses, choices, dicts, formats, hashes, lists, numbers, paths, text

FILTERS = dict(DEFAULT_FILTERS)
for module in (addresses, choices, dicts, formats, hashes, lists, numbers, paths, text):
    FILTERS.update(module.FILTERS)
