- hosts: localhost
  gather_facts: false
  vars:
    words: [one, two]
    arguments: {msg: from a mapping}
    module: ping
  environment: {OUTER: play, BOTH: play}
  module_defaults:
    ansible.builtin.ping: {data: by default}
  tasks:
    - {name: A skipped task still registers, debug: , when: [true, false], register: result}
    - debug: var=result
    - {debug: {msg: "{{ item }}"}, loop: "{{ words }}", when: item == 'two', register: result}
    - debug: var=result
    - debug: {msg: "{{ none }}"}
    - {debug: {msg: "{{ words[nope] | default(1) }}"}, ignore_errors: true}
    - {debug: {msg: "{{ hostvars[groups.nope.0].a | default(1) }}"}, ignore_errors: true}
    - {debug: , loop: [], register: result}
    - debug: var=result
    - {debug: , loop: [1], when: false, register: result}
    - debug: var=result
    - {name: An undefined loop that is skipped, debug: , loop: "{{ nothing }}", when: nothing is defined}
    - {name: An undefined loop, debug: , loop: "{{ nothing }}", ignore_errors: true}
    - {name: A loop over text, debug: , loop: text, ignore_errors: true}
    - {name: A failed item does not stop a loop, assert: {that: item != 2}, loop: [1, 2, 3], ignore_errors: true, register: result}
    - debug: {msg: "{{ [result is failed, result.results | map(attribute='failed') | list] }}"}
    - {debug: {msg: "{{ item }}"}, with_items: [[1, [2]], 3]}
    - {debug: {msg: "{{ item }}"}, loop: [[1, 2], 3]}
    - debug: {msg: "{{ [word, position, ansible_loop] }}"}
      loop: [a, b, c]
      loop_control: {loop_var: word, index_var: position, extended: true, label: "{{ position }}"}
    - set_fact: {total: "{{ total | default(0) + item }}"}
      loop: [1, 2, 3, 4]
      loop_control: {break_when: total >= 6}
    - debug: var=total
    - {name: An item sees the one before, debug: {msg: "{{ last.msg | default('') ~ item }}"}, loop: [a, b], register: last}
    - set_fact: text=false spaced="a b" templated={{ 1 + 1 }}
    - debug: {msg: "{{ [text, spaced, templated] }}"}
    - set_fact: {"{{ words[0] }}_name": 1, kept: 2, cacheable: true}
    - debug: {msg: "{{ [one_name, ansible_facts.kept] }}"}
    - debug: "{{ arguments }}"
    - {debug: , args: {msg: under args}}
    - action: debug msg=spelled
    - action: {module: debug, msg: spelled as a mapping}
    - action: "{{ module }} data=templated"
    - local_action: ping
    - ping: {data: "{{ omit }}"}
    - {ping: , module_defaults: {ping: {}}}
    - {shell: echo $OUTER $BOTH a=b chdir=/, environment: {BOTH: task}}
    - {name: Changed by a condition, debug: , register: result, changed_when: result.msg is defined}
    - {command: "false", register: result, changed_when: false, failed_when: [result.rc == 1, result is changed]}
    - {command: "true", failed_when: true, ignore_errors: "{{ true }}", register: result}
    - debug: {msg: "{{ result is failed }}"}
    - {name: A condition must be a boolean, debug: , when: words, ignore_errors: true}
    - {name: Until gives up, debug: , until: false, delay: 0, register: result, ignore_errors: true}
    - debug: var=result.attempts
    - name: Retries alone go on until success
      shell: echo x >> {{ dir }}/tries; test $(wc -l < {{ dir }}/tries) = 2
      retries: 4
      delay: 0
    - {name: Runs in check mode too, command: echo real, check_mode: false}
    - {name: Never runs, copy: {dest: "{{ dir }}/never", content: x}, check_mode: true, register: result, no_log: true}
    - debug: {msg: "{{ [ansible_check_mode, result is changed] }}"}
    - {debug: {msg: quiet, verbosity: 1}}
    - {assert: {that: ["{{ true }}", words | length == 2], success_msg: fine}}
    - {assert: {that: "{{ item }}"}, with_items: [words is defined, 1 < 2]}
    - {fail: , ignore_errors: true}
    - {name: "Named after {{ words[0] }}", debug: {msg: "{{ ansible_play_name }}"}}
