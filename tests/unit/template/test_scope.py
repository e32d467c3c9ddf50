from collections.abc import Mapping

import pytest

from runner.model.errors import KplayError, TemplateError, UndefinedVariable
from runner.model.source import Authored, Encrypted
from runner.project.registry import Registry
from runner.template import OMIT, Templar, UnknownPlugin
from runner.template.render_stack import DEEPEST
from tests.unit.template.support import LocalBackend, authored, scope_of


class IndexOnly(Mapping):
    def __init__(self, entries):
        self.entries = entries

    def __getitem__(self, key):
        return self.entries[key]

    def __iter__(self):
        raise AssertionError("the mapping was walked")

    __len__ = __iter__


def test_results_are_plain_data():
    scope = scope_of(**authored({"d": {"k": ["text", "{{ 1 }}"]}}))
    result = scope.render(authored({"copy": "{{ d }}", "escaped": "{{ '<' | e }}", "pair": "{{ (1, 2) }}"}))
    assert result == {"copy": {"k": ["text", 1]}, "escaped": "&lt;", "pair": [1, 2]}
    texts = [*result, *result["copy"], result["copy"]["k"][0], result["escaped"]]
    assert {type(text) for text in texts} == {str}
    assert type(result["copy"]) is dict


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("'a' if false", ""),
        ("('a' if false) | default('b')", "b"),
        ("(partly | combine({'z': 1})).good", 1),
        ("{'a': omit, 'b': 1} | to_json", '{"b": 1}'),
        ("[partly.list, partly.list] | to_yaml", "- [1]\n- [1]\n"),
        ("['c', 'b', 'a'] | difference(['b'])", ["c", "a"]),
    ],
)
def test_deliberate_differences_from_ansible(expression, value):
    scope = scope_of(partly=authored({"good": 1, "bad": "{{ nope }}", "list": [1]}))
    assert scope.evaluate(Authored(expression)) == value


def test_a_bare_range_is_refused():
    with pytest.raises(TemplateError) as raised:
        scope_of().render(Authored("{{ range(3) }}"))
    assert raised.value.remedy == "Add `| list`."


def test_omit_at_the_top_is_returned():
    assert scope_of().render(Authored("{{ nope | default(omit) }}")) is OMIT


@pytest.mark.parametrize(
    "template",
    [
        "{{ result.stdout }}",
        "{{ alias }}",
        "{{ lookup('vars', 'alias') }}",
        "{{ lookup('items', [alias]) }}",
        "{{ hostvars.other.out }}",
        "{{ [alias] | to_yaml | from_yaml | first }}",
    ],
)
def test_text_from_a_node_is_never_rendered(template):
    text = "{{ 6 * 7 }}"
    hostvars = IndexOnly({"other": scope_of(out=text).view()})
    scope = scope_of(result={"stdout": text}, alias=Authored("{{ result.stdout }}"), hostvars=hostvars)
    assert scope.render(Authored(template)) == text


@pytest.mark.parametrize("condition", ["1 == 1", Authored("{{ out }}"), "{{ true }}"])
def test_text_from_a_node_is_never_a_condition(condition):
    with pytest.raises(TemplateError, match="never run as an expression"):
        scope_of(out="1 == 1").holds(condition)


def test_evaluate_takes_untrusted_text_only_as_a_name():
    scope = scope_of(d={"k": [7]}, item="d.k[0]", out="6 * 7")
    assert scope.evaluate(Authored("d.k | length")) == 1
    assert scope.evaluate(Authored("{{ item }}")) == scope.evaluate("d['k'][0]") == 7
    with pytest.raises(TemplateError, match="never run as an expression"):
        scope.evaluate(Authored("{{ out }}"))


def test_lazy_mappings_are_indexed_and_never_walked():
    other = Templar(LocalBackend(), Registry()).scope(
        IndexOnly(authored({"ip": "{{ n }}", "n": 2, "bad": "{{ nope }}"}))
    )
    variables = IndexOnly({"n": 1, "hostvars": IndexOnly({"b": other.view()})})
    scope = Templar(LocalBackend(), Registry()).scope(variables).with_variables({"who": "b"})
    template = (
        "{{ [hostvars[who].ip, hostvars.b.bad | default(0), ['b'] | map('extract', hostvars, 'n'), vars.n] }}"
    )
    assert scope.render(Authored(template)) == [2, 0, [2], 1]


def test_view_and_get_render():
    scope = scope_of(**authored({"a": ["{{ b }}"], "b": 1})).with_variables({"b": 2})
    assert dict(scope.view()) == {"a": [2], "b": 2}
    assert (scope.get("a"), scope.get("nope", 3)) == ([2], 3)


def test_a_template_cannot_change_a_variable():
    variables = {"d": {"l": [1]}}
    template = Authored("{% set _ = d.l.append(2) %}{% set _ = d.update(x=1) %}{{ d }}")
    assert scope_of(**variables).render(template) == {"l": [1, 2], "x": 1}
    assert variables == {"d": {"l": [1]}}


