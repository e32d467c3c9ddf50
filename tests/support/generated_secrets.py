"""Seeded secrets full of what programs escape, and a play that sends them through kplay's reformatting."""

import json
import random

from runner.playbook import vault

# In every word of every secret, and in no ordinary output. The random end of a pod's name has no vowel.
MARK = "zqo"
NUMBER = 31337.4242
_AWKWARD = [*"\\'\"<>&%#=:;*?!/ä€😀\x1b\x7f", "\\n", "\\u00e4", "%41", "&amp;", "$HOME", "''", "\\\\"]


def secret(seed):
    chance = random.Random(seed)

    def word():
        letters = ("".join(chance.choices("abcDEF123", k=5)) for _ in range(chance.randint(2, 3)))
        return chance.choice(_AWKWARD).join(MARK.upper() + each for each in letters)

    return chance.choice([" ", ",", ", ", "\t", "\n"]).join(word() for _ in range(chance.randint(1, 4)))


def write_vault(kplay, seeds):
    """Returns the flags that open it."""
    values = {"secrets": [secret(seed) for seed in seeds], "plain": f"{MARK}plain9", "number": NUMBER}
    kplay.write("vault.yml", vault.encrypt(json.dumps(values).encode(), "key"))
    kplay.write("password", "key")
    return "--vault-password-file", "password"


def shown_in(text):
    """The lines that give part of a secret away."""
    return [line[:300] for line in text.splitlines() if MARK in line.lower() or str(NUMBER) in line]


def play(hosts, folder):
    looped = [
        {"ping": {"data": "{{ item }}"}, "changed_when": True},
        {"command": "false --password {{ item }}"},
        {"command": "false --password {{ item | quote }}"},
        {"command": {"argv": ["{{ item }}"]}},
        {"shell": "ls -- {{ item | quote }}", "environment": {"LC_ALL": "C"}},
        {"copy": {"dest": f"{folder}/json", "content": {"password": "{{ item }}"}}},
        {"copy": {"dest": f"{folder}/yaml", "content": "{{ {'a': item, 'b': [item] * 3} | to_yaml }}"}},
        {"lineinfile": {"path": f"{folder}/lines", "line": "a={{ item }}", "create": True}},
        {"wait_for": {"port": "{{ item }}"}},
        {"find": {"paths": "{{ item }}"}},
        {"stat": {"path": "{{ folder }}/{{ item }}"}},
        {"debug": {"msg": "{{ [item] | to_json | to_json }} {{ [item] | tojson }} {{ item | urlencode }}"}},
        {"debug": {"msg": "{{ {}[item] }}"}},
        {"assert": {"that": False, "fail_msg": "{{ {'name': 'alice', 'password': item} }}!"}},
        {"include_tasks": "{{ item }}"},
    ]
    tasks = [task | {"loop": "{{ secrets }}"} for task in looped] + [
        {"name": "Use {{ secrets }}", "debug": {"var": "number"}},
        {"ping": None, "changed_when": True, "loop": [{"password": "{{ secrets }}"}], "notify": "Tell"},
        {"ping": None, "delegate_to": "{{ secrets[0] }}", "ignore_unreachable": True},
    ]
    return json.dumps(
        [
            {
                "name": "Rotate {{ plain }} {{ secrets }}",
                "hosts": hosts,
                "gather_facts": False,
                "vars": {"folder": str(folder)},
                "vars_files": ["vault.yml"],
                "ignore_errors": True,
                "tasks": tasks,
                "handlers": [{"name": "Tell {{ plain }}", "listen": "Tell", "ping": None}],
            }
        ]
    )
