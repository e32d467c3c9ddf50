from jinja2.defaults import DEFAULT_FILTERS as FILTERS