def test_an_encrypted_value_is_opened_only_when_used():
    def locked():
        raise KplayError("no vault password")

    scope = scope_of(d={"open": Encrypted(lambda: "{{ s3cret }}"), "locked": Encrypted(locked)})
    assert scope.render(Authored("{{ [d.open, d.open is vault_encrypted] }}")) == ["{{ s3cret }}", True]
    with pytest.raises(KplayError, match="no vault password"):
        scope.render(Authored("{{ d.locked | default('') }}"))


@pytest.mark.parametrize(
    ("inner", "kind", "message"),
    [
        ("{{ pakages }}", UndefinedVariable, "'pakages' is undefined; did you mean `packages`?"),
        ("{{ d.colour }}", UndefinedVariable, "no attribute 'colour'; did you mean `color`?"),
        ("{{ d[d.colour].a }}", UndefinedVariable, "no attribute 'colour'"),
        ("{{ packages[nope] }}", UndefinedVariable, "'nope' is undefined"),
        ("{{ 1 | too_json }}", UnknownPlugin, "no filter named 'too_json'; did you mean `to_json`?"),
        ("{{ 1 | dict2items }}", TemplateError, "The filter 'dict2items' failed: it needs a dictionary"),
        ("{{ lookup('env', 'A', defualt=1) }}", TemplateError, "no option 'defualt'"),
        ("{{ 1 + }}", TemplateError, "Syntax error in template"),
        ("{{ outer }}", TemplateError, "Recursive loop"),
        ("{{ range(10 ** 9) | list }}", TemplateError, "Range too big"),
        ("{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}", TemplateError, "nests too deeply"),
    ],
)
def test_an_error_names_its_cause_and_the_innermost_template(inner, kind, message):
    scope = scope_of(packages=[], d={"color": 1}, outer=authored(inner, line=7))
    with pytest.raises(KplayError) as raised:
        scope.render(authored({"msg": "a {{ outer }}"}))
    assert type(raised.value) is kind
    assert message in raised.value.message
    assert raised.value.position.line == 7


def test_variables_nest_up_to_the_limit():
    chain = {f"v{n}": {"k": Authored(f"{{{{ v{n - 1}.k | int }}}}")} for n in range(1, DEEPEST + 2)}
    scope = scope_of(v0={"k": 1}, **chain)
    assert scope.get(f"v{DEEPEST}") == {"k": 1}
    with pytest.raises(TemplateError, match=f"more than {DEEPEST} levels"):
        scope.get(f"v{DEEPEST + 1}")


def test_a_dict_that_holds_itself_is_an_error():
    with pytest.raises(TemplateError, match="nests too deeply"):
        scope_of(d={"me": Authored("{{ d }}")}).get("d")


@pytest.mark.parametrize(
    "filters",
    [
        "b64encode | b64decode",
        "urlencode | urldecode",
        "to_json | from_json",
        "to_yaml | from_yaml",
        "regex_replace('z', '') | trim",
        "from_yaml",
        "quote | replace(\"'\", '')",
    ],
)
def test_bytes_that_are_not_utf8_pass_through(filters):
    text = b"caf\xe9 \xff".decode(errors="surrogateescape")
    assert scope_of(text=text).render(Authored(f"{{{{ text | {filters} }}}}")) == text


def test_a_digest_is_of_the_original_bytes():
    assert scope_of().render(Authored("{{ '/w==' | b64decode | md5 }}")) == "00594fd4f42ba43fc1ca0427a0576295"


def test_deep_yaml_from_a_node_is_an_error_not_a_crash():
    with pytest.raises(TemplateError, match=r"nests too deeply|nesting depth"):
        scope_of(text="[" * 200_000).render(Authored("{{ text | from_yaml }}"))


def test_yaml_aliases_are_bounded():
    text = "a0: &a0 [1]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40))
    with pytest.raises(TemplateError, match="aliases expand"):
        scope_of(text=text).render(Authored("{{ text | from_yaml }}"))


@pytest.mark.parametrize(
    ("expression", "words"),
    [
        ("port > 1", "'str' and 'int'"),
        ("ports + 1", "'dict' and 'int'"),
        ("[port, 1] | sum", "'int' and 'str'"),
    ],
)
def test_an_error_names_types_as_an_author_knows_them(expression, words):
    with pytest.raises(TemplateError, match=words):
        scope_of(port=Authored("80"), ports={"a": 1}).render(Authored(f"{{{{ {expression} }}}}"))


@pytest.mark.parametrize("text", ["{'a': 1, 'b': 2}.keys() - ['a']", "['a', 'b'] - {'a': 1}.keys()"])
def test_keys_can_be_subtracted_though_they_are_a_list(text):
    assert scope_of().evaluate(Authored(f"({text}) | list")) == ["b"]
