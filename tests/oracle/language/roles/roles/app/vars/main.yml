app_var: app
