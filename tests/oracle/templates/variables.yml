n: 5
s: Hello World
digits: "42"
nothing: null
yes_word: "yes"
truth: true
empty: ""
nums: [3, 1, 2]
words: [b, a, C, a]
d: {a: 1, b: {c: 2, l: [1, 2]}}
users:
  - {name: ann, uid: 1, groups: [x, y], shell: sh}
  - {name: bob, uid: 2, groups: []}
indirect: "{{ nums }}"
twice: "{{ indirect }}"
undefined_inside: "{{ nope }}"
bad_syntax: "{{ 1 + }}"
bad_math: "{{ 1 / 0 }}"
partly: {good: 1, bad: "{{ nope }}", worse: "{{ 1 / 0 }}"}
partly_list: [1, "{{ nope }}"]
partly_users: [{name: a, x: "{{ nope }}"}]
own: {a: 1, b: "{{ own.a + 1 }}"}
own_list: [1, "{{ own_list[0] + 1 }}"]
ping: "{{ pong }}"
pong: "{{ ping }}"
omitted: "{{ omit }}"
with_omit: {a: "{{ omit }}", b: [1, "{{ omit }}"]}
template_key: {"{{ n }}": 1}
braces: "{{ '{' ~ '{ n }' ~ '}' }}"
condition: n == 5
shadow: {items: 1, keys: 2, _private: 3, __dunder__: 4}
lines: "one\ntwo\n\nfour\n"
day: 2024-02-03
ok: {changed: true, failed: false}
looped: {results: [{changed: false}, {changed: true}]}
addresses: [192.168.1.5, 192.168.1.5/24, 10.0.0.0/8, 8.8.8.8/32, 10.0.0.0/31, 10.0.0.1/30, 10.0.0.255/24, 127.0.0.1, 224.0.0.1,
  169.254.1.1, "::1", "fe80::100/10", "2001:db8::/32", "2a00:1450::5/64", "::ffff:1.2.3.4", host.fqdn, "", 42, "3232235777/24", true]
search: {files: ["{{ nope }}.yml", Ubuntu.yml, Debian.yml], paths: [vars]}
