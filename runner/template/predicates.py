from jinja2.defaults import DEFAULT_TESTS as TESTS
