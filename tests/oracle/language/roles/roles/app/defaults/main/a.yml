app_default: app
