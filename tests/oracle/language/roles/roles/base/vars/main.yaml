base_var: base
