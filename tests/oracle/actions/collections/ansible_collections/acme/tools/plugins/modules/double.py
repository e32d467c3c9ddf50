import os

from ansible.module_utils.basic import AnsibleModule

module = AnsibleModule({"number": {"type": "int"}}, supports_check_mode=True)
facts = {"doubled": module.params["number"]}
module.exit_json(changed=True, ansible_facts=facts, check=module.check_mode, mark=os.environ.get("MARK"))
